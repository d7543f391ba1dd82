import { setTimeout as sleep } from 'node:timers/promises';
import type { Position } from '@/server/changes/token';
import { type Problem, TailraceError, toProblem } from '@/server/errors';
import type { Activity, WorkerKind } from '@/server/schemas/activity';
import { usingSource } from '@/server/sources';
import { type Actor, authorize } from './actor';
import { requireGroup } from './groups';
import { fromJson } from './metadata';
import { problemFor } from './metrics/row-free';
import { lookAtSource } from './schema-changes/watcher';
import { type KnownWorker, requireWorker, workerKey } from './workers/identity';
import { isHeld, readWorker } from './workers/lease';

const POLL_MS = 50;
/** A Listener that has just been started, or told to try again, gets this long to clear an old failure. */
const STALE_FAILURE_MS = 2000;
const SOURCE_RETRY_MS = 500;
const MAX_TIMER_MS = 2 ** 31 - 1;

export interface WaitOptions {
  kind?: WorkerKind;
  timeoutMs?: number;
  /** Ends the wait without an error. */
  signal?: AbortSignal;
  /** Called once the position to wait for is fixed. */
  onPosition?: () => Promise<void>;
  onActivity?: (activity: Activity) => void;
}

/** Returns once the worker's loads are done, and everything committed before the call has reached its target or log. */
export async function waitFor(
  actor: Actor,
  name: string,
  { kind, timeoutMs = Infinity, signal, onPosition, onActivity }: WaitOptions = {},
): Promise<void> {
  authorize(actor, 'viewer');
  const startedMs = Date.now();
  let worker = await requireWorker(name, kind);
  if (worker.kind !== 'logger') {
    // DDL is committed too, and may be in nothing but the source's catalogue.
    await Promise.race([
      lookAtSource(worker.group),
      sleep(Math.min(timeoutMs, MAX_TIMER_MS), undefined, { ref: false }),
    ]);
    worker = await requireWorker(name, worker.kind);
  }
  const logger =
    worker.kind !== 'logger' && worker.mode !== 'real-time' ? await requireWorker(worker.group, 'logger') : undefined;
  const { source } = await requireGroup(worker.group);
  const lookedMs = Date.now();
  let position: Position | undefined;
  let sourceProblem: Problem | undefined;

  for (; !signal?.aborted; await sleep(sourceProblem ? SOURCE_RETRY_MS : POLL_MS)) {
    try {
      if (position === undefined) {
        position = await usingSource(source, (opened) => opened.currentPosition());
        await onPosition?.();
      }
      sourceProblem = undefined;
    } catch (error) {
      if (!(sourceProblem = toProblem(error)).retried) throw error;
    }
    const own = await observe(actor, worker, position);
    if (own.reached) return;
    if (own.activity) onActivity?.(own.activity);
    const feeder = logger && (await observe(actor, logger, position));
    const unfinished = feeder && !feeder.reached ? [own, feeder] : [own];
    const failed = unfinished.find(
      ({ failedAtMs }) => failedAtMs > lookedMs || (failedAtMs > 0 && Date.now() - lookedMs > STALE_FAILURE_MS),
    );
    if (failed?.problem)
      throw new TailraceError(
        failed.problem.code,
        `The ${failed.label} has stopped: ${failed.problem.message}`,
        failed.problem.fix,
      );
    if (Date.now() - startedMs >= timeoutMs) throw timedOut(name, timeoutMs, unfinished, sourceProblem);
  }
}

async function observe(actor: Actor, worker: KnownWorker, position: Position | undefined) {
  const row = await readWorker(worker);
  const activity = fromJson<Activity | null>(row?.activity ?? null);
  const problem = row?.problem ? problemFor(actor, fromJson<Problem>(row.problem)) : null;
  const caughtUp = position !== undefined && activity?.position !== undefined && activity.position >= position;
  return {
    label: workerKey(worker),
    activity,
    problem,
    held: row !== null && isHeld(row),
    reached: caughtUp && row!.revision >= worker.revision,
    failedAtMs: row?.state === 'failed' && !problem?.retried ? row.stateChangeAt.getTime() : 0,
  };
}

function timedOut(
  name: string,
  timeoutMs: number,
  unfinished: Awaited<ReturnType<typeof observe>>[],
  sourceProblem?: Problem,
): TailraceError {
  const message = `${name} has not caught up after ${timeoutMs / 1000} s.`;
  const problem = sourceProblem ?? unfinished.find((worker) => worker.problem)?.problem;
  if (problem) return new TailraceError('timeout', `${message} ${problem.message}`, problem.fix);
  const idle = unfinished.find(({ held }) => !held);
  if (!idle) return new TailraceError('timeout', message, 'Allow more time, or see `tailrace status` for its lag.');
  return new TailraceError(
    'timeout',
    `${message} The ${idle.label} is not running.`,
    'Run `tailrace start`, or run it in the foreground.',
  );
}
