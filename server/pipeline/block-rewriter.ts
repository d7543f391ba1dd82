import { type Block, BLOCK_BYTES, readBoundary, RECORD_HEADER_BYTES, RecordKind } from '@/server/changes/block';
import type { BlockCursor } from '@/server/changes/block-cursor';
import { ByteWriter, writeUint32 } from '@/server/changes/byte-writer';
import type { TableShape } from '@/server/changes/table';
import type { ChangeMapper, UowReader } from '@/server/mapping/change-mapper';

/** Builds a block from the records of another. Records that are kept side by side are not copied, if they are all of it. */
export class BlockRewriter {
  readonly #out = new ByteWriter(BLOCK_BYTES + (BLOCK_BYTES >> 2));
  #runBytes: Buffer = Buffer.alloc(0);
  #runStart = 0;
  #runEnd = 0;

  get length(): number {
    return this.#out.length + this.#runEnd - this.#runStart;
  }

  keep(bytes: Buffer, start: number, end: number): void {
    if (start !== this.#runEnd || bytes !== this.#runBytes) {
      this.#copyRun();
      this.#runBytes = bytes;
      this.#runStart = start;
    }
    this.#runEnd = end;
  }

  shape(handle: number, shape: TableShape): void {
    const record = this.#startRecord(RecordKind.Shape);
    this.#out.uint32(handle);
    this.#out.text(JSON.stringify(shape));
    this.#endRecord(record);
  }

  /** `mapper` must just have accepted the cursor's change. */
  change(cursor: BlockCursor, mapper: ChangeMapper | undefined, uow: UowReader): void {
    if (!mapper) return this.keep(cursor.bytes, cursor.start, cursor.end);
    this.#copyRun();
    mapper.write(this.#out, cursor, uow);
  }

  /** Writes the Commit or Progress record at `start` as a Progress record. */
  progress(bytes: Buffer, start: number, end: number): void {
    const record = this.#startRecord(RecordKind.Progress);
    this.#out.copy(bytes, start + RECORD_HEADER_BYTES, end);
    this.#endRecord(record);
  }

  /** Hands over what was written. `boundaryBytes` is the length of its last record, if that is a boundary. */
  take(boundaryBytes?: number): Block {
    if (this.#out.length > 0) this.#copyRun();
    const bytes = this.#out.length > 0 ? this.#out.take() : this.#runBytes.subarray(this.#runStart, this.#runEnd);
    this.#runStart = this.#runEnd;
    return boundaryBytes ? { bytes, end: readBoundary(bytes, bytes.length - boundaryBytes) } : { bytes };
  }

  #copyRun(): void {
    this.#out.copy(this.#runBytes, this.#runStart, this.#runEnd);
    this.#runStart = this.#runEnd;
  }

  #startRecord(kind: RecordKind): number {
    this.#copyRun();
    const record = this.#out.length;
    this.#out.uint8(kind);
    this.#out.uint32(0);
    return record;
  }

  #endRecord(record: number): void {
    writeUint32(this.#out.bytes, record + 1, this.#out.length - record - RECORD_HEADER_BYTES);
  }
}
