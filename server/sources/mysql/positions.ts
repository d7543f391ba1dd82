import { ByteWriter } from '@/server/changes/byte-writer';
import { type Checkpoint, toHex } from '@/server/changes/token';
import type { FileOffset } from './binlog/events';
import { FieldReader } from './binlog/field-reader';
import { type GtidState, MariadbGtidPosition, MysqlGtidSet } from './binlog/gtids';

/*
 * With GTIDs, a UOW's position is the count of transactions up to it, which a promoted replica carries on. Without, it
 * is the number of its file and the offset at which it ends. A first byte says which. A restart token is a `Place`.
 */

/** A place between two transactions. With GTIDs, the file only serves to tell whether the server still has our history. */
export interface Place extends FileOffset {
  /** Eight bytes that stand for the server's identity. */
  server: Buffer;
  fileCreated: number;
  gtids: GtidState | undefined;
  /** Captured tables that have been dropped or renamed, and not replaced yet. */
  vacated: string[];
}

export const POSITION_BYTES = 12;
export const SERVER_BYTES = 8;
const Scheme = { Offsets: 0, MysqlGtids: 1, MariadbGtids: 2 };

/** `bin.999999` is followed by `bin.1000000`. */
export function fileNumber(file: string): number {
  return Number(/\.(\d{1,9})$/.exec(file)?.[1] ?? 0);
}

export function writeCountPosition(position: Buffer, count: bigint): void {
  position.writeUInt32BE(1 << 24, 0);
  position.writeBigUInt64BE(count, 4);
}

export function writeOffsetPosition(position: Buffer, file: number, offset: number): void {
  position.writeUIntBE(file, 0, 6);
  position.writeUIntBE(offset, 6, 6);
}

/** Covers every transaction before the place. */
export function positionOf({ gtids, file, offset }: Pick<Place, 'gtids' | 'file' | 'offset'>): string {
  const position = Buffer.alloc(POSITION_BYTES);
  if (gtids) writeCountPosition(position, gtids.count);
  else writeOffsetPosition(position, fileNumber(file), offset);
  return toHex(position);
}

/** The part of a restart token that seldom changes. */
export function encodeRestartHead({ gtids, server, fileCreated, file, vacated }: Place): Buffer {
  const out = new ByteWriter(128);
  out.uint8(!gtids ? Scheme.Offsets : gtids instanceof MysqlGtidSet ? Scheme.MysqlGtids : Scheme.MariadbGtids);
  out.copy(server);
  out.uint32(fileCreated);
  const names = Buffer.from([file, ...vacated].join('\0'));
  out.uint32(names.length);
  out.copy(names);
  return out.take();
}

export function writeRestart(out: ByteWriter, head: Buffer, { offset, gtids }: Place): Uint8Array {
  out.length = 0;
  out.copy(head);
  out.length = out.reserve(6).writeUIntLE(offset, out.length, 6);
  if (gtids) out.copy(gtids.encode());
  return new Uint8Array(out.bytes.buffer, out.bytes.byteOffset, out.length);
}

export function checkpointAt(place: Place): Checkpoint {
  const restart = writeRestart(new ByteWriter(256), encodeRestartHead(place), place);
  return { position: positionOf(place), restart: toHex(Buffer.from(restart)) };
}

export function parseRestart(restart: string): Place {
  const fields = new FieldReader(Buffer.from(restart, 'hex'));
  const scheme = fields.uint(1);
  const server = fields.slice(SERVER_BYTES);
  const fileCreated = fields.slice(4).readUInt32BE();
  const [file = '', ...vacated] = fields.text(fields.slice(4).readUInt32BE()).split('\0');
  const offset = fields.uint(6);
  let gtids: GtidState | undefined;
  if (scheme === Scheme.MysqlGtids) gtids = MysqlGtidSet.decode(fields);
  if (scheme === Scheme.MariadbGtids) gtids = MariadbGtidPosition.parse(fields.text(fields.end - fields.at));
  return { server, fileCreated, file, vacated, offset, gtids };
}
