import { ByteWriter } from '@/server/changes/byte-writer';
import type { TableName } from '@/server/changes/table';
import type { Flavor } from '@/server/databases/mysql/session';
import { TailraceError } from '@/server/errors';
import { gap } from '@/server/sources/gap';
import { Malformed } from '@/server/sources/mysql/faults';
import { EventFlag, EventType, SILENT_EVENTS } from './codes';
import type { EventReader, FileOffset } from './events';
import { holds, readUint32LE } from './field-reader';
import { headerTimeUs, type Opening, readOpening } from './gtid-events';
import type { Gtid } from './gtids';
import { readStatement } from './query-event';
import { ROWS_FORMATS, type RowsFormat } from './rows';
import type { Effect } from './statements';

/** A Table_map event of a wanted table. */
export interface TableMap<Table> {
  table: Table;
  flavor: Flavor;
  /** Its columns and their metadata, unparsed. */
  layout: Buffer;
}

export interface Rows<Table> {
  map: TableMap<Table>;
  format: RowsFormat;
  /** The event after its table id, in the transaction's `bytes`. */
  start: number;
  end: number;
}

/** `index` counts a transaction's items from 0. */
export type Item<Table> = { index: number } & (Rows<Table> | { effect: Effect });

export interface Transaction<Table> extends FileOffset {
  gtid: Gtid | undefined;
  commitTimeUs: bigint;
  ending: 'commit' | 'rollback' | 'prepare' | 'commit-prepared' | 'rollback-prepared';
  xid: string;
  /** Undefined if they were too many to hold. */
  items: Item<Table>[] | undefined;
  itemCount: number;
  /** Overwritten by the reader's next transaction. */
  bytes: Buffer;
  heldBytes: number;
  /** Ranges of items that a rollback to a savepoint undid, in order. */
  undone: [start: number, end: number][];
}

const TABLE_ID_BYTES = 6;
const ITEM_BYTES = 100;
const MAX_KNOWN_MAPS = 10_000;

/**
 * Gathers events into transactions. Only its end tells whether a transaction's rows stand, so they are held until
 * then. Past `holdLimit` bytes they are only counted, and must be read a second time.
 */
export class TransactionReader<Table> {
  /** The transaction whose end has not been read yet. */
  open: Transaction<Table> | undefined;
  /** Whether it goes on after its next statement. */
  #begun = false;
  readonly #held = new ByteWriter(1 << 16);
  readonly #savepoints = new Map<string, number>();
  /** By table id. Each transaction repeats its maps, and an unchanged one is not parsed again. */
  readonly #maps = new Map<number, { body: Buffer; map: TableMap<Table> | undefined; seenIn: Transaction<Table> }>();

  constructor(
    readonly events: EventReader,
    readonly findTable: (name: TableName) => Table | undefined,
    readonly holdLimit: number,
  ) {}

  /** Takes the current event, and returns the transaction that it ends, if any. */
  take(): Transaction<Table> | undefined {
    const { events } = this;
    const format = ROWS_FORMATS[events.type];
    if (format) return void this.#takeRows(format);
    switch (events.type) {
      case EventType.TableMap:
        return void this.#takeMap();
      case EventType.Xid:
        return this.#end('commit');
      case EventType.Gtid:
      case EventType.AnonymousGtid:
      case EventType.TaggedGtid:
      case EventType.MariadbGtid:
        return void this.#start(readOpening(events));
      case EventType.Query:
      case EventType.CompressedQuery:
      case EventType.LoadQuery:
        return this.#takeStatement();
      case EventType.XaPrepare:
        return this.#takePrepare();
      case EventType.Rotate:
      case EventType.Format:
        if (this.open) throw new Malformed('a file ends inside a transaction');
        return undefined;
      case EventType.Incident:
        throw gap(`The server noted in ${events.file} that it failed to log some changes.`);
      case EventType.Heartbeat:
      case EventType.HeartbeatV2:
      case EventType.PreviousGtids:
        return undefined;
      default:
        if (SILENT_EVENTS.has(events.type) || events.flags & EventFlag.Ignorable) return undefined;
        throw new TailraceError(
          'unsupported',
          `${events.file} has an event of type ${events.type} at offset ${events.eventOffset}, which this release cannot read.`,
          'Upgrade Tailrace.',
        );
    }
  }

  /** Lets go of the open transaction's items so far, once they have been used. */
  release(transaction: Transaction<Table>): void {
    transaction.items = [];
    transaction.heldBytes = 0;
    this.#held.discard(this.#held.length);
  }

