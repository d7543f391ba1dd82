import { ByteWriter } from '@/server/changes/byte-writer';
import { type Checkpoint, toHex } from '@/server/changes/token';
import type { FileOffset } from './binlog/events';
import { FieldReader, viewOf } from './binlog/field-reader';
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
const OFFSET_BYTES = 6;
const Scheme = { Offsets: 0, MysqlGtids: 1, MariadbGtids: 2 };

/** `bin.999999` is followed by `bin.1000000`. */
export function fileNumber(file: string): number {
  return Number(/\.(\d{1,9})$/.exec(file)?.[1] ?? 0);
}

export function writeCountPosition(position: DataView, count: bigint): void {
  position.setUint32(0, 1 << 24);
  position.setBigUint64(4, count);
}

export function writeOffsetPosition(position: DataView, file: number, offset: number): void {
  position.setUint32(2, file);
  position.setUint16(6, offset / 2 ** 32);
  position.setUint32(8, offset);
}

/** Covers every transaction before the place. */
export function positionOf({ gtids, file, offset }: Pick<Place, 'gtids' | 'file' | 'offset'>): string {
  const position = Buffer.alloc(POSITION_BYTES);
  if (gtids) writeCountPosition(viewOf(position), gtids.count);
  else writeOffsetPosition(viewOf(position), fileNumber(file), offset);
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

/** Overwrites `previous`, a token with the same head, if that has the right size. */
export function writeRestart(head: Buffer, { offset, gtids }: Place, previous?: Buffer): Buffer {
  const encoded = gtids?.encode();
  const length = head.length + OFFSET_BYTES + (encoded?.length ?? 0);
  const restart = previous?.length === length ? previous : Buffer.concat([head], length);
  restart.writeUIntLE(offset, head.length, OFFSET_BYTES);
  if (encoded) restart.set(encoded, head.length + OFFSET_BYTES);
  return restart;
}

export function checkpointAt(place: Place): Checkpoint {
  const restart = writeRestart(encodeRestartHead(place), place);
  return { position: positionOf(place), restart: toHex(restart) };
}

export function parseRestart(restart: string): Place {
  const fields = new FieldReader(Buffer.from(restart, 'hex'));
  const scheme = fields.uint(1);
  const server = fields.slice(SERVER_BYTES);
  const fileCreated = fields.slice(4).readUInt32BE();
  const [file = '', ...vacated] = fields.text(fields.slice(4).readUInt32BE()).split('\0');
  const offset = fields.uint(OFFSET_BYTES);
  let gtids: GtidState | undefined;
  if (scheme === Scheme.MysqlGtids) gtids = MysqlGtidSet.decode(fields);
  if (scheme === Scheme.MariadbGtids) gtids = MariadbGtidPosition.parse(fields.text(fields.end - fields.at));
  return { server, fileCreated, file, vacated, offset, gtids };
}
