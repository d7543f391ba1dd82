import { ByteWriter } from '@/server/changes/byte-writer';
import { cellOffsets, locateCells } from '@/server/changes/row';
import { type Column, qualifiedName, type TableShape } from '@/server/changes/table';
import { TailraceError } from '@/server/errors';
import type { MapConfig } from '@/server/schemas/extraction-map';
import { findColumn } from '@/server/schemas/table-pattern';
import { type CompiledDataMap, compileDataMap } from './data-map';
import type { Row } from './expressions/term';
import { nativeTypeOf } from './expressions/type-names';

/** A column that an extraction map gives a mapping: one of the table's, or a field of one. */
export interface Input extends Column {
  /** Its place in an `InputRow`. */
  cell: number;
  /** For a field, the column that holds it. */
  holder?: Input;
}

interface Split {
  cell: number;
  dataMap: CompiledDataMap;
  fields: Input[];
}

const NO_BYTES = Buffer.alloc(0);

/** One row of a change. Once it is split, its fields follow its columns. */
export class InputRow implements Row {
  bytes: Buffer = NO_BYTES;
  readonly cells: Int32Array;
  readonly #splits: Split[];
  readonly #whole = new ByteWriter(64);
  readonly #columnCount: number;
  readonly #cellCount: number;
  #unsplit = false;

  /** An `old` row need hold no more than its key. */
  constructor(
    columnCount: number,
    splits: Split[],
    readonly old: boolean,
  ) {
    this.#splits = splits;
    this.#columnCount = columnCount;
    this.#cellCount = splits.reduce((count, { dataMap }) => count + dataMap.columns.length, columnCount);
    this.cells = cellOffsets(this.#cellCount);
  }

  open(bytes: Buffer, row: number): void {
    locateCells((this.bytes = bytes), row, this.cells);
    this.#unsplit = this.#splits.length > 0;
  }

  /** Or each table would keep the last block that it was in. */
  close(): void {
    this.bytes = NO_BYTES;
  }

  /** Left until a field is needed, so that a filter can pass over records of another layout. */
  split(): void {
    if (!this.#unsplit) return;
    this.#unsplit = false;
    const out = this.#whole;
    out.discard(out.length);
    out.uint16(this.#cellCount);
    out.copy(this.bytes, this.cells[0], this.cells[this.#columnCount]);
    for (const { cell, dataMap } of this.#splits) dataMap.writeCells(out, this.bytes, this.cells[cell]!);
    locateCells((this.bytes = out.bytes), 0, this.cells);
  }
}

const MAX_CELLS = 0xffff;
const FEW_DIGITS = 30;
const FEW_CHARACTERS = 4;

/** What an extraction map shows of one shape. */
export class Inputs {
  /** In the order of delivery. A column that is split comes before its fields. */
  readonly all: Input[];
  readonly #splits: Split[] = [];

  /** The user's names are those of `registered`, which a rename may have made older or newer than `shape`. */
  constructor(
    readonly shape: TableShape,
    readonly registered: TableShape,
    captured: string[] | undefined,
    map: MapConfig,
  ) {
    this.all = shape.columns
      .map((column, cell): Input => ({ ...column, cell }))
      .filter(
        ({ id, name }) => (captured?.includes(name) ?? true) && !map.drop.includes(name) && !map.dropIds.includes(id),
      );
    let cell = shape.columns.length;
    for (const config of map.dataMaps) {
      const holder = this.find(config.column);
      if (!holder || holder.holder) throw this.lacks(config.column, 'data map');
      const dataMap = compileDataMap(config, holder);
      const fields = dataMap.columns.map((field): Input => {
        return { ...field, nativeType: nativeTypeOf(field.type, shape.database), cell: cell++, holder };
      });
      if (cell > MAX_CELLS) throw this.refusal(`has more than ${MAX_CELLS} columns.`, 'Omit some fields.');
      this.all.splice(this.all.findLastIndex((input) => (input.holder ?? input) === holder) + 1, 0, ...fields);
      this.#splits.push({ cell: holder.cell, dataMap, fields });
    }
  }

  row(side: 'before' | 'after'): InputRow {
    return new InputRow(this.shape.columns.length, this.#splits, side === 'before');
  }

  /** A column is followed by its id, so that a mask stays on it through a rename. */
  find(typed: string): Input | undefined {
    const id = this.#idOf(typed);
    return (id && this.all.find((input) => input.id === id)) || findColumn(this.all, typed);
  }

  /** Whether this is a registered column that the shape does not have under any name. */
  isGone(typed: string): boolean {
    const id = this.#idOf(typed);
    return id > 0 && this.shape.columns.every((column) => column.id > 0 && column.id !== id);
  }

  isSplit({ cell }: Input): boolean {
    return this.#splits.some((split) => split.cell === cell);
  }

  /** Whether the two can be read from the same bytes. Fields of two data maps of one column always count as such. */
  mayOverlap(a: Input, b: Input): boolean {
    if ((a.holder ?? a) !== (b.holder ?? b)) return false;
    for (const { dataMap, fields } of this.#splits) {
      const [first, second] = [a.cell - fields[0]!.cell, b.cell - fields[0]!.cell];
      if (fields[first] && fields[second]) return dataMap.mayOverlap(first, second);
    }
    return true;
  }

  isKey({ cell }: Input): boolean {
    return this.shape.key.includes(cell);
  }

  /** Whether an update that does not change it may leave it out, as with TOAST values and LOBs. */
  mayBeAbsent(input: Input): boolean {
    const { fullImages, database } = this.shape;
    const { type } = input.holder ?? input;
    if (fullImages || database === 'mysql' || this.isKey(input.holder ?? input)) return false;
    const postgres = database === 'postgres';
    if (type.kind === 'decimal') return postgres && (type.precision ?? Infinity) > FEW_DIGITS;
    if (type.kind !== 'text' && type.kind !== 'binary') return ['json', 'array', 'bits', 'other'].includes(type.kind);
    return type.length === undefined || (postgres && type.length > FEW_CHARACTERS);
  }

  lacks(typed: string, user: string): TailraceError {
    const names = this.all.slice(0, 40).map(({ name }) => name);
    return new TailraceError(
      'shape-mismatch',
      `The ${user} of ${qualifiedName(this.shape)} names ${typed}, which is not one of its columns.`,
      `Choose from ${names.join(', ')}${names.length < this.all.length ? ' and others' : ''}.`,
    );
  }

  refusal(message: string, fix: string): TailraceError {
    return new TailraceError('shape-mismatch', `The mapping of ${qualifiedName(this.shape)} ${message}`, fix);
  }

  /** `reason` follows the words "The mapping of a table". */
  needsWholeRows(reason: string): TailraceError {
    return new TailraceError(
      'prerequisite',
      `The mapping of ${qualifiedName(this.shape)} ${reason}, but the table's old rows are not logged.`,
      WHOLE_ROWS_FIX,
    );
  }

  #idOf(typed: string): number {
    return this.registered.tableId === this.shape.tableId ? (findColumn(this.registered.columns, typed)?.id ?? 0) : 0;
  }
}

export const WHOLE_ROWS_FIX =
  'Capture full row images: `replicaIdentity: full` for the table, and both images for the group.';