  #start({ gtid, commitTimeUs, begins }: Opening): Transaction<Table> {
    if (this.open) throw new Malformed('a transaction has no end');
    this.#begun = begins;
    this.#held.discard(this.#held.length);
    if (this.#savepoints.size > 0) this.#savepoints.clear();
    if (this.#maps.size > MAX_KNOWN_MAPS) this.#maps.clear();
    return (this.open = {
      file: this.events.file,
      offset: this.events.eventOffset,
      gtid,
      commitTimeUs,
      ending: 'commit',
      xid: '',
      items: [],
      itemCount: 0,
      bytes: this.#held.bytes,
      heldBytes: 0,
      undone: [],
    });
  }

  #inside(): Transaction<Table> {
    if (!this.open || !this.#begun) throw new Malformed('an event lies outside any transaction');
    return this.open;
  }

  #end(ending: Transaction<Table>['ending'], xid = '', transaction = this.#inside()): Transaction<Table> {
    transaction.ending = ending;
    transaction.xid = xid;
    this.open = undefined;
    return transaction;
  }

  #tableId(): number {
    const { bytes, body, end } = this.events;
    if (end - body < TABLE_ID_BYTES) throw new Malformed('an event is shorter than its fields');
    return readUint32LE(bytes, body) + (bytes[body + 4]! | (bytes[body + 5]! << 8)) * 2 ** 32;
  }

  #takeMap(): void {
    const { bytes, body, end, flavor } = this.events;
    const seenIn = this.#inside();
    const id = this.#tableId();
    const known = this.#maps.get(id);
    if (known && holds(bytes, body, end, known.body)) {
      known.seenIn = seenIn;
      return;
    }
    const fields = this.events.fields();
    fields.skip(TABLE_ID_BYTES + 2);
    const name = () => fields.text(fields.uint(1) + 1).slice(0, -1);
    const table = this.findTable({ schema: name(), name: name() });
    const copy = Buffer.from(bytes.subarray(body, end));
    const map = table === undefined ? undefined : { table, flavor, layout: copy.subarray(fields.at - body) };
    this.#maps.set(id, { body: copy, map, seenIn });
  }

  #takeRows(format: RowsFormat): void {
    const transaction = this.#inside();
    const known = this.#maps.get(this.#tableId());
    if (known?.seenIn !== transaction) throw new Malformed('rows come without their table map');
    if (!known.map) return;
    const { bytes, body, end } = this.events;
    const index = transaction.itemCount;
    const items = this.#room(transaction, end - body);
    if (!items) return;
    const start = this.#held.length;
    this.#held.copy(bytes, body + TABLE_ID_BYTES, end);
    transaction.bytes = this.#held.bytes;
    items.push({ index, map: known.map, format, start, end: this.#held.length });
  }

  /** Counts an item, and returns the list to hold it in. */
  #room(transaction: Transaction<Table>, bytes: number): Item<Table>[] | undefined {
    transaction.itemCount++;
    transaction.heldBytes += bytes + ITEM_BYTES;
    if (transaction.heldBytes > this.holdLimit) transaction.items = undefined;
    return transaction.items;
  }

  #takeStatement(): Transaction<Table> | undefined {
    const statement = readStatement(this.events);
    // Servers before MySQL 5.7 have no event to open a transaction.
    const transaction =
      this.open ?? this.#start({ gtid: undefined, commitTimeUs: headerTimeUs(this.events), begins: false });
    switch (statement.kind) {
      case 'begin':
        this.#begun = true;
        return undefined;
      case 'commit':
      case 'rollback':
        return this.#end(statement.kind, '', transaction);
      case 'commit-prepared':
      case 'rollback-prepared':
        return this.#end(statement.kind, statement.xid, transaction);
      case 'savepoint':
        return void this.#savepoints.set(statement.name, transaction.itemCount);
      case 'rollback-to': {
        // A savepoint that was set before anything had been logged is not logged itself.
        const start = this.#savepoints.get(statement.name) ?? 0;
        const { undone } = transaction;
        while (undone.length > 0 && undone.at(-1)![0] >= start) undone.pop();
        return void undone.push([start, transaction.itemCount]);
      }
      case 'other':
        for (const effect of statement.effects) {
          const index = transaction.itemCount;
          this.#room(transaction, 0)?.push({ index, effect });
        }
        return this.#begun ? undefined : this.#end('commit', '', transaction);
    }
  }

  #takePrepare(): Transaction<Table> {
    const fields = this.events.fields();
    const onePhase = fields.uint(1) !== 0;
    const [format, globalLength, branchLength] = [fields.uint(4) | 0, fields.uint(4), fields.uint(4)];
    const xid = `x'${fields.text(globalLength, 'hex')}',x'${fields.text(branchLength, 'hex')}',${format}`;
    return this.#end(onePhase ? 'commit' : 'prepare', xid);
  }
}
