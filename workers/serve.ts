import { type Problem, toProblem } from '@/server/errors';
import { keepMemoryLevel } from '@/server/garbage';
import { Meter } from '@/server/pipeline/meter';
import type { Reporter } from '@/server/pipeline/reports';
import type { Command, Message } from './protocol';

type Pipeline<Spec> = (spec: Spec, report: Reporter, meter: Meter, stop: AbortSignal) => Promise<void>;

/** Makes this process a worker, which runs the one spec that its supervisor sends and never outlives it. */
export function serve<Spec>(pipeline: Pipeline<Spec>): void {
  const stop = new AbortController();
  const send = (message: Message, then?: () => void) =>
    void process.send!(message, undefined, undefined, () => then?.());
  const meter = new Meter(send);
  const end = (problem?: Problem) => {
    meter.stop();
    send({ type: 'ended', problem, interrupted: stop.signal.aborted }, () => process.exit());
  };
  const fail = (error: unknown) => end(toProblem(error));

  keepMemoryLevel();
  process.on('disconnect', () => process.exit(1));
  if (!process.connected) process.exit(1);
  process.on('uncaughtException', fail);
  // A terminal sends Ctrl-C to the supervisor too, which then says what to do.
  process.on('SIGINT', () => undefined);
  process.on('SIGTERM', () => stop.abort());
  process.on('message', (command: Command<Spec>) => {
    if (command.type === 'stop') stop.abort();
    else pipeline(command.spec, send, meter, stop.signal).then(() => end(), fail);
  });
}
