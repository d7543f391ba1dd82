import { tokenThrough } from '@/server/changes/token';
import { type Actor, authorize } from '@/server/control/actor';
import { fromJson, type LogFile, metadata } from '@/server/control/metadata';
import { compareNames, nameMatcher } from './names';
import { type Cursor, type Page, pageOf, type Slice, sliceOf } from './paging';

export interface LogFileSummary {
  number: number;
  bytes: number;
  changes: number;
  uows: number;
  /** The file holds the changes after this sequence token, up to and including `endSequence`. */
  startSequence: string;
  endSequence: string;
  endRestart: string;
  firstCommitAt: string | null;
  lastCommitAt: string | null;
  openedAt: string;
  /** Null while the Logger writes to it. */
  closedAt: string | null;
}

interface Counts {
  inserts: number;
  updates: number;
  deletes: number;
  truncates: number;
}

export interface LogFileDetail extends LogFileSummary {
  /** The busiest first. */
  tables: Page<Counts & { table: string; changes: number }>;
}

export interface Cdct {
  totals: { files: number; bytes: number; changes: number; uows: number };
  files: Slice<LogFileSummary>;
}

export async function readCdct(actor: Actor, groupName: string, cursor: Cursor = {}): Promise<Cdct> {
  authorize(actor, 'viewer');
  const { logFile } = await metadata();
  const [{ _count, _sum }, files] = await Promise.all([
    logFile.aggregate({ where: { groupName }, _count: true, _sum: { bytes: true, changes: true, uows: true } }),
    sliceOf(
      cursor,
      (number, order, take) =>
        logFile.findMany({ where: { groupName, number }, orderBy: { number: order }, take, omit: { tables: true } }),
      ({ number }) => number,
    ),
  ]);
  return {
    totals: { files: _count, bytes: Number(_sum.bytes), changes: Number(_sum.changes), uows: Number(_sum.uows) },
    files: { ...files, items: files.items.map(summaryOf) },
  };
}

export async function findLogFile(
  actor: Actor,
  groupName: string,
  number: number,
  { search, page }: { search?: string; page?: number } = {},
): Promise<LogFileDetail | null> {
  authorize(actor, 'viewer');
  const file = await (await metadata()).logFile.findUnique({ where: { groupName_number: { groupName, number } } });
  if (!file) return null;
  const matches = nameMatcher(search);
  const tables = Object.entries(fromJson<Record<string, Counts>>(file.tables))
    .filter(([table]) => matches(table))
    .map(([table, { inserts, updates, deletes, truncates }]) => {
      return { table, inserts, updates, deletes, truncates, changes: inserts + updates + deletes + truncates };
    })
    .sort((a, b) => b.changes - a.changes || compareNames(a.table, b.table));
  return { ...summaryOf(file), tables: pageOf(tables, page) };
}

function summaryOf(file: Omit<LogFile, 'tables'>): LogFileSummary {
  return {
    number: file.number,
    bytes: Number(file.bytes),
    changes: Number(file.changes),
    uows: Number(file.uows),
    startSequence: tokenThrough(file.startPosition),
    endSequence: tokenThrough(file.endPosition),
    endRestart: file.endRestart,
    firstCommitAt: file.firstCommitAt?.toISOString() ?? null,
    lastCommitAt: file.lastCommitAt?.toISOString() ?? null,
    openedAt: file.openedAt.toISOString(),
    closedAt: file.closedAt?.toISOString() ?? null,
  };
}
