import { qualifiedName } from '@/server/changes/table';
import { type Actor, authorize } from '@/server/control/actor';
import { requireApplication } from '@/server/control/applications';
import { metadata, type TokenHistory } from '@/server/control/metadata';
import { TableIndex } from '@/server/schemas/table-pattern';
import { type ConnectionView, connectionView } from './connection';
import { compareNames, nameMatcher } from './names';
import { type Cursor, type Page, pageOf, type Slice, sliceOf } from './paging';

export interface ApplicationSummary {
  name: string;
  kind: string;
  mode: string;
  groupName: string;
  target: ConnectionView;
}

export interface TokenEntry {
  id: number;
  /** Null for the position that all the application's tables share. */
  table: string | null;
  sequence: string;
  restart: string;
  reason: string;
  /** Null when a worker moved it. */
  actor: string | null;
  at: string;
}

export interface TableToken {
  table: string;
  /** Null until the application has first run. */
  token: TokenEntry | null;
}

export async function listApplications(actor: Actor): Promise<ApplicationSummary[]> {
  authorize(actor, 'viewer');
  const { application } = await metadata();
  const all = await application.findMany({
    select: { name: true, kind: true, mode: true, groupName: true, target: connectionView },
  });
  return all.sort((a, b) => compareNames(a.name, b.name));
}

/** Where each table stands: at the later of the application's shared position and its own newest token. */
export async function listCurrentTokens(
  actor: Actor,
  applicationName: string,
  { search, page }: { search?: string; page?: number } = {},
): Promise<Page<TableToken>> {
  authorize(actor, 'viewer');
  const { tokenHistory } = await metadata();
  const tables = pageOf((await listDeliveredTables(actor, applicationName)).filter(nameMatcher(search)), page);
  const newest = await tokenHistory.groupBy({
    by: ['tableName'],
    where: { applicationName, tableName: { in: tables.items } },
    _max: { id: true },
  });
  const [own, shared] = await Promise.all([
    tokenHistory.findMany({ where: { id: { in: newest.flatMap(({ _max }) => _max.id ?? []) } } }),
    tokenHistory.findFirst({ where: { applicationName, tableName: null }, orderBy: { id: 'desc' } }),
  ]);
  const items = tables.items.map((table) => {
    const mine = own.find(({ tableName }) => tableName === table);
    const later = mine && (!shared || mine.sequence >= shared.sequence) ? mine : shared;
    return { table, token: later && entryOf(later) };
  });
  return { ...tables, items };
}

/** Every move of an application's tokens, or only those that `table` made by itself. */
export async function listTokenHistory(
  actor: Actor,
  applicationName: string,
  { table, ...cursor }: Cursor & { table?: string } = {},
): Promise<Slice<TokenEntry>> {
  authorize(actor, 'viewer');
  const { tokenHistory } = await metadata();
  const slice = await sliceOf(
    cursor,
    (id, order, take) =>
      tokenHistory.findMany({ where: { applicationName, tableName: table, id }, orderBy: { id: order }, take }),
    ({ id }) => id,
  );
  return { ...slice, items: slice.items.map(entryOf) };
}

/** The qualified names of the active tables that an application chooses, sorted. */
export async function listDeliveredTables(actor: Actor, applicationName: string): Promise<string[]> {
  authorize(actor, 'viewer');
  const { row, config } = await requireApplication(applicationName);
  const rows = await (
    await metadata()
  ).registration.findMany({
    where: {
      groupName: row.groupName,
      status: 'active',
      condense: config.mode === 'real-time' ? undefined : { not: 'none' },
    },
    select: { schemaName: true, tableName: true },
  });
  const index = new TableIndex(rows.map(({ schemaName, tableName }) => ({ schema: schemaName, name: tableName })));
  return [...index.select(config.tables, config.exclude).chosen.keys()].map(qualifiedName).sort(compareNames);
}

function entryOf({ id, tableName, sequence, restart, reason, actor, at }: TokenHistory): TokenEntry {
  return { id, table: tableName, sequence, restart, reason, actor, at: at.toISOString() };
}
