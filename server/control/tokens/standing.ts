import { qualifiedName } from '@/server/changes/table';
import { type Checkpoint, type RestartTokens, tokensAt } from '@/server/changes/token';
import { type OpenedApplication, requireApplication, selectTables } from '@/server/control/applications';
import { type OpenedGroup, requireGroup } from '@/server/control/groups';
import { fromJson, metadata } from '@/server/control/metadata';
import {
  type CurrentRegistration,
  currentRegistrations,
  inChunks,
  raiseRevision,
} from '@/server/control/registrations';
import { awaitWorkers } from '@/server/control/workers/adoption';
import { TailraceError } from '@/server/errors';
import type { Directive } from '@/server/pipeline/specs';
import { parseTablePattern, TableIndex } from '@/server/schemas/table-pattern';
import { storeDirectives } from './directives';

/** An application with its group and its tables. */
export interface Standing extends OpenedApplication {
  group: OpenedGroup;
  tables: TableIndex<CurrentRegistration>;
}

export async function readStanding(name: string): Promise<Standing> {
  const application = await requireApplication(name);
  const { selected } = selectTables(application.config, await currentRegistrations(application.row.groupName));
  return {
    ...application,
    group: await requireGroup(application.row.groupName),
    tables: new TableIndex(selected.map(({ registration }) => registration)),
  };
}

/** Without patterns, all its tables. */
export function chooseTables({ row, tables }: Standing, patterns: string[]): CurrentRegistration[] {
  const { chosen, unmatched } = tables.select((patterns.length > 0 ? patterns : ['*']).map((name) => ({ name })));
  if (!unmatched[0]) return [...chosen.keys()];
  const fix = parseTablePattern(unmatched[0].name) ? 'Name it as the source does.' : 'Write it as schema.table.';
  throw new TailraceError('not-found', `${row.name} delivers no table ${unmatched[0].name}.`, fix);
}

/** Each table's tokens as last reported, or as a person has since moved them. A table that has never run has none. */
export async function currentTokens({ row, tables }: Standing): Promise<Map<string, RestartTokens>> {
  const { tokenHistory } = await metadata();
  const checkpoint = fromJson<Checkpoint | null>(row.checkpoint);
  const directives = fromJson<Record<string, Directive>>(row.directives);
  const newest = await tokenHistory.groupBy({
    by: ['tableName'],
    where: { applicationName: row.name, actor: null },
    _max: { id: true },
  });
  const own = new Map<string | null, RestartTokens>();
  for (const ids of inChunks(newest.map(({ _max }) => _max.id!))) {
    for (const { tableName, sequence, restart } of await tokenHistory.findMany({ where: { id: { in: ids } } }))
      own.set(tableName, { sequence, restart });
  }
  const shared = checkpoint && tokensAt(checkpoint);
  return new Map(
    tables.tables.map(qualifiedName).flatMap((table) => {
      const reported =
        shared && own.has(table) && (own.get(table)!.sequence > shared.sequence ? own.get(table) : shared);
      const tokens = directives[table]?.moveTo ?? reported;
      return tokens ? [[table, tokens]] : [];
    }),
  );
}

/** Orders, for each table, a move to its tokens or else a reload. A running worker takes the order up before this returns. */
export async function direct(
  { row: { name, groupName } }: Standing,
  orders: Map<string, RestartTokens | undefined>,
): Promise<void> {
  await (
    await metadata()
  ).$transaction(async (transaction) => {
    await storeDirectives(transaction, name, new Map([...orders].map(([table, moveTo]) => [table, { moveTo }])));
    await raiseRevision(transaction, groupName);
  });
  await awaitWorkers(groupName);
}
