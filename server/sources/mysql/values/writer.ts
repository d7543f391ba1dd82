import type { ByteWriter } from '@/server/changes/byte-writer';

/** Appends the canonical form of the value that is stored from `start` to `end`. */
export type ValueWriter = (out: ByteWriter, bytes: Buffer, start: number, end: number) => void;

export const ZERO = 0x30;
export const MINUS = 0x2d;
export const POINT = 0x2e;

/* These write into reserved space, and return the offset past what they wrote. */

/** `value` is below 2^31. */
export function putPadded(target: Buffer, at: number, value: number, digits: number): number {
  for (let digit = at + digits - 1; digit >= at; digit--) {
    const rest = (value / 10) | 0;
    target[digit] = ZERO + value - rest * 10;
    value = rest;
  }
  return at + digits;
}

/** `value` is a whole number from 0 to 2^53. */
export function putDigits(target: Buffer, at: number, value: number): number {
  if (value >= 1e9) {
    const low = value % 1e9;
    return putPadded(target, putDigits(target, at, (value - low) / 1e9), low | 0, 9);
  }
  let digits = 1;
  for (let limit = 10; limit <= value; limit *= 10) digits++;
  return putPadded(target, at, value | 0, digits);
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
