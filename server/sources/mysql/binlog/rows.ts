import { type Operation, RecordKind } from '@/server/changes/block';
import type { BlockBuilder } from '@/server/changes/block-builder';
import { type ByteWriter, writeUint32 } from '@/server/changes/byte-writer';
import { CELL_HEADER_BYTES, Tag } from '@/server/changes/row';
import { qualifiedName, type TableShape } from '@/server/changes/table';
import { TailraceError } from '@/server/errors';
import { Inexact, inexactValue, Malformed, registerAgain } from '@/server/sources/mysql/faults';
import { writePatchedJson } from '@/server/sources/mysql/values/json-diffs';
import type { ColumnFormat } from './columns';
import { inflateMariadb } from './compression';
import { FieldReader, hasBit } from './field-reader';

export interface RowsFormat {
  operation: Operation;
  /** From version 2 on, the header has a part of its own length. */
  extended: boolean;
  compressed: boolean;
  /** JSON columns of the new row may be diffs. */
  partial: boolean;
}

/** By event type. Each family has an insert, an update and a delete, in that order. */
export const ROWS_FORMATS = Array<RowsFormat | undefined>(256).fill(undefined);
for (const [first, extended, compressed] of [
  [23, false, false],
  [30, true, false],
  [166, false, true],
  [169, true, true],
] as const) {
  [RecordKind.Insert, RecordKind.Update, RecordKind.Delete].forEach((operation, at) => {
    ROWS_FORMATS[first + at] = { operation, extended, compressed, partial: false };
  });
}
ROWS_FORMATS[39] = { operation: RecordKind.Update, extended: true, compressed: false, partial: true };

/* In place of a value's start. */
const NULL = -1;
const ABSENT = -2;
const PARTIAL_JSON = 1;

/** Where each value of one row image lies. */
class Image {
  readonly starts: Int32Array;
  readonly ends: Int32Array;
  /** The columns that this event's images have. */
  present: number[];
  readonly #all: number[];
  readonly #prefixes: Uint8Array;
  readonly #sizes: number[];

  constructor(formats: ColumnFormat[]) {
    this.starts = new Int32Array(formats.length);
    this.ends = new Int32Array(formats.length);
    this.present = this.#all = [...formats.keys()];
    this.#prefixes = Uint8Array.from(formats, ({ prefix }) => prefix);
    this.#sizes = formats.map(({ size }) => size);
  }

  readBitmap(fields: FieldReader): void {
    const all = this.#all;
    const bitmap = fields.skip((all.length + 7) >> 3);
    let whole = true;
    for (let column = 0; column < all.length; column++) whole &&= hasBit(fields.bytes, bitmap, column);
    if (whole && this.present === all) return;
    this.present = whole ? all : all.filter((column) => hasBit(fields.bytes, bitmap, column));
    this.starts.fill(ABSENT);
  }

  /** Returns the image's end. Its NULL bitmap covers only the columns that are present. */
  locate(bytes: Buffer, nulls: number, end: number): number {
    const { present, starts, ends } = this;
    let at = nulls + ((present.length + 7) >> 3);
    for (let index = 0; index < present.length && at <= end; index++) {
      const column = present[index]!;
      if (hasBit(bytes, nulls, index)) {
        starts[column] = NULL;
        continue;
      }
      const prefix = this.#prefixes[column]!;
      let length = this.#sizes[column]!;
      if (prefix > 0) {
        const most = length;
        length = 0;
        for (let byte = prefix - 1; byte >= 0; byte--) length = length * 256 + bytes[at + byte]!;
        if (!(length <= most)) throw new Malformed('a value is longer than its column');
      }
      starts[column] = at + prefix;
      ends[column] = at += prefix + length;
    }
    if (at > end) throw new Malformed('a row is longer than its event');
    return at;
  }
}

/** Writes the rows events of one table layout as changes. */
export class RowWriter {
  /** Only shows what was logged, even if that is too little to repeat the change. */
  lenient = false;
  /** For the event that is open. */
  shape: TableShape;
  readonly #wholeShape: TableShape;
  /** Stands in for it while a session logs only part of its old rows. */
  readonly #narrowShape: TableShape;
  readonly #old: Image;
  readonly #new: Image;
  readonly #jsonColumns: number[];
  readonly #isDiff: Uint8Array;
  #format!: RowsFormat;
  #fields!: FieldReader;

  /** `kept` says which of the layout's columns the shape has. */
  constructor(
    shape: TableShape,
    readonly formats: ColumnFormat[],
    readonly kept: number[],
  ) {
    this.shape = this.#wholeShape = shape;
    this.#narrowShape = { ...shape, fullImages: false };
    this.#old = new Image(formats);
    this.#new = new Image(formats);
    this.#jsonColumns = [...formats.keys()].filter((column) => formats[column]!.definition.dataType === 'json');
    this.#isDiff = new Uint8Array(formats.length);
  }

