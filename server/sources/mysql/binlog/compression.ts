import { inflateRawSync, inflateSync } from 'node:zlib';
import type { ZSTDDecoder } from 'zstddec/stream';
import { ByteWriter } from '@/server/changes/byte-writer';
import { Malformed } from '@/server/sources/mysql/faults';
import { EVENT_HEADER_BYTES, HeaderField } from './codes';
import { FieldReader, readUint32LE } from './field-reader';

/** The servers' own limit for an event. */
export const MAX_EVENT_BYTES = (1 << 30) + (1 << 16);

/** MariaDB's compressed events and columns: a byte of flags, the big-endian length, then the deflated bytes. */
export function inflateMariadb(bytes: Buffer, start: number, end: number): Buffer {
  try {
    const flags = bytes[start]!;
    const length = bytes.readUIntBE(start + 1, flags & 7);
    const deflated = bytes.subarray(start + 1 + (flags & 7), end);
    const maxOutputLength = Math.min(length + 1, MAX_EVENT_BYTES);
    const inflated = (flags & 8 ? inflateRawSync : inflateSync)(deflated, { maxOutputLength });
    if (inflated.length === length) return inflated;
  } catch {
    // Reported below.
  }
  throw new Malformed('compressed data does not unpack');
}

const PayloadField = { End: 0, Compression: 2, UnpackedBytes: 3 };
const ZSTD = 0;
const UNCOMPRESSED = 255;
const INPUT_PIECE_BYTES = 1 << 17;

let zstd: ZSTDDecoder | undefined;

export const zstdIsLoaded = () => zstd !== undefined;

export async function loadZstd(): Promise<void> {
  const decoder = new (await import('zstddec/stream')).ZSTDDecoder();
  await decoder.init();
  zstd = decoder;
}

/** The events inside MySQL's compressed transactions, unpacked a piece at a time. */
export class PayloadEvents {
  start = 0;
  end = 0;
  readonly #buffer = new ByteWriter(1 << 18);
  #pieces?: Iterator<Uint8Array>;
  #expectedBytes = 0;

  get bytes(): Buffer {
    return this.#buffer.bytes;
  }

  /** The payload's bytes must stay as they are until `next` has no more. */
  open(fields: FieldReader): void {
    const header = new Map<number, number>();
    for (let field; (field = fields.packed()) !== PayloadField.End;) {
      header.set(field, fields.section(fields.packed()).packed());
    }
    const packed = fields.slice(fields.end - fields.at);
    const compression = header.get(PayloadField.Compression);
    if (compression !== ZSTD && compression !== UNCOMPRESSED) throw new Malformed('a compression method is unknown');
    this.#expectedBytes = header.get(PayloadField.UnpackedBytes) ?? packed.length;
    this.#pieces = compression === ZSTD ? unpack(packed) : split(packed);
    this.#buffer.length = this.end = 0;
  }

  next(): boolean {
    if (!this.#pieces) return false;
    const buffer = this.#buffer;
    for (;;) {
      const available = buffer.length - this.end;
      if (available >= EVENT_HEADER_BYTES) {
        const length = readUint32LE(buffer.bytes, this.end + HeaderField.Length);
        if (length < EVENT_HEADER_BYTES || length > MAX_EVENT_BYTES)
          throw new Malformed('an event has no valid length');
        if (length <= available) {
          this.start = this.end;
          this.end += length;
          return true;
        }
      }
      buffer.discard(this.end);
      this.end = 0;
      const piece = this.#pieces.next();
      if (piece.done) break;
      if ((this.#expectedBytes -= piece.value.length) < 0) break;
      buffer.copy(piece.value);
    }
    if (buffer.length > 0 || this.#expectedBytes !== 0) throw new Malformed('a compressed transaction does not unpack');
    this.#pieces = undefined;
    return false;
  }
}

function* split(bytes: Buffer): Generator<Uint8Array> {
  for (let at = 0; at < bytes.length; at += INPUT_PIECE_BYTES) yield bytes.subarray(at, at + INPUT_PIECE_BYTES);
}

/** On bad input this ends early, which shows in the length. */
function* unpack(packed: Buffer): Generator<Uint8Array> {
  let emptyPieces = 0;
  try {
    for (const piece of zstd!.decodeStreaming(split(packed))) {
      // The library answers some errors with empty pieces for ever.
      emptyPieces = piece.length === 0 ? emptyPieces + 1 : 0;
      if (emptyPieces > 8) return;
      yield piece;
    }
  } catch {
    return;
  }
}
