import { isDeepStrictEqual } from 'node:util';
import type { CellValue } from '@/server/changes/row';
import { qualifiedName, type TableShape } from '@/server/changes/table';
import { TailraceError } from '@/server/errors';
import type { RowBatches } from '@/server/sources/driver/load';
import { sizeOf } from '@/server/sources/driver/tables';
import type { Change } from './method';

/**
 * Makes a scan exact. A row that nothing changed while the scan ran is right as it was read. Every other key takes
 * the row that its last change gave it, whether the scan saw that row early, late, twice or not at all.
 */
export class Reconciler {
  /** Of the rows that are held. */
  bytes = 0;
  /** By key. Null for a row that is gone, and with holes where updates have not named a column. */
  readonly #changed = new Map<string, CellValue[] | null>();
  #checked?: TableShape;

  constructor(readonly shape: TableShape) {}

  add({ route, before, after }: Change): void {
    if (route.shape !== this.#checked && !isDeepStrictEqual((this.#checked = route.shape), this.shape)) {
      throw this.#busy('was altered while it was loaded');
    }
    if (this.shape.key.length === 0) {
      throw this.#busy('has no primary key and changed while it was loaded', 'Add a key, or pause its writers.');
    }
    const oldKey = before && this.#keyOf(before);
    const earlier = oldKey === undefined ? undefined : this.#changed.get(oldKey);
    if (oldKey !== undefined) this.#set(oldKey, null);
    if (!after) return;
    const [key, row] = [this.#keyOf(after), earlier ? filled(after, earlier) : after];
    if (key !== oldKey && row.includes(undefined)) throw this.#busy('had a key changed while it was loaded');
    this.#set(key, row);
  }

  async *correct(scan: RowBatches): AsyncGenerator<CellValue[][]> {
    const changed = this.#changed;
    const isUnchanged = (row: CellValue[]) => {
      const key = this.#keyOf(row);
      const last = changed.get(key);
      if (last) changed.set(key, filled(last, row));
      return last === undefined;
    };
    for await (const rows of scan) yield changed.size === 0 ? rows : rows.filter(isUnchanged);
    for (const row of changed.values()) {
      if (row?.includes(undefined)) throw this.#busy('had a row move while it was loaded');
      if (row) yield [row];
    }
  }

  #set(key: string, row: CellValue[] | null): void {
    const old = this.#changed.get(key);
    this.bytes += (old === undefined ? sizeOf([key, null]) : -sizeOf(old ?? [])) + sizeOf(row ?? []);
    this.#changed.set(key, row);
  }

  #keyOf(row: CellValue[]): string {
    const { key } = this.shape;
    return key.length === 1 ? row[key[0]!]! : JSON.stringify(key.map((at) => row[at]));
  }

  #busy(what: string, fix?: string): TailraceError {
    return new TailraceError('busy', `${qualifiedName(this.shape)} ${what}, so the load starts again.`, fix);
  }
}

function filled(row: CellValue[], from: CellValue[]): CellValue[] {
  return row.map((value, at) => (value === undefined ? from[at] : value));
}
