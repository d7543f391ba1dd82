import { setTimeout as sleep } from 'node:timers/promises';
import type { Checkpoint } from '@/server/changes/token';
import { requireGroup } from '@/server/control/groups';
import { fromJson, metadata } from '@/server/control/metadata';
import { awaitsLogger, currentRegistrations, markLogged, raiseRevision } from '@/server/control/registrations';
import { TailraceError } from '@/server/errors';
import { recover } from '@/server/log/recovery';
import type { Notify } from '@/server/sources/source';
import { type WorkerId, workerKey, workersOf } from './identity';
import { ensureWorker, isHeld, Lease, POLL_MS, readWorker } from './lease';

const TIMEOUT_MS = 60_000;
const QUIET_MS = 2000;

/** Polls until `pending` names nothing more to wait for. */
export async function pollWhile(pending: () => Promise<string | undefined>, notify?: Notify): Promise<void> {
  const startedMs = Date.now();
  for (let what; (what = await pending()); await sleep(POLL_MS)) {
    if (Date.now() - startedMs > QUIET_MS) notify?.(what);
    if (Date.now() - startedMs < TIMEOUT_MS) continue;
    throw new TailraceError(
      'timeout',
      `Waited a minute for ${what}.`,
      'See `tailrace status` for the cause, then try again.',
    );
  }
}

/** Returns once no Logger can write the group's log without its present registrations. */
export function handToLogger(groupName: string, notify: Notify): Promise<void> {
  return pollWhile(async () => {
    const registrations = await currentRegistrations(groupName);
    if (!registrations.some(awaitsLogger)) return undefined;
    const lease = await Lease.claim({ kind: 'logger', name: groupName });
    if (!lease) return `the Logger of ${groupName} to take up its tables`;
    return lease.holding(async () => {
      const { row, folder } = await requireGroup(groupName);
      const last = await recover(folder, await folder.takeEpoch());
      await markLogged(groupName, registrations, last?.end ?? fromJson<Checkpoint>(row.origin));
      return undefined;
    });
  }, notify);
}

/** Returns once no worker of the group runs an older config. */
export async function awaitWorkers(groupName: string, notify?: Notify): Promise<void> {
  for (const worker of await workersOf(groupName)) {
    await pollWhile(async () => {
      const row = await readWorker(worker);
      return row && isHeld(row) && row.revision < worker.revision
        ? `the ${workerKey(worker)} to take up the change`
        : undefined;
    }, notify);
  }
}

export async function setPaused(groupName: string, { kind, name }: WorkerId, paused: boolean): Promise<void> {
  const database = await metadata();
  // A new start ends a foreground run too, which pausing alone would leave going.
  await database.worker.updateMany({ where: { kind, name }, data: { paused, starts: { increment: 1 } } });
  await raiseRevision(database, groupName);
}

export function awaitStopped(worker: WorkerId): Promise<void> {
  return pollWhile(async () => {
    const row = await readWorker(worker);
    return row && isHeld(row) ? `the ${workerKey(worker)} to stop` : undefined;
  });
}

/** Runs `work` while these workers of a group are stopped, then lets those that were not paused before start again. */
export async function whileStopped<Result>(
  groupName: string,
  workers: WorkerId[],
  work: () => Promise<Result>,
): Promise<Result> {
  const resumed: WorkerId[] = [];
  try {
    for (const worker of workers) {
      if (!(await ensureWorker(worker)).paused) resumed.push(worker);
      await setPaused(groupName, worker, true);
    }
    for (const worker of workers) await awaitStopped(worker);
    return await work();
  } finally {
    for (const worker of resumed) await setPaused(groupName, worker, false);
  }
}
