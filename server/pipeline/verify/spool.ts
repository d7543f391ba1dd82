import { ByteWriter, readUint32 } from '@/server/changes/byte-writer';
import { SpillFile } from '@/server/sources/spill/spill-file';

/** A row or a change that is set aside. */
export interface Note {
  kind: number;
  table: number;
  /** Of its key. */
  hash: number;
  /** For a change, how many of its table's truncates come before it. */
  truncates: number;
  bytes: Buffer;
  /** Its rows lie between these. An update that keeps its old row has two. */
  start: number;
  end: number;
}

const HEADER_BYTES = 17;
const CHUNK_BYTES = 120 << 10;

/** Notes in the order given: in memory while they are few, and then in an encrypted temporary file. */
export class Spool {
  size = 0;
  readonly #file = new SpillFile<Buffer>();
  #out = new ByteWriter(256);

  add({ kind, table, hash, truncates, bytes, start, end }: Note): void {
    const out = this.#out;
    out.uint8(kind);
    out.uint32(table);
    out.uint32(hash);
    out.uint32(truncates);
    out.uint32(end - start);
    out.copy(bytes, start, end);
    this.size += HEADER_BYTES + end - start;
    if (out.length < CHUNK_BYTES) return;
    this.#file.push([out.bytes.subarray(0, out.length)]);
    out.length = 0;
    if (out.bytes.length > 2 * CHUNK_BYTES) this.#out = new ByteWriter(256);
  }

  /** A few hundred at a time. Their bytes never change. */
  *batches(): Generator<Note[]> {
    for (const [bytes] of this.#file.chunks()) yield notesIn(bytes!);
    yield notesIn(this.#out.bytes.subarray(0, this.#out.length));
  }

  close(): void {
    this.#file.close();
    this.#out = new ByteWriter(0);
  }
}

function notesIn(bytes: Buffer): Note[] {
  const notes: Note[] = [];
  for (let at = 0; at < bytes.length;) {
    const start = at + HEADER_BYTES;
    const end = start + readUint32(bytes, at + 13);
    const [table, hash, truncates] = [readUint32(bytes, at + 1), readUint32(bytes, at + 5), readUint32(bytes, at + 9)];
    notes.push({ kind: bytes[at]!, table, hash, truncates, bytes, start, end });
    at = end;
  }
  return notes;
}

const LEVEL_BITS = 6;
/** A pile is settled in memory, where it takes about ten times this. */
const PILE_BYTES = 3 << 20;

/** Deals notes by their hashes, so that all those of one key are in one pile, in the order given. */
export class Piles {
  readonly #piles = Array.from({ length: 1 << LEVEL_BITS }, () => new Spool());

  constructor(readonly shift = 0) {}

  add(note: Note): void {
    this.#piles[(note.hash >>> this.shift) & (this.#piles.length - 1)]!.add(note);
  }

  /** Each is small, or else has few keys. `pause` is awaited between steps of the work. */
  async *take(pause: () => Promise<void>): AsyncGenerator<Spool> {
    const used = this.#piles.filter(({ size }) => size > 0);
    const shift = this.shift + LEVEL_BITS;
    for (const pile of used) {
      if (pile.size <= PILE_BYTES || shift >= 32 || (used.length === 1 && this.shift > 0)) yield pile;
      else yield* Piles.#split(pile, shift, pause);
      pile.close();
    }
  }

  close(): void {
    for (const pile of this.#piles) pile.close();
  }

  static async *#split(pile: Spool, shift: number, pause: () => Promise<void>): AsyncGenerator<Spool> {
    const smaller = new Piles(shift);
    try {
      for (const notes of pile.batches()) {
        for (const note of notes) smaller.add(note);
        await pause();
      }
      pile.close();
      yield* smaller.take(pause);
    } finally {
      smaller.close();
    }
  }
}
