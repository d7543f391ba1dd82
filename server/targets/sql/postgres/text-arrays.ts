import { copyBytes, readUint32, writeUint32 } from '@/server/changes/byte-writer';
import { CELL_HEADER_BYTES, cellOffsets, locateCells, Tag } from '@/server/changes/row';
import type { TableShape } from '@/server/changes/table';
import type { RowEdit } from '@/server/targets/sql/dialect';
import { absentValue } from '@/server/targets/sql/planner';

const TEXT_OID = 25;
const ARRAY_HEADER_BYTES = 20;
const NULL_LENGTH = -1;

/**
 * For each of `columns`, its values in the edits' old or new rows as a `text[]` in binary form. An element is a length
 * and bytes, just as in a row, so nothing is escaped.
 */
export function textArrays(
  shape: TableShape,
  edits: RowEdit[],
  side: 'old' | 'new',
  columns: number[],
): { arrays: Buffer[]; withNulls: Set<number> } {
  const withNulls = new Set<number>();
  if (columns.length === 0) return { arrays: [], withNulls };
  const cells = cellOffsets(shape.columns.length);
  const locate = (edit: RowEdit) => {
    const bytes = side === 'old' ? edit.oldBytes : edit.newBytes;
    locateCells(bytes, side === 'old' ? edit.oldRow : edit.newRow, cells);
    return bytes;
  };

  const sizes = columns.map(() => ARRAY_HEADER_BYTES + 4 * edits.length);
  for (const edit of edits) {
    const bytes = locate(edit);
    for (let at = 0; at < columns.length; at++) {
      const cell = cells[columns[at]!]!;
      if (bytes[cell] === Tag.Value) sizes[at]! += readUint32(bytes, cell + 1);
      else if (bytes[cell] === Tag.Null) withNulls.add(columns[at]!);
      else throw absentValue(shape, columns[at]!);
    }
  }

  const arrays = sizes.map((size) => {
    const array = Buffer.allocUnsafe(size);
    // One dimension, may hold NULLs, of text; then its length and lower bound.
    [1, 1, TEXT_OID, edits.length, 1].forEach((value, at) => writeUint32(array, 4 * at, value));
    return array;
  });
  const ends = columns.map(() => ARRAY_HEADER_BYTES);
  for (const edit of edits) {
    const bytes = locate(edit);
    for (let at = 0; at < columns.length; at++) {
      const cell = cells[columns[at]!]!;
      if (bytes[cell] === Tag.Value) {
        ends[at] = copyBytes(
          bytes,
          cell + 1,
          cell + CELL_HEADER_BYTES + readUint32(bytes, cell + 1),
          arrays[at]!,
          ends[at]!,
        );
      } else {
        writeUint32(arrays[at]!, ends[at]!, NULL_LENGTH);
        ends[at]! += 4;
      }
    }
  }
  return { arrays, withNulls };
}
