import type { ByteWriter } from '@/server/changes/byte-writer';
import { readUint32LE } from '@/server/sources/mysql/binlog/field-reader';
import { Malformed } from '@/server/sources/mysql/faults';
import { MINUS, putFraction, putPair, readBigEndian, type ValueWriter, ZERO } from './writer';

const COLON = 0x3a;
const SPACE = 0x20;
const UTC = Buffer.from('+00');

/** Any part may be zero. */
export function writeDate(out: ByteWriter, year: number, month: number, day: number): void {
  if (year < 0 || year > 9999 || month > 12 || day > 31) throw new Malformed('a date is out of range');
  const target = out.reserve(10);
  const at = out.length;
  putPair(target, at, (year / 100) | 0);
  putPair(target, at + 2, year % 100);
  putPair(target, at + 5, month);
  putPair(target, at + 8, day);
  target[at + 4] = target[at + 7] = MINUS;
  out.length = at + 10;
}

export function writeClock(out: ByteWriter, hour: number, minute: number, second: number, micros: number): void {
  if (hour > 838 || minute > 59 || second > 59 || micros > 999_999) throw new Malformed('a time is out of range');
  const target = out.reserve(16);
  let at = out.length;
  if (hour > 99) target[at++] = ZERO + ((hour / 100) | 0);
  putPair(target, at, hour % 100);
  putPair(target, at + 3, minute);
  putPair(target, at + 6, second);
  target[at + 2] = target[at + 5] = COLON;
  out.length = putFraction(target, at + 8, micros, 6);
}

/** `clock` has 6 bits each for the second and the minute, and the hour above them. */
export function writePackedClock(out: ByteWriter, clock: number, micros: number): void {
  writeClock(out, clock >> 12, (clock >> 6) & 63, clock & 63, micros);
}

/** `packed` has 17 bits for the clock and 5 for the day, and above them 13 months to a year. */
export function writePackedDate(out: ByteWriter, packed: number): void {
  const days = Math.floor(packed / 2 ** 17);
  const months = days >> 5;
  if (packed < 0) throw new Malformed('a date is out of range');
  writeDate(out, (months / 13) | 0, months % 13, days & 31);
}

export function writePackedDatetime(out: ByteWriter, packed: number, micros: number): void {
  writePackedDate(out, packed);
  out.uint8(SPACE);
  writePackedClock(out, packed & 0x1ffff, micros);
}

/** The fraction takes a byte for every two digits. */
export function fractionBytes(precision: number): number {
  if (precision > 6) throw new Malformed('a time has over six decimals');
  return (precision + 1) >> 1;
}

const MICROS_PER_UNIT = [0, 10_000, 100, 1];

function readMicros(bytes: Buffer, start: number, end: number): number {
  return readBigEndian(bytes, start, end) * MICROS_PER_UNIT[end - start]!;
}

export const writeBinlogDate: ValueWriter = (out, bytes, start) => {
  const packed = bytes[start]! | (bytes[start + 1]! << 8) | (bytes[start + 2]! << 16);
  writeDate(out, packed >> 9, (packed >> 5) & 15, packed & 31);
};

export const writeBinlogDatetime: ValueWriter = (out, bytes, start, end) =>
  writePackedDatetime(out, readBigEndian(bytes, start, start + 5) - 2 ** 39, readMicros(bytes, start + 5, end));

/** A negative time is complemented together with its fraction, so the whole is read as one number. */
export const writeBinlogTime: ValueWriter = (out, bytes, start, end) => {
  const units = 256 ** (end - start - 3);
  const value = readBigEndian(bytes, start, end) - 2 ** 23 * units;
  if (value < 0) out.uint8(MINUS);
  const size = Math.abs(value);
  writePackedClock(out, Math.floor(size / units), (size % units) * MICROS_PER_UNIT[end - start - 3]!);
};

const DAY_SECONDS = 86_400;
/** Rows that are logged together mostly fall on one day. */
let lastDay = { number: 0, year: 1970, month: 1, day: 1 };

function writeEpoch(out: ByteWriter, seconds: number, micros: number): void {
  const number = Math.floor(seconds / DAY_SECONDS);
  if (number !== lastDay.number) {
    const date = new Date(number * DAY_SECONDS * 1000);
    lastDay = { number, year: date.getUTCFullYear(), month: date.getUTCMonth() + 1, day: date.getUTCDate() };
  }
  if (seconds === 0 && micros === 0) writeDate(out, 0, 0, 0);
  else writeDate(out, lastDay.year, lastDay.month, lastDay.day);
  out.uint8(SPACE);
  const clock = (seconds - number * DAY_SECONDS) | 0;
  writeClock(out, (clock / 3600) | 0, ((clock / 60) | 0) % 60, clock % 60, micros);
  out.copy(UTC);
}

export const writeBinlogTimestamp: ValueWriter = (out, bytes, start, end) =>
  writeEpoch(out, readBigEndian(bytes, start, start + 4), readMicros(bytes, start + 4, end));

/* Tables from before MySQL 5.6 have no fractions, and keep a time as its decimal digits. */

export const writeOldTimestamp: ValueWriter = (out, bytes, start) => writeEpoch(out, readUint32LE(bytes, start), 0);

function writeDecimalClock(out: ByteWriter, digits: number): void {
  writeClock(out, Math.floor(digits / 10_000), Math.floor(digits / 100) % 100, digits % 100, 0);
}

export const writeOldTime: ValueWriter = (out, bytes, start) => {
  const digits = bytes.readIntLE(start, 3);
  if (digits < 0) out.uint8(MINUS);
  writeDecimalClock(out, Math.abs(digits));
};

export const writeOldDatetime: ValueWriter = (out, bytes, start) => {
  const digits = readUint32LE(bytes, start + 4) * 2 ** 32 + readUint32LE(bytes, start);
  const date = Math.floor(digits / 1e6);
  writeDate(out, Math.floor(date / 10_000), Math.floor(date / 100) % 100, date % 100);
  out.uint8(SPACE);
  writeDecimalClock(out, digits % 1e6);
};

/* In a prepared statement's result, a value ends early where the rest is zero. */

export const writeResultDate: ValueWriter = (out, bytes, start, end) => {
  if (start === end) writeDate(out, 0, 0, 0);
  else writeDate(out, bytes[start]! | (bytes[start + 1]! << 8), bytes[start + 2]!, bytes[start + 3]!);
};

function writeResultClock(out: ByteWriter, bytes: Buffer, at: number, end: number, days: number): void {
  if (at >= end) return writeClock(out, 0, 0, 0, 0);
  writeClock(
    out,
    24 * days + bytes[at]!,
    bytes[at + 1]!,
    bytes[at + 2]!,
    at + 3 < end ? readUint32LE(bytes, at + 3) : 0,
  );
}

export const writeResultDatetime: ValueWriter = (out, bytes, start, end) => {
  writeResultDate(out, bytes, start, end);
  out.uint8(SPACE);
  writeResultClock(out, bytes, start + 4, end, 0);
};

export const writeResultTimestamp: ValueWriter = (out, bytes, start, end) => {
  writeResultDatetime(out, bytes, start, end);
  out.copy(UTC);
};

export const writeResultTime: ValueWriter = (out, bytes, start, end) => {
  if (start < end && bytes[start]) out.uint8(MINUS);
  writeResultClock(out, bytes, start + 5, end, readUint32LE(bytes, start + 1));
};
