import { crc32 } from 'node:zlib';

/** Most events are shorter than this, and for them the call into zlib costs more than the sum. */
const SHORT_BYTES = 400;

/** Four tables: for a byte that is followed by 0, 1, 2 and 3 others. */
const TABLES = new Int32Array(1024);
for (let at = 0; at < 1024; at++) {
  let sum = at & 0xff;
  for (let bits = 8 * (1 + (at >> 8)); bits > 0; bits--) sum = (sum >>> 1) ^ (sum & 1 ? 0xedb8_8320 : 0);
  TABLES[at] = sum;
}

export function checksumOf(bytes: Buffer, start: number, end: number): number {
  if (end - start >= SHORT_BYTES) return crc32(new Uint8Array(bytes.buffer, bytes.byteOffset + start, end - start));
  let sum = -1;
  let at = start;
  for (; at + 4 <= end; at += 4) {
    sum =
      TABLES[768 + ((sum ^ bytes[at]!) & 0xff)]! ^
      TABLES[512 + (((sum >>> 8) ^ bytes[at + 1]!) & 0xff)]! ^
      TABLES[256 + (((sum >>> 16) ^ bytes[at + 2]!) & 0xff)]! ^
      TABLES[(sum >>> 24) ^ bytes[at + 3]!]!;
  }
  for (; at < end; at++) sum = TABLES[(sum ^ bytes[at]!) & 0xff]! ^ (sum >>> 8);
  return ~sum >>> 0;
}
