import type { ByteWriter } from '@/server/changes/byte-writer';

const MINUS = 0x2d;
const POINT = 0x2e;
const ZERO = 0x30;
/** So many digits always fit a JavaScript number exactly. */
const SAFE_DIGITS = 15;

/** A decimal's canonical text times 10^scale. Undefined if that is no integer, as for NaN or a longer fraction. */
export function readUnscaled(bytes: Buffer, start: number, end: number, scale: number): number | bigint | undefined {
  const negative = bytes[start] === MINUS;
  const first = negative ? start + 1 : start;
  let value = 0;
  let fraction = 0;
  for (let at = first; at < end; at++) {
    const digit = bytes[at]! - ZERO;
    if (digit >= 0 && digit <= 9) value = value * 10 + digit;
    else if (bytes[at] === POINT) fraction = end - at - 1;
    else return undefined;
  }
  const shift = scale - fraction;
  if (shift >= 0 && end - first + shift <= SAFE_DIGITS) return (negative ? 0 - value : value) * 10 ** shift;
  const digits = BigInt(bytes.toString('latin1', start, end).replace('.', ''));
  const factor = 10n ** BigInt(Math.abs(shift));
  if (shift >= 0) return digits * factor;
  return digits % factor === 0n ? digits / factor : undefined;
}

/** How many digits of a decimal's fraction count, leaving out trailing zeros. */
export function significantScale(bytes: Buffer, start: number, end: number): number {
  let point = start;
  while (point < end && bytes[point] !== POINT) point++;
  while (end > point && bytes[end - 1] === ZERO) end--;
  return Math.max(0, end - point - 1);
}

/** The shortest big-endian two's complement, in which Avro and Kafka Connect both keep a decimal. */
export function writeTwosComplement(out: ByteWriter, value: number | bigint): void {
  if (typeof value === 'number' && Math.abs(value) < 2 ** 47) {
    let length = 1;
    for (let limit = 128; value >= limit || value < -limit; limit *= 256) length++;
    out.length = out.reserve(length).writeIntBE(value, out.length, length);
    return;
  }
  const big = BigInt(value);
  const length = ((big < 0n ? ~big : big).toString(2).length >> 3) + 1;
  const hex = BigInt.asUintN(8 * length, big).toString(16);
  out.length += out.reserve(length).write(hex.padStart(2 * length, '0'), out.length, 'hex');
}

/** The 32-bit float nearest to the text. Going by way of a double alone would round twice. */
export function parseFloat32(text: string): number {
  const double = Number(text);
  const [below, above] = [Math.fround(double * (1 - 2 ** -52)), Math.fround(double * (1 + 2 ** -52))];
  if (below === above || Number.isNaN(double)) return Math.fround(double);
  // The double lies halfway between two floats. Its digits beyond the text's nine show which side the text is on.
  const beyond = Math.abs(double).toExponential(40).slice(10, 42);
  if (/^0+$/.test(beyond)) return Math.fround(double);
  return beyond.startsWith('9') ? above : below;
}
