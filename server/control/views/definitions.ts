import { type Actor, authorize, hasRole } from '@/server/control/actor';
import { metadata } from '@/server/control/metadata';
import type { ApplicationKind } from '@/server/schemas/config';
import { type ConnectionView, connectionView } from './connection';
import { compareNames } from './names';

const byName = (a: { name: string }, b: { name: string }) => compareNames(a.name, b.name);

export interface ConnectionUse extends ConnectionView {
  /** For a DBA: the URL with `${NAME}` for each secret. */
  template?: string;
  groups: { name: string }[];
  applications: { name: string; kind: string }[];
}

export async function listConnectionUses(actor: Actor): Promise<ConnectionUse[]> {
  authorize(actor, 'viewer');
  const rows = await (
    await metadata()
  ).connection.findMany({
    select: {
      ...connectionView.select,
      template: hasRole(actor, 'dba'),
      groups: { select: { name: true } },
      applications: { select: { name: true, kind: true } },
    },
  });
  return rows.sort(byName);
}

/** The settings of a group or an application as they were written, with `${NAME}` for each secret. */
export async function readSettings(
  actor: Actor,
  kind: 'logger' | ApplicationKind,
  name: string,
): Promise<Record<string, unknown>> {
  authorize(actor, 'dba');
  const database = await metadata();
  const query = { where: { name }, select: { config: true } } as const;
  const row = await (kind === 'logger' ? database.group.findUnique(query) : database.application.findUnique(query));
  return (row?.config ?? {}) as Record<string, unknown>;
}

/** A group's tables that are not History, each with the names of its extraction maps. */
export async function listGroupTables(
  actor: Actor,
  groupName: string,
): Promise<{ schema: string; name: string; maps: string[] }[]> {
  authorize(actor, 'viewer');
  const database = await metadata();
  const registration = { groupName, status: { not: 'history' } };
  const [rows, alternatives] = await Promise.all([
    database.registration.findMany({ where: registration, select: { id: true, schemaName: true, tableName: true } }),
    database.extractionMap.findMany({
      where: { registration, name: { not: 'default' } },
      select: { registrationId: true, name: true },
    }),
  ]);
  const tables = new Map(
    rows.map(({ id, schemaName, tableName }) => [id, { schema: schemaName, name: tableName, maps: ['default'] }]),
  );
  for (const { registrationId, name } of alternatives) tables.get(registrationId)?.maps.push(name);
  return [...tables.values()].sort((a, b) => compareNames(a.schema, b.schema) || byName(a, b));
}
