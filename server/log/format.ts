import { crc32 } from 'node:zlib';
import type { Checkpoint, Position } from '@/server/changes/token';
import { TailraceError } from '@/server/errors';
import type { KeyBits } from './encryption';

/*
 * A log file is the magic, a u16 format version, then frames. Frame 0 holds the FileHeader as JSON, and each later one
 * a block. A frame is four u32s and its payload: CRC-32 of the rest, payload length, ordinal in the file, and the
 * offset of the block's closing boundary. docs/log-format.md describes it in full.
 */
const MAGIC = Buffer.from('TAILRACE');
export const FORMAT_VERSION = 1;
export const PREAMBLE_BYTES = MAGIC.length + 2;
export const FRAME_HEADER_BYTES = 16;
export const NO_BOUNDARY = 0xffff_ffff;

export interface FileHeader {
  captureId: string;
  number: number;
  /** The file holds the UOWs after this checkpoint, which is where the file before it ends. */
  start: Checkpoint;
  openedAtMs: number;
  /** After a special start, the file before it ends here instead. */
  skippedFrom?: Position;
  compression?: 'lz4';
  encryption?: { bits: KeyBits; salt: string };
}

export interface TableCounts {
  inserts: number;
  updates: number;
  deletes: number;
  truncates: number;
}

/** A file's CDCT entry. Once the file is closed, this is also its seal. */
export interface LogFileEntry extends FileHeader {
  /** Anything after this length is not part of the log. */
  bytes: number;
  end: Checkpoint;
  changes: number;
  uows: number;
  firstCommitMs?: number;
  lastCommitMs?: number;
  closedAtMs?: number;
  tables: Record<string, TableCounts>;
}

export function frameHeader(payload: Buffer[], ordinal: number, boundary: number): Buffer {
  const header = Buffer.allocUnsafe(FRAME_HEADER_BYTES);
  header.writeUInt32BE(totalLength(payload), 4);
  header.writeUInt32BE(ordinal, 8);
  header.writeUInt32BE(boundary, 12);
  header.writeUInt32BE(
    payload.reduce((checksum, part) => crc32(part, checksum), crc32(header.subarray(4))),
    0,
  );
  return header;
}

export function totalLength(buffers: Buffer[]): number {
  return buffers.reduce((sum, { length }) => sum + length, 0);
}

export function frameIsIntact(frame: Buffer, ordinal: number): boolean {
  return frame.readUInt32BE(8) === ordinal && frame.readUInt32BE(0) === crc32(frame.subarray(4));
}

export function encodeFileHeader(header: FileHeader): Buffer {
  const json = Buffer.from(JSON.stringify(header));
  return Buffer.concat([MAGIC, Buffer.from([0, FORMAT_VERSION]), frameHeader([json], 0, NO_BOUNDARY), json]);
}

export function checkPreamble(preamble: Buffer, path: string): void {
  if (preamble.length < PREAMBLE_BYTES || !preamble.subarray(0, MAGIC.length).equals(MAGIC)) {
    throw damaged(path, 'it does not start as a log file does');
  }
  const version = preamble.readUInt16BE(MAGIC.length);
  if (version === FORMAT_VERSION) return;
  throw new TailraceError(
    'unsupported',
    `The log file ${path} has format version ${version}, and this release reads version ${FORMAT_VERSION}.`,
    'Upgrade Tailrace on this host.',
  );
}

/** Seals and marks are a line of JSON and its CRC-32. */
export function encodeChecked(value: unknown): Buffer {
  const json = JSON.stringify(value);
  return Buffer.from(`${json}\n${crc32(json)}\n`);
}

export function decodeChecked<Value>(bytes: Buffer): Value | undefined {
  const [json = '', checksum] = bytes.toString().split('\n');
  return json && checksum === String(crc32(json)) ? (JSON.parse(json) as Value) : undefined;
}

export const RELOAD_FIX =
  'Restore it from a backup. Failing that, move each extraction that needs it past it with `tailrace extract reload NAME`, ' +
  'or start afresh with `tailrace logger cold-start GROUP`.';

export function damaged(path: string, cause: string): TailraceError {
  return new TailraceError('damaged-log', `The log file ${path} is damaged: ${cause}.`, RELOAD_FIX);
}

export function missingFile(path: string): TailraceError {
  return new TailraceError('gap', `The log file ${path} is missing.`, RELOAD_FIX);
}
