import type { ByteWriter } from '@/server/changes/byte-writer';
import { type Piece, utf8Piece, type ValueWriter } from './template';

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const ESCAPES = Array.from({ length: BACKSLASH + 1 }, (_, code) =>
  Buffer.from(JSON.stringify(String.fromCharCode(code)).slice(1, -1)),
);

export function jsonPiece(value: unknown): Piece {
  return utf8Piece(JSON.stringify(value));
}

function stringWriter(highestCopied: number): ValueWriter {
  return (out, bytes, start, end) => {
    let target = out.reserve(end - start + 2);
    let at = out.length;
    target[at++] = QUOTE;
    while (start < end) {
      const byte = bytes[start++]!;
      if (byte >= 0x20 && byte !== QUOTE && byte !== BACKSLASH && byte <= highestCopied) {
        target[at++] = byte;
        continue;
      }
      out.length = at;
      if (byte > highestCopied) out.uint16(0xc080 | ((byte >> 6) << 8) | (byte & 0x3f));
      else out.copy(ESCAPES[byte]!);
      target = out.reserve(end - start + 1);
      at = out.length;
    }
    target[at++] = QUOTE;
    out.length = at;
    return true;
  };
}

/** UTF-8 text as a JSON string. */
export const writeJsonString = stringWriter(0xff);

/** Any bytes as a JSON string with one character for each, as Avro's JSON encoding has them. */
export const writeJsonBytes = stringWriter(0x7f);

/** A float's canonical text as a JSON number. JSON has none for NaN and the infinities, so they are quoted. */
export const writeJsonFloat: ValueWriter = (out, bytes, start, end) => {
  if (bytes[end - 1]! > 0x39) return writeJsonString(out, bytes, start, end);
  out.copy(bytes, start, end);
  return true;
};

export function writeAscii(out: ByteWriter, text: string): void {
  const target = out.reserve(text.length);
  for (let at = 0; at < text.length; at++) target[out.length + at] = text.charCodeAt(at);
  out.length += text.length;
}

/** An integer in decimal digits. */
export function writeDigits(out: ByteWriter, value: number | bigint): void {
  if (typeof value === 'bigint' || value < 0) return writeAscii(out, String(value));
  // Division is fast within 32 bits only.
  const high = Math.floor(value / 1e9);
  if (high > 0) writeDigits(out, high);
  let low = (value - high * 1e9) | 0;
  let count = high > 0 ? 9 : 1;
  for (let limit = 10; count < 9 && low >= limit; limit *= 10) count++;
  const target = out.reserve(count);
  for (let at = out.length + count - 1; at >= out.length; at--, low = (low / 10) | 0) target[at] = 0x30 + (low % 10);
  out.length += count;
}
