import { OPERATION_NAMES, type Operation } from '@/server/changes/block';
import { BlockCursor, NO_ROW } from '@/server/changes/block-cursor';
import { ByteWriter } from '@/server/changes/byte-writer';
import { CELL_HEADER_BYTES, cellOffsets, locateCells, Tag } from '@/server/changes/row';
import { qualifiedName } from '@/server/changes/table';
import { sequenceToken } from '@/server/changes/token';
import type { CompiledMapping } from '@/server/mapping/extraction-map';
import { keyText } from './key-text';
import { type FoundChange, keyColumnsOf } from './scan-file';

const SHOWN_BYTES = 1000;

/** A value's canonical text, or null for NULL. One that is too long to show is its start, and its whole length. */
export type ShownValue = string | null | { start: string; bytes: number };

export interface CellView {
  column: string;
  key: boolean;
  /** Left out where the source did not send the value. */
  before?: ShownValue;
  after?: ShownValue;
  /** Both values are known, and they differ. */
  changed: boolean;
}

export interface ChangeView {
  table: string;
  op: (typeof OPERATION_NAMES)[Operation];
  /** What to search for to find this row's history. Null if the table has no key. */
  key: string | null;
  sequence: string;
  uow: string;
  user: string;
  committedAt: string;
  file: number;
  cells: CellView[];
}

/** Each column's bytes, null for NULL, and undefined where absent. */
function valuesOf(bytes: Buffer, row: number, columnCount: number): (Buffer | null | undefined)[] {
  if (row === NO_ROW) return [];
  const cells = cellOffsets(columnCount);
  locateCells(bytes, row, cells);
  return Array.from(cells.subarray(0, columnCount), (cell, at) => {
    if (bytes[cell] === Tag.Value) return bytes.subarray(cell + CELL_HEADER_BYTES, cells[at + 1]);
    return bytes[cell] === Tag.Null ? null : undefined;
  });
}

function shown(value: Buffer | null | undefined): ShownValue | undefined {
  if (!value || value.length <= SHOWN_BYTES) return value && value.toString();
  return { start: value.toString('utf8', 0, SHOWN_BYTES).replace(/\uFFFD$/, ''), bytes: value.length };
}

/** What `mapping` delivers for the change: nothing if its filter leaves it out, and at most two. */
export function mappedViews(change: FoundChange, { shape, mapper }: CompiledMapping): ChangeView[] {
  if (!mapper) return [viewOf(change, shape)];
  const [out, views] = [new ByteWriter(SHOWN_BYTES), [] as ChangeView[]];
  if (mapper.accept(change.cursor)) mapper.write(out, change.cursor, () => change.uow);
  for (const cursor = new BlockCursor().open(out.take()); cursor.next();)
    views.push(viewOf({ ...change, cursor }, shape));
  return views;
}

export function viewOf({ file, cursor, uow }: FoundChange, shape = cursor.shape): ChangeView {
  const read = (side: 'before' | 'after') => valuesOf(cursor.bytes, cursor[side], shape.columns.length);
  const [before, after] = [read('before'), read('after')];
  const keyColumns = keyColumnsOf(shape);
  const key = keyColumns.map((at) => shown(after[at] ?? before[at]));
  const cells = shape.columns.map(({ name }, at): CellView => {
    const [old, now] = [before[at], after[at]];
    const changed = old !== undefined && now !== undefined && (old && now ? !old.equals(now) : old !== now);
    return { column: name, key: keyColumns.includes(at), before: shown(old), after: shown(now), changed };
  });
  return {
    table: qualifiedName(shape),
    op: OPERATION_NAMES[cursor.kind as Operation],
    key: key.length > 0 && key.every((value) => typeof value === 'string') ? keyText(key) : null,
    sequence: sequenceToken(uow.position, cursor.index),
    uow: uow.id,
    user: uow.user,
    committedAt: new Date(Number(uow.commitTimeUs / 1000n)).toISOString(),
    file,
    cells: before.length + after.length > 0 ? cells : [],
  };
}
