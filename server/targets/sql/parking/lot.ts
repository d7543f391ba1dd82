import { createHash } from 'node:crypto';
import { RecordKind } from '@/server/changes/block';
import { NO_ROW } from '@/server/changes/block-cursor';
import { cellOffsets, locateCells, Tag } from '@/server/changes/row';
import { qualifiedName } from '@/server/changes/table';
import { TailraceError } from '@/server/errors';
import { failpoint } from '@/server/failpoints';
import { matchedColumns } from '@/server/targets/sql/collapse';
import type { SqlConnection, SqlTargetSpec, TableWriter } from '@/server/targets/sql/dialect';
import { LenientWriter } from '@/server/targets/sql/lenient';
import { type Plan, planChanges, refusal, type TableChange, tryPlan } from '@/server/targets/sql/planner';
import { type ParkedChange, type ParkedEntry, ParkedStore } from './store';

export const MAX_PARKED_CHANGES = 100_000;
export const MAX_PARKED_BYTES = 256 << 20;

interface ParkedTable {
  /** By the digest of each key that a waiting change touches, its parked row. */
  rows: Map<string, number>;
  changes: number;
  bytes: number;
}

/**
 * Applies changes, less those that the target refuses and every later one to the same keys. Those are stored in the
 * same transaction, so each change is either applied or parked, once. A failure ends the run, and with it this memory.
 */
export class ParkingLot {
  readonly #tables = new Map<string, ParkedTable>();
  readonly #names = new WeakMap<TableWriter, string>();
  #lastId = 0;
  /** How many rows wait. */
  rowCount = 0;

  private constructor(
    readonly store: ParkedStore,
    readonly spec: SqlTargetSpec,
  ) {}

  /** Undefined unless rows are to be parked, or some still are from when they were. */
  static async open(connection: SqlConnection, spec: SqlTargetSpec): Promise<ParkingLot | undefined> {
    const lot = new ParkingLot(new ParkedStore(connection, spec.applicationId), spec);
    if (await lot.store.exists()) for (const entry of await lot.store.entries()) lot.#remember(entry);
    else if (spec.refusedRows === 'park') await lot.store.create();
    return spec.refusedRows === 'park' || lot.rowCount > 0 ? lot : undefined;
  }

