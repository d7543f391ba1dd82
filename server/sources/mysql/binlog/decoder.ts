import { type Block, RecordKind } from '@/server/changes/block';
import { BlockBuilder } from '@/server/changes/block-builder';
import { noticeOf } from '@/server/changes/notice';
import type { TableName, TableShape } from '@/server/changes/table';
import { TailraceError } from '@/server/errors';
import { Malformed } from '@/server/sources/mysql/faults';
import type { Tracker } from '@/server/sources/mysql/tracker';
import type { EventReader, FileOffset } from './events';
import { formatGtid } from './gtids';
import { PreparedTransactions } from './prepared';
import type { RowWriter } from './rows';
import { type Binlog, changedMeanwhile, openAt } from './second-reading';
import type { Effect } from './statements';
import { type Item, type Rows, type TableMap, type Transaction, TransactionReader } from './transactions';

export interface FollowedTable extends TableName {
  handle: number;
  /** The position at or before which its changes are left out, until the decoder has passed it. */
  since?: Buffer;
  /** For the table map that was seen last. */
  current?: { layout: Buffer; writer: RowWriter };
  /** The last shape in the blocks. */
  announced?: TableShape;
  /** A notice has taken that shape's place since. */
  noticed?: boolean;
}

/** The table that a statement empties or, if the shape is a notice, alters. */
export interface Outcome {
  table: FollowedTable;
  shape: TableShape;
}

/** Which tables a decoder follows, and what statements mean for them. */
export interface Tables {
  find(name: TableName): FollowedTable | undefined;
  writerFor(map: TableMap<FollowedTable>): Promise<RowWriter>;
  /** Throws if the statement's changes cannot be followed. */
  apply(effect: Effect, position: Buffer): Promise<Outcome | undefined>;
}

export function isFollowedAt(table: FollowedTable, position: Buffer): boolean {
  if (table.since && position.compare(table.since) > 0) table.since = undefined;
  return !table.since;
}

type Work = Transaction<FollowedTable>;

/** A larger transaction is read twice: once to see how it ends, and once for its rows. */
const HOLD_BYTES = 4 << 20;
/** Rows up to this size are written without a pause to hand blocks over. */
const STEP_BYTES = 128 << 10;

/** Turns events into blocks of committed transactions. */
export class BinlogDecoder {
  readonly builder = new BlockBuilder();
  readonly #reader: TransactionReader<FollowedTable>;
  readonly #prepared: PreparedTransactions<FollowedTable>;
  readonly #find: Tables['find'];
  /** The transaction that is being written, and whether its Begin has been. */
  #current: Work | undefined;
  #begun = false;

  constructor(
    readonly events: EventReader,
    readonly binlog: Binlog,
    readonly tables: Tables,
    readonly tracker: Tracker,
  ) {
    this.#find = (name) => tables.find(name);
    this.#reader = new TransactionReader(events, this.#find, HOLD_BYTES);
    this.#prepared = new PreparedTransactions(binlog, this.#find);
  }

  get inTransaction(): boolean {
    return this.#reader.open !== undefined;
  }

  /** Decodes the events that have been read, and gives the blocks that fill up. A failure follows all that precedes it. */
  async *decode(): AsyncGenerator<Block> {
    try {
      for (let more = true; more;) {
        const transaction = this.#decodeUntilPause();
        more = transaction !== undefined || this.builder.ready.length > 0;
        if (transaction) yield* this.#writeInSteps(transaction);
        yield* this.#ready();
      }
    } catch (error) {
      this.builder.flush();
      yield* this.#ready();
      const at = this.#current ?? { file: this.events.file, offset: this.events.eventOffset };
      throw error instanceof Malformed ? damaged(at, error.message) : error;
    }
  }

