import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { crc32c } from '@node-rs/crc32';
import { ByteWriter } from '@/server/changes/byte-writer';
import { putVarint } from '@/server/targets/formats/avro-encoding';
import { putPart, putWhole } from '@/server/targets/formats/copying';
import { lz4Frame } from './lz4-frame';
import type { ProducerId } from './protocol';

/** Where each field of a record batch's header starts. */
const At = {
  length: 8,
  leaderEpoch: 12,
  magic: 16,
  crc: 17,
  attributes: 21,
  lastOffsetDelta: 23,
  firstTimestamp: 27,
  maxTimestamp: 35,
  producerId: 43,
  producerEpoch: 51,
  firstSequence: 53,
  count: 57,
};
export const BATCH_HEADER_BYTES = 61;
/** The most that a record adds to its key, value and headers. */
export const RECORD_OVERHEAD_BYTES = 22;
const TRANSACTIONAL = 0x10;

const gzipAsync = promisify(gzip);
/** Each gives its result in pieces. */
const CODECS = {
  none: undefined,
  gzip: { id: 1, compress: async (bytes: Buffer) => [await gzipAsync(bytes, { level: 1, chunkSize: 1 << 18 })] },
  lz4: { id: 3, compress: lz4Frame },
};
export type Compression = keyof typeof CODECS;

/** A message. `headers` are already encoded, after their count. */
export interface KafkaRecord {
  key: ByteWriter | null;
  value: ByteWriter | null;
  headers: Uint8Array;
}

export function sizeOf({ key, value, headers }: KafkaRecord): number {
  return RECORD_OVERHEAD_BYTES + (key?.length ?? 0) + (value?.length ?? 0) + headers.length;
}

/** Appends the bytes after their count, as a header's name and its value both are. */
export function writeVarBytes(out: ByteWriter, bytes: Uint8Array, length = bytes.length): void {
  const target = out.reserve(5 + length);
  out.length = putPart(bytes, 0, length, target, putVarint(target, out.length, length));
}

function varintBytes(value: number): number {
  return value < 0x40 ? 1 : value < 0x2000 ? 2 : value < 0x10_0000 ? 3 : value < 0x800_0000 ? 4 : 5;
}

const fieldBytes = (field: ByteWriter | null) => (field ? varintBytes(field.length) + field.length : 1);

function putField(bytes: Buffer, at: number, field: ByteWriter | null): number {
  if (!field) return putVarint(bytes, at, -1);
  return putPart(field.bytes, 0, field.length, bytes, putVarint(bytes, at, field.length));
}

/** One partition's records in Kafka's batch format, version 2. */
export class RecordBatch {
  count = 0;
  /** Names the message in an error, if it is too large to share a batch. */
  oversized?: string;

  constructor(readonly out = new ByteWriter()) {
    out.length = BATCH_HEADER_BYTES;
  }

  append({ key, value, headers }: KafkaRecord): void {
    const { out } = this;
    const length = 2 + varintBytes(this.count) + fieldBytes(key) + fieldBytes(value) + headers.length;
    const bytes = out.reserve(5 + length);
    let at = putVarint(bytes, out.length, length);
    // Its attributes and its distance from the batch's timestamp.
    bytes[at++] = 0;
    bytes[at++] = 0;
    at = putField(bytes, putField(bytes, putVarint(bytes, at, this.count++), key), value);
    out.length = putWhole(headers, bytes, at);
  }

  /** The finished batch, in `out`'s memory. */
  async seal(
    producer: ProducerId,
    firstSequence: number,
    transactional: boolean,
    compression: Compression,
  ): Promise<Buffer> {
    let bytes = this.out.bytes.subarray(0, this.out.length);
    const codec = CODECS[compression];
    const pieces = await codec?.compress(bytes.subarray(BATCH_HEADER_BYTES));
    const shrank = pieces && pieces.reduce((sum, { length }) => sum + length, BATCH_HEADER_BYTES) < bytes.length;
    if (shrank)
      bytes = bytes.subarray(
        0,
        pieces.reduce((at, piece) => at + piece.copy(bytes, at), BATCH_HEADER_BYTES),
      );
    const now = BigInt(Date.now());
    bytes.fill(0, 0, At.length);
    bytes.writeInt32BE(bytes.length - At.leaderEpoch, At.length);
    bytes.writeInt32BE(-1, At.leaderEpoch);
    bytes[At.magic] = 2;
    bytes.writeInt16BE((shrank ? codec!.id : 0) | (transactional ? TRANSACTIONAL : 0), At.attributes);
    bytes.writeInt32BE(this.count - 1, At.lastOffsetDelta);
    bytes.writeBigInt64BE(now, At.firstTimestamp);
    bytes.writeBigInt64BE(now, At.maxTimestamp);
    bytes.writeBigInt64BE(BigInt(producer.producerId), At.producerId);
    bytes.writeInt16BE(producer.producerEpoch, At.producerEpoch);
    bytes.writeInt32BE(firstSequence, At.firstSequence);
    bytes.writeInt32BE(this.count, At.count);
    bytes.writeUInt32BE(crc32c(bytes.subarray(At.attributes)), At.crc);
    return bytes;
  }
}
