import type { Position } from '@/server/changes/token';
import type { Cell } from '@/server/sources/driver/session';
import { sizeOf } from '@/server/sources/driver/tables';

/** For one page of every table together. */
const MEMORY_BYTES = 32 << 20;
const FIRST_ROWS = 16;
const MAX_ROWS = 4000;
const GROWTH = 16;

/** Two queries in the change table's own order, whose rows start with their commit. Each can seek in its index. */
export interface PageQueries {
  /** The rows that follow this one in its commit. */
  within(last: Cell[], limit: number): Promise<Cell[][]>;
  /** The rows of later commits. */
  beyond(commit: Position, limit: number): Promise<Cell[][]>;
}

/** Reads one change table in pages, which it sizes by the rows that it has seen. */
export class Pager {
  readonly #bytes: number;
  #limit = FIRST_ROWS;

  constructor(tableCount: number) {
    this.#bytes = MEMORY_BYTES / tableCount;
  }

  async *read(after: Position, queries: PageQueries): AsyncGenerator<Cell[][]> {
    for (let unfinished: Cell[] | undefined; ;) {
      const limit = this.#limit;
      const rows = await (unfinished ? queries.within(unfinished, limit) : queries.beyond(after, limit));
      this.#resize(rows);
      yield rows;
      if (rows.length < limit && !unfinished) return;
      unfinished = rows.length < limit ? undefined : rows.at(-1);
      after = (unfinished?.[0] as Position | undefined) ?? after;
    }
  }

  #resize(rows: Cell[][]): void {
    if (rows.length === 0) return;
    let bytes = 0;
    for (const row of rows) bytes += sizeOf(row);
    const allowed = Math.min(MAX_ROWS, Math.max(this.#limit, rows.length * GROWTH));
    this.#limit = Math.max(1, Math.min(allowed, Math.floor((this.#bytes * rows.length) / bytes)));
  }
}
