import { randomUUID } from 'node:crypto';
import { RecordKind } from '@/server/changes/block';
import { BlockCursor } from '@/server/changes/block-cursor';
import { type Notice, noticeOf } from '@/server/changes/notice';
import { qualifiedName, type TableShape } from '@/server/changes/table';
import { type Checkpoint, checkpointFor, type Position } from '@/server/changes/token';
import { codeOf } from '@/server/errors';
import type { Source } from '@/server/sources/source';
import { columnsAfterNotice, compareColumns, type KnownColumn } from '@/server/targets/column-history';
import type { TableState } from '@/server/targets/target';
import { requireHiddenAfter } from './mapping-guards';
import type { ExtractedTable } from './specs';

/**
 * A reload skips the stream up to its snapshot, and with it the DDL that alone tells MySQL's renames. Where the
 * `mapped` shape of the snapshot leaves a doubt, this reads that DDL, and returns the known columns with its effect.
 */
export async function withMissedRenames(
  source: Source,
  table: ExtractedTable,
  previous: TableState,
  mapped: TableShape,
  snapshot: Position,
): Promise<KnownColumn[]> {
  const { added, ambiguous } = compareColumns(previous.columns, mapped.columns);
  const hides = table.map.drop.length > 0 || table.map.transform?.columns !== undefined;
  const doubtful = ambiguous || (added.length > 0 && hides);
  let { columns } = previous;
  if (mapped.database !== 'mysql' || table.pinned || !doubtful) return columns;
  try {
    for await (const notice of noticesBetween(source, table, checkpointFor(previous), snapshot)) {
      if (notice.position <= (previous.shapeAt ?? '')) continue;
      requireHiddenAfter(qualifiedName(mapped), notice, table.map);
      columns = columnsAfterNotice(columns, notice);
    }
  } catch (error) {
    // A reload is also the way past binlog that is gone or unreadable. The old column then stays beside the new one.
    if (!['gap', 'damaged-log', 'unsupported'].includes(codeOf(error) ?? '')) throw error;
  }
  return columns;
}

async function* noticesBetween(
  source: Source,
  { shape: { schema, name, tableId }, columns }: ExtractedTable,
  from: Checkpoint,
  to: Position,
): AsyncGenerator<Notice> {
  if (from.position >= to) return;
  const tables = [{ schema, name, tableId, columns, since: from.position }];
  const { signal } = new AbortController();
  const cursor = new BlockCursor();
  for await (const { bytes, end } of source.stream({ readerId: randomUUID(), from, tables, signal, onHealth() {} })) {
    for (cursor.open(bytes); cursor.next();) {
      const notice = cursor.kind === RecordKind.Shape ? noticeOf(cursor.shape) : undefined;
      if (notice && notice.position <= to) yield notice;
    }
    if (end && end.position >= to) return;
  }
}