  *#ready(): Generator<Block> {
    const { ready, out } = this.builder;
    for (let block; (block = ready.shift());) yield { ...block, backlog: ready.length + out.length > 0 || !block.end };
  }

  /** Returns when events run out or a block is ready, or with a transaction that needs more than this can do. */
  #decodeUntilPause(): Work | undefined {
    const { events, tracker, builder } = this;
    const reader = this.#reader;
    while (builder.ready.length === 0 && events.next()) {
      const transaction = reader.take();
      if (!transaction) {
        if (!reader.open) tracker.passEvent(events);
        continue;
      }
      const { ending, items } = transaction;
      if (ending === 'commit-prepared') return transaction;
      if (ending === 'prepare') this.#prepared.add(transaction);
      if (ending === 'rollback-prepared') this.#prepared.remove(transaction.xid);
      if (ending !== 'commit' || transaction.itemCount === 0) {
        tracker.passTransaction(transaction, events);
        continue;
      }
      if (transaction.heldBytes > STEP_BYTES || transaction.undone.length > 0 || !items?.every(hasWriter))
        return transaction;
      this.#open(transaction);
      for (const item of items) this.#writeRows(item, transaction.bytes);
      this.#close();
    }
    return undefined;
  }

  async *#writeInSteps(transaction: Work): AsyncGenerator<Block> {
    const work = transaction.ending === 'commit' ? transaction : await this.#prepared.take(transaction);
    this.#open(transaction);
    let range = 0;
    for await (const { items = [], bytes } of work.items ? [work] : this.#readAgain(work)) {
      for (const item of items) {
        while (range < work.undone.length && work.undone[range]![1] <= item.index) range++;
        if (range < work.undone.length && work.undone[range]![0] <= item.index) continue;
        if ('effect' in item) await this.#writeEffect(item.effect);
        else if (isFollowedAt(item.map.table, this.tracker.position)) {
          const { map } = item;
          if (!hasWriter(item)) map.table.current = { layout: map.layout, writer: await this.tables.writerFor(map) };
          this.#writeRows(item, bytes);
        }
        if (this.builder.ready.length > 0) yield* this.#ready();
      }
    }
    this.#close();
  }

  /** Gives the transaction again and again, each time with its next few items. */
  async *#readAgain(first: Work): AsyncGenerator<Work> {
    const events = await openAt(this.binlog, first);
    const reader = new TransactionReader(events, this.#find, Infinity);
    try {
      do {
        while (events.next()) {
          const ended = reader.take();
          const again = ended ?? reader.open;
          if (!again || (!ended && again.heldBytes < STEP_BYTES)) continue;
          const same = again.commitTimeUs === first.commitTimeUs && idOf(again) === idOf(first);
          if (!same || (ended && ended.itemCount !== first.itemCount)) throw changedMeanwhile(first);
          yield again;
          if (ended) return;
          reader.release(again);
        }
      } while (await events.fill());
      throw changedMeanwhile(first);
    } finally {
      await events.raw.close();
    }
  }

  #open(transaction: Work): void {
    this.#current = transaction;
    this.#begun = false;
    this.tracker.keepRestart();
    this.tracker.passTransaction(transaction, this.events);
  }

  #close(): void {
    if (this.#begun) this.builder.commit(this.tracker.recordCommit());
    this.#current = undefined;
  }

  #begin(): void {
    const { builder, tracker } = this;
    builder.begin(tracker.position, tracker.keptRestart, this.#current!.commitTimeUs, idOf(this.#current!));
    this.#begun = true;
  }

  #announce(table: FollowedTable, shape: TableShape): void {
    if (!this.#begun) this.#begin();
    if (table.announced === shape && !table.noticed) return;
    if (table.noticed || JSON.stringify(table.announced) !== JSON.stringify(shape))
      this.builder.shape(table.handle, shape);
    table.announced = shape;
    table.noticed = false;
  }

  #writeRows({ map: { table }, format, start, end }: Rows<FollowedTable>, bytes: Buffer): void {
    const { writer } = table.current!;
    writer.open(format, bytes, start, end);
    this.#announce(table, writer.shape);
    writer.write(this.builder, table.handle);
  }

  async #writeEffect(effect: Effect): Promise<void> {
    const outcome = await this.tables.apply(effect, this.tracker.position);
    if (!outcome) return;
    const { table, shape } = outcome;
    if (noticeOf(shape)) {
      if (!this.#begun) this.#begin();
      table.noticed = true;
      return this.builder.shape(table.handle, shape);
    }
    this.#announce(table, shape);
    this.builder.startChange(RecordKind.Truncate, table.handle);
    this.builder.startAfter();
    this.builder.endChange();
  }
}

/** A table gets its first writer only once it is followed. */
function hasWriter(item: Item<FollowedTable>): item is Item<FollowedTable> & Rows<FollowedTable> {
  if ('effect' in item) return false;
  const { layout, table } = item.map;
  if (table.current && table.current.layout !== layout && table.current.layout.equals(layout))
    table.current.layout = layout;
  return table.current?.layout === layout;
}

function idOf({ gtid, file, offset }: Work): string {
  return gtid ? formatGtid(gtid) : `${file.slice(file.lastIndexOf('/') + 1)}:${offset}`;
}

export function damaged({ file, offset }: FileOffset, cause: string): TailraceError {
  return new TailraceError(
    'damaged-log',
    `The binlog ${file} is damaged near offset ${offset}: ${cause}.`,
    'Check it with mysqlbinlog. To capture past it, connect to a replica that has a sound copy, or start afresh with ' +
      '`tailrace logger cold-start GROUP`.',
  );
}
