import { qualifiedName } from '@/server/changes/table';
import { type Actor, authorize } from '@/server/control/actor';
import { requireApplication, selectTables } from '@/server/control/applications';
import { requireGroup } from '@/server/control/groups';
import { type CurrentRegistration, currentRegistrations } from '@/server/control/registrations';
import { describeSourceTable } from '@/server/control/setup/discovery';
import { TailraceError } from '@/server/errors';
import { Inputs } from '@/server/mapping/inputs';
import type { ApplicationConfig } from '@/server/schemas/config';
import { DEFAULT_MAP, plainMap } from '@/server/schemas/extraction-map';
import type { MappingConfig } from '@/server/schemas/mapping';
import { isPattern, parseTablePattern, TableIndex } from '@/server/schemas/table-pattern';
import type { MappedRegistration } from './plan';

export interface MappingView {
  table: string;
  mapping: MappingConfig;
}

export interface MappingDetail extends MappingView {
  /** Undefined for a table that saving the mapping would register. */
  registrationId?: string;
  delivered: boolean;
  hasMaskKey: boolean;
  /** The columns that each of the table's extraction maps gives a mapping. One that is `split` is not delivered. */
  maps: Record<string, { name: string; nativeType: string; key: boolean; split: boolean }[]>;
}

/** The tables that a config delivers, each with the keys of its entry. */
function deliveredTables(config: ApplicationConfig, registrations: CurrentRegistration[]) {
  const { selected } = selectTables(config, registrations);
  const { chosen } = new TableIndex(selected.map(({ registration }) => registration)).select(config.tables);
  return new Map([...chosen].map(([registration, { name: _pattern, ...mapping }]) => [registration, mapping]));
}

/** A table as a mapping would read it. One that is not registered is imported from the database, and has no id. */
export async function findSource(actor: Actor, config: ApplicationConfig, table: string) {
  const registrations = await currentRegistrations(config.group);
  if (!parseTablePattern(table) || isPattern(table))
    throw new TailraceError('not-found', `${table} is not the name of one table.`, 'Write it as schema.table.');
  const [found] = new TableIndex(registrations).find(table);
  const registration: MappedRegistration & { id?: string } = found ?? (await importTable(actor, config.group, table));
  const [entry] = new TableIndex([registration]).select(config.tables).chosen.values();
  const { name: _pattern, ...mapping } = entry ?? { name: table, map: DEFAULT_MAP };
  const delivered = found !== undefined && deliveredTables(config, registrations).has(found);
  return { registration, delivered, mapping: found ? mapping : { ...mapping, register: true } };
}

async function importTable(actor: Actor, group: string, table: string): Promise<MappedRegistration> {
  const shape = await describeSourceTable(actor, (await requireGroup(group)).row.connectionName, table);
  const maps = { [DEFAULT_MAP]: plainMap() };
  return { schema: shape.schema, name: shape.name, status: 'active', condense: 'part', shape, maps };
}

/** Only for a DBA, as settings are: a filter may quote row data. */
export async function listMappings(actor: Actor, name: string): Promise<MappingView[]> {
  authorize(actor, 'dba');
  const { config } = await requireApplication(name);
  return [...deliveredTables(config, await currentRegistrations(config.group))]
    .map(([registration, mapping]) => ({ table: qualifiedName(registration), mapping }))
    .sort((a, b) => a.table.localeCompare(b.table));
}

export async function describeMapping(actor: Actor, name: string, table: string): Promise<MappingDetail> {
  authorize(actor, 'dba');
  const { config } = await requireApplication(name);
  const { registration, mapping, delivered } = await findSource(actor, config, table);
  const { id, shape, columns } = registration;
  const maps = Object.entries(registration.maps).map(([mapName, map]) => {
    const inputs = new Inputs(shape, shape, columns, map);
    const shown = inputs.all.map((input) => {
      const key = inputs.isKey(input);
      return { name: input.name, nativeType: input.nativeType, key, split: inputs.isSplit(input) && !key };
    });
    return [mapName, shown] as const;
  });
  const hasMaskKey = config.maskKey !== undefined;
  return {
    table: qualifiedName(shape),
    mapping,
    registrationId: id,
    delivered,
    hasMaskKey,
    maps: Object.fromEntries(maps),
  };
}
