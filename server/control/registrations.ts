import { isDeepStrictEqual } from 'node:util';
import type { TableName, TableShape } from '@/server/changes/table';
import type { Checkpoint, Position } from '@/server/changes/token';
import type { MapConfig } from '@/server/schemas/extraction-map';
import { fromJson, metadata, type MetadataTransaction, toJson } from './metadata';

/** The log holds every change to a table after `since`, with these columns. */
export interface LoggedRange {
  since: Checkpoint;
  columns?: string[];
}

/** A table as the source's catalogue last showed it. */
export interface StoredFootprint {
  shape: TableShape;
  /** The shape holds from here on, and perhaps from earlier. */
  position: Position;
  /** The chosen columns that it was taken for. */
  columns?: string[];
  /** The source's own. */
  marks?: object;
}

/** A registration that is not History, with its latest version. */
export interface CurrentRegistration extends TableName {
  id: string;
  status: 'active' | 'inactive';
  condense: 'part' | 'none' | 'full';
  columns?: string[];
  since?: Checkpoint;
  logged?: LoggedRange;
  shape: TableShape;
  footprint?: StoredFootprint;
  maps: Record<string, MapConfig>;
}

/** SQLite takes only so many values in one statement. */
const IDS_PER_STATEMENT = 500;

export function* inChunks<Item>(items: Item[]): Generator<Item[]> {
  for (let at = 0; at < items.length; at += IDS_PER_STATEMENT) yield items.slice(at, at + IDS_PER_STATEMENT);
}

export async function currentRegistrations(groupName: string): Promise<CurrentRegistration[]> {
  const database = await metadata();
  const registration = { groupName, status: { not: 'history' } };
  const [rows, versions, maps] = await database.$transaction([
    database.registration.findMany({ where: registration, orderBy: { id: 'asc' } }),
    database.registrationVersion.findMany({ where: { registration }, orderBy: { version: 'asc' } }),
    database.extractionMap.findMany({ where: { registration } }),
  ]);
  const shapes = new Map(versions.map(({ registrationId, shape }) => [registrationId, fromJson<TableShape>(shape)]));
  const mapsOf = new Map<string, CurrentRegistration['maps']>(rows.map(({ id }) => [id, {}]));
  for (const { registrationId, name, config } of maps) mapsOf.get(registrationId)![name] = fromJson<MapConfig>(config);
  return rows.map((row) => ({
    id: row.id,
    schema: row.schemaName,
    name: row.tableName,
    status: row.status as CurrentRegistration['status'],
    condense: row.condense as CurrentRegistration['condense'],
    columns: fromJson<string[] | null>(row.columns) ?? undefined,
    since: fromJson<Checkpoint | null>(row.since) ?? undefined,
    logged: fromJson<LoggedRange | null>(row.logged) ?? undefined,
    shape: shapes.get(row.id)!,
    footprint: fromJson<StoredFootprint | null>(row.footprint) ?? undefined,
    maps: mapsOf.get(row.id)!,
  }));
}

export function isForLogger({ status, condense }: Pick<CurrentRegistration, 'status' | 'condense'>): boolean {
  return status === 'active' && condense === 'part';
}

export function condenseFullNote(tables: string): { message: string; fix: string } {
  return {
    message: `The Logger skips ${tables}, marked Condense Full, so only a real-time extraction can read it.`,
    fix: 'Set `condense: part` to have it logged.',
  };
}

export function awaitsLogger(registration: CurrentRegistration): boolean {
  return (
    isForLogger(registration) &&
    (!registration.logged || !isDeepStrictEqual(registration.logged.columns, registration.columns))
  );
}

/** Lets extractions read these registrations. Every Logger that lacks them must be fenced out, at the log's `end`. */
export async function markLogged(
  groupName: string,
  registrations: CurrentRegistration[],
  end: Checkpoint,
): Promise<void> {
  const idsByRange = new Map<string, string[]>();
  for (const { id, since, logged, columns } of registrations.filter(awaitsLogger)) {
    const range = JSON.stringify({
      since: logged?.since ?? (since!.position > end.position ? since! : end),
      columns,
    } satisfies LoggedRange);
    (idsByRange.get(range) ?? idsByRange.set(range, []).get(range)!).push(id);
  }
  if (idsByRange.size === 0) return;
  await (
    await metadata()
  ).$transaction(async (transaction) => {
    for (const [range, ids] of idsByRange) {
      const data = { logged: toJson(JSON.parse(range) as LoggedRange) };
      for (const chunk of inChunks(ids))
        await transaction.registration.updateMany({ where: { id: { in: chunk }, condense: 'part' }, data });
    }
    await raiseRevision(transaction, groupName);
  });
}

export async function raiseRevision(database: MetadataTransaction, groupName: string): Promise<void> {
  await database.group.updateMany({ where: { name: groupName }, data: { revision: { increment: 1 } } });
}

export function sameShape(a: TableShape, b: TableShape): boolean {
  return isDeepStrictEqual(JSON.parse(JSON.stringify(a)), JSON.parse(JSON.stringify(b)));
}

/** Adds a version, unless the shape is the latest one or comes from before it. */
export async function recordVersion(
  database: MetadataTransaction,
  registrationId: string,
  shape: TableShape,
  position: Position,
): Promise<void> {
  const latest = await database.registrationVersion.findFirst({
    where: { registrationId },
    orderBy: { version: 'desc' },
  });
  if (!latest || position < latest.position || sameShape(fromJson(latest.shape), shape)) return;
  await database.registrationVersion.create({
    data: { registrationId, version: latest.version + 1, shape: toJson(shape), position },
  });
}
