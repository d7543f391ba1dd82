import { type Actor, authorize } from '@/server/control/actor';
import { audit } from '@/server/control/audit';
import { DbNull, metadata } from '@/server/control/metadata';
import { raiseRevision } from '@/server/control/registrations';
import type { WorkerKind } from '@/server/schemas/activity';
import { awaitStopped, awaitWorkers, setPaused } from './adoption';
import { type KnownWorker, requireWorker, workerKey } from './identity';
import { ensureWorker } from './lease';

/** It stays stopped, also when the Listener starts again, until `restartWorker`. */
export async function stopWorker(actor: Actor, name: string, kind?: WorkerKind): Promise<void> {
  authorize(actor, 'operator');
  const worker = await requireWorker(name, kind);
  await ensureWorker(worker);
  await setPaused(worker.group, worker, true);
  await audit(actor, 'stop', workerKey(worker));
  await awaitStopped(worker);
}

/** Has the Listener start it afresh, whether it was running, stopped or failed. One in batch mode runs once. */
export async function restartWorker(actor: Actor, name: string, kind?: WorkerKind): Promise<void> {
  authorize(actor, 'operator');
  const worker = await requireWorker(name, kind);
  await setPaused(worker.group, worker, false);
  if (worker.mode === 'batch') await askForRun(worker);
  await audit(actor, 'restart', workerKey(worker));
  await awaitWorkers(worker.group);
}

/** Has the Listener run a worker that is not running once, to the end of what there is to read. */
export async function askForRun(worker: KnownWorker): Promise<void> {
  const database = await metadata();
  const { kind, name } = await ensureWorker(worker);
  await database.worker.updateMany({ where: { kind, name }, data: { once: true } });
  await raiseRevision(database, worker.group);
}

/** Ends the run that was asked for, on whichever host, or keeps it from starting. */
export async function withdrawRun({ kind, name, group }: KnownWorker): Promise<void> {
  const database = await metadata();
  await database.worker.updateMany({ where: { kind, name }, data: { once: false, starts: { increment: 1 } } });
  await raiseRevision(database, group);
}

/** A request for one run holds until the worker's count of `starts` moves on. */
export async function takeRequest({ kind, name }: KnownWorker, starts: number): Promise<void> {
  const data = { once: false, activity: DbNull };
  await (await metadata()).worker.updateMany({ where: { kind, name, starts }, data });
}

/** Leaves an unfinished run to another Listener, so that whoever asked does not take it for done. */
export async function handBackRequest({ kind, name, group }: KnownWorker, starts: number): Promise<void> {
  const database = await metadata();
  await database.worker.updateMany({ where: { kind, name, starts }, data: { once: true } });
  await raiseRevision(database, group);
}
