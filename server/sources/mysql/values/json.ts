import type { ByteWriter } from '@/server/changes/byte-writer';
import { FieldType } from '@/server/sources/mysql/binlog/codes';
import { FieldReader } from '@/server/sources/mysql/binlog/field-reader';
import { Malformed } from '@/server/sources/mysql/faults';
import { decimalFormat, integerWriter } from './numbers';
import { writePackedClock, writePackedDate, writePackedDatetime } from './times';
import { MINUS, type ValueWriter } from './writer';

/* MySQL's binary JSON, written as the text that SELECT gives. */

const JsonType = { LargeObject: 1, LargeArray: 3, Literal: 4, Double: 11, String: 12, Opaque: 15 };
const LITERALS = ['null', 'true', 'false'].map((text) => Buffer.from(text));
/** From type 5 on: 16, 32 and 64 bits, each signed and then unsigned. */
const FIRST_INTEGER = 5;
const INTEGERS = [2, 4, 8].flatMap((size) => [false, true].map((sign) => ({ size, write: integerWriter(size, sign) })));

const MAX_DEPTH = 150;
/** No document grows more than this as text, unless its offsets point at the same bytes again and again. */
const MAX_GROWTH = 16;
const QUOTE = 0x22;
const [COMMA, COLON] = [0x2c20, 0x3a20];

export const writeJson: ValueWriter = (out, bytes, start, end) => {
  // Adding a NOT NULL column leaves its old rows empty.
  if (start === end) return out.copy(LITERALS[0]!);
  writeJsonValue(
    out,
    bytes[start]!,
    new FieldReader(bytes, start + 1, end),
    0,
    out.length + MAX_GROWTH * (end - start),
  );
};

/** An object or an array: a count, a size, entries for keys and values, and then what those point at. */
export class JsonContainer {
  readonly isObject: boolean;
  readonly count: number;
  readonly #bytes: Buffer;
  readonly #start: number;
  readonly #end: number;
  readonly #width: number;
  readonly #valueEntries: number;

  static holds(type: number): boolean {
    return type <= JsonType.LargeArray;
  }

