import { qualifiedName, type TableName } from '@/server/changes/table';
import { TailraceError } from '@/server/errors';
import type { AppliedMap } from '@/server/mapping/extraction-map';
import { type ApplicationConfig, targetOptionsOf } from '@/server/schemas/config';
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

/** The registrations that an application reads, each with its map and mapping, and the entries that found none. */
export function selectTables<Registration extends Selectable>(
  config: ApplicationConfig,
  registrations: Registration[],
): { selected: { registration: Registration; map: AppliedMap }[]; unmatched: string[] } {
  const { chosen, unmatched } = readableBy(config, registrations).select(config.tables, config.exclude);
  const selected = [...chosen].map(([registration, { map, targetName, filter, style, columns }]) => {
    const transform = { targetName, filter, style, columns, maskKey: config.maskKey };
    if (Object.hasOwn(registration.maps, map)) return { registration, map: { ...registration.maps[map]!, transform } };
    throw new TailraceError(
      'bad-config',
      `${qualifiedName(registration)} has no extraction map ${map}.`,
      "Define it under the table's `maps` in its group.",
    );
  });
  return { selected, unmatched: unmatched.map(({ name }) => name) };
}

/** The qualified name of the application's event table. The log holds any of the group's, a real-time stream only its own. */
export function eventTableOf(config: ApplicationConfig, registrations: Selectable[]): string | undefined {
  if (config.eventTable === undefined) return undefined;
  const own = selectTables(config, registrations).selected.map(({ registration }) => registration);
  const found = readableBy(config, config.mode === 'real-time' ? own : registrations).find(config.eventTable);
  if (found.length === 1) return qualifiedName(found[0]!);
  throw new TailraceError(
    'bad-config',
    `The event table ${config.eventTable} is not one captured table.`,
    'Register it in the group. In real-time mode it must also be delivered.',
  );
}

export const UNREADABLE_FIX = 'Its registration must be active and, unless the mode is real-time, logged.';

function readableBy<Registration extends Selectable>(
  { mode }: ApplicationConfig,
  registrations: Registration[],
): TableIndex<Registration> {
  return new TableIndex(
    registrations.filter(
      ({ status, condense }) => status === 'active' && (condense === 'part' || mode === 'real-time'),
    ),
  );
}
