import type { BlockBuilder } from '@/server/changes/block-builder';
import { cellOffsets, locateCells, Tag, writeProjectedRow } from '@/server/changes/row';
import type { StreamedTable } from './relations';

const NEW_ROW = 0x4e;
const MAX_COLUMNS = 1664;
const oldCells = cellOffsets(MAX_COLUMNS);
const newCells = cellOffsets(MAX_COLUMNS);

/* Each function takes the tuples of one pgoutput message, from `at`, the letter before the first, to `end`. */

export function writeInsert(builder: BlockBuilder, table: StreamedTable, bytes: Buffer, at: number, end: number): void {
  builder.startAfter();
  if (table.kept.length === table.relation.columns.length) return builder.out.copy(bytes, at + 1, end);
  locateCells(bytes, at + 1, newCells);
  writeProjectedRow(builder.out, bytes, newCells, table.kept);
}

export function writeDelete(builder: BlockBuilder, table: StreamedTable, bytes: Buffer, at: number): void {
  locateCells(bytes, at + 1, oldCells);
  writeOldRow(builder, table, bytes, table.relation.identity === 'full');
  builder.startAfter();
}

export function writeUpdate(builder: BlockBuilder, table: StreamedTable, bytes: Buffer, at: number, end: number): void {
  if (bytes[at] === NEW_ROW) return writeInsert(builder, table, bytes, at, end);
  const { shape, kept } = table;
  locateCells(bytes, locateCells(bytes, at + 1, oldCells) + 1, newCells);
  // A key that is stored out of line is sent as the old key even when it has not changed.
  if (shape.fullImages || shape.key.some((column) => changed(bytes, kept[column]!))) {
    writeOldRow(builder, table, bytes, shape.fullImages);
  }
  builder.startAfter();
  builder.out.uint16(kept.length);
  for (const column of kept) {
    const unchanged = bytes[newCells[column]!] === Tag.Absent && bytes[oldCells[column]!] === Tag.Value;
    const cells = unchanged ? oldCells : newCells;
    builder.out.copy(bytes, cells[column], cells[column + 1]);
  }
}

function changed(bytes: Buffer, column: number): boolean {
  if (bytes[newCells[column]!] === Tag.Absent) return false;
  return bytes.compare(bytes, oldCells[column], oldCells[column + 1], newCells[column], newCells[column + 1]) !== 0;
}

/** An old row that is not whole is padded with NULLs, which stand for absent values. */
function writeOldRow({ out }: BlockBuilder, { shape, kept }: StreamedTable, bytes: Buffer, whole: boolean): void {
  if (whole) return writeProjectedRow(out, bytes, oldCells, kept);
  out.uint16(kept.length);
  kept.forEach((column, index) => {
    if (shape.key.includes(index)) out.copy(bytes, oldCells[column], oldCells[column + 1]);
    else out.uint8(Tag.Absent);
  });
}
