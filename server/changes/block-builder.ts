import {
  type Block,
  BLOCK_BYTES,
  CHANGE_HEADER_BYTES,
  type Operation,
  readBoundary,
  RECORD_HEADER_BYTES,
  RecordKind,
} from './block';
import { ByteWriter, writeText, writeUint32 } from './byte-writer';
import type { TableShape } from './table';
import { type Checkpoint, LAST_INDEX } from './token';

const NONE = -1;
const TIME_BYTES = 8;

/**
 * Writes records and cuts them into blocks.
 *
 * A change is `startChange`, the before row written to `out`, `startAfter`, the after row, `endChange`.
 * A handle is a small number that stands for one table for as long as the builder lives.
 */
export class BlockBuilder {
  readonly out = new ByteWriter(BLOCK_BYTES + (BLOCK_BYTES >> 3));
  /** Finished blocks, oldest first, for the owner to remove. */
  readonly ready: Block[] = [];
  #record = 0;
  #boundary = NONE;
  #boundaryEnd = 0;
  /** The open UOW's time and position, which its Commit repeats. */
  #uowHeader = new Uint8Array(0);
  /** It writes a bigint several times faster than a Buffer does. */
  #uowHeaderView = new DataView(this.#uowHeader.buffer);
  #uow = 0;
  readonly #nextIndex: number[] = [];
  readonly #uowOfIndex: number[] = [];

  shape(handle: number, shape: TableShape): void {
    this.#startRecord(RecordKind.Shape);
    this.out.uint32(handle);
    this.out.text(JSON.stringify(shape));
    this.#endRecord();
  }

  /** `restart` must read this UOW again. `id` and `user` are for display, and `user` is empty if unknown. */
  begin(position: Uint8Array, restart: Uint8Array, commitTimeUs: bigint, id: string, user = ''): void {
    this.#uow++;
    this.#setHeader(position, commitTimeUs);
    this.#startBoundary(RecordKind.Begin, restart);
    this.#shortText(id);
    this.#shortText(user);
    this.#endRecord();
  }

  startChange(operation: Operation, handle: number): void {
    const index = this.#uowOfIndex[handle] === this.#uow ? this.#nextIndex[handle]! : 0;
    if (index === LAST_INDEX) throw new RangeError('A transaction has over 4 billion changes to one table.');
    this.#uowOfIndex[handle] = this.#uow;
    this.#nextIndex[handle] = index + 1;
    const bytes = this.out.reserve(CHANGE_HEADER_BYTES);
    const record = (this.#record = this.out.length);
    bytes[record] = operation;
    writeUint32(bytes, record + RECORD_HEADER_BYTES, handle);
    writeUint32(bytes, record + RECORD_HEADER_BYTES + 4, index);
    this.out.length += CHANGE_HEADER_BYTES;
  }

  /** Ends the before row. Every change calls it, even one that lacks either row. */
  startAfter(): void {
    const before = this.#record + CHANGE_HEADER_BYTES;
    writeUint32(this.out.bytes, before - 4, this.out.length - before);
  }

  endChange(): void {
    this.#endRecord();
    if (this.out.length >= BLOCK_BYTES) this.#cut();
  }

  /** `restart` must read the UOWs after this one. */
  commit(restart: Uint8Array): void {
    this.#startBoundary(RecordKind.Commit, restart);
    this.#endBoundary();
  }

  /** Says, between UOWs, that nothing else of ours committed up to the checkpoint. */
  progress({ position, restart }: Checkpoint, timeUs: bigint): void {
    this.#setHeader(Buffer.from(position, 'hex'), timeUs);
    this.#startBoundary(RecordKind.Progress, Buffer.from(restart, 'hex'));
    this.#endBoundary();
  }

  /** Makes a block of everything up to the last boundary, if there is one. */
  flush(): void {
    if (this.#boundary !== NONE) this.#cut();
  }

  /** Makes blocks of everything written. For loads, whose rows belong to no UOW. */
  finish(): void {
    while (this.out.length > 0) this.#cut();
  }

  #cut(): void {
    if (this.#boundary === NONE) {
      this.ready.push({ bytes: this.out.take() });
      return;
    }
    const bytes = this.out.take(this.#boundaryEnd);
    this.ready.push({ bytes, end: readBoundary(bytes, this.#boundary) });
    this.#boundary = NONE;
  }

  #setHeader(position: Uint8Array, timeUs: bigint): void {
    if (this.#uowHeader.length !== TIME_BYTES + 1 + position.length) {
      this.#uowHeader = new Uint8Array(TIME_BYTES + 1 + position.length);
      this.#uowHeaderView = new DataView(this.#uowHeader.buffer);
    }
    this.#uowHeaderView.setBigInt64(0, timeUs);
    this.#uowHeader[TIME_BYTES] = position.length;
    this.#uowHeader.set(position, TIME_BYTES + 1);
  }

  #startBoundary(kind: RecordKind, restart: Uint8Array): void {
    this.#startRecord(kind);
    const { out } = this;
    const lengthAt = out.length + this.#uowHeader.length;
    const bytes = out.reserve(this.#uowHeader.length + 4 + restart.length);
    bytes.set(this.#uowHeader, out.length);
    writeUint32(bytes, lengthAt, restart.length);
    bytes.set(restart, lengthAt + 4);
    out.length = lengthAt + 4 + restart.length;
  }

  #endBoundary(): void {
    this.#endRecord();
    this.#boundary = this.#record;
    this.#boundaryEnd = this.out.length;
    if (this.out.length >= BLOCK_BYTES) this.#cut();
  }

  #shortText(value: string): void {
    const { out } = this;
    const bytes = out.reserve(2 + 3 * value.length);
    const length = writeText(bytes, out.length + 2, value);
    out.uint16(length);
    out.length += length;
  }

  #startRecord(kind: RecordKind): void {
    this.#record = this.out.length;
    this.out.uint8(kind);
    this.out.uint32(0);
  }

  #endRecord(): void {
    writeUint32(this.out.bytes, this.#record + 1, this.out.length - this.#record - RECORD_HEADER_BYTES);
  }
}
