import { qualifiedName, type TableShape } from '@/server/changes/table';
import type { Checkpoint } from '@/server/changes/token';
import { type Actor, authorize } from '@/server/control/actor';
import { fromJson, metadata, type Registration } from '@/server/control/metadata';
import type { MapConfig } from '@/server/schemas/extraction-map';
import { type ConnectionView, connectionView } from './connection';
import { compareNames, nameMatcher } from './names';
import { type Page, PAGE_SIZE, pageOf, placePage } from './paging';
import { describeShapeChanges } from './shape-changes';

export interface RegistrationSummary {
  id: string;
  table: string;
  group: string;
  status: string;
  condense: string;
  /** Null if every column is captured, present and future. */
  chosenColumns: string[] | null;
  latestVersion: number | null;
  createdAt: string;
}

export interface RegistrationFilter {
  search?: string;
  group?: string;
  status?: string;
  condense?: string;
  page?: number;
}

export interface VersionSummary {
  version: number;
  position: string;
  createdAt: string;
  columnCount: number;
  /** Since the version before. */
  changes: string[];
}

export interface RegistrationDetail extends RegistrationSummary {
  source: ConnectionView;
  /** Commits after this position are captured. */
  since: string | null;
  /** The version that was asked for, or else the latest. */
  shown: { version: number; shape: TableShape } | null;
  versions: Page<VersionSummary>;
  maps: { name: string; applicationName: string; config: MapConfig }[];
}

export async function listRegistrations(
  actor: Actor,
  { search, group, status, condense, page }: RegistrationFilter = {},
): Promise<Page<RegistrationSummary & { mapCount: number }>> {
  authorize(actor, 'viewer');
  const database = await metadata();
  const names = await database.registration.findMany({
    where: { groupName: group, status, condense },
    select: { id: true, schemaName: true, tableName: true },
    orderBy: [{ groupName: 'asc' }, { createdAt: 'desc' }, { id: 'asc' }],
  });
  const matches = nameMatcher(search);
  const found = pageOf(
    names
      .map((row) => ({ id: row.id, table: tableOf(row) }))
      .filter(({ table }) => matches(table))
      .sort((a, b) => compareNames(a.table, b.table)),
    page,
  );
  const rows = await database.registration.findMany({
    where: { id: { in: found.items.map(({ id }) => id) } },
    include: { versions: latestVersion, maps: { select: { name: true } } },
  });
  const items = found.items.flatMap(({ id }) =>
    rows.filter((row) => row.id === id).map((row) => ({ ...summaryOf(row), mapCount: row.maps.length })),
  );
  return { ...found, items };
}

export async function findRegistration(
  actor: Actor,
  id: string,
  wanted: { version?: number; page?: number } = {},
): Promise<RegistrationDetail | null> {
  authorize(actor, 'viewer');
  const database = await metadata();
  const row = await database.registration.findUnique({
    where: { id },
    include: { versions: latestVersion, maps: true, group: { select: { connection: connectionView } } },
  });
  if (!row) return null;
  const shown = await database.registrationVersion.findFirst({
    where: { registrationId: id, version: wanted.version },
    orderBy: { version: 'desc' },
  });
  if (!shown && wanted.version !== undefined) return null;

  return {
    ...summaryOf(row),
    source: row.group.connection,
    since: fromJson<Checkpoint | null>(row.since)?.position ?? null,
    shown: shown && { version: shown.version, shape: fromJson<TableShape>(shown.shape) },
    versions: await listVersions(id, wanted.page),
    maps: row.maps
      .sort((a, b) => Number(b.name === 'default') - Number(a.name === 'default') || compareNames(a.name, b.name))
      .map(({ name, applicationName, config }) => ({
        name,
        applicationName,
        config: fromJson<MapConfig>(config),
      })),
  };
}

async function listVersions(registrationId: string, page?: number): Promise<Page<VersionSummary>> {
  const { registrationVersion } = await metadata();
  const place = placePage(await registrationVersion.count({ where: { registrationId } }), page);
  const rows = await registrationVersion.findMany({
    where: { registrationId },
    orderBy: { version: 'desc' },
    skip: place.offset,
    // One more, to compare the last with.
    take: PAGE_SIZE + 1,
  });
  const items = rows.slice(0, PAGE_SIZE).map((row, at) => {
    const shape = fromJson<TableShape>(row.shape);
    const previous = rows[at + 1];
    return {
      version: row.version,
      position: row.position,
      createdAt: row.createdAt.toISOString(),
      columnCount: shape.columns.length,
      changes: previous ? describeShapeChanges(fromJson<TableShape>(previous.shape), shape) : ['Registered'],
    };
  });
  return { ...place, items };
}

const latestVersion = { select: { version: true }, orderBy: { version: 'desc' }, take: 1 } as const;

export function tableOf({ schemaName, tableName }: Pick<Registration, 'schemaName' | 'tableName'>): string {
  return qualifiedName({ schema: schemaName, name: tableName });
}

function summaryOf(row: Registration & { versions: { version: number }[] }): RegistrationSummary {
  return {
    id: row.id,
    table: tableOf(row),
    group: row.groupName,
    status: row.status,
    condense: row.condense,
    chosenColumns: fromJson<string[] | null>(row.columns),
    latestVersion: row.versions[0]?.version ?? null,
    createdAt: row.createdAt.toISOString(),
  };
}
