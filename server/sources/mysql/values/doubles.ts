import type { ByteWriter } from '@/server/changes/byte-writer';
import { MINUS, POINT, putPadded, ZERO } from './writer';

const POWERS_OF_TEN = Array.from({ length: 23 }, (_, power) => Number(`1e${power}`));
/** By a double's exponent field, half the distance to the next double. */
const HALF_GAPS = Float64Array.from({ length: 2048 }, (_, exponent) => 2 ** (exponent - 1076));
const SPLITTER = 2 ** 27 + 1;
/** Far above the rounding error below. A decision this close is left to the engine. */
const DOUBT = 1e-4;
const DIGITS = 17;
const bits = new DataView(new ArrayBuffer(8));

/**
 * Writes the shortest digits of a double from 0.0001 up to 10^15, several times faster than `String` does. False if
 * it is out of that range or a close call.
 */
export function writeOrdinaryDouble(out: ByteWriter, value: number): boolean {
  const size = Math.abs(value);
  if (!(size >= 1e-4 && size < 1e15)) return false;
  let shift = 2;
  while (size * POWERS_OF_TEN[shift]! < 1e16) shift++;
  const scale = POWERS_OF_TEN[shift]!;

  // The value times the scale has 17 digits, and is exactly `product + error` (Dekker's product).
  const product = size * scale;
  const sizeHigh = size * SPLITTER - (size * SPLITTER - size);
  const scaleHigh = scale * SPLITTER - (scale * SPLITTER - scale);
  const sizeLow = size - sizeHigh;
  const scaleLow = scale - scaleHigh;
  const error = sizeHigh * scaleHigh - product + sizeHigh * scaleLow + sizeLow * scaleHigh + sizeLow * scaleLow;
  let high = Math.floor(product / 1e9);
  const exactLow = product - high * 1e9 + error;

  // The nearest number of 15, then 16, then 17 digits that is closer to this double than to its neighbours.
  bits.setFloat64(0, size);
  const reach = HALF_GAPS[bits.getUint16(0) >> 4]! * scale;
  let low = 0;
  for (let unit = 100; unit >= 1; unit /= 10) {
    low = Math.floor(exactLow / unit + 0.5) * unit;
    const distance = Math.abs(low - exactLow);
    if (distance > reach + DOUBT) continue;
    if (distance > reach - DOUBT || distance > unit / 2 - DOUBT) return false;
    break;
  }
  const carry = Math.floor(low / 1e9);
  high += carry;
  if (high < 1e7 || high >= 1e8) return false;

  const target = out.reserve(DIGITS + 8);
  let at = out.length;
  if (value < 0) target[at++] = MINUS;
  const start = at;
  // One place is left free for the point, and the whole digits then move into it.
  at++;
  for (let zeros = shift - DIGITS; zeros >= 0; zeros--) target[at++] = ZERO;
  let end = putPadded(target, putPadded(target, at, high | 0, 8), (low - carry * 1e9) | 0, 9);
  const point = end - shift - 1;
  for (at = start; at < point; at++) target[at] = target[at + 1]!;
  target[point] = POINT;
  while (target[end - 1] === ZERO) end--;
  out.length = end - 1 === point ? point : end;
  return true;
}
