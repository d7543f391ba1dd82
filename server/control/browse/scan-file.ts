import { isChange, type Operation, readTimeMs, RecordKind } from '@/server/changes/block';
import { BlockCursor, NO_ROW, type Uow } from '@/server/changes/block-cursor';
import { CELL_HEADER_BYTES, cellEnd, ROW_HEADER_BYTES, Tag } from '@/server/changes/row';
import { qualifiedName, type TableShape } from '@/server/changes/table';
import { LogFileReader } from '@/server/log/file-reader';
import type { LogFiles } from '@/server/log/files';
import { damaged } from '@/server/log/format';
import { parseKey } from './key-text';

export interface ChangeFilter {
  /** Qualified names. */
  tables?: Set<string>;
  /** As `keyText` writes it. It may be the row's key before the change or after it. */
  key?: string;
  operation?: Operation;
  fromMs?: number;
  toMs?: number;
}

export interface FoundChange {
  file: number;
  /** Its place among all the file's changes, from 0. */
  ordinal: number;
  /** At the change. */
  cursor: BlockCursor;
  uow: Uow;
}

export interface Scan {
  filter: ChangeFilter;
  order: 'newest' | 'oldest';
  limit: number;
  /** Only changes that come after this ordinal in `order`. */
  past?: number;
  signal?: AbortSignal;
}

/** Where a match is. These are reused, since a scan for the newest may pass over millions. */
interface Slot {
  ordinal: number;
  shape: TableShape;
  bytes: Buffer;
  start: number;
  beginBytes: Buffer;
  begin: number;
}

/** The first `limit` matches in one log file, in `order`. */
export async function scanFile(folder: LogFiles, file: number, scan: Scan): Promise<FoundChange[]> {
  const { filter, order, limit, past, signal } = scan;
  const [first, end] = order === 'oldest' ? [(past ?? -1) + 1, Infinity] : [0, past ?? Infinity];
  const most = order === 'oldest' ? limit : Infinity;
  const { fromMs = -Infinity, toMs = Infinity, operation } = filter;
  const { bytes: readable } = await folder.extentOf(file);
  const cursor = new BlockCursor();
  const matchers: ((change: BlockCursor) => boolean)[] = [];
  const slots: Slot[] = [];
  let [ordinal, matches, begin, inTime] = [0, 0, 0, false];
  let beginBytes = cursor.bytes;

  const reader = await LogFileReader.open(folder, file);
  try {
    while (reader.offset < readable && ordinal < end && matches < most) {
      signal?.throwIfAborted();
      const block = await reader.read(readable);
      if (!block) throw damaged(reader.path, `it fails its checks at byte ${reader.offset}`);
      const { bytes } = block;
      for (cursor.open(bytes); ordinal < end && matches < most && cursor.next();) {
        const { kind } = cursor;
        if (kind === RecordKind.Begin) {
          const timeMs = readTimeMs(bytes, (begin = cursor.start));
          beginBytes = bytes;
          inTime = timeMs >= fromMs && timeMs <= toMs;
        } else if (kind === RecordKind.Shape) {
          matchers[cursor.handle] = matcherFor(cursor.shape, filter);
        } else if (isChange(kind) && ordinal++ >= first && inTime && (operation ?? kind) === kind) {
          if (!matchers[cursor.handle]!(cursor)) continue;
          const slot = (slots[matches++ % limit] ??= {} as Slot);
          slot.ordinal = ordinal - 1;
          slot.shape = cursor.shape;
          slot.bytes = bytes;
          slot.start = cursor.start;
          slot.beginBytes = beginBytes;
          slot.begin = begin;
        }
      }
    }
  } finally {
    await reader.close();
  }
  return slots
    .sort((a, b) => (order === 'oldest' ? a.ordinal - b.ordinal : b.ordinal - a.ordinal))
    .map((slot) => ({
      file,
      ordinal: slot.ordinal,
      cursor: Object.assign(cursorAt(slot.bytes, slot.start), { shape: slot.shape }),
      uow: cursorAt(slot.beginBytes, slot.begin).readUow(),
    }));
}

function cursorAt(bytes: Buffer, start: number): BlockCursor {
  const cursor = new BlockCursor().open(bytes.subarray(start));
  cursor.next();
  return cursor;
}

export function keyColumnsOf({ key, primaryKey }: TableShape): number[] {
  return key.length > 0 ? key : primaryKey;
}

function matcherFor(shape: TableShape, { tables, key }: ChangeFilter): (change: BlockCursor) => boolean {
  if (tables && !tables.has(qualifiedName(shape))) return () => false;
  if (key === undefined) return () => true;
  const columns = keyColumnsOf(shape);
  const wanted = parseKey(key, columns.length).map((value) => Buffer.from(value));
  if (wanted.length > columns.length) return () => false;
  const hasKey = (bytes: Buffer, row: number) => {
    if (row === NO_ROW) return false;
    for (let part = 0; part < wanted.length; part++) {
      const value = wanted[part]!;
      // Keys come early in a row and nearly every row fails on the first part, so the other cells are not located.
      let cell = row + ROW_HEADER_BYTES;
      for (let skipped = columns[part]!; skipped > 0; skipped--) cell = cellEnd(bytes, cell);
      const start = cell + CELL_HEADER_BYTES;
      if (bytes[cell] !== Tag.Value || cellEnd(bytes, cell) !== start + value.length) return false;
      for (let at = value.length; at--;) if (bytes[start + at] !== value[at]) return false;
    }
    return true;
  };
  // A truncate of the table that was asked for ends every row's history.
  return ({ kind, bytes, before, after }) =>
    kind === RecordKind.Truncate ? tables !== undefined : hasKey(bytes, after) || hasKey(bytes, before);
}
