import { CELL_HEADER_BYTES, cellOffsets, locateCells, Tag } from '@/server/changes/row';
import type { Respell } from './spelling';

export interface HashedColumn {
  at: number;
  respell: Respell | undefined;
}

const viewOf = (bytes: Buffer) => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

/** Hashes a row to 64 bits, and its key to 32, without making a value of any column that needs no respelling. */
export class RowHasher {
  low = 0;
  high = 0;
  /** Where the row ends. */
  end = 0;
  readonly #cells: Int32Array;
  #bytes: Buffer = Buffer.alloc(0);
  #view = viewOf(this.#bytes);

  constructor(
    readonly seed: number,
    columnCount: number,
    readonly key: HashedColumn[],
    readonly rest: HashedColumn[],
  ) {
    this.#cells = cellOffsets(columnCount);
  }

  hashKey(bytes: Buffer, row: number): number {
    this.#start(bytes);
    this.end = locateCells(bytes, row, this.#cells);
    this.#addCells(this.key);
    return this.high >>> 0;
  }

  /** Goes on from `hashKey`, and leaves the whole row's hash in `low` and `high`. */
  hashRest(): void {
    this.#addCells(this.rest);
  }

  /** For a row in any other form. */
  hashBytes(bytes: Buffer, start: number, end: number): void {
    this.#start(bytes);
    this.#add(this.#view, start, end);
    this.#finish();
  }

  /** Of the row that was last given to `hashKey`. */
  isNull(column: number): boolean {
    return this.#bytes[this.#cells[column]!] === Tag.Null;
  }

  #start(bytes: Buffer): void {
    if (bytes !== this.#bytes) this.#view = viewOf((this.#bytes = bytes));
    this.low = this.high = this.seed;
  }

  #addCells(columns: HashedColumn[]): void {
    const bytes = this.#bytes;
    const cells = this.#cells;
    for (const { at, respell } of columns) {
      const cell = cells[at]!;
      const end = cells[at + 1]!;
      if (!respell || bytes[cell] !== Tag.Value) {
        // The tag and the length keep NULL, and the borders between cells, apart.
        this.#add(this.#view, cell, end);
        continue;
      }
      const value = respell(bytes.toString('utf8', cell + CELL_HEADER_BYTES, end));
      this.#mix(~value.length);
      for (let index = 0; index < value.length; index += 2)
        this.#mix(value.charCodeAt(index) | (value.charCodeAt(index + 1) << 16));
    }
    this.#finish();
  }

  /** Hashes are summed, so each bit of the last word must reach every bit of both halves. */
  #finish(): void {
    for (let round = 0; round < 3; round++) this.#mix(round);
  }

  #add(view: DataView, start: number, end: number): void {
    let { low, high } = this;
    // The halves do not wait for each other here, which halves the time.
    for (; start + 4 <= end; start += 4) {
      const word = view.getInt32(start, true);
      low = Math.imul(low ^ word, 0xcc9e2d51);
      low ^= low >>> 15;
      high = Math.imul((high + word) | 0, 0x1b873593);
      high ^= high >>> 13;
    }
    this.low = low;
    this.high = high;
    let tail = 0;
    while (start < end) tail = (tail << 8) | view.getUint8(start++);
    this.#mix(tail);
  }

  /** For a given word this permutes the state, so rows that differ in one word never collide. */
  #mix(word: number): void {
    let low = Math.imul(this.low ^ word, 0x85ebca6b);
    low ^= low >>> 15;
    let high = Math.imul(this.high + low, 0xc2b2ae35);
    high ^= high >>> 13;
    this.high = high;
    this.low = (low + high) | 0;
  }
}
