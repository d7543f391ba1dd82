import { fork } from 'node:child_process';
import { join } from 'node:path';
import { packageRoot } from '@/server/control/home';
import type { WorkerId } from '@/server/control/workers/identity';
import { type Problem, TailraceError, toProblem } from '@/server/errors';
import type { Reporter } from '@/server/pipeline/reports';
import type { Command, Message } from './protocol';

/** Killing a worker loses nothing, so one that is slow to stop is not waited for. */
const STOP_TIMEOUT_MS = 5000;
/** Buffers are freed only when the young generation is collected, so a small one keeps memory low. */
const NODE_FLAGS = ['--max-semi-space-size=8'];

export interface WorkerProcess {
  /** Resolves once the process is gone: with why, unless it finished or was told to stop. */
  ended: Promise<Problem | undefined>;
  stop(): Promise<Problem | undefined>;
}

export function startWorker({ kind, name }: WorkerId, spec: object, onReport: Reporter): WorkerProcess {
  const entry = join(packageRoot(), 'dist', 'workers', kind === 'logger' ? 'logger.js' : 'extractor.js');
  // The arguments are for whoever reads the process list.
  const child = fork(entry, [kind, name], {
    execArgv: [...NODE_FLAGS, ...process.execArgv],
    stdio: ['ignore', 2, 2, 'ipc'],
  });
  const send = (command: Command<object>) => child.send(command, () => undefined);
  let last: Extract<Message, { type: 'ended' }> | undefined;
  let killTimer: NodeJS.Timeout | undefined;

  child.on('message', (message: Message) => (message.type === 'ended' ? (last ??= message) : onReport(message)));
  const ended = new Promise<Problem | undefined>((resolve) => {
    const died = (how: string) => toProblem(new TailraceError('internal', `The worker's process ${how}.`));
    child.on('error', (error) => child.pid === undefined && resolve(died(`did not start: ${error.message}`)));
    child.on('close', (code, signal) => {
      clearTimeout(killTimer);
      if (killTimer || (last && !last.interrupted)) resolve(last?.problem);
      else resolve(last?.problem ?? died(`was ended by ${last ? 'SIGTERM' : (signal ?? `exit code ${code}`)}`));
    });
  });
  send({ type: 'run', spec });
  return {
    ended,
    stop() {
      send({ type: 'stop' });
      killTimer ??= setTimeout(() => child.kill('SIGKILL'), STOP_TIMEOUT_MS).unref();
      return ended;
    },
  };
}
