/* Oracle's stored forms, which LogMiner shows in place of values that were written before a DDL statement. */
import { Unreadable } from '@/server/sources/driver/canonical';

const pad = (value: number, digits = 2) => String(value).padStart(digits, '0');

function requireSize(bytes: Buffer, ...sizes: number[]): void {
  if (!sizes.includes(bytes.length)) throw new Unreadable('stored in a form that its type does not have');
}

/** An exponent byte and base-100 digits, as scientific notation. */
export function storedNumber(bytes: Buffer): string {
  if (bytes.length === 1 && bytes[0] === 0x80) return '0';
  const negative = (bytes[0] ?? 0) < 0x80;
  const stored = [...bytes.subarray(1, negative && bytes.at(-1) === 102 ? -1 : undefined)];
  const pairs = stored.map((byte) => (negative ? 101 - byte : byte - 1));
  if (pairs.length === 0 || pairs.some((pair) => pair < 0 || pair > 99)) throw new Unreadable('not a stored number');
  const exponent = 2 * ((negative ? 255 - bytes[0]! : bytes[0]!) - 192);
  const digits = pairs.map((pair) => pad(pair)).join('');
  return `${negative ? '-' : ''}.${digits.replace(/0$/, '')}E${exponent}`;
}

/** As the session's formats print it. A value with a zone is stored in UTC. */
export function storedTimestamp(bytes: Buffer): string {
  requireSize(bytes, 7, 11, 13);
  const field = (at: number, excess = 0) => pad(bytes[at]! - excess);
  const year = (bytes[0]! - 100) * 100 + bytes[1]! - 100;
  const date = `${year < 0 ? '-' : ''}${pad(Math.abs(year), 4)}-${field(2)}-${field(3)}`;
  return `${date} ${field(4, 1)}:${field(5, 1)}:${field(6, 1)}.${pad(bytes.length > 7 ? bytes.readUInt32BE(7) : 0, 9)}`;
}

/** IEEE 754 with the sign bit flipped, and every bit for a negative value. */
export function storedFloat(bytes: Buffer, bits: 32 | 64): number {
  requireSize(bytes, bits / 8);
  const positive = bytes[0]! >= 0x80;
  const ieee = Buffer.from(bytes.map((byte, at) => (positive ? (at === 0 ? byte & 0x7f : byte) : ~byte)));
  return bits === 32 ? ieee.readFloatBE() : ieee.readDoubleBE();
}

export function storedInterval(bytes: Buffer): string {
  requireSize(bytes, 5, 11);
  const [wide, narrow] = [(at: number) => bytes.readUInt32BE(at) - 2 ** 31, (at: number) => bytes[at]! - 60];
  const fields = bytes.length === 5 ? [wide(0), narrow(4)] : [wide(0), narrow(4), narrow(5), narrow(6), wide(7)];
  const sign = fields.some((field) => field < 0) ? '-' : '+';
  const [first, second, minutes, seconds, nanoseconds] = fields.map((field, at) =>
    pad(Math.abs(field), at < 4 ? 2 : 9),
  );
  return sign + (bytes.length === 5 ? `${first}-${second}` : `${first} ${second}:${minutes}:${seconds}.${nanoseconds}`);
}

const ENCODINGS: Record<string, string> = { AL32UTF8: 'utf-8', UTF8: 'utf-8', AL16UTF16: 'utf-16be' };

export function storedText(bytes: Buffer, characterSet: string): string {
  const singleByte = /^(US7ASCII|(WE|EE|CL|NE|EL)8(ISO8859P\d+|MSWIN125\d))$/.test(characterSet);
  if (characterSet === 'WE8ISO8859P1' || (singleByte && bytes.every((byte) => byte < 0x80))) {
    return bytes.toString('latin1');
  }
  try {
    return new TextDecoder(ENCODINGS[characterSet] ?? characterSet, { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    throw new Unreadable(`stored as ${characterSet} bytes that Tailrace cannot decode`);
  }
}
