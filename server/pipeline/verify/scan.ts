import { setImmediate as nextTurn } from 'node:timers/promises';
import { type Block, RecordKind } from '@/server/changes/block';
import { BlockCursor } from '@/server/changes/block-cursor';
import { qualifiedName } from '@/server/changes/table';
import { mapSnapshotBlocks } from '@/server/pipeline/map-snapshot';
import { Throttle } from '@/server/pipeline/throttle';
import type { VerifyProgress } from '@/server/schemas/verification';
import type { Snapshot, SnapshotPart } from '@/server/sources/source';
import type { RowReader } from '@/server/targets/reading/reader';
import { Balances } from './balances';
import type { ComparedTable } from './compared-table';
import { Noted, type PendingChanges } from './pending';
import { type Finding, Settlement } from './settle';
import { hasShortcut, sumRows, touchedRows } from './shortcut';
import type { Piles } from './spool';

const BUCKET_BITS = 18;

export interface ScanOptions {
  rowsPerSecond?: number;
  /** Saves the pass that can only show tables to be equal. */
  expectsDifferences?: boolean;
  signal: AbortSignal;
  onProgress: (progress: VerifyProgress) => void;
}

const SIDES = [Noted.Source, Noted.Target];
type Side = (typeof SIDES)[number];
type Stage = 'comparing' | 'locating';
type Advance = (rows: number) => Promise<void>;

/**
 * Reads both snapshots, and sets aside the rows that need a closer look.
 *
 * The first pass keeps the rows that pending changes touch, and sums the hashes of all others into buckets by key. Only
 * a table whose sum is off is read again, for the rows in the buckets that are off.
 */
export class Scan {
  readonly #buckets = new Balances(2 ** BUCKET_BITS);
  readonly #totals: Balances;
  readonly #parts = new Map<string, SnapshotPart[]>();

  constructor(
    readonly tables: ComparedTable[],
    readonly sides: { source: Snapshot; target: RowReader },
    readonly pending: PendingChanges,
    readonly piles: Piles,
    readonly options: ScanOptions,
  ) {
    this.#totals = new Balances(tables.length);
    for (const { verdict } of tables) this.#parts.set(verdict.table, []);
    for (const part of sides.source.parts) this.#parts.get(qualifiedName(part.shape))!.push(part);
  }

