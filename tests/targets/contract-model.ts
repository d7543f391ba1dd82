import type { RowImage } from '@/server/changes/row';
import type { TableShape } from '@/server/changes/table';
import { type Change, insert, type PlainChange, remove, type Row, truncate, update } from '@/tests/support/blocks';

/** Whole numbers below a limit, the same for the same seed. */
export function seededRandom(seed: number): (limit: number) => number {
  let state = seed;
  return (limit) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * limit);
  };
}

export function sorted(rows: Row[]): RowImage[] {
  const images = rows.map((row) =>
    Object.entries(row)
      .filter(([, value]) => value !== undefined)
      .map(([name, value]) => [name, value === null ? null : Object.is(value, -0) ? '-0' : String(value)])
      .sort(([a], [b]) => (a! < b! ? -1 : 1)),
  );
  return images
    .map((image) => JSON.stringify(image))
    .sort()
    .map((text) => Object.fromEntries(JSON.parse(text)));
}

/** A table that takes changes one at a time, and throws at one that was repeated or that follows a lost one. */
export class ModelTable {
  readonly #rowsByKey = new Map<string, Row[]>();

  constructor(readonly shape: TableShape) {}

  get rows(): Row[] {
    return [...this.#rowsByKey.values()].flat();
  }

  has(row: Row): boolean {
    return this.#rowsByKey.has(this.#keyOf(row));
  }

  apply({ op, before, after }: Pick<Change | PlainChange, 'op' | 'before' | 'after'>): void {
    if (op === 'truncate') return this.#rowsByKey.clear();
    const old = op === 'insert' ? {} : this.#take(before ?? after!);
    if (op === 'delete') return;
    const row = { ...old, ...Object.fromEntries(Object.entries(after!).filter(([, value]) => value !== undefined)) };
    const key = this.#keyOf(row);
    if (this.shape.key.length > 0 && this.has(row)) throw new Error(`${this.shape.name} has ${key} already.`);
    this.#rowsByKey.set(key, [...(this.#rowsByKey.get(key) ?? []), row]);
  }

  #take(row: Row): Row {
    const key = this.#keyOf(row);
    const rows = this.#rowsByKey.get(key);
    if (!rows) throw new Error(`${this.shape.name} has no ${key}.`);
    if (rows.length === 1) this.#rowsByKey.delete(key);
    return rows.pop()!;
  }

  #keyOf(row: Row): string {
    const { key, columns } = this.shape;
    const values = (key.length > 0 ? key.map((at) => columns[at]) : columns).map(({ name }) => row[name]);
    return JSON.stringify(values.map((value) => (value == null ? null : String(value))));
  }
}

export interface Workload {
  /** Few values make changes meet often. */
  keys: number;
  /** Updates may leave columns absent, as unchanged TOAST values are. */
  absent?: boolean;
  /** A column that the source keeps unique, change by change. */
  unique?: string;
}

/** Makes a change that the table's source could have made, and applies it. Columns must take small whole numbers. */
export function randomChange(table: ModelTable, random: (limit: number) => number, workload: Workload): Change {
  const { shape, rows } = table;
  const keyNames = shape.key.map((at) => shape.columns[at].name);
  const pick = (row: Row, keep: (name: string) => boolean) =>
    Object.fromEntries(Object.entries(row).filter(([name]) => keep(name)));
  const valueOf = (name: string) => {
    if (keyNames.includes(name) || name === workload.unique) return random(workload.keys);
    return random(4) === 0 ? null : random(keyNames.length > 0 ? 1000 : 2);
  };

  for (;;) {
    const old = rows[random(rows.length)] as Row | undefined;
    const oldImage = old && (shape.fullImages ? old : pick(old, (name) => keyNames.includes(name)));
    const fresh = Object.fromEntries(shape.columns.map(({ name }) => [name, valueOf(name)]));
    const [dice, unique] = [random(200), workload.unique];
    const keyTaken = keyNames.length > 0 && table.has(fresh);
    const clashes = (except?: Row) => unique && rows.some((row) => row !== except && row[unique] === fresh[unique]);
    let change: Change;
    if (dice === 0) {
      change = truncate(shape);
    } else if (!old || dice < 60) {
      if (keyTaken || clashes()) continue;
      change = insert(shape, fresh);
    } else if (dice < 85) {
      change = remove(shape, oldImage!);
    } else {
      if (clashes(old)) continue;
      const moves = !keyTaken && random(2) === 0;
      const whole = moves ? fresh : { ...fresh, ...pick(old, (name) => keyNames.includes(name)) };
      const leavesOut = workload.absent && !shape.fullImages;
      const after = pick(whole, (name) => keyNames.includes(name) || !leavesOut || random(3) > 0);
      change = update(shape, after, moves || shape.fullImages ? oldImage : undefined);
    }
    table.apply(change);
    return change;
  }
}
