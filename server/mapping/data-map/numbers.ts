import type { ByteWriter } from '@/server/changes/byte-writer';
import type { RecordLayoutConfig } from '@/server/schemas/data-map';
import { floatText } from '@/server/sources/driver/canonical';
import type { CodePage } from './code-page';
import type { Entry } from './entries';
import type { NumberPicture } from './picture';

/** Appends the canonical form of the field at `start`. False if its bytes are not valid, whatever it wrote. */
export type FieldWriter = (out: ByteWriter, bytes: Buffer, start: number) => boolean;

const [MINUS, POINT, ZERO] = [0x2d, 0x2e, 0x30];

/** Each decoder leaves a number's digits here, as values from 0 to 9, for `writeDigits`. */
export const digits = new Uint8Array(48);

export function writeDigits(out: ByteWriter, count: number, scale: number, negative: boolean): true {
  const target = out.reserve(count + Math.abs(scale) + 3);
  let to = out.length;
  let at = 0;
  while (at < count && digits[at] === 0) at++;
  if (negative && at < count) target[to++] = MINUS;
  const point = count - scale;
  if (at >= point || at === count) target[to++] = ZERO;
  else for (; at < point; at++) target[to++] = at < count ? ZERO + digits[at]! : ZERO;
  if (scale > 0) {
    target[to++] = POINT;
    for (at = point; at < count; at++) target[to++] = at < 0 ? ZERO : ZERO + digits[at]!;
  }
  out.length = to;
  return true;
}

export const NEGATIVE = 0x10;
export const INVALID = 0xff;
const isMinusNibble = (nibble: number) => nibble === 0xd || nibble === 0xb;

/** By byte, the digit that shares it with a sign, plus NEGATIVE; or INVALID. */
export function overpunchTable({ family }: CodePage, style: RecordLayoutConfig['asciiSigns']): Uint8Array {
  const table = new Uint8Array(256).fill(INVALID);
  for (let digit = 0; digit <= 9; digit++) {
    if (family === 'ebcdic') {
      for (let zone = 0xa; zone <= 0xf; zone++)
        table[(zone << 4) | digit] = digit | (isMinusNibble(zone) ? NEGATIVE : 0);
      continue;
    }
    table[ZERO + digit] = table['{ABCDEFGHI'.charCodeAt(digit)] = table['@ABCDEFGHI'.charCodeAt(digit)] = digit;
    const minus = style === 'fujitsu' ? 'PQRSTUVWXY' : '}JKLMNOPQR';
    table[minus.charCodeAt(digit)] = table['pqrstuvwxy'.charCodeAt(digit)] = digit | NEGATIVE;
  }
  return table;
}

export function zonedWriter(
  { digits: count, scale, signed }: NumberPicture,
  sign: Entry['sign'],
  { zero, blank, characters }: CodePage,
  overpunch: Uint8Array,
): FieldWriter {
  const first = sign?.separate && sign.leading ? 1 : 0;
  const signAt = sign?.leading ? 0 : count;
  const punched = sign?.separate ? -1 : sign?.leading ? 0 : count - 1;
  return (out, bytes, start) => {
    let negative = false;
    let at = 0;
    while (at < count - 1 && bytes[start + first + at] === blank) digits[at++] = 0;
    for (; at < count; at++) {
      const byte = bytes[start + first + at]!;
      let digit = byte - zero;
      if (digit < 0 || digit > 9) {
        digit = overpunch[byte]!;
        if (at !== punched || digit === INVALID) return false;
        negative = digit >= NEGATIVE;
        if (negative && !signed && !sign) return false;
      }
      digits[at] = digit & 15;
    }
    if (punched < 0) {
      const symbol = characters[bytes[start + signAt]!];
      negative = symbol === '-';
      if (!negative && symbol !== '+' && symbol !== ' ') return false;
    }
    return writeDigits(out, count, scale, negative);
  };
}

export function packedWriter(
  { digits: count, scale, signed }: NumberPicture,
  size: number,
  hasSign: boolean,
): FieldWriter {
  const nibbles = 2 * size - Number(hasSign);
  return (out, bytes, start) => {
    for (let at = 0; at < size; at++) {
      digits[2 * at] = bytes[start + at]! >> 4;
      digits[2 * at + 1] = bytes[start + at]! & 15;
    }
    for (let at = 0; at < nibbles; at++) if (digits[at]! > 9) return false;
    const sign = hasSign ? digits[nibbles]! : 0xf;
    const negative = isMinusNibble(sign);
    // A digit in the spare half byte would overflow the column.
    if (sign <= 9 || (negative && !signed) || (nibbles > count && digits[0] !== 0)) return false;
    return writeDigits(out, nibbles, scale, negative);
  };
}

/** The most digits that a binary field can hold, which may be more than its picture has. */
export const binaryDigits = (size: number, signed: boolean) => String(2n ** BigInt(8 * size - Number(signed))).length;

export function binaryWriter({ scale, signed }: NumberPicture, size: number, littleEndian: boolean): FieldWriter {
  const [first, step] = littleEndian ? [size - 1, -1] : [0, 1];
  const width = binaryDigits(size, signed);
  return (out, bytes, start) => {
    let from = start + first;
    const negative = signed && bytes[from]! >= 0x80;
    // Two's complement: the inverted bits, plus one.
    const invert = negative ? 0xff : 0;
    let value = 0;
    for (let left = size; left > 0; left--, from += step) value = value * 256 + (bytes[from]! ^ invert);
    if (value < Number.MAX_SAFE_INTEGER) {
      let at = width;
      for (value += Number(negative); value > 0;) {
        const rest = Math.floor(value / 10);
        digits[--at] = value - rest * 10;
        value = rest;
      }
      while (at > 0) digits[--at] = 0;
      return writeDigits(out, width, scale, negative);
    }
    let large = 0n;
    for (let at = 0; at < size; at++) large = (large << 8n) | BigInt(bytes[start + first + at * step]! ^ invert);
    const text = String(negative ? large + 1n : large);
    for (let at = 0; at < text.length; at++) digits[at] = text.charCodeAt(at) - ZERO;
    return writeDigits(out, text.length, scale, negative);
  };
}

export function ieeeWriter(size: number, littleEndian: boolean): FieldWriter {
  const read = `read${size === 4 ? 'Float' : 'Double'}${littleEndian ? 'LE' : 'BE'}` as const;
  return (out, bytes, start) => out.text(floatText(bytes[read](start), size === 4 ? 32 : 64)) > 0;
}

/** A sign, a power of 16 and a fraction. The long form's 56 bits round to a double's 53. */
export function hexFloatWriter(size: number): FieldWriter {
  return (out, bytes, start) => {
    const fraction = bytes.readUIntBE(start + 1, 3) * 2 ** 32 + (size === 8 ? bytes.readUInt32BE(start + 4) : 0);
    const magnitude = fraction * 2 ** (4 * ((bytes[start]! & 0x7f) - 64) - 56);
    return out.text(floatText(bytes[start]! >= 0x80 ? -magnitude : magnitude, 64)) > 0;
  };
}
