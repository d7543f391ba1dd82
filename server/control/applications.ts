import { qualifiedName, type TableName } from '@/server/changes/table';
import { TailraceError } from '@/server/errors';
import { type ApplicationConfig, targetOptionsOf } from '@/server/schemas/config';
import type { MapConfig } from '@/server/schemas/extraction-map';
import { TableIndex } from '@/server/schemas/table-pattern';
import type { ConfiguredTarget } from '@/server/targets';
import { type ApplicationDefinition, storedApplication, storedConnection } from './config/definitions';
import { notFound } from './groups';
import { type Application, metadata } from './metadata';
import type { CurrentRegistration } from './registrations';

export interface OpenedApplication {
  row: Application;
  config: ApplicationConfig;
  target: ConfiguredTarget;
}

export function targetSpecOf(
  { name, config }: ApplicationDefinition,
  url: string,
  applicationId: string,
): ConfiguredTarget {
  const { group, mode, overwrite } = config;
  return { url, application: name, applicationId, group, mode, overwrite, options: targetOptionsOf(config) };
}

/** A stored extraction or publisher, with its secrets. */
export async function requireApplication(name: string): Promise<OpenedApplication> {
  const { application } = await metadata();
  const row = await application.findUnique({ where: { name }, include: { target: true } });
  if (!row) throw notFound('extraction or publisher', name, await application.findMany({ select: { name: true } }));
  const definition = storedApplication(row);
  return { row, config: definition.config, target: targetSpecOf(definition, storedConnection(row.target).url, row.id) };
}

type Selectable = TableName & Pick<CurrentRegistration, 'status' | 'condense' | 'maps'>;

/** The registrations that an application reads, each with its map, and the entries that found none. */
export function selectTables<Registration extends Selectable>(
  config: ApplicationConfig,
  registrations: Registration[],
): { selected: { registration: Registration; map: MapConfig }[]; unmatched: string[] } {
  const readable = registrations.filter(
    ({ status, condense }) => status === 'active' && (condense === 'part' || config.mode === 'real-time'),
  );
  const { chosen, unmatched } = new TableIndex(readable).select(config.tables, config.exclude);
  const selected = [...chosen].map(([registration, { map }]) => {
    if (Object.hasOwn(registration.maps, map)) return { registration, map: registration.maps[map]! };
    throw new TailraceError(
      'bad-config',
      `${qualifiedName(registration)} has no extraction map ${map}.`,
      "Define it under the table's `maps` in its group.",
    );
  });
  return { selected, unmatched: unmatched.map(({ name }) => name) };
}