  constructor(type: number, fields: FieldReader, depth: number) {
    const width = (this.#width = type & 1 ? 4 : 2);
    this.isObject = type <= JsonType.LargeObject;
    this.#bytes = fields.bytes;
    this.#start = fields.at;
    this.count = fields.uint(width);
    this.#end = this.#start + fields.uint(width);
    this.#valueEntries = fields.at + (this.isObject ? this.count * (width + 2) : 0);
    if (depth > MAX_DEPTH || this.#end > fields.end || this.#valueEntries + this.count * (width + 1) > this.#end) {
      throw new Malformed('a JSON value does not fit its size');
    }
  }

  key(index: number): FieldReader {
    const width = this.#width;
    const entry = this.#start + 2 * width + index * (width + 2);
    const start = this.#start + this.#bytes.readUIntLE(entry, width);
    const end = start + this.#bytes.readUInt16LE(entry + width);
    if (end > this.#end) throw new Malformed('a JSON key does not fit its object');
    return new FieldReader(this.#bytes, start, end);
  }

  type(index: number): number {
    return this.#bytes[this.#valueEntries + index * (this.#width + 1)]!;
  }

  /** A value that fits its entry is kept there. Updates in place leave holes, so offsets must be followed. */
  value(index: number): FieldReader {
    const entry = this.#valueEntries + index * (this.#width + 1) + 1;
    const type = this.type(index);
    const inline = type >= JsonType.Literal && type < FIRST_INTEGER + this.#width;
    const start = inline ? entry : this.#start + this.#bytes.readUIntLE(entry, this.#width);
    return new FieldReader(this.#bytes, start, this.#end);
  }
}

export function writeJsonValue(out: ByteWriter, type: number, fields: FieldReader, depth: number, limit: number): void {
  const { bytes } = fields;
  if (out.length > limit) throw new Malformed('a JSON value overlaps itself');
  if (JsonContainer.holds(type)) {
    const container = new JsonContainer(type, fields, depth);
    out.uint8(container.isObject ? 0x7b : 0x5b);
    for (let index = 0; index < container.count; index++) {
      if (index > 0) out.uint16(COMMA);
      if (container.isObject) {
        const key = container.key(index);
        writeJsonString(out, bytes, key.at, key.end);
        out.uint16(COLON);
      }
      writeJsonValue(out, container.type(index), container.value(index), depth + 1, limit);
    }
    return out.uint8(container.isObject ? 0x7d : 0x5d);
  }
  if (type === JsonType.String) return writeJsonString(out, bytes, fields.skip(readLength(fields)), fields.at);
  if (type === JsonType.Double) return void out.text(formatDouble(bytes.readDoubleLE(fields.skip(8))));
  if (type === JsonType.Opaque) return writeOpaque(out, fields.uint(1), fields.section(readLength(fields)));
  const integer = INTEGERS[type - FIRST_INTEGER];
  if (integer) return integer.write(out, bytes, fields.skip(integer.size), fields.at);
  const literal = type === JsonType.Literal && LITERALS[fields.uint(1)];
  if (!literal) throw new Malformed('a JSON value has an unknown type');
  out.copy(literal);
}

/** Seven bits to a byte, lowest first. */
function readLength(fields: FieldReader): number {
  let length = 0;
  for (let scale = 1; scale < 2 ** 35; scale *= 128) {
    const byte = fields.uint(1);
    length += (byte & 0x7f) * scale;
    if (byte < 0x80) return length;
  }
  throw new Malformed('a JSON length is not valid');
}

const ESCAPES = Array.from({ length: 256 }, (_, byte) => {
  const escape = JSON.stringify(String.fromCharCode(byte)).slice(1, -1);
  return escape.length > 1 ? Buffer.from(escape) : undefined;
});

function writeJsonString(out: ByteWriter, bytes: Buffer, start: number, end: number): void {
  out.uint8(QUOTE);
  for (let at = start; at < end; at++) {
    const escape = ESCAPES[bytes[at]!];
    if (!escape) continue;
    out.copy(bytes, start, at);
    out.copy(escape);
    start = at + 1;
  }
  out.copy(bytes, start, end);
  out.uint8(QUOTE);
}

/** The server writes plain digits within 15 places of the point, and always shows that it is a double. */
function formatDouble(value: number): string {
  if (!Number.isFinite(value)) throw new Malformed('a JSON number is not finite');
  const sign = value < 0 || Object.is(value, -0) ? '-' : '';
  const [mantissa = '', exponent = ''] = Math.abs(value).toExponential().split('e');
  const digits = mantissa.replace('.', '');
  const point = Number(exponent) + 1;
  if (point < -14 || (point > 15 && digits.length <= point)) return `${sign}${mantissa}e${point - 1}`;
  if (point <= 0) return `${sign}0.${'0'.repeat(-point)}${digits}`;
  return `${sign}${digits.slice(0, point).padEnd(point, '0')}.${digits.slice(point) || '0'}`;
}

const TEMPORAL_TYPES: number[] = [FieldType.Date, FieldType.OldTime, FieldType.OldDatetime, FieldType.OldTimestamp];

/** A value of an SQL type that JSON lacks. */
function writeOpaque(out: ByteWriter, type: number, fields: FieldReader): void {
  if (type === FieldType.Decimal) {
    const { size, write } = decimalFormat(fields.uint(1), fields.uint(1));
    return write(out, fields.bytes, fields.skip(size), fields.at);
  }
  if (type === FieldType.VarString) return writeJsonString(out, fields.bytes, fields.at, fields.end);
  out.uint8(QUOTE);
  if (TEMPORAL_TYPES.includes(type)) writeTemporal(out, type, BigInt.asIntN(64, fields.uint64()));
  else out.text(`base64:type${type}:${fields.text(fields.end - fields.at, 'base64').replace(/.{76}(?=.)/g, '$&\\n')}`);
  out.uint8(QUOTE);
}

function writeTemporal(out: ByteWriter, type: number, packed: bigint): void {
  if (packed < 0n) out.uint8(MINUS);
  const size = packed < 0n ? -packed : packed;
  const whole = Number(size >> 24n);
  if (type === FieldType.Date) return writePackedDate(out, whole);
  if (type === FieldType.OldTime) writePackedClock(out, whole % 2 ** 22, 0);
  else writePackedDatetime(out, whole, 0);
  out.text(`.${String(size & 0xff_ffffn).padStart(6, '0')}`);
}
