import { qualifiedName } from '@/server/changes/table';
import { type Actor, authorize } from '@/server/control/actor';
import { requireApplication, selectTables } from '@/server/control/applications';
import { audit } from '@/server/control/audit';
import { fromJson, metadata } from '@/server/control/metadata';
import { currentRegistrations, raiseRevision } from '@/server/control/registrations';
import { TailraceError } from '@/server/errors';
import type { WorkerKind } from '@/server/schemas/activity';
import { TableIndex } from '@/server/schemas/table-pattern';
import { awaitStopped, awaitWorkers, setPaused } from './adoption';
import { requireWorker, workerKey } from './identity';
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

/** Has the Listener start it afresh, whether it was running, stopped or failed. */
export async function restartWorker(actor: Actor, name: string, kind?: WorkerKind): Promise<void> {
  authorize(actor, 'operator');
  const worker = await requireWorker(name, kind);
  await setPaused(worker.group, worker, false);
  await audit(actor, 'restart', workerKey(worker));
  await awaitWorkers(worker.group);
}

/** Has the application replace these tables' rows, or all its tables', at its next start. Returns their names. */
export async function reloadTables(actor: Actor, name: string, patterns: string[]): Promise<string[]> {
  authorize(actor, 'dba');
  const { row, config } = await requireApplication(name);
  const { selected } = selectTables(config, await currentRegistrations(row.groupName));
  const index = new TableIndex(selected.map(({ registration }) => registration));
  const { chosen, unmatched } = index.select((patterns.length > 0 ? patterns : ['*']).map((text) => ({ name: text })));
  if (unmatched[0])
    throw new TailraceError(
      'not-found',
      `${name} delivers no table ${unmatched[0].name}.`,
      'Name it as the source does.',
    );

  const tables = [...chosen.keys()].map(qualifiedName);
  await (
    await metadata()
  ).$transaction(async (transaction) => {
    const reloads = fromJson<Record<string, number>>(
      (await transaction.application.findUniqueOrThrow({ where: { name } })).reloads,
    );
    for (const table of tables) reloads[table] = (reloads[table] ?? 0) + 1;
    await transaction.application.update({ where: { name }, data: { reloads } });
    await raiseRevision(transaction, row.groupName);
  });
  await audit(actor, 'reload', `${row.kind} ${name}`, { after: tables });
  await awaitWorkers(row.groupName);
  return tables;
}
