import { setTimeout as sleep } from 'node:timers/promises';
import { type Actor, authorize } from '@/server/control/actor';
import { fitsHere, type Placement, placementOf, whyUnplaced } from '@/server/control/hosts/placement';
import { readHosts } from '@/server/control/hosts/roster';
import { fromJson, metadata } from '@/server/control/metadata';
import { awaitStopped } from '@/server/control/workers/adoption';
import { askForRun, withdrawRun } from '@/server/control/workers/commands';
import { type KnownWorker, requireWorker, type WorkerId, workerKey } from '@/server/control/workers/identity';
import { ensureWorker, isFree, isHeld } from '@/server/control/workers/lease';
import { type Problem, TailraceError } from '@/server/errors';
import type { Activity } from '@/server/schemas/activity';
import { alreadyRunning, type ForegroundOptions, runInForeground } from './foreground';

const POLL_MS = 250;

/** Runs a worker to its end: here, or if it must run on another host, through that host's Listener. */
export async function runAnywhere(actor: Actor, { kind, name }: WorkerId, options: ForegroundOptions): Promise<void> {
  authorize(actor, 'operator');
  const worker = await requireWorker(name, kind);
  const placement = await placementOf(worker);
  if (!placement || fitsHere(placement)) return runInForeground(actor, worker, true, options);
  const row = await ensureWorker(worker);
  if (!isHeld(row)) await requireHost(worker, placement);
  if (isHeld(row) || (worker.mode !== 'batch' && !row.paused && row.state !== 'failed'))
    throw alreadyRunning(worker, row);
  await askForRun(worker);
  try {
    await follow(worker, placement, options);
  } finally {
    await (await metadata()).worker.updateMany({ where: { kind, name }, data: { once: false } });
  }
  if (!options.stop.aborted) return;
  await withdrawRun(worker);
  // Any other worker's Listener may start it again at once.
  if (worker.mode === 'batch') await awaitStopped(worker);
}

/** Waits until no process runs the worker, or for `stop`. */
export async function untilFree(worker: WorkerId, stop: AbortSignal): Promise<void> {
  while (!stop.aborted && !isFree(await ensureWorker(worker))) await sleep(POLL_MS);
}

async function follow(worker: KnownWorker, placement: Placement, options: ForegroundOptions): Promise<void> {
  for (; !options.stop.aborted; await sleep(POLL_MS)) {
    const row = await ensureWorker(worker);
    if (row.once) {
      await requireHost(worker, placement);
      continue;
    }
    if (row.activity) options.onActivity?.(fromJson<Activity>(row.activity));
    if (isHeld(row)) {
      // Having got over its failure, it now runs for good.
      if (worker.mode !== 'batch' && !row.paused) throw alreadyRunning(worker, row);
    } else if (row.holderId) {
      const message = `The host ${row.holderHost} fell silent while it ran the ${workerKey(worker)}.`;
      throw new TailraceError('connection-failed', message, 'See `tailrace hosts`.');
    } else if (row.state === 'failed') {
      const { code, message, fix } = fromJson<Problem>(row.problem);
      throw new TailraceError(code, message, fix);
    } else return;
  }
}

async function requireHost(worker: WorkerId, placement: Placement): Promise<void> {
  const why = whyUnplaced(placement, await readHosts());
  if (why) throw new TailraceError('connection-failed', `The ${workerKey(worker)} cannot run. ${why.message}`, why.fix);
}
