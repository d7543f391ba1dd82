import { qualifiedName, type TableShape } from '@/server/changes/table';
import type { Checkpoint } from '@/server/changes/token';
import { type Actor, authorize } from '@/server/control/actor';
import { type OpenedApplication, requireApplication, selectTables } from '@/server/control/applications';
import { auditEntry } from '@/server/control/audit';
import { fromJson, metadata } from '@/server/control/metadata';
import { currentRegistrations, raiseRevision } from '@/server/control/registrations';
import { storeDirectives } from '@/server/control/tokens/directives';
import { awaitWorkers } from '@/server/control/workers/adoption';
import { readWorker } from '@/server/control/workers/lease';
import { TailraceError } from '@/server/errors';
import type { Activity } from '@/server/schemas/activity';
import { OPEN_STATES, type SchemaChangeState, WAITING_STATES } from '@/server/schemas/schema-changes';
import { TableIndex } from '@/server/schemas/table-pattern';
import { usingTarget } from '@/server/targets';
import { impactOf, spareColumns } from './impact';
import { type RecordedChange, removesRows, unsettledChanges } from './stance';

export interface Approval {
  table: string;
  /** The columns that were dropped from the target. */
  dropped: string[];
  /** Whether the table is loaded again. */
  loads: boolean;
}

/** Applies these tables' open changes, or else those of every table that has one waiting. Each builds on the last. */
export async function approveSchemaChanges(actor: Actor, name: string, patterns: string[]): Promise<Approval[]> {
  authorize(actor, 'dba');
  const application = await requireApplication(name);
  const unsettled = await unsettledChanges(name);
  const approvals: Approval[] = [];
  const ids: number[] = [];
  const orders = new Map<string, { backfill?: true }>();
  for (const table of chooseTables(name, unsettled, patterns, patterns.length > 0 ? OPEN_STATES : WAITING_STATES)) {
    const own = unsettled.filter(({ tableName }) => tableName === table);
    const open = own.filter(({ state }) => OPEN_STATES.includes(state));
    const loads = open.some(({ load }) => load === 'on-approval');
    approvals.push({ table, loads, dropped: await dropSpareColumns(application, open, loads) });
    ids.push(...own.filter((change) => open.includes(change) || (loads && removesRows(change))).map(({ id }) => id));
    if (loads) orders.set(table, open[0]!.before ? {} : { backfill: true });
  }
  const { kind, groupName } = application.row;
  await (
    await metadata()
  ).$transaction(async (transaction) => {
    await transaction.schemaChange.updateMany({
      where: { id: { in: ids } },
      data: { state: 'approved', decidedBy: actor.name },
    });
    await storeDirectives(transaction, name, orders);
    await transaction.auditRecord.create(
      auditEntry(actor, 'approve schema changes', `${kind} ${name}`, { after: approvals }),
    );
    await raiseRevision(transaction, groupName);
  });
  await awaitWorkers(groupName);
  return approvals;
}

/** Leaves the target as it is. What was held stays left out, and can still be approved. Returns the tables. */
export async function declineSchemaChanges(actor: Actor, name: string, patterns: string[]): Promise<string[]> {
  authorize(actor, 'dba');
  const { row } = await requireApplication(name);
  const tables = chooseTables(name, await unsettledChanges(name), patterns, WAITING_STATES);
  await (
    await metadata()
  ).$transaction(async (transaction) => {
    for (const [from, state] of Object.entries({ asking: 'declined', held: 'ignored' })) {
      const where = { applicationName: name, tableName: { in: tables }, state: from };
      await transaction.schemaChange.updateMany({ where, data: { state, decidedBy: actor.name } });
    }
    await transaction.auditRecord.create(
      auditEntry(actor, 'decline schema changes', `${row.kind} ${name}`, { after: tables }),
    );
  });
  return tables;
}

function chooseTables(
  name: string,
  changes: RecordedChange[],
  patterns: string[],
  states: SchemaChangeState[],
): string[] {
  const shapes = new Map(
    changes.filter(({ state }) => states.includes(state)).map(({ tableName, after }) => [tableName, after]),
  );
  const entries = (patterns.length > 0 ? patterns : ['*']).map((pattern) => ({ name: pattern }));
  const { chosen, unmatched } = new TableIndex([...shapes.values()]).select(entries);
  if (unmatched.length === 0) return [...chosen.keys()].map(qualifiedName);
  throw new TailraceError(
    'not-found',
    `No schema change${patterns.length > 0 ? ` to ${unmatched[0]!.name}` : ''} waits for ${name}.`,
    `See \`tailrace schema-changes list ${name}\`.`,
  );
}

async function dropSpareColumns(
  { row, config, target }: OpenedApplication,
  open: RecordedChange[],
  loads: boolean,
): Promise<string[]> {
  const { selected } = selectTables(config, await currentRegistrations(row.groupName));
  const found = selected.find(({ registration }) => qualifiedName(registration) === open[0]!.tableName);
  if (!found) return [];
  const { registration, map } = found;
  const impactsUpTo = (shape: TableShape) =>
    open.flatMap(({ before }) => {
      const impact = before && impactOf(before, shape, { columns: registration.columns, map }, false);
      return impact && !(impact instanceof TailraceError) ? impact : [];
    });
  // The source may have gone on: a column that has come back is left alone, and so is one that went after these changes.
  const impacts = impactsUpTo(registration.shape);
  const approved = new Set(impactsUpTo(open.at(-1)!.after).flatMap(spareColumns));
  const names = [...new Set(impacts.flatMap(spareColumns))].filter((name) => approved.has(name));
  if (names.length === 0) return [];
  return usingTarget(target, async (opened) => {
    if (!opened.dropColumns) return [];
    if (!loads) await requirePassed(row, open.at(-1)!);
    return opened.dropColumns(impacts[0]!.after, names);
  });
}

/** Rows from before the change would still need the column. */
async function requirePassed(row: OpenedApplication['row'], { position, tableName }: RecordedChange): Promise<void> {
  const activity = fromJson<Activity | null>((await readWorker(row))?.activity ?? null);
  const reached = [activity?.position, fromJson<Checkpoint | null>(row.checkpoint)?.position];
  if (reached.some((place) => place !== undefined && place >= position)) return;
  throw new TailraceError(
    'busy',
    `${row.name} has yet to deliver the rows of ${tableName} from before the change.`,
    `Approve it once \`tailrace wait ${row.name}\` returns.`,
  );
}
