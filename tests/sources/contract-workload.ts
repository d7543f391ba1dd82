import { expect } from 'vitest';
import type { RowImage } from '@/server/changes/row';
import type { PlainChange } from '@/tests/support/blocks';
import type { Step } from './contract-adapter';

/** Rows by table and id. */
export class Replica {
  readonly #rows = new Map<string, RowImage>();

  constructor(tables: Record<string, RowImage[]> = {}) {
    for (const [table, rows] of Object.entries(tables)) {
      this.apply(rows.map((after) => ({ table, op: 'insert', after })));
    }
  }

  /** Strictly: a change that is repeated, or that follows a lost one, fails. */
  apply(changes: PlainChange[]): this {
    for (const { table, op, before, after } of changes) {
      const oldKey = `${table} ${(before ?? after)!.id}`;
      const old = op === 'insert' ? undefined : this.#rows.get(oldKey);
      if (op !== 'insert') {
        expect(old, `${op} of ${oldKey}`).toMatchObject(before ?? {});
        this.#rows.delete(oldKey);
      }
      if (!after) continue;
      const key = `${table} ${after.id}`;
      if (this.#rows.has(key)) expect.fail(`${op} repeats ${key}`);
      this.#rows.set(key, { ...old, ...after });
    }
    return this;
  }

  get rows(): Record<string, RowImage> {
    return Object.fromEntries(this.#rows);
  }
}

export function seededRandom(seed: number): (below: number) => number {
  return (below) => {
    seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
    return Math.floor((seed / 2 ** 32) * below);
  };
}

/** Random transactions with key changes, savepoints and rollbacks. Writers keep to their own ids, and never wait. */
export class RandomWriter {
  /** What the committed ones changed. */
  readonly committed: PlainChange[] = [];
  transactions = 0;
  readonly #random: (below: number) => number;
  #rows: { table: string; row: RowImage }[] = [];
  #nextId: number;

  constructor(
    readonly run: (step: Step) => Promise<unknown>,
    readonly tables: string[],
    seed: number,
  ) {
    this.#random = seededRandom(seed);
    this.#nextId = seed * 1_000_000;
  }

  async transact(): Promise<void> {
    const undoAll = this.#remember();
    await this.run({ op: 'begin' });
    for (let left = 1 + this.#random(5); left > 0; left--) {
      const undo = this.#random(6) === 0 && this.#remember();
      if (undo) await this.run({ op: 'savepoint' });
      await this.run(this.#change());
      if (undo) await this.run({ op: 'rollback-to-savepoint' }).then(undo);
    }
    if (this.#random(6) === 0) await this.run({ op: 'rollback' }).then(undoAll);
    else await this.run({ op: 'commit' });
    this.transactions++;
  }

  #remember(): () => void {
    const [rows, count] = [[...this.#rows], this.committed.length];
    return () => {
      this.#rows = rows;
      this.committed.length = count;
    };
  }

  #change(): Step {
    const random = this.#random;
    const values = { name: random(5) === 0 ? null : `name ${random(1e9)}`, amount: `${1 + random(1e6)}.25` };
    const choice = random(10);
    if (choice < 4 || this.#rows.length === 0) {
      const table = this.tables[random(this.tables.length)];
      const row = { id: String(this.#nextId++), ...values };
      this.#rows.push({ table, row });
      this.committed.push({ table, op: 'insert', after: row });
      return { op: 'insert', table, rows: [row] };
    }
    const [{ table, row: before }] = this.#rows.splice(random(this.#rows.length), 1);
    const id = Number(before.id);
    if (choice === 9) {
      this.committed.push({ table, op: 'delete', before });
      return { op: 'delete', table, id };
    }
    const set = choice === 8 ? { id: String(this.#nextId++) } : values;
    const after = { ...before, ...set };
    this.#rows.push({ table, row: after });
    this.committed.push({ table, op: 'update', before, after });
    return { op: 'update', table, id, set };
  }
}
