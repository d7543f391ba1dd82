import { setImmediate as nextTurn } from 'node:timers/promises';
import { type Block, RecordKind } from '@/server/changes/block';
import { BlockCursor } from '@/server/changes/block-cursor';
import { qualifiedName } from '@/server/changes/table';
import { mapSnapshotBlocks } from '@/server/pipeline/map-snapshot';
import { Throttle } from '@/server/pipeline/throttle';
import type { VerifyProgress } from '@/server/schemas/verification';
import type { Snapshot } from '@/server/sources/source';
import type { RowReader } from '@/server/targets/reading/reader';
import type { ComparedTable } from './compared-table';
import { Balances } from './key-set';
import { Noted, type PendingChanges } from './pending';
import { type Finding, Settlement } from './settle';
import type { Piles } from './spool';

const BUCKET_BITS = 18;

export interface ScanOptions {
  rowsPerSecond?: number;
  signal: AbortSignal;
  onProgress: (progress: VerifyProgress) => void;
}

type Side = typeof Noted.Source | typeof Noted.Target;

/**
 * Reads both snapshots, and sets aside the rows that need a closer look.
 *
 * The first pass keeps the rows that pending changes touch, and sums the hashes of all others into buckets by key. Only
 * a table whose sum is off is read again, for the rows in the buckets that are off.
 */
export class Scan {
  readonly #buckets = new Balances(2 ** BUCKET_BITS);
  readonly #totals: Balances;
  /** Tables that cannot be read twice keep every row the first time. */
  readonly #keptWhole: Set<string>;

  constructor(
    readonly tables: ComparedTable[],
    readonly sides: { source: Snapshot; target: RowReader },
    readonly pending: PendingChanges,
    readonly piles: Piles,
    readonly options: ScanOptions,
  ) {
    this.#totals = new Balances(tables.length);
    this.#keptWhole = new Set(sides.source.parts.filter(({ once }) => once).map(({ shape }) => qualifiedName(shape)));
  }

  async run(): Promise<void> {
    await this.#pass(this.tables, 'comparing');
    const off = this.tables.filter(({ number }) => this.#totals.isOff(number));
    if (off.length > 0) await this.#pass(off, 'locating');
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

  async #pass(tables: ComparedTable[], stage: 'comparing' | 'locating'): Promise<void> {
    const { source, target } = this.sides;
    const { rowsPerSecond, signal, onProgress } = this.options;
    const byName = new Map(tables.map((table) => [table.verdict.table, table]));
    const parts = source.parts.filter(({ shape }) => byName.has(qualifiedName(shape)));
    const estimatedRows = parts.reduce((sum, part) => sum + part.estimatedRows, 0);
    const read = { [Noted.Source]: 0, [Noted.Target]: 0 };
    const throttles = { [Noted.Source]: new Throttle(rowsPerSecond), [Noted.Target]: new Throttle(rowsPerSecond) };
    onProgress({ stage, rows: 0, estimatedRows });

    const advance = async (side: Side, rows: number) => {
      read[side] += rows;
      onProgress({ stage, rows: Math.round((read[Noted.Source] + read[Noted.Target]) / 2), estimatedRows });
      await throttles[side].pass(rows);
    };
    const take = async (side: Side, table: ComparedTable, blocks: AsyncIterable<Block>) => {
      const cursor = new BlockCursor();
      for await (const { bytes } of blocks) {
        signal.throwIfAborted();
        const rows = this.#sift(cursor.open(bytes), table, side, stage === 'comparing');
        if (side === Noted.Source && stage === 'comparing') table.verdict.rows += rows;
        if (side === Noted.Target) await advance(side, rows);
      }
    };
    /** The source does the work of reading the rows that a filter drops, too. */
    async function* counted(blocks: AsyncIterable<Block>): AsyncGenerator<Block> {
      const cursor = new BlockCursor();
      for await (const block of blocks) {
        let rows = 0;
        for (cursor.open(block.bytes); cursor.next();) if (cursor.kind === RecordKind.Insert) rows++;
        yield block;
        await advance(Noted.Source, rows);
      }
    }
    const readSource = async () => {
      for (const part of parts) {
        const table = byName.get(qualifiedName(part.shape))!;
        await take(Noted.Source, table, mapSnapshotBlocks(counted(part.read(0)), table.mapping, source.checkpoint));
      }
    };
    const readTarget = async () => {
      for (const table of tables) await take(Noted.Target, table, target.read(table.stored));
    };
    await Promise.all([readSource(), readTarget()]);
  }

  /** Returns how many rows the block holds. */
  #sift(cursor: BlockCursor, table: ComparedTable, side: Side, isFirstPass: boolean): number {
    const { hasher, number, deletedAt } = table;
    const { touched } = this.pending;
    const keepsAll = this.#keptWhole.has(table.verdict.table);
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
