import { stringify } from 'yaml';
import { qualifiedName, type TableName } from '@/server/changes/table';
import { type Actor, authorize } from '@/server/control/actor';
import { exportAlerts } from '@/server/control/alerts/settings';
import { type Group, metadata } from '@/server/control/metadata';
import { type CurrentRegistration, currentRegistrations } from '@/server/control/registrations';
import { exportWorkflows } from '@/server/control/workflows/plan';
import { type ApplicationKind, groupConfig, SECTIONS } from '@/server/schemas/config';
import { DEFAULT_MAP } from '@/server/schemas/extraction-map';
import { TableIndex } from '@/server/schemas/table-pattern';

export type ExportedConfig = Partial<
  Record<'connections' | 'groups' | 'extractions' | 'publishers', Record<string, object>>
>;

/** What is stored, as a config that applies without a change. Secrets are `${NAME}`. */
export async function exportConfig(actor: Actor): Promise<ExportedConfig> {
  authorize(actor, 'dba');
  const database = await metadata();
  const orderBy = { name: 'asc' } as const;
  const config: ExportedConfig = { connections: {} };
  for (const { name, template } of await database.connection.findMany({ orderBy }))
    config.connections![name] = { url: template };
  for (const group of await database.group.findMany({ orderBy }))
    (config.groups ??= {})[group.name] = await withUnlistedTables(group);
  for (const kind of Object.keys(SECTIONS) as ApplicationKind[]) {
    for (const application of await database.application.findMany({ where: { kind }, orderBy })) {
      (config[SECTIONS[kind]] ??= {})[application.name] = application.config as object;
    }
  }
  return { ...config, ...(await exportWorkflows()), ...(await exportAlerts()) };
}

export function toYaml(config: ExportedConfig): string {
  return stringify(config, { lineWidth: 0 });
}

/** A table that left the config stays registered until it is pruned. */
async function withUnlistedTables(group: Group): Promise<object> {
  const written = group.config as { tables: unknown };
  const { tables, exclude } = groupConfig.parse(written);
  const unlistedAmong = <Table extends TableName>(registered: Table[]) => {
    const { chosen } = new TableIndex(registered).select(tables, exclude);
    return registered.filter((table) => !chosen.has(table));
  };
  // Names alone are many times quicker to read, and mostly none is unlisted.
  const names = await (
    await metadata()
  ).registration.findMany({
    where: { groupName: group.name, status: { not: 'history' } },
    select: { schemaName: true, tableName: true },
  });
  if (unlistedAmong(names.map(({ schemaName: schema, tableName: name }) => ({ schema, name }))).length === 0)
    return written;
  const unlisted = unlistedAmong(await currentRegistrations(group.name)).map(entryFor);
  return { ...written, tables: [written.tables, unlisted].flat() };
}

function entryFor(registration: CurrentRegistration): object | string {
  const { columns, status, condense } = registration;
  const maps = Object.entries(registration.maps)
    .map(([name, { dropIds: _ids, ...map }]) => [name, map] as const)
    .filter(([name, map]) => name !== DEFAULT_MAP || Object.values(map).some((value) => value.length > 0));
  const settings = {
    ...(columns && { columns }),
    ...(status !== 'active' && { status }),
    ...(condense !== 'part' && { condense }),
    ...(maps.length > 0 && { maps: Object.fromEntries(maps) }),
  };
  return Object.keys(settings).length > 0
    ? { name: qualifiedName(registration), ...settings }
    : qualifiedName(registration);
}