  /** `first` is as for `runPlan`. */
  async run(plan: Plan, first: boolean): Promise<void> {
    let [free, waiting] = [[] as TableChange[], [] as TableChange[]];
    const settle = async () => {
      if (free.length > 0) await this.#attempt(free.length === plan.changes.length ? plan : planChanges(free), first);
      if (waiting.length > 0) await this.#park(waiting);
      if (free.length + waiting.length > 0) first = false;
      [free, waiting] = [[], []];
    };
    for (const change of plan.changes) {
      const parked = this.#tables.size > 0 ? this.#tables.get(this.#nameOf(change.table)) : undefined;
      if (!parked && !change.refused) {
        free.push(change);
      } else if (change.operation === RecordKind.Truncate) {
        await settle();
        await this.clear(this.#nameOf(change.table));
        first = false;
        free.push(change);
      } else {
        const found = keysOf(change).map((key) => parked?.rows.has(key));
        if (found.every(Boolean)) waiting.push(change);
        else if (!found.includes(true) && !change.refused) free.push(change);
        else {
          // It parks another key, which must not hold back the changes before it.
          await settle();
          await this.#park([change], change.refused?.message);
          first = false;
        }
      }
    }
    await settle();
  }

  /** For a table that is emptied, whose parked changes no longer matter. */
  async clear(name: string): Promise<void> {
    const rows = new Set(this.#tables.get(name)?.rows.values());
    await this.store.remove([...rows]);
    this.#tables.delete(name);
    this.rowCount -= rows.size;
  }

  async #attempt(plan: Plan, first: boolean): Promise<void> {
    const { changes } = plan;
    const cause = await tryPlan(this.store.connection, plan, first);
    if (!cause) return;
    if (changes.length > 1) {
      const middle = changes.length >> 1;
      await this.run(planChanges(changes.slice(0, middle)), first);
      return this.run(planChanges(changes.slice(middle)), false);
    }
    const error = refusal(changes[0]!, cause);
    if (this.spec.refusedRows !== 'park' || changes[0]!.operation === RecordKind.Truncate) throw error;
    await this.#park(changes, error.message);
  }

  async #park(changes: TableChange[], reason = ''): Promise<void> {
    const parkedAt = new Date().toISOString();
    const records: ParkedChange[] = [];
    for (const change of changes) {
      const { table: writer, operation } = change;
      const [id, table, keys] = [++this.#lastId, this.#nameOf(writer), keysOf(change)];
      const row = await this.#rowFor(table, keys, id, records);
      const before = rowBytes(writer, change.oldBytes, change.oldRow);
      const after = rowBytes(writer, change.newBytes, change.newRow);
      const lenient = writer instanceof LenientWriter;
      records.push({ id, row, table, keys, operation, lenient, shape: writer.shape, before, after, reason, parkedAt });
    }
    const sizes = await this.store.add(records);
    records.forEach((record, at) => this.#remember({ ...record, bytes: sizes[at]! }));
    this.#requireRoom();
    failpoint('row-parked');
  }

  /** A change of key can join two parked rows, which are then retried together. */
  async #rowFor(table: string, keys: string[], id: number, unstored: ParkedChange[]): Promise<number> {
    const rows = this.#tables.get(table)?.rows ?? new Map<string, number>();
    const [row = id, other] = [...new Set(keys.flatMap((key) => rows.get(key) ?? []))].sort((a, b) => a - b);
    if (other === undefined) return row;
    await this.store.merge(other, row);
    for (const [key, owner] of rows) if (owner === other) rows.set(key, row);
    for (const record of unstored) if (record.row === other) record.row = row;
    this.rowCount--;
    return row;
  }

  #remember({ id, row, table: name, keys, bytes }: ParkedEntry): void {
    const table = this.#tables.get(name) ?? { rows: new Map<string, number>(), changes: 0, bytes: 0 };
    this.#tables.set(name, table);
    for (const key of keys) table.rows.set(key, row);
    table.changes++;
    table.bytes += bytes;
    if (id === row) this.rowCount++;
    this.#lastId = Math.max(this.#lastId, id);
  }

  #requireRoom(): void {
    const total = (figure: 'changes' | 'bytes') =>
      [...this.#tables.values()].reduce((sum, own) => sum + own[figure], 0);
    if (total('changes') <= MAX_PARKED_CHANGES && total('bytes') <= MAX_PARKED_BYTES) return;
    const { application } = this.spec;
    throw new TailraceError(
      'change-refused',
      `${application} would have over ${MAX_PARKED_CHANGES.toLocaleString('en')} parked changes, or over ${MAX_PARKED_BYTES >> 20} MB of them.`,
      `See why with \`tailrace parked list ${application}\`, then retry or discard them, or reload their table.`,
    );
  }

  #nameOf(writer: TableWriter): string {
    let name = this.#names.get(writer);
    if (name === undefined) this.#names.set(writer, (name = qualifiedName(writer.shape)));
    return name;
  }
}

/** The key that finds the row, and the one that it gets if that is another. Of a table with no key, the whole row. */
function keysOf({ table: { shape }, oldBytes, oldRow, newBytes, newRow }: TableChange): string[] {
  const matched = matchedColumns(shape);
  const cellsOf = (bytes: Buffer, row: number) => {
    if (row === NO_ROW) return undefined;
    const cells = cellOffsets(shape.columns.length);
    locateCells(bytes, row, cells);
    return matched.map((at) => bytes.toString('latin1', cells[at], cells[at + 1]));
  };
  const before = cellsOf(oldBytes, oldRow);
  // A minimal image leaves out a key that has not changed.
  const after = cellsOf(newBytes, newRow)?.map(
    (cell, at) => (cell.charCodeAt(0) === Tag.Absent && before?.[at]) || cell,
  );
  const keys = new Set([before, after].flatMap((cells) => cells?.join('') ?? []));
  return [...keys].map((key) => createHash('sha256').update(key, 'latin1').digest('base64url').slice(0, 22));
}

function rowBytes({ shape }: TableWriter, bytes: Buffer, row: number): Buffer {
  return row === NO_ROW
    ? Buffer.alloc(0)
    : bytes.subarray(row, locateCells(bytes, row, cellOffsets(shape.columns.length)));
}
