import type { Notice } from '@/server/changes/notice';
import { qualifiedName, type TableShape } from '@/server/changes/table';
import type { Position } from '@/server/changes/token';
import { selectTables } from '@/server/control/applications';
import { storedApplication } from '@/server/control/config/definitions';
import { metadata, type MetadataTransaction, toJson } from '@/server/control/metadata';
import { type CurrentRegistration, currentRegistrations, raiseRevision } from '@/server/control/registrations';
import { storeDirectives } from '@/server/control/tokens/directives';
import { TailraceError } from '@/server/errors';
import type { TableMapping } from '@/server/mapping/extraction-map';
import type { ApplicationConfig } from '@/server/schemas/config';
import { type ConnectionKind, isSqlTarget } from '@/server/schemas/connection-kind';
import { changesNothing } from '@/server/targets/column-history';
import { impactOf, spareColumns } from './impact';
import { type RecordedChange, removesRows, stanceOf, type TableChange, unsettledChanges } from './stance';

type Table = Pick<
  CurrentRegistration,
  'schema' | 'name' | 'status' | 'condense' | 'maps' | 'columns' | 'shape' | 'footprint'
>;

export interface Finding extends TableChange {
  table: Table;
  /** The stream tells each application of it, so none needs an order to load. */
  inStream?: boolean;
}

type Verdict = Pick<RecordedChange, 'state' | 'load'>;

/** Records the findings for each application that delivers their tables, and orders the loads that need no approval. */
export async function recordFindings(
  database: MetadataTransaction,
  groupName: string,
  findings: Finding[],
  position: Position,
): Promise<void> {
  for (const row of await database.application.findMany({ where: { groupName }, include: { target: true } })) {
    const { config } = storedApplication(row);
    const unsettled = await unsettledChanges(row.name, database);
    const mirrored = isSqlTarget(row.target.kind as ConnectionKind);
    const { selected } = selectTables(
      config,
      findings.map(({ table }) => table),
    );
    const loads: string[] = [];
    for (const { registration, map } of selected) {
      const { table, inStream, ...change } = findings.find((finding) => finding.table === registration)!;
      const [tableName, mapping] = [qualifiedName(table), { columns: table.columns, map }];
      const stance = stanceOf(config, table, mapping, unsettled);
      const verdict = change.before
        ? stance && judge(config, change, mapping, { mirrored, ...stance })
        : judgeNewTable(config);
      if (!verdict) continue;
      // A Logger that starts again may report a notice twice, and a new table may take two attempts.
      const identity = { applicationName: row.name, tableName, ...(change.before ? { position } : { position: '' }) };
      if (inStream && (await database.schemaChange.findFirst({ where: identity }))) continue;
      if (!change.before) await database.schemaChange.deleteMany({ where: identity });
      await database.schemaChange.create({ data: { ...identity, ...verdict, change: toJson(change) } });
      const unseen = change.before ? change.unlogged.length > 0 && !inStream : !config.initialLoad;
      if (verdict.load === 'at-once' && unseen) loads.push(tableName);
    }
    await storeDirectives(database, row.name, new Map(loads.map((table) => [table, { backfill: true }])));
  }
  await raiseRevision(database, groupName);
}

/** For DDL that a Logger has read. What it did to columns is recorded when the catalogue shows it. */
export async function recordNotice(
  groupName: string,
  registrationId: string,
  { position, unlogged }: Notice,
): Promise<void> {
  if (unlogged.length === 0) return;
  const table = (await currentRegistrations(groupName)).find(({ id }) => id === registrationId);
  if (!table) return;
  const shape = table.footprint?.shape ?? table.shape;
  const finding = { table, before: shape, after: shape, unlogged, inStream: true };
  await (await metadata()).$transaction((transaction) => recordFindings(transaction, groupName, [finding], position));
}

const heldState = ({ schemaChanges }: ApplicationConfig) => (schemaChanges === 'ignore' ? 'ignored' : 'held');

/** Its first rows came before its capture began, so even an application that loads nothing else loads it. */
function judgeNewTable(config: ApplicationConfig): Verdict {
  if (config.schemaChanges === 'follow' && config.until === undefined) return { state: 'followed', load: 'at-once' };
  return { state: heldState(config), load: 'on-approval' };
}

/** Undefined if the application delivers nothing that changed. */
export function judge(
  config: ApplicationConfig,
  change: TableChange,
  mapping: TableMapping,
  { mirrored, pinned, reloads }: { mirrored: boolean; pinned?: object; reloads?: boolean },
): Verdict | undefined {
  const impact = impactOf(change.before!, change.after, mapping, !pinned);
  const unlogged = change.unlogged.length > 0;
  if (impact instanceof TailraceError) {
    // The mapping was applied after the DDL but before it was seen, and that apply loads the table.
    const fits = (shape: TableShape) => !(impactOf(shape, shape, mapping) instanceof TailraceError);
    if (!pinned && !fits(change.before!) && fits(change.after)) return undefined;
    return { state: pinned ? heldState(config) : 'asking', load: 'on-approval' };
  }
  if (changesNothing(impact) && !unlogged) return undefined;
  if (pinned) {
    const lacks = unlogged || impact.outdates || impact.added.length + impact.retyped.length > 0;
    return { state: heldState(config), load: lacks ? 'on-approval' : 'no' };
  }
  const load = !unlogged && !impact.outdates ? 'no' : reloads && !removesRows(change) ? 'at-once' : 'on-approval';
  const drops = mirrored && spareColumns(impact).length > 0;
  return { state: drops || load === 'on-approval' ? 'asking' : 'followed', load };
}