  /** Reads an event's header, from its flags on. */
  open(format: RowsFormat, bytes: Buffer, start: number, end: number): void {
    const fields = new FieldReader(bytes, start, end);
    fields.skip(2);
    if (format.extended) fields.skip(fields.uint(2) - 2);
    if (fields.packed() !== this.formats.length) throw new Malformed('rows do not match their table map');
    if (format.operation !== RecordKind.Insert) this.#old.readBitmap(fields);
    if (format.operation !== RecordKind.Delete) this.#new.readBitmap(fields);
    const narrow = format.operation !== RecordKind.Insert && this.#old.present.length < this.formats.length;
    this.shape = narrow && this.#lacksOld(this.kept) ? this.#narrowShape : this.#wholeShape;
    this.#format = format;
    this.#fields = format.compressed ? new FieldReader(inflateMariadb(bytes, fields.at, end)) : fields;
    if (this.shape === this.#narrowShape && !this.lenient) this.#requireIdentity();
  }

  /** Writes the open event's rows. */
  write(builder: BlockBuilder, handle: number): void {
    const { operation, partial } = this.#format;
    const { bytes, end } = this.#fields;
    const { out } = builder;
    let { at } = this.#fields;
    do {
      const start = at;
      if (operation !== RecordKind.Insert) at = this.#old.locate(bytes, at, end);
      if (partial) at = this.#readDiffFlags(new FieldReader(bytes, at, end));
      if (operation !== RecordKind.Delete) at = this.#new.locate(bytes, at, end);
      if (at === start && at < end) throw new Malformed('rows have no columns');
      builder.startChange(operation, handle);
      if (operation === RecordKind.Delete) this.#writeRow(out, bytes, this.#old);
      else if (operation === RecordKind.Update) this.#writeOldRow(out, bytes);
      builder.startAfter();
      if (operation !== RecordKind.Delete) this.#writeRow(out, bytes, this.#new);
      builder.endChange();
    } while (at < end);
  }

  #lacksOld(columns: number[]): boolean {
    return columns.some((column) => !this.#old.present.includes(column));
  }

  #requireIdentity(): void {
    const { key } = this.shape;
    if (key.length === 0 || this.#lacksOld(key.map((at) => this.kept[at]!))) throw this.#tooNarrow('find its row');
  }

  #tooNarrow(purpose: string): TailraceError {
    const table = qualifiedName(this.shape);
    return new TailraceError(
      'unsupported',
      `A session logged too little of a change to ${table} to ${purpose}.`,
      `Leave binlog_row_image at FULL in every session. ${registerAgain(table)}`,
    );
  }

  /** One bit for each JSON column of the table, present or not. */
  #readDiffFlags(fields: FieldReader): number {
    const flagged = (fields.packed() & PARTIAL_JSON) !== 0;
    const bitmap = flagged ? fields.skip((this.#jsonColumns.length + 7) >> 3) : 0;
    this.#jsonColumns.forEach(
      (column, at) => (this.#isDiff[column] = Number(flagged && hasBit(fields.bytes, bitmap, at))),
    );
    return fields.at;
  }

  #writeOldRow(out: ByteWriter, bytes: Buffer): void {
    const { key } = this.shape;
    if (this.#wholeShape.fullImages) return this.#writeRow(out, bytes, this.#old);
    if (key.some((at) => this.#changed(bytes, this.kept[at]!))) this.#writeRow(out, bytes, this.#old, key);
  }

  #changed(bytes: Buffer, column: number): boolean {
    const start = this.#new.starts[column]!;
    if (start === ABSENT) return false;
    const oldStart = this.#old.starts[column]!;
    if (start === NULL || oldStart === NULL) return start !== oldStart;
    return bytes.compare(bytes, start, this.#new.ends[column], oldStart, this.#old.ends[column]) !== 0;
  }

  #writeRow(out: ByteWriter, bytes: Buffer, image: Image, only?: number[]): void {
    const { kept, formats } = this;
    const isUpdated = image === this.#new && this.#format.operation === RecordKind.Update;
    const mayBeDiff = isUpdated && this.#format.partial;
    let at = 0;
    out.uint16(kept.length);
    try {
      for (; at < kept.length; at++) {
        const column = kept[at]!;
        // What an update leaves out of the new row has not changed.
        const from = isUpdated && image.starts[column] === ABSENT ? this.#old : image;
        const start = only && !only.includes(at) ? ABSENT : from.starts[column]!;
        if (start < 0) {
          out.uint8(start === NULL ? Tag.Null : Tag.Absent);
          continue;
        }
        if (mayBeDiff && from === image && this.#isDiff[column]) {
          this.#writeDiffs(out, bytes, column);
          continue;
        }
        const cell = startCell(out);
        formats[column]!.write(out, bytes, start, from.ends[column]!);
        endCell(out, cell);
      }
    } catch (error) {
      throw error instanceof Inexact
        ? inexactValue(qualifiedName(this.shape), this.shape.columns[at]!.name, error)
        : error;
    }
  }

  #writeDiffs(out: ByteWriter, bytes: Buffer, column: number): void {
    const valueIn = ({ starts, ends }: Image) => new FieldReader(bytes, starts[column], ends[column]);
    if (this.#old.starts[column]! < 0) {
      if (this.lenient) return out.uint8(Tag.Absent);
      throw this.#tooNarrow('rebuild a JSON value from a partial update');
    }
    const cell = startCell(out);
    writePatchedJson(out, valueIn(this.#old), valueIn(this.#new));
    endCell(out, cell);
  }
}

/** Returns where the value will start, for `endCell`. */
export function startCell(out: ByteWriter): number {
  out.reserve(CELL_HEADER_BYTES)[out.length] = Tag.Value;
  return (out.length += CELL_HEADER_BYTES);
}

export function endCell(out: ByteWriter, valueStart: number): void {
  writeUint32(out.bytes, valueStart - 4, out.length - valueStart);
}
