import { Malformed } from '@/server/sources/mysql/faults';

/** Reads little-endian fields, and never past `end`. */
export class FieldReader {
  constructor(
    readonly bytes: Buffer,
    public at = 0,
    readonly end = bytes.length,
  ) {}

  get done(): boolean {
    return this.at >= this.end;
  }

  /** Returns where the skipped bytes start. */
  skip(count: number): number {
    const start = this.at;
    if (count < 0 || count > this.end - start) throw new Malformed('an event is shorter than its fields');
    this.at += count;
    return start;
  }

  /** Of 1 to 6 bytes. */
  uint(size: number): number {
    const start = this.skip(size);
    let value = 0;
    for (let at = start + size - 1; at >= start; at--) value = value * 256 + this.bytes[at]!;
    return value;
  }

  uint64(): bigint {
    const start = this.skip(8);
    const high = readUint32LE(this.bytes, start + 4);
    return high < 2 ** 21
      ? BigInt(high * 2 ** 32 + readUint32LE(this.bytes, start))
      : this.bytes.readBigUInt64LE(start);
  }

  /** The protocol's length-encoded integer. */
  packed(): number {
    const first = this.uint(1);
    if (first < 0xfb) return first;
    if (first === 0xfc || first === 0xfd) return this.uint(first - 0xfa);
    if (first === 0xfe) return Number(this.uint64());
    throw new Malformed('a length is not valid');
  }

  /** The integer of tagged GTIDs, whose first byte ends in a 1 bit for each byte that follows. */
  varying(): bigint {
    const first = this.uint(1);
    if (first === 0xff) return this.uint64();
    const more = 31 - Math.clz32(~first & (first + 1));
    let value = BigInt(first);
    for (let byte = 1; byte <= more; byte++) value |= BigInt(this.uint(1)) << BigInt(8 * byte);
    return value >> BigInt(more + 1);
  }

  slice(count: number): Buffer {
    return this.bytes.subarray(this.skip(count), this.at);
  }

  text(count: number, encoding: BufferEncoding = 'utf8'): string {
    return this.bytes.toString(encoding, this.skip(count), this.at);
  }

  /** A reader of the next `count` bytes. */
  section(count: number): FieldReader {
    return new FieldReader(this.bytes, this.skip(count), this.at);
  }
}

export function readUint32LE(bytes: Uint8Array, at: number): number {
  return (bytes[at]! | (bytes[at + 1]! << 8) | (bytes[at + 2]! << 16) | (bytes[at + 3]! << 24)) >>> 0;
}

/** For a few bytes, a loop beats the call into `Buffer.compare`. */
export function holds(bytes: Uint8Array, start: number, end: number, expected: Uint8Array): boolean {
  if (end - start !== expected.length) return false;
  for (let at = 0; at < expected.length; at++) if (bytes[start + at] !== expected[at]) return false;
  return true;
}

export function viewOf(bytes: Buffer): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}

export function hasBit(bytes: Uint8Array, start: number, bit: number): boolean {
  return (bytes[start + (bit >> 3)]! & (1 << (bit & 7))) !== 0;
}
