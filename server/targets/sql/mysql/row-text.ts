import { ByteWriter } from '@/server/changes/byte-writer';
import { CELL_HEADER_BYTES, cellOffsets, locateCells, Tag } from '@/server/changes/row';
import type { TableShape } from '@/server/changes/table';
import { absentValue } from '@/server/targets/sql/planner';
import type { Field } from './fields';

const [TAB, NEWLINE, COMMA, QUOTE, OPEN, CLOSE, BACKSLASH, NULL_LETTER] = [...Buffer.from("\t\n,'()\\N")] as number[];
const CHUNK_BYTES = 1 << 20;

const scratch = new ByteWriter(2 * CHUNK_BYTES);

/**
 * Rows as the lines of a `LOAD DATA` file or the tuples of an `INSERT`, in chunks of whole rows. All instances share
 * one buffer, so each must be finished before anything is awaited.
 */
export class RowText {
  readonly #chunks: Buffer[] = [];
  readonly #cells: Int32Array;
  #rowHasCells = false;

  constructor(
    readonly shape: TableShape,
    readonly fields: Field[],
    readonly asFile: boolean,
  ) {
    this.#cells = cellOffsets(fields.length);
    scratch.length = 0;
  }

  addNumber(value: number): void {
    this.#separate();
    scratch.text(String(value));
  }

  addCells(bytes: Buffer, row: number, columns: number[]): void {
    const cells = this.#cells;
    locateCells(bytes, row, cells);
    for (const column of columns) {
      const cell = cells[column]!;
      if (bytes[cell] === Tag.Absent) throw absentValue(this.shape, column);
      this.#separate();
      const field = this.fields[column]!;
      if (!this.asFile) {
        writeLiteral(field, bytes, cell, cells[column + 1]!);
      } else if (bytes[cell] === Tag.Value) {
        field.write(scratch, bytes, cell + CELL_HEADER_BYTES, cells[column + 1]!);
      } else {
        scratch.uint8(BACKSLASH!);
        scratch.uint8(NULL_LETTER!);
      }
    }
  }

  endRow(): void {
    scratch.uint8(this.asFile ? NEWLINE! : CLOSE!);
    this.#rowHasCells = false;
    if (scratch.length >= CHUNK_BYTES) this.#chunks.push(scratch.take());
  }

  finish(): Buffer[] {
    if (scratch.length > 0) this.#chunks.push(scratch.take());
    return this.#chunks;
  }

  #separate(): void {
    if (this.#rowHasCells) {
      scratch.uint8(this.asFile ? TAB! : COMMA!);
    } else if (!this.asFile) {
      if (scratch.length > 0) scratch.uint8(COMMA!);
      scratch.uint8(OPEN!);
    }
    this.#rowHasCells = true;
  }
}

function writeLiteral(field: Field, bytes: Buffer, cell: number, end: number): void {
  if (bytes[cell] !== Tag.Value) return void scratch.text('NULL');
  const [prefix, suffix] = field.decode?.('\0').split('\0') ?? [];
  if (prefix) scratch.text(prefix);
  scratch.uint8(QUOTE!);
  field.write(scratch, bytes, cell + CELL_HEADER_BYTES, end);
  scratch.uint8(QUOTE!);
  if (suffix) scratch.text(suffix);
}

/** SQL for each of a row's values in `columns`. */
export function literals(shape: TableShape, fields: Field[], bytes: Buffer, row: number, columns: number[]): string[] {
  if (columns.length === 0) return [];
  const cells = cellOffsets(fields.length);
  locateCells(bytes, row, cells);
  return columns.map((column) => {
    if (bytes[cells[column]!] === Tag.Absent) throw absentValue(shape, column);
    scratch.length = 0;
    writeLiteral(fields[column]!, bytes, cells[column]!, cells[column + 1]!);
    return scratch.take().toString();
  });
}
