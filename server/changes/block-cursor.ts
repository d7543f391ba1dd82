import { CHANGE_HEADER_BYTES, isChange, readBoundary, RECORD_HEADER_BYTES, RecordKind } from './block';
import { readUint32 } from './byte-writer';
import type { TableShape } from './table';
import type { Checkpoint } from './token';

export const NO_ROW = -1;

export interface Uow extends Checkpoint {
  id: string;
  user: string;
  commitTimeUs: bigint;
}

/**
 * Walks the records of one stream's blocks without allocating. It must see every block in order, because it remembers
 * the shapes. Its fields describe the current record, as offsets into `bytes`.
 */
export class BlockCursor {
  bytes: Buffer = Buffer.alloc(0);
  kind: RecordKind = RecordKind.Progress;
  start = 0;
  end = 0;
  /** For a change or a Shape. */
  handle = 0;
  shape!: TableShape;
  /** For a change: its index among its table's changes in the UOW, and its rows or `NO_ROW`. */
  index = 0;
  before = NO_ROW;
  after = NO_ROW;
  readonly #shapes: TableShape[] = [];
  /** Log files repeat their shapes. A repeat gives the same object, so that plans are not built again. */
  readonly #shapesByJson = new Map<string, TableShape>();

  open(bytes: Buffer): this {
    this.bytes = bytes;
    this.end = 0;
    return this;
  }

  next(): boolean {
    const { bytes, end: start } = this;
    if (start >= bytes.length) return false;
    const kind = (this.kind = bytes[start] as RecordKind);
    const body = start + RECORD_HEADER_BYTES;
    const end = (this.end = body + readUint32(bytes, start + 1));
    this.start = start;
    if (isChange(kind)) {
      this.handle = readUint32(bytes, body);
      this.shape = this.#shapes[this.handle]!;
      this.index = readUint32(bytes, body + 4);
      const before = start + CHANGE_HEADER_BYTES;
      const after = before + readUint32(bytes, body + 8);
      this.before = after > before ? before : NO_ROW;
      this.after = end > after ? after : NO_ROW;
    } else if (kind === RecordKind.Shape) {
      this.handle = readUint32(bytes, body);
      this.shape = this.#shapes[this.handle] = this.#parseShape(bytes.toString('utf8', body + 4, end));
    }
    return true;
  }

  /** Decodes the current Begin record. */
  readUow(): Uow {
    const { bytes } = this;
    const { position, restart } = readBoundary(bytes, this.start);
    const time = this.start + RECORD_HEADER_BYTES;
    const id = time + 9 + position.length / 2 + 4 + restart.length / 2 + 2;
    const user = id + bytes.readUInt16BE(id - 2) + 2;
    return {
      position,
      restart,
      id: bytes.toString('utf8', id, user - 2),
      user: bytes.toString('utf8', user, this.end),
      commitTimeUs: bytes.readBigInt64BE(time),
    };
  }

  #parseShape(json: string): TableShape {
    let shape = this.#shapesByJson.get(json);
    if (!shape) this.#shapesByJson.set(json, (shape = JSON.parse(json) as TableShape));
    return shape;
  }
}
