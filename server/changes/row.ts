import { type ByteWriter, readUint32 } from './byte-writer';
import type { TableShape } from './table';

/*
 * A row is a u16 count of cells, then the cells. A cell is a tag; a Value tag is followed by a u32 length and the
 * value in its canonical form. This is pgoutput's tuple, so PostgreSQL's rows are copied, not parsed.
 */
export const Tag = {
  Value: 0x74,
  Null: 0x6e,
  /** The source did not send this column. Not the same as NULL. */
  Absent: 0x75,
} as const;

export const ROW_HEADER_BYTES = 2;
export const CELL_HEADER_BYTES = 5;

/** The offset just past the cell at `at`. */
export function cellEnd(bytes: Uint8Array, at: number): number {
  return bytes[at] === Tag.Value ? at + CELL_HEADER_BYTES + readUint32(bytes, at + 1) : at + 1;
}

export function cellCount(bytes: Uint8Array, row: number): number {
  return (bytes[row]! << 8) | bytes[row + 1]!;
}

/** Fills `cells` with the offset of each cell, then of the row's end, which it also returns. */
export function locateCells(bytes: Uint8Array, row: number, cells: Int32Array): number {
  const count = cellCount(bytes, row);
  let at = row + ROW_HEADER_BYTES;
  for (let column = 0; column < count; column++) {
    cells[column] = at;
    at = cellEnd(bytes, at);
  }
  return (cells[count] = at);
}

/** Space for `locateCells`. */
export function cellOffsets(columnCount: number): Int32Array {
  return new Int32Array(columnCount + 1);
}

/** Appends a row of the `kept` columns of a row that `locateCells` has located. */
export function writeProjectedRow(out: ByteWriter, bytes: Uint8Array, cells: Int32Array, kept: number[]): void {
  out.uint16(kept.length);
  for (const column of kept) out.copy(bytes, cells[column], cells[column + 1]);
}

/** A value as JavaScript: its canonical text, null for NULL, undefined if absent. Not for the hot path. */
export type CellValue = string | null | undefined;

export function readRow(bytes: Buffer, row: number): CellValue[] {
  const values: CellValue[] = [];
  for (let left = cellCount(bytes, row), at = row + ROW_HEADER_BYTES; left > 0; left--, at = cellEnd(bytes, at)) {
    if (bytes[at] === Tag.Value) values.push(bytes.toString('utf8', at + CELL_HEADER_BYTES, cellEnd(bytes, at)));
    else values.push(bytes[at] === Tag.Null ? null : undefined);
  }
  return values;
}

export function writeRow(out: ByteWriter, values: CellValue[]): void {
  out.uint16(values.length);
  for (const value of values) {
    if (typeof value !== 'string') {
      out.uint8(value === null ? Tag.Null : Tag.Absent);
      continue;
    }
    out.uint8(Tag.Value);
    out.uint32(Buffer.byteLength(value));
    out.text(value);
  }
}

/** A row by column name, with absent columns left out. */
export type RowImage = Record<string, string | null>;

export function readImage(shape: TableShape, bytes: Buffer, row: number): RowImage {
  const values = readRow(bytes, row);
  return Object.fromEntries(
    shape.columns.flatMap(({ name }, column) => (values[column] === undefined ? [] : [[name, values[column]]])),
  );
}

const SHOWN_VALUE_LENGTH = 80;

/** `(id)=(42)`, for error messages. A table with no key shows the whole row. */
export function describeKey(shape: TableShape, bytes: Buffer, row: number): string {
  const values = readRow(bytes, row);
  const key = shape.key.length > 0 ? shape.key : [...shape.columns.keys()];
  const shown = (value: CellValue) =>
    value && value.length > SHOWN_VALUE_LENGTH ? `${value.slice(0, SHOWN_VALUE_LENGTH)}…` : (value ?? 'NULL');
  return `(${key.map((at) => shape.columns[at]!.name).join(', ')})=(${key.map((at) => shown(values[at])).join(', ')})`;
}
