import { type Checkpoint, toHex } from './token';

/*
 * A block is a run of records. Integers are big-endian; docs/log-format.md has the whole layout.
 *
 *   record            u8 kind, u32 length of the body, body
 *   Shape             u32 handle, the TableShape as JSON. It holds until the handle is defined again
 *   Commit, Progress  i64 time in microseconds since 1970, u8 + position, u32 + restart token
 *   Begin             the same, with a restart token that reads this UOW again; then u16 + UOW id, u16 + user
 *   a change          u32 handle, u32 index, u32 length of the before row, before row, after row
 *
 * An insert has only an after row, a delete only a before row, and a truncate neither. An update has a before row
 * at least when its key changed or its table has no key.
 */
export const RecordKind = {
  Insert: 1,
  Update: 2,
  Delete: 3,
  Truncate: 4,
  Shape: 5,
  Begin: 6,
  Commit: 7,
  Progress: 8,
} as const;
export type RecordKind = (typeof RecordKind)[keyof typeof RecordKind];

export type Operation = 1 | 2 | 3 | 4;
export const OPERATION_NAMES = { 1: 'insert', 2: 'update', 3: 'delete', 4: 'truncate' } as const;

export function isChange(kind: RecordKind): kind is Operation {
  return kind <= RecordKind.Truncate;
}

export const RECORD_HEADER_BYTES = 5;
export const CHANGE_HEADER_BYTES = RECORD_HEADER_BYTES + 12;
/** A block is cut once it reaches this size. One large row makes it larger. */
export const BLOCK_BYTES = 1 << 20;

/** The end of a UOW, or a progress record: a place where a reader can stop. */
export interface Boundary extends Checkpoint {
  /** The source's clock, for lag and display only. */
  timeMs: number;
  /** Where its record starts in the block. */
  offset: number;
}

/**
 * A block either ends at a boundary, or holds nothing but part of one UOW. Its bytes never change once it is handed
 * over, so a receiver may keep it.
 */
export interface Block {
  bytes: Buffer;
  /** Set when the last record is a Commit or a Progress. */
  end?: Boundary;
  /** More is waiting behind this block, so batching costs no latency. */
  backlog?: boolean;
}

/** Reads the Begin, Commit or Progress record at `offset`. */
export function readBoundary(bytes: Buffer, offset: number): Boundary {
  const time = offset + RECORD_HEADER_BYTES;
  const position = time + 9;
  const restart = position + bytes[time + 8]! + 4;
  return {
    position: toHex(bytes, position, restart - 4),
    restart: toHex(bytes, restart, restart + bytes.readUInt32BE(restart - 4)),
    timeMs: readTimeMs(bytes, offset),
    offset,
  };
}

export function readTimeMs(bytes: Buffer, offset: number): number {
  const time = offset + RECORD_HEADER_BYTES;
  return Math.floor((bytes.readInt32BE(time) * 2 ** 32 + bytes.readUInt32BE(time + 4)) / 1000);
}
