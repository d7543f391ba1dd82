import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { Checkpoint } from '@/server/changes/token';
import { DbNull, type MetadataTransaction, toJson } from '@/server/control/metadata';
import { type CurrentRegistration, inChunks, recordVersion } from '@/server/control/registrations';
import { DEFAULT_MAP } from '@/server/schemas/extraction-map';
import type { WantedRegistration } from './plan-registrations';

/** Whether applying starts to capture the table. */
export function startsCapture({ status, existing }: WantedRegistration): boolean {
  return status === 'active' && existing?.status !== 'active';
}

/** `since` is where capture of the new tables begins. */
export async function storeRegistrations(
  database: MetadataTransaction,
  groupName: string,
  wanted: WantedRegistration[],
  since: Checkpoint,
): Promise<void> {
  await endRegistrations(
    database,
    wanted.flatMap(({ replaced }) => replaced ?? []),
  );
  const settingsOf = (table: WantedRegistration) => ({
    status: table.status,
    condense: table.condense,
    columns: table.columns ? toJson(table.columns) : DbNull,
    ...(startsCapture(table) && { since: toJson(since) }),
  });
  const mapsOf = (registrationId: string, { name: table, maps }: WantedRegistration) =>
    Object.entries(maps).map(([name, config]) => ({
      registrationId,
      name,
      applicationName: [groupName, table, ...(name === DEFAULT_MAP ? [] : [name])].join('_'),
      config: toJson(config),
    }));

  const created = wanted.filter(({ existing }) => !existing).map((table) => ({ id: randomUUID(), table }));
  await database.registration.createMany({
    data: created.map(({ id, table }) => ({
      id,
      groupName,
      schemaName: table.schema,
      tableName: table.name,
      ...settingsOf(table),
    })),
  });
  await database.registrationVersion.createMany({
    data: created.map(({ id, table }) => ({
      registrationId: id,
      version: 1,
      shape: toJson(table.shape),
      position: since.position,
    })),
  });
  await database.extractionMap.createMany({ data: created.flatMap(({ id, table }) => mapsOf(id, table)) });

  for (const table of wanted) {
    const { existing } = table;
    if (!existing) continue;
    const differs = (key: 'status' | 'condense' | 'columns' | 'maps') => !isDeepStrictEqual(existing[key], table[key]);
    if (differs('status') || differs('condense') || differs('columns')) {
      // From here on the log has a hole, even if the table is soon logged again.
      const unlogged = table.condense !== 'part' && { logged: DbNull };
      await database.registration.update({ where: { id: existing.id }, data: { ...settingsOf(table), ...unlogged } });
      await recordVersion(database, existing.id, table.shape, since.position);
    }
    if (!differs('maps')) continue;
    await database.extractionMap.deleteMany({ where: { registrationId: existing.id } });
    await database.extractionMap.createMany({ data: mapsOf(existing.id, table) });
  }
}

export async function endRegistrations(
  database: MetadataTransaction,
  registrations: CurrentRegistration[],
): Promise<void> {
  for (const ids of inChunks(registrations.map(({ id }) => id))) {
    await database.registration.updateMany({ where: { id: { in: ids } }, data: { status: 'history' } });
  }
}
