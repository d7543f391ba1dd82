import { qualifiedName } from '@/server/changes/table';
import type { Checkpoint } from '@/server/changes/token';
import { type Actor, authorize } from '@/server/control/actor';
import { audit } from '@/server/control/audit';
import { fromJson, metadata, toJson } from '@/server/control/metadata';
import { codeOf } from '@/server/errors';
import { usingSource } from '@/server/sources';
import { chooseTables, direct, readStanding, type Standing } from './standing';

/** Has the application replace these tables' rows, or all its tables', now or at its next start. Returns their names. */
export async function reloadTables(actor: Actor, name: string, patterns: string[]): Promise<string[]> {
  authorize(actor, 'dba');
  const standing = await readStanding(name);
  const tables = chooseTables(standing, patterns).map(qualifiedName);
  if (standing.row.origin && tables.length === standing.tables.tables.length) await replaceLostReader(standing);
  await audit(actor, 'reload', `${standing.row.kind} ${name}`, { after: tables });
  await direct(standing, new Map(tables.map((table) => [table, undefined])));
  return tables;
}

/** A real-time extraction that loads everything again needs nothing from the reader that it had. */
function replaceLostReader({ row, group }: Standing): Promise<void> {
  return usingSource(group.source, async (source) => {
    try {
      await source.verifyReader(row.id, fromJson<Checkpoint>(row.origin));
    } catch (error) {
      if (codeOf(error) !== 'gap') throw error;
      await source.dropReader(row.id);
      const origin = toJson(await source.createReader(row.id, () => undefined));
      await (await metadata()).application.update({ where: { name: row.name }, data: { origin } });
    }
  });
}
