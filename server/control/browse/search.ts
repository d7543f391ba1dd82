import { type Operation, OPERATION_NAMES } from '@/server/changes/block';
import { qualifiedName } from '@/server/changes/table';
import { type Actor, authorize } from '@/server/control/actor';
import { audit } from '@/server/control/audit';
import { type OpenedGroup, requireGroup } from '@/server/control/groups';
import { logOf } from '@/server/control/hosts/logs';
import { metadata, type Prisma } from '@/server/control/metadata';
import { PAGE_SIZE } from '@/server/control/views/paging';
import { TailraceError } from '@/server/errors';
import { TableIndex } from '@/server/schemas/table-pattern';
import { type ChangeView, viewOf } from './change-view';
import { type ChangeFilter, type FoundChange, type Scan, scanFile } from './scan-file';
import { parseTime } from './time-text';

/** A search gives what it has after this long, with a place to go on from. */
const SEARCH_MS = 1500;
const FILES_PER_QUERY = 200;
/** Commit times do not always rise in commit order. */
const CLOCK_SLACK_MS = 60_000;

export interface ChangeSearch {
  /** A name or a pattern. */
  table?: string;
  key?: string;
  op?: string;
  from?: string;
  to?: string;
  /** Only this log file. */
  file?: number;
  order?: Scan['order'];
  /** The `next` of an earlier answer. */
  resume?: string;
}

export interface ChangeResults<Change = ChangeView> {
  changes: Change[];
  /** Null once the whole log has been searched. */
  next: string | null;
}

export async function searchChanges(
  actor: Actor,
  groupName: string,
  search: ChangeSearch,
  signal?: AbortSignal,
): Promise<ChangeResults> {
  authorize(actor, 'dba');
  const group = await requireGroup(groupName);
  const { table, key, op, from, to, order = 'newest' } = search;
  const filter: ChangeFilter = {
    tables: table?.trim() ? await tablesMatching(groupName, table) : undefined,
    key: key?.trim() || undefined,
    operation: ([1, 2, 3, 4] as Operation[]).find((operation) => OPERATION_NAMES[operation] === op),
    fromMs: from ? parseTime(from).firstMs : undefined,
    toMs: to ? parseTime(to).lastMs : undefined,
  };
  await audit(actor, 'view rows', `group ${groupName}`, { after: { table, from, to, file: search.file } });
  const { changes, next } = await findChanges(group, { filter, order, limit: PAGE_SIZE, signal }, search);
  return { changes: changes.map((change) => viewOf(change)), next };
}

async function tablesMatching(groupName: string, typed: string): Promise<Set<string>> {
  const rows = await (
    await metadata()
  ).registration.findMany({
    where: { groupName },
    select: { schemaName: true, tableName: true },
  });
  const names = rows.map(({ schemaName: schema, tableName: name }) => ({ schema, name }));
  const found = new TableIndex([...new Map(names.map((name) => [qualifiedName(name), name])).values()]).find(typed);
  if (found.length > 0) return new Set(found.map(qualifiedName));
  const fix = 'Write it as schema.table, or use * for any letters.';
  throw new TailraceError('not-found', `The group ${groupName} has never captured a table ${typed}.`, fix);
}

/** Reads only the files that, by the CDCT, may hold a match. */
export async function findChanges(
  group: OpenedGroup,
  scan: Omit<Scan, 'past'>,
  { file, resume }: Pick<ChangeSearch, 'file' | 'resume'> = {},
): Promise<ChangeResults<FoundChange>> {
  const { filter, order, limit } = scan;
  const { logFile } = await metadata();
  const log = await logOf(group);
  const deadline = Date.now() + SEARCH_MS;
  const [resumedFile, past] = /^\d{1,9}(-\d{1,15})?$/.test(resume ?? '') ? resume!.split('-').map(Number) : [];
  const step = order === 'oldest' ? 1 : -1;
  const near = (ms: number | undefined, sign: number) =>
    ms === undefined ? undefined : new Date(ms + sign * CLOCK_SLACK_MS);
  const inTime = { lastCommitAt: { gte: near(filter.fromMs, -1) }, firstCommitAt: { lte: near(filter.toMs, 1) } };
  // An open file's entry lags behind what it holds.
  const openOr = (closed: Prisma.LogFileWhereInput) => ({
    groupName: group.row.name,
    OR: [{ closedAt: null }, closed],
  });
  // An index gives this. Without it, a search in order reads the whole entry of every file at another time.
  const span =
    file === undefined && (filter.fromMs ?? filter.toMs) !== undefined
      ? await logFile.aggregate({ where: openOr(inTime), _min: { number: true }, _max: { number: true } })
      : undefined;
  const inSpan = span && { number: { gte: span._min.number ?? 0, lte: span._max.number ?? 0 } };
  const changes: FoundChange[] = [];

  for (let from = resumedFile; ;) {
    const entries = await logFile.findMany({
      where: {
        ...openOr({ ...inTime, changes: { gt: 0 } }),
        number: { equals: file, [step > 0 ? 'gte' : 'lte']: from },
        AND: inSpan,
      },
      orderBy: { number: step > 0 ? 'asc' : 'desc' },
      select: { number: true, closedAt: true, tables: filter.tables !== undefined },
      take: FILES_PER_QUERY,
    });
    for (const { number, closedAt, tables } of entries) {
      if (from !== resumedFile && Date.now() > deadline) return { changes, next: String(number) };
      from = number + step;
      if (closedAt && filter.tables && !Object.keys(tables!).some((name) => filter.tables!.has(name))) continue;
      // One more than is wanted tells whether there is a next page.
      const wanted = { ...scan, limit: limit + 1 - changes.length, past: number === resumedFile ? past : undefined };
      changes.push(...(await scanFile(log, number, wanted)));
      if (changes.length <= limit) continue;
      const last = changes[limit - 1]!;
      return { changes: changes.slice(0, limit), next: `${last.file}-${last.ordinal}` };
    }
    if (entries.length < FILES_PER_QUERY) return { changes, next: null };
  }
}