  async run(): Promise<void> {
    const { source, target } = this.sides;
    const isQuick = (table: ComparedTable) =>
      !this.options.expectsDifferences && !!source.rowsWhere && !!target.rowsWhere && hasShortcut(table);
    const quick = new Set(this.tables.filter(isQuick));
    // A table that cannot be read twice holds off its writers until it has been read.
    const others = this.tables.filter((table) => !quick.has(table));
    others.sort((a, b) => Number(this.#isKeptWhole(b)) - Number(this.#isKeptWhole(a)));
    await this.#pass(others, 'comparing', true);
    await this.#pass(await this.#shortcut([...quick]), 'locating', true);
    const off = this.tables.filter(({ number }) => this.#totals.isOff(number));
    await this.#pass(off, 'locating', false);
  }

  /** Settles the rows that were set aside, a pile at a time. It needs the snapshots no more. */
  async settle(report: (finding: Finding) => void): Promise<void> {
    const { tables, pending, piles } = this;
    const pause = async () => {
      await nextTurn();
      this.options.signal.throwIfAborted();
    };
    for (const notes of pending.notes.batches()) {
      for (const note of notes) piles.add({ ...note, hash: pending.pileOf(note.hash) });
      await pause();
    }
    for await (const pile of piles.take(pause)) {
      const settlement = new Settlement(report);
      for (const notes of pile.batches()) {
        for (const note of notes) settlement.add(tables[note.table]!, note);
        await pause();
      }
      settlement.finish();
    }
  }

  /** Returns the tables that it has not shown to be equal. */
  async #shortcut(tables: ComparedTable[]): Promise<ComparedTable[]> {
    const { source, target } = this.sides;
    const balances = new Balances(this.tables.length);
    const touchedIn = (side: Side, table: ComparedTable) => {
      const { stored, pending } = table;
      if (pending.keys!.size === 0) return [];
      if (side === Noted.Target) return [target.rowsWhere!(stored, touchedRows(table, stored.columns))];
      const original = this.#partsOf(table)[0]!.shape;
      return [source.rowsWhere!(original, touchedRows(table, original.columns))];
    };
    const rows = new Map<ComparedTable, number>();
    await this.#onBothSides(tables, 'comparing', async (side, table, advance) => {
      const sign = side === Noted.Source ? 1 : -1;
      let count = 0;
      for (const part of side === Noted.Source ? this.#partsOf(table) : [target.rowsWhere!(table.stored, 'true')])
        for await (const some of sumRows(part.readBinary!(0), table, balances, sign)) {
          count += some;
          await advance(some);
        }
      for (const part of touchedIn(side, table))
        for await (const some of sumRows(part.readBinary!(0), table, balances, -sign)) await advance(some);
      if (side === Noted.Source) rows.set(table, count);
    });
    const equal = tables.filter(({ number }) => !balances.isOff(number));
    for (const table of equal) {
      for (const side of SIDES) {
        const cursor = new BlockCursor();
        for (const part of touchedIn(side, table))
          for await (const { bytes } of part.read(0)) this.#sift(cursor.open(bytes), table, side, true);
      }
      table.verdict.rows = rows.get(table)!;
    }
    return tables.filter(({ number }) => balances.isOff(number));
  }

  #pass(tables: ComparedTable[], stage: Stage, isFirst: boolean): Promise<void> {
    const { source, target } = this.sides;
    return this.#onBothSides(tables, stage, async (side, table, advance) => {
      const cursor = new BlockCursor();
      const sift = ({ bytes }: Block) => this.#sift(cursor.open(bytes), table, side, isFirst);
      if (side === Noted.Target) {
        for await (const block of target.read(table.stored)) await advance(sift(block));
        return;
      }
      for (const part of this.#partsOf(table)) {
        if (table.mapping.unchanged) for await (const block of part.read(0)) await advance(count(sift(block)));
        else
          for await (const block of mapSnapshotBlocks(counted(part.read(0), advance), table.mapping, source.checkpoint))
            count(sift(block));
      }
      function count(rows: number): number {
        if (isFirst) table.verdict.rows += rows;
        return rows;
      }
    });
  }

  /** Each side reads the tables in turn, at its own pace. `advance` shows progress, and keeps to the rate. */
  async #onBothSides(
    tables: ComparedTable[],
    stage: Stage,
    read: (side: Side, table: ComparedTable, advance: Advance) => Promise<void>,
  ): Promise<void> {
    if (tables.length === 0) return;
    const { rowsPerSecond, signal, onProgress } = this.options;
    const parts = tables.flatMap((table) => this.#partsOf(table));
    const estimatedRows = parts.reduce((sum, part) => sum + part.estimatedRows, 0);
    let done = 0;
    onProgress({ stage, rows: 0, estimatedRows });
    const readSide = async (side: Side) => {
      const throttle = new Throttle(rowsPerSecond);
      for (const table of tables) {
        await read(side, table, async (rows) => {
          onProgress({ stage, rows: Math.round((done += rows) / SIDES.length), estimatedRows });
          await throttle.pass(rows);
          signal.throwIfAborted();
        });
      }
    };
    await Promise.all(SIDES.map(readSide));
  }

  #partsOf({ verdict }: ComparedTable): SnapshotPart[] {
    return this.#parts.get(verdict.table)!;
  }

  /** A table that cannot be read twice keeps every row the first time. */
  #isKeptWhole(table: ComparedTable): boolean {
    return this.#partsOf(table)[0]!.once === true;
  }

  /** Returns how many rows the block holds. */
  #sift(cursor: BlockCursor, table: ComparedTable, side: Side, isFirstPass: boolean): number {
    const { hasher, number, deletedAt } = table;
    const { touched } = this.pending;
    const keepsAll = this.#isKeptWhole(table);
    const isDoomed = side === Noted.Target && table.pending.truncates > 0;
    const sign = side === Noted.Source ? 1 : -1;
    let rows = 0;
    while (cursor.next()) {
      if (cursor.kind !== RecordKind.Insert) continue;
      rows++;
      const changed = side === Noted.Source ? table.asDelivered(cursor.bytes, cursor.after) : undefined;
      const bytes = changed ?? cursor.bytes;
      const start = changed ? 0 : cursor.after;
      const hash = hasher.hashKey(bytes, start);
      if (deletedAt >= 0 && !hasher.isNull(deletedAt)) continue;
      const bucket = hash >>> (32 - BUCKET_BITS);
      if (keepsAll || touched.has(hash)) {
        if (!isFirstPass) continue;
      } else if (isDoomed) {
        continue;
      } else if (isFirstPass) {
        hasher.hashRest();
        this.#buckets.add(bucket, sign, hasher.low, hasher.high);
        this.#totals.add(number, sign, hasher.low, hasher.high);
        continue;
      } else if (!this.#buckets.isOff(bucket)) {
        continue;
      }
      const pile = this.pending.pileOf(hash);
      this.piles.add({ kind: side, table: number, hash: pile, truncates: 0, bytes, start, end: hasher.end });
    }
    return rows;
  }
}

/** The source does the work of reading the rows that a filter drops, too. */
async function* counted(blocks: AsyncIterable<Block>, advance: Advance): AsyncGenerator<Block> {
  const cursor = new BlockCursor();
  for await (const block of blocks) {
    let rows = 0;
    for (cursor.open(block.bytes); cursor.next();) if (cursor.kind === RecordKind.Insert) rows++;
    yield block;
    await advance(rows);
  }
}
