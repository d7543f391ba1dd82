import type { ByteWriter } from '@/server/changes/byte-writer';
import { putPart } from './copying';
import { writeAscii, writeDigits, writeJsonBytes, writeJsonFloat, writeJsonString } from './json-text';
import { parseFloat32 } from './numbers';
import type { Piece, ValueWriter } from './template';

/** How Avro spells each part of a datum. Every union of ours has `null` first. */
export interface AvroEncoding {
  null: Piece;
  true: Piece;
  false: Piece;
  /** What surrounds a value in the union's branch `index`, whose type is `type`. */
  branch(index: number, type: string): { open: Piece; close: Piece };
  /** What precedes a field's value. The first one also opens the record. */
  field(name: string, first: boolean): Piece;
  endRecord: Piece;
  /** What precedes an array's item. The first one also opens the array. */
  item(index: number, count: number): Piece;
  endArray(count: number): Piece;
  string: ValueWriter;
  bytes: ValueWriter;
  /** These two take canonical text. */
  float: ValueWriter;
  double: ValueWriter;
  boolean(out: ByteWriter, value: boolean): void;
  /** An int or a long. */
  integer(out: ByteWriter, value: number | bigint): void;
}

export const MAX_VARINT_BYTES = 10;

/** Writes a 32-bit integer as a zigzag varint, as Avro and Kafka both do, and returns the offset past it. */
export function putVarint(bytes: Buffer, at: number, value: number): number {
  let left = ((value << 1) ^ (value >> 31)) >>> 0;
  for (; left > 0x7f; left >>>= 7) bytes[at++] = left | 0x80;
  bytes[at++] = left;
  return at;
}

function writeLong(out: ByteWriter, value: number | bigint): void {
  const bytes = out.reserve(MAX_VARINT_BYTES);
  if (typeof value === 'number' && Math.abs(value) < 2 ** 52) {
    let left = value < 0 ? -2 * value - 1 : 2 * value;
    for (; left > 0x7f; left = Math.floor(left / 128)) bytes[out.length++] = left | 0x80;
    bytes[out.length++] = left;
    return;
  }
  let left = BigInt.asUintN(64, (BigInt(value) << 1n) ^ (BigInt(value) >> 63n));
  for (; left > 0x7fn; left >>= 7n) bytes[out.length++] = Number(left & 0x7fn) | 0x80;
  bytes[out.length++] = Number(left);
}

export const writeCounted: ValueWriter = (out, bytes, start, end) => {
  const target = out.reserve(MAX_VARINT_BYTES + end - start);
  out.length = putPart(bytes, start, end, target, putVarint(target, out.length, end - start));
  return true;
};

function varintPiece(value: number): Piece {
  const bytes = Buffer.alloc(MAX_VARINT_BYTES);
  return bytes.toString('latin1', 0, putVarint(bytes, 0, value));
}

const binary: AvroEncoding = {
  null: '\0',
  true: '\x01',
  false: '\0',
  branch: (index) => ({ open: varintPiece(index), close: '' }),
  field: () => '',
  endRecord: '',
  item: (index, count) => (index === 0 ? varintPiece(count) : ''),
  endArray: () => '\0',
  string: writeCounted,
  bytes: writeCounted,
  float(out, bytes, start, end) {
    out.length = out.reserve(4).writeFloatLE(parseFloat32(bytes.toString('latin1', start, end)), out.length);
    return true;
  },
  double(out, bytes, start, end) {
    out.length = out.reserve(8).writeDoubleLE(Number(bytes.toString('latin1', start, end)), out.length);
    return true;
  },
  boolean: (out, value) => out.uint8(value ? 1 : 0),
  integer: writeLong,
};

const json: AvroEncoding = {
  null: 'null',
  true: 'true',
  false: 'false',
  branch: (_, type) => ({ open: `{"${type}":`, close: '}' }),
  field: (name, first) => `${first ? '{' : ','}"${name}":`,
  endRecord: '}',
  item: (index) => (index === 0 ? '[' : ','),
  endArray: (count) => (count === 0 ? '[]' : ']'),
  string: writeJsonString,
  bytes: writeJsonBytes,
  float: writeJsonFloat,
  double: writeJsonFloat,
  boolean: (out, value) => writeAscii(out, value ? 'true' : 'false'),
  integer: writeDigits,
};

export const AVRO_ENCODINGS = { binary, json };
