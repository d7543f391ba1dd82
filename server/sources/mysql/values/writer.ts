import type { ByteWriter } from '@/server/changes/byte-writer';

/** Appends the canonical form of the value that is stored from `start` to `end`. */
export type ValueWriter = (out: ByteWriter, bytes: Buffer, start: number, end: number) => void;

export const ZERO = 0x30;
export const MINUS = 0x2d;
export const POINT = 0x2e;

const PAIRS = Buffer.from(Array.from({ length: 100 }, (_, value) => String(value).padStart(2, '0')).join(''));

/* These write into reserved space, and return the offset past what they wrote. */

export function putPair(target: Buffer, at: number, value: number): void {
  target[at] = PAIRS[2 * value]!;
  target[at + 1] = PAIRS[2 * value + 1]!;
}

/** `value` is below 2^31, and fits the digits. */
export function putPadded(target: Buffer, at: number, value: number, digits: number): number {
  let rest = value >>> 0;
  let to = at + digits;
  for (; to > at + 1; to -= 2) {
    const hundreds = (rest / 100) >>> 0;
    const pair = 2 * (rest - hundreds * 100);
    target[to - 2] = PAIRS[pair]!;
    target[to - 1] = PAIRS[pair + 1]!;
    rest = hundreds;
  }
  if (to > at) target[at] = ZERO + rest;
  return at + digits;
}

/** `value` is a whole number from 0 to 2^53. */
export function putDigits(target: Buffer, at: number, value: number): number {
  if (value >= 1e9) {
    const low = value % 1e9;
    return putPadded(target, putSmall(target, at, ((value - low) / 1e9) | 0), low | 0, 9);
  }
  return putSmall(target, at, value | 0);
}

function putSmall(target: Buffer, at: number, value: number): number {
  let digits = 1;
  for (let limit = 10; limit <= value; limit *= 10) digits++;
  return putPadded(target, at, value, digits);
}

/** A point and `digits` digits, less trailing zeros. Nothing if all are zeros. */
export function putFraction(target: Buffer, at: number, value: number, digits: number): number {
  if (value === 0) return at;
  target[at] = POINT;
  let end = putPadded(target, at + 1, value, digits);
  while (target[end - 1] === ZERO) end--;
  return end;
}

/** Up to 6 bytes. */
export function readBigEndian(bytes: Buffer, start: number, end: number): number {
  let value = 0;
  while (start < end) value = value * 256 + bytes[start++]!;
  return value;
}
