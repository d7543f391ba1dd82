import { SpillFile } from './spill-file';

const MEMORY_BYTES = 32 << 20;
const CHUNK_BYTES = 1 << 20;

/** Holds the changes of open transactions. Past its share of memory, the largest transactions go to disk. */
export class TransactionBuffer<Change> {
  bytes = 0;
  readonly stacks = new Set<ChangeStack<Change>>();

  constructor(
    readonly sizeOf: (change: Change) => number,
    readonly memoryBytes = MEMORY_BYTES,
  ) {}

  open(): ChangeStack<Change> {
    const stack = new ChangeStack(this);
    this.stacks.add(stack);
    return stack;
  }

  /** Goes well below the limit, so that the sort is rare. */
  relieve(): void {
    for (const stack of [...this.stacks].sort((a, b) => b.bytes - a.bytes)) {
      if (this.bytes <= this.memoryBytes / 2) return;
      stack.spill();
    }
  }

  close(): void {
    for (const stack of this.stacks) stack.close();
  }
}

/** One transaction's changes. A rollback to a savepoint takes them off the top. */
export class ChangeStack<Change> {
  /** Of those in memory. */
  bytes = 0;
  readonly #buffer: TransactionBuffer<Change>;
  #newest: Change[] = [];
  #older?: SpillFile<Change>;

  constructor(buffer: TransactionBuffer<Change>) {
    this.#buffer = buffer;
  }

  push(change: Change): void {
    this.#newest.push(change);
    this.#count(this.#buffer.sizeOf(change));
    if (this.#buffer.bytes > this.#buffer.memoryBytes) this.#buffer.relieve();
  }

  top(): Change | undefined {
    if (this.#newest.length === 0) {
      this.#newest = this.#older?.pop() ?? [];
      for (const change of this.#newest) this.#count(this.#buffer.sizeOf(change));
    }
    return this.#newest.at(-1);
  }

  pop(): Change | undefined {
    const change = this.top();
    if (change !== undefined) this.#count(-this.#buffer.sizeOf(this.#newest.pop()!));
    return change;
  }

  /** Oldest first. */
  chunks(): Iterable<Change[]> {
    return this.#older ? this.#withSpilled(this.#older) : [this.#newest];
  }

  spill(): void {
    const older = (this.#older ??= new SpillFile());
    const changes = this.#newest;
    for (let start = 0, end = 0; start < changes.length; start = end) {
      for (let bytes = 0; end < changes.length && bytes < CHUNK_BYTES;) bytes += this.#buffer.sizeOf(changes[end++]!);
      older.push(changes.slice(start, end));
    }
    this.#forget();
  }

  close(): void {
    this.#older?.close();
    this.#forget();
    this.#buffer.stacks.delete(this);
  }

  *#withSpilled(older: SpillFile<Change>): Generator<Change[]> {
    yield* older.chunks();
    yield this.#newest;
  }

  #forget(): void {
    this.#newest = [];
    this.#count(-this.bytes);
  }

  #count(bytes: number): void {
    this.bytes += bytes;
    this.#buffer.bytes += bytes;
  }
}
