import { ByteWriter } from '@/server/changes/byte-writer';
import { readRow, type RowImage, Tag } from '@/server/changes/row';
import { TailraceError } from '@/server/errors';
import type { RecordFormat, RecordLayoutConfig } from '@/server/schemas/data-map';
import { RecordDecoder } from './decoder';
import { BadRecord } from './faults';
import { MAX_RECORD_BYTES } from './picture';

const RDW_BYTES = 4;
const [LF, CR, CTRL_Z, EBCDIC_NL, EBCDIC_LF] = [0x0a, 0x0d, 0x1a, 0x15, 0x25];
const BOM = Buffer.from('\ufeff');
const SHOWN_BYTES = 24;

/** A record's bytes are from `start` to `end`, and the next begins at `next`, if that is known before it is read. */
interface Frame {
  start: number;
  end: number;
  next?: number;
}

export interface ReadRecord {
  /** Without the occurrences that are not in use. A field with bad data is null. */
  values: RowImage;
  faults: BadRecord[];
}

/** Reads a file of records, a piece at a time. */
export class RecordFile {
  readonly decoder: RecordDecoder;
  readonly #row = new ByteWriter();
  #rest: Buffer = Buffer.alloc(0);
  /** How much of the file, in bytes and records, comes before `#rest`. */
  #position = 0;
  #records = 0;
  #faults: BadRecord[] = [];

  constructor(
    config: RecordLayoutConfig,
    private readonly format: RecordFormat,
  ) {
    this.decoder = new RecordDecoder(config, {
      unusedTag: Tag.Absent,
      findsEnd: format === 'variable',
      onBad: (fault) => void this.#faults.push(fault),
    });
  }

  /** The records that `piece` completes. It throws only where the next record cannot be found. */
  *read(piece: Buffer, last: boolean): Generator<ReadRecord> {
    this.#rest = Buffer.concat([this.#rest, piece]);
    if (this.#position === 0 && this.decoder.page.family !== 'ebcdic' && this.format === 'lines') {
      if (this.#rest.subarray(0, BOM.length).equals(BOM)) this.#advance(BOM.length);
    }
    for (let frame; this.#rest.length > 0 && (frame = this.#frame(last)); this.#records++) {
      const record = this.#decode(frame);
      if (record) yield record;
    }
  }

  /** Undefined if more bytes are needed, or none that matter are left. */
  #frame(last: boolean): Frame | undefined {
    const rest = this.#rest;
    const { maxBytes, page } = this.decoder;
    // What an editor or a transfer adds at the end of a file.
    const onlyEnding = rest.length <= 3 && rest.every((byte) => byte === LF || byte === CR || byte === CTRL_Z);
    if (onlyEnding && rest.length < maxBytes) return undefined;

    if (this.format === 'lines') {
      const isEbcdic = page.family === 'ebcdic';
      const at = isEbcdic ? rest.findIndex((byte) => byte === EBCDIC_NL || byte === EBCDIC_LF) : rest.indexOf(LF);
      if (at < 0 && rest.length > 2 * MAX_RECORD_BYTES) throw this.#badFrame(`has no line end in ${page.name}`);
      if (at < 0) return last ? { start: 0, end: rest.length, next: rest.length } : undefined;
      return { start: 0, end: rest[at - 1] === CR ? at - 1 : at, next: at + 1 };
    }
    if (this.format === 'variable')
      return rest.length >= maxBytes || last ? { start: 0, end: Math.min(maxBytes, rest.length) } : undefined;

    const [start, end] = this.format === 'fixed' ? [0, maxBytes] : [RDW_BYTES, this.#describedLength()];
    if (rest.length >= end) return { start, end, next: end };
    if (!last) return undefined;
    const cut = this.decoder.fields.find(({ offset, size }) => start + offset + size > rest.length);
    const place = cut && this.format === 'fixed' ? `, and ends at field ${cut.name}, offset ${cut.offset}` : '';
    throw this.#badFrame(`has ${rest.length} of its ${end} bytes${place}`);
  }

  #describedLength(): number {
    if (this.#rest.length < RDW_BYTES) return RDW_BYTES;
    const length = this.#rest.readUInt16BE(0);
    if (length >= RDW_BYTES && this.#rest.readUInt16BE(2) === 0) return length;
    throw this.#badFrame(`starts with ${this.#rest.toString('hex', 0, RDW_BYTES)}, which is no record descriptor word`);
  }

  /** Undefined for an empty line. */
  #decode({ start, end, next }: Frame): ReadRecord | undefined {
    const [row, rest, { fields }] = [this.#row, this.#rest, this.decoder];
    if (this.format === 'lines' && start === end) return void this.#advance(next!);
    row.length = 0;
    this.#faults = [];
    row.uint16(fields.length);
    try {
      if (this.format === 'lines') this.decoder.writePadded(row, rest, start, end);
      else {
        const used = this.decoder.write(row, rest, start, end);
        if (next === undefined && used > end) throw this.#faults.at(0) ?? this.#badFrame('is cut short');
        next ??= used;
      }
    } catch (error) {
      throw error instanceof BadRecord ? this.#placed(error, start, end) : error;
    }
    const faults = this.#faults.map((fault) => this.#placed(fault, start, end));
    this.#advance(next!);
    const values = readRow(row.bytes, 0);
    const entries = fields.map(({ name }, at) => [name, values[at]] as const);
    return { values: Object.fromEntries(entries.filter(([, value]) => value !== undefined)) as RowImage, faults };
  }

  /** The fault, with its record's number and its bytes. */
  #placed({ field, offset, size, reason }: BadRecord, start: number, end: number): BadRecord {
    const from = start + offset;
    const hex = this.#rest.toString('hex', from, Math.min(end, from + Math.min(size, SHOWN_BYTES))).toUpperCase();
    const bytes = hex && ` (X'${hex}', at byte ${this.#position + from} of the data)`;
    return new BadRecord(field, offset, size, reason + bytes, `Record ${this.#records + 1}`);
  }

  #advance(bytes: number): void {
    this.#rest = this.#rest.subarray(bytes);
    this.#position += bytes;
  }

  #badFrame(cause: string): TailraceError {
    return new TailraceError(
      'change-refused',
      `Record ${this.#records + 1}, at byte ${this.#position} of the data, ${cause}.`,
      `Check that the data is whole, that it was transferred as binary, and that its records are "${this.format}".`,
    );
  }
}
