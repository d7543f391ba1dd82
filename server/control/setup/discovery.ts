import { OWN_TABLE_PREFIX, qualifiedName, type TableShape } from '@/server/changes/table';
import type { Check } from '@/server/checks';
import { admitUrl } from '@/server/control/access/admit';
import { type Actor, authorize } from '@/server/control/actor';
import { targetSpecOf } from '@/server/control/applications';
import { failedCheck } from '@/server/control/config/changes';
import { type ConnectionDefinition, storedConnection } from '@/server/control/config/definitions';
import { parseConfig } from '@/server/control/config/document';
import { newId } from '@/server/control/config/plan-group';
import { notFound } from '@/server/control/groups';
import { metadata } from '@/server/control/metadata';
import { compareNames } from '@/server/control/views/names';
import { TailraceError } from '@/server/errors';
import { applicationConfig, applicationKindFor, connectionConfig } from '@/server/schemas/config';
import { connectionKind, isSqlTarget } from '@/server/schemas/connection-kind';
import { TableIndex } from '@/server/schemas/table-pattern';
import { usingSource } from '@/server/sources';
import type { Source } from '@/server/sources/source';
import { usingTarget } from '@/server/targets';

export async function requireConnection(name: string): Promise<ConnectionDefinition> {
  const { connection } = await metadata();
  const row = await connection.findUnique({ where: { name } });
  if (row) return storedConnection(row);
  throw notFound('connection', name, await connection.findMany({ select: { name: true } }));
}

/** Looks at a source as a group that does not exist yet would. */
function looking<Result>(url: string, work: (source: Source) => Promise<Result>, publication?: string) {
  return usingSource({ url, captureId: newId(), images: 'both', publication }, work);
}

/** Throws unless the server lets us in. Without `typedUrl`, the stored one is tried. */
export async function testConnection(actor: Actor, name: string, typedUrl?: string): Promise<void> {
  authorize(actor, 'dba');
  const url =
    typedUrl === undefined
      ? (await requireConnection(name)).url
      : await admitUrl(actor, parseConfig(connectionConfig, { url: typedUrl }, []).url, name);
  const kind = connectionKind(url)!;
  if (isSqlTarget(kind)) return void (await looking(url, (source) => source.instance()));
  const config = applicationConfig(kind).parse({ group: 'test', target: 'test' });
  const definition = { name: `test-${newId()}`, kind: applicationKindFor(kind), config, template: {}, secrets: {} };
  await usingTarget(targetSpecOf(definition, url, newId()), (target) =>
    target.check({ tables: [], loads: [], sourceInstance: '' }),
  );
}

/** The prerequisites of a new group that do not depend on its tables. */
export async function checkSource(actor: Actor, name: string, publication?: string): Promise<Check[]> {
  authorize(actor, 'dba');
  const { url } = await requireConnection(name);
  const checks = await looking(url, (source) => source.check([], 1), publication).catch((error) => [
    failedCheck(error),
  ]);
  // With no table chosen, a check of every table says nothing by passing.
  return checks.filter(({ result, message }) => result !== 'passed' || !/every (table|chosen)/i.test(message));
}

/** Qualified names, without views, partitions and our own tables. */
export async function listSourceTables(actor: Actor, name: string): Promise<string[]> {
  authorize(actor, 'dba');
  const tables = await looking((await requireConnection(name)).url, (source) => source.listTables());
  return tables
    .filter((table) => table.byPattern && !table.name.toLowerCase().startsWith(OWN_TABLE_PREFIX))
    .map(qualifiedName)
    .sort(compareNames);
}

export async function describeSourceTable(actor: Actor, name: string, table: string): Promise<TableShape> {
  authorize(actor, 'dba');
  return looking((await requireConnection(name)).url, async (source) => {
    const [found] = new TableIndex(await source.listTables()).find(table);
    if (!found) throw new TailraceError('not-found', `The source has no table ${table}.`, 'It may have been dropped.');
    return (await source.describe([{ schema: found.schema, name: found.name }]))[0]!;
  });
}
