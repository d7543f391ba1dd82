import { setTimeout as sleep } from 'node:timers/promises';
import { qualifiedName } from '@/server/changes/table';
import { type Actor, authorize } from '@/server/control/actor';
import { applyConfig } from '@/server/control/config/apply';
import { switchLogFile } from '@/server/control/logger-commands';
import { waitFor } from '@/server/control/wait';
import { awaitStopped, setPaused } from '@/server/control/workers/adoption';
import { askForRun } from '@/server/control/workers/commands';
import { type KnownWorker, requireWorker } from '@/server/control/workers/identity';
import { ensureWorker } from '@/server/control/workers/lease';
import { TailraceError } from '@/server/errors';
import { handOver } from '@/server/pipeline/verify/hand-over';
import { visitUndelivered } from '@/server/pipeline/verify/pending';
import { requireDelivered } from '@/server/pipeline/verify/standing';
import { type CutoverRequest, type Outcome, unmended } from '@/server/schemas/verification';
import { usingSource } from '@/server/sources';
import { usingDatabase } from '@/server/targets/reading';
import { isRunning } from './changes';
import { reverseNameOf } from './echo';
import { beginJob, type Job, type JobContext } from './jobs';
import { planReverse } from './reverse';
import { changeAccess, readSubject, type Subject, verify } from './verify';

/** Runs a worker that nothing is running, to the end of what there is to read. */
export type RunOnce = (worker: KnownWorker, stop: AbortSignal) => Promise<void>;

const NAMED_TABLES = 5;

/** Checks the request, and records the cutover as under way. Without `runOnce`, the Listener is asked for such runs. */
export async function beginCutover(
  actor: Actor,
  name: string,
  request: CutoverRequest,
  runOnce?: RunOnce,
): Promise<Job> {
  authorize(actor, 'dba');
  const { worker, spec } = await readSubject(name);
  const reverse = request.reverse ? await planReverse(actor, name, spec) : undefined;

  const finish = async (context: JobContext): Promise<Outcome> => {
    const { signal, onProgress } = context;
    // Draining may have brought new shapes.
    const subject = await readSubject(name);
    onProgress({ stage: 'listening' });
    await sleep(request.quietSeconds * 1000, undefined, { signal });
    await requireQuiet(subject, context);
    const verdict = await verify(actor, subject, { ...request, repair: false }, context);
    if (unmended(verdict) > 0) return verdict;
    onProgress({ stage: 'finishing' });
    const cutover = await handOver(subject.spec);
    await requireQuiet(subject, context);
    if (reverse) await applyConfig(actor, reverse);
    return { ...verdict, cutover: { ...cutover, reverse: reverse && reverseNameOf(name) } };
  };

  return beginJob(actor, name, 'cutover', async (context) => {
    await drain(actor, worker, request.timeoutSeconds * 1000, context, runOnce);
    const wasPaused = (await ensureWorker(worker)).paused;
    let outcome: Outcome | undefined;
    try {
      await setPaused(worker.group, worker, true);
      await awaitStopped(worker);
      return (outcome = await finish(context));
    } finally {
      if (!outcome?.cutover && !wasPaused) await setPaused(worker.group, worker, false);
    }
  });
}

async function drain(
  actor: Actor,
  worker: KnownWorker,
  timeoutMs: number,
  { signal, onProgress }: JobContext,
  runOnce: RunOnce | undefined,
): Promise<void> {
  const deadlineMs = Date.now() + timeoutMs;
  const stop = AbortSignal.any([signal, AbortSignal.timeout(Math.min(timeoutMs, 2 ** 31 - 1))]);
  const catchUp = async (next: KnownWorker) => {
    onProgress({ stage: 'draining', waitingFor: `the ${next.kind} ${next.name} to catch up` });
    const running = await isRunning(next);
    if (!running && runOnce) await runOnce(next, stop);
    else {
      const onPosition = running ? undefined : () => askForRun(next);
      await waitFor(actor, next.name, {
        kind: next.kind,
        timeoutMs: deadlineMs - Date.now(),
        signal: stop,
        onPosition,
      });
    }
    signal.throwIfAborted();
    if (!stop.aborted) return;
    throw new TailraceError(
      'timeout',
      `${worker.name} has not caught up after ${timeoutMs / 1000} s.`,
      'Allow more time.',
    );
  };
  if (worker.mode !== 'real-time') await catchUp(await requireWorker(worker.group, 'logger'));
  if (worker.mode === 'batch') await switchLogFile(actor, worker.group);
  await catchUp(worker);
}

/** The extraction has drained and stopped, so any change that it lacks is a write that should not have been made. */
async function requireQuiet(subject: Subject, context: JobContext): Promise<void> {
  const { spec, worker } = subject;
  const state = requireDelivered(spec, await usingDatabase(spec.target, ({ connection }) => connection.readState()));
  const through = await usingSource(spec.source, (source) => source.currentPosition());
  const written = new Set<string>();
  await changeAccess(subject, context).withChanges((read) =>
    visitUndelivered(spec, state, { blocks: read(state.checkpoint, through), through }, ({ shape }) =>
      written.add(qualifiedName(shape)),
    ),
  );
  if (written.size === 0) return;
  const names = [...written].sort();
  const others = names.length > NAMED_TABLES ? ` and ${names.length - NAMED_TABLES} more` : '';
  throw new TailraceError(
    'busy',
    `Writes to the source have not stopped: ${names.slice(0, NAMED_TABLES).join(', ')}${others} changed during the cutover.`,
    `Stop the applications that write there, then run \`tailrace cutover ${worker.name}\` again.`,
  );
}
