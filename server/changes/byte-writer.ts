/** Below this, a loop beats the call into `Buffer.copy` or `Buffer.write`. */
const SHORT_COPY_BYTES = 64;
const KEPT_GROWTH_BYTES = 8 << 20;

export function readUint32(bytes: Uint8Array, at: number): number {
  return ((bytes[at]! << 24) | (bytes[at + 1]! << 16) | (bytes[at + 2]! << 8) | bytes[at + 3]!) >>> 0;
}

export function writeUint32(bytes: Uint8Array, at: number, value: number): void {
  bytes[at] = value >>> 24;
  bytes[at + 1] = value >>> 16;
  bytes[at + 2] = value >>> 8;
  bytes[at + 3] = value;
}

/** Returns the offset in `target` just past the copy. */
export function copyBytes(source: Uint8Array, start: number, end: number, target: Uint8Array, at: number): number {
  const targetEnd = at + end - start;
  if (end - start < SHORT_COPY_BYTES) while (start < end) target[at++] = source[start++]!;
  else target.set(new Uint8Array(source.buffer, source.byteOffset + start, end - start), at);
  return targetEnd;
}

/** Writes `value` as UTF-8 where there is room for it, and returns how many bytes that took. */
export function writeText(target: Buffer, at: number, value: string): number {
  const count = value.length;
  if (count >= SHORT_COPY_BYTES) return target.write(value, at);
  for (let index = 0; index < count; index++) {
    const code = value.charCodeAt(index);
    if (code >= 0x80) return target.write(value, at);
    target[at + index] = code;
  }
  return count;
}

/** A growing buffer. Hot loops call `reserve`, then write to `bytes` and move `length` themselves. */
export class ByteWriter {
  bytes: Buffer;
  length = 0;
  readonly #usualCapacity: number;

  constructor(capacity = 4096) {
    this.#usualCapacity = capacity;
    this.bytes = Buffer.allocUnsafeSlow(capacity);
  }

  /** Makes room for `count` more bytes and returns `bytes`, which may be a new buffer. */
  reserve(count: number): Buffer {
    if (this.length + count > this.bytes.length) this.#resize(Math.max(this.length + count, this.bytes.length * 2));
    return this.bytes;
  }

  uint8(value: number): void {
    this.reserve(1)[this.length++] = value;
  }

  uint16(value: number): void {
    const bytes = this.reserve(2);
    bytes[this.length++] = value >>> 8;
    bytes[this.length++] = value;
  }

  uint32(value: number): void {
    writeUint32(this.reserve(4), this.length, value);
    this.length += 4;
  }

  copy(source: Uint8Array, start = 0, end = source.length): void {
    this.length = copyBytes(source, start, end, this.reserve(end - start), this.length);
  }

  /** Appends `value` as UTF-8 and returns how many bytes that took. */
  text(value: string): number {
    const written = this.reserve(value.length * 3).write(value, this.length);
    this.length += written;
    return written;
  }

  /** Removes the first `count` bytes and returns a copy of them. */
  take(count = this.length): Buffer {
    const taken = Buffer.allocUnsafe(count);
    this.bytes.copy(taken, 0, 0, count);
    this.discard(count);
    return taken;
  }

  discard(count: number): void {
    if (count === 0) return;
    this.bytes.copyWithin(0, count, this.length);
    this.length -= count;
    // One huge value must not pin its memory for good.
    if (this.bytes.length > this.#usualCapacity + KEPT_GROWTH_BYTES && this.length <= this.#usualCapacity) {
      this.#resize(this.#usualCapacity);
    }
  }

  #resize(capacity: number): void {
    const resized = Buffer.allocUnsafeSlow(capacity);
    this.bytes.copy(resized, 0, 0, this.length);
    this.bytes = resized;
  }
}
