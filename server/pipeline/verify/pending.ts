import { type Block, isChange, RecordKind } from '@/server/changes/block';
import { BlockCursor, NO_ROW } from '@/server/changes/block-cursor';
import { readRow } from '@/server/changes/row';
import { qualifiedName, type TableShape } from '@/server/changes/table';
import type { Position } from '@/server/changes/token';
import { TailraceError } from '@/server/errors';
import { Delivery } from '@/server/pipeline/delivery';
import { Ledger } from '@/server/pipeline/ledger';
import { Limits } from '@/server/pipeline/limits';
import { RunAgain } from '@/server/run-again';
import type { ExtractSpec } from '@/server/pipeline/specs';
import type { ApplicationState } from '@/server/targets/target';
import type { ComparedTable } from './compared-table';
import { KeySet } from './key-set';
import { Spool } from './spool';

/** The kinds of note. A `Move` gives a row another key without naming all of its values, and holds both rows. */
export const Noted = { Source: 0, Target: 1, Insert: 2, Update: 3, Delete: 4, Move: 5 } as const;

/** These are all settled in memory together. */
const MAX_MOVES = 50_000;
/** Of the keys that are listed, over all tables. */
const MAX_KEY_BYTES = 1 << 20;

/** Calls `visit` for each change that the target would be given after `state`, up to a position. */
export async function visitUndelivered(
  { tables, settings, target }: ExtractSpec,
  state: ApplicationState,
  { blocks, through }: { blocks: AsyncIterable<Block>; through: Position },
  visit: (change: BlockCursor) => void,
): Promise<void> {
  const unlimited = { imageType: settings.imageType };
  const ledger = new Ledger(state, target.application, true);
  const delivery = new Delivery(tables, unlimited, ledger, new Limits(unlimited));
  const cursor = new BlockCursor();
  const visitAll = async () => {
    for await (const block of blocks) {
      for (const { bytes } of delivery.select(block)) {
        for (cursor.open(bytes); cursor.next();) {
          if (cursor.kind === RecordKind.Begin && cursor.readUow().position > through) return;
          if (isChange(cursor.kind)) visit(cursor);
        }
      }
    }
  };
  const needsReload = () => behind(target.application, 'A schema change has called for a reload');
  await visitAll().catch((error: unknown) => {
    throw error instanceof RunAgain ? needsReload() : error;
  });
  if (ledger.staleSinceMs !== undefined) throw needsReload();
}

function behind(application: string, what: string): TailraceError {
  return new TailraceError(
    'busy',
    `${what} since the last change that ${application} delivered.`,
    `Let it catch up first: \`tailrace wait ${application}\`.`,
  );
}

/** The changes between the target's snapshot and the source's, set aside in order. */
export class PendingChanges {
  count = 0;
  readonly notes = new Spool();
  readonly touched = new KeySet();
  readonly #moved = new KeySet();
  #moves = 0;
  #keyBytes = 0;
  readonly #byName: Map<string, ComparedTable>;
  readonly #byShape = new Map<TableShape, ComparedTable>();

  constructor(
    tables: ComparedTable[],
    readonly application: string,
  ) {
    this.#byName = new Map(tables.map((table) => [table.verdict.table, table]));
  }

  /** The hash by which a key's notes are dealt. A moved row takes its values along, so its keys must meet. */
  pileOf(hash: number): number {
    return this.#moved.has(hash) ? 0 : hash;
  }

  readonly add = ({ kind, shape, bytes, before, after, end }: BlockCursor): void => {
    const table = this.#byShape.get(shape) ?? this.#admit(shape);
    this.count++;
    if (kind === RecordKind.Truncate) return void table.pending.truncates++;
    const rowAt = (row: number, rowEnd: number, isOld: boolean) =>
      table.asDelivered(bytes, row, isOld) ?? bytes.subarray(row, rowEnd);
    if (kind === RecordKind.Insert) return this.#note(table, Noted.Insert, rowAt(after, end, false));
    if (kind === RecordKind.Delete) return this.#note(table, Noted.Delete, rowAt(before, end, false));
    const row = rowAt(after, end, false);
    const old = before === NO_ROW ? undefined : rowAt(before, after, true);
    const values = readRow(row, 0);
    if (typeof values[table.deletedAt] === 'string') return this.#note(table, Noted.Delete, old ?? row);
    if (!old || table.keyOf(readRow(old, 0)) === table.keyOf(values)) return this.#note(table, Noted.Update, row);
    if (table.hasher.rest.some(({ at }) => values[at] === undefined)) return this.#move(table, old, row);
    this.#note(table, Noted.Delete, rowAt(before, after, false));
    this.#note(table, Noted.Insert, row);
  };

  #note(table: ComparedTable, kind: number, bytes: Buffer): void {
    const { number, pending } = table;
    const hash = this.#touch(table, bytes);
    if (kind === Noted.Update) pending.updates++;
    else if (kind !== Noted.Insert) pending.removals++;
    this.notes.add({ kind, table: number, hash, truncates: pending.truncates, bytes, start: 0, end: bytes.length });
  }

  /** Returns the hash of the row's key. */
  #touch({ pending, shape, hasher }: ComparedTable, bytes: Buffer): number {
    if (this.#keyBytes > MAX_KEY_BYTES) pending.keys = undefined;
    if (pending.keys) {
      const values = readRow(bytes, 0);
      const key = JSON.stringify(shape.key.map((at) => values[at]));
      if (!pending.keys.has(key)) this.#keyBytes += key.length;
      pending.keys.add(key);
    }
    const hash = hasher.hashKey(bytes, 0);
    this.touched.add(hash);
    return hash;
  }

  #move(table: ComparedTable, old: Buffer, row: Buffer): void {
    if (++this.#moves > MAX_MOVES) throw behind(this.application, `Over ${MAX_MOVES} rows have had their keys changed`);
    for (const bytes of [old, row]) this.#moved.add(this.#touch(table, bytes));
    this.#note(table, Noted.Move, Buffer.concat([old, row]));
  }

  #admit(shape: TableShape): ComparedTable {
    const table = this.#byName.get(qualifiedName(shape))!;
    const layout = ({ columns, key }: TableShape) =>
      JSON.stringify([key, columns.map(({ name, nativeType }) => [name, nativeType])]);
    if (layout(shape) !== layout(table.shape))
      throw behind(this.application, `${qualifiedName(shape)} has been altered`);
    this.#byShape.set(shape, table);
    return table;
  }
}
