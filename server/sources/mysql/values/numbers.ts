import type { ByteWriter } from '@/server/changes/byte-writer';
import { floatText } from '@/server/sources/driver/canonical';
import { readUint32LE } from '@/server/sources/mysql/binlog/field-reader';
import { Malformed } from '@/server/sources/mysql/faults';
import { writeOrdinaryDouble } from './doubles';
import { MINUS, POINT, putDigits, putPadded, type ValueWriter, ZERO } from './writer';

export function writeInteger(out: ByteWriter, value: number): void {
  const target = out.reserve(17);
  if (value < 0) target[out.length++] = MINUS;
  out.length = putDigits(target, out.length, Math.abs(value));
}

/** Where the upper half of a 64-bit integer takes it past what a `number` holds exactly. */
const EXACT_HIGH = 2 ** 21;

/** For little-endian integers of 1 to 4 or 8 bytes. */
export function integerWriter(size: number, unsigned: boolean): ValueWriter {
  if (size === 8) {
    return (out, bytes, start) => {
      const high = unsigned ? readUint32LE(bytes, start + 4) : readUint32LE(bytes, start + 4) | 0;
      if (Math.abs(high) < EXACT_HIGH) writeInteger(out, high * 2 ** 32 + readUint32LE(bytes, start));
      else out.text(String(unsigned ? bytes.readBigUInt64LE(start) : bytes.readBigInt64LE(start)));
    };
  }
  const spare = 32 - 8 * size;
  return (out, bytes, start) => {
    let value = 0;
    for (let byte = 0; byte < size; byte++) value |= bytes[start + byte]! << (8 * byte);
    writeInteger(out, unsigned ? value >>> 0 : (value << spare) >> spare);
  };
}

export const writeYear: ValueWriter = (out, bytes, start) => writeInteger(out, bytes[start] ? 1900 + bytes[start] : 0);

function writeFloatText(out: ByteWriter, value: number, bits: 32 | 64): void {
  if (!Number.isFinite(value)) throw new Malformed('a float is not a number');
  out.text(floatText(value, bits));
}

export const writeDouble: ValueWriter = (out, bytes, start) => {
  const value = bytes.readDoubleLE(start);
  if (!writeOrdinaryDouble(out, value)) writeFloatText(out, value, 64);
};

export const writeFloat: ValueWriter = (out, bytes, start) => writeFloatText(out, bytes.readFloatLE(start), 32);

const GROUP_DIGITS = 9;
const GROUP_BYTES = [0, 1, 1, 2, 2, 3, 3, 4, 4, 4];
const GROUP_LIMITS = GROUP_BYTES.map((_, digits) => 10 ** digits);
const MAX_DECIMAL_DIGITS = 81;

/** A decimal is big-endian groups of nine digits, with the odd digits in a smaller group at each end. */
export function decimalFormat(precision: number, scale: number): { size: number; write: ValueWriter } {
  if (precision === 0 || precision > MAX_DECIMAL_DIGITS || scale > precision) {
    throw new Malformed('a decimal has no valid size');
  }
  const groupsOf = (digits: number) =>
    [...Array<number>(Math.floor(digits / GROUP_DIGITS)).fill(GROUP_DIGITS), digits % GROUP_DIGITS].filter(Boolean);
  const wholeGroups = groupsOf(precision - scale).reverse();
  const groups = [...wholeGroups, ...groupsOf(scale)];
  const write: ValueWriter = (out, bytes, start) => {
    const target = out.reserve(precision + 3);
    // The first bit is set for a positive number, and every bit of a negative one is inverted.
    const invert = bytes[start]! & 0x80 ? 0 : 0xff;
    if (invert) target[out.length++] = MINUS;
    let to = out.length;
    for (let group = 0, from = start; group < groups.length; group++) {
      const digits = groups[group]!;
      let value = 0;
      for (const end = from + GROUP_BYTES[digits]!; from < end; from++) {
        value = (value << 8) | (bytes[from]! ^ invert ^ (from === start ? 0x80 : 0));
      }
      if (value < 0 || value >= GROUP_LIMITS[digits]!) throw new Malformed('a decimal has invalid digits');
      if (group === wholeGroups.length) {
        if (to === out.length) target[to++] = ZERO;
        target[to++] = POINT;
      }
      if (to > out.length) to = putPadded(target, to, value, digits);
      else if (value > 0) to = putDigits(target, to, value);
    }
    if (to === out.length) target[to++] = ZERO;
    out.length = to;
  };
  return { size: groups.reduce((sum, digits) => sum + GROUP_BYTES[digits]!, 0), write };
}

/** A decimal that the server sends as text, less the zeros of ZEROFILL. */
export const writeDecimalText: ValueWriter = (out, bytes, start, end) => {
  while (bytes[start] === ZERO && start + 1 < end && bytes[start + 1] !== POINT) start++;
  out.copy(bytes, start, end);
};

export function bitsWriter(length: number): ValueWriter {
  return (out, bytes, _start, end) => {
    const target = out.reserve(length);
    for (let bit = length - 1; bit >= 0; bit--) {
      target[out.length++] = ZERO + ((bytes[end - 1 - (bit >> 3)]! >> (bit & 7)) & 1);
    }
  };
}
