import { type Operation, RecordKind } from '@/server/changes/block';
import type { BlockBuilder } from '@/server/changes/block-builder';
import { readUint32 } from '@/server/changes/byte-writer';
import { qualifiedName } from '@/server/changes/table';
import { TailraceError } from '@/server/errors';
import { checkpointBefore, LSN_BYTES, MARKER_PREFIX, POSTGRES_EPOCH_US, type RestartToken } from './positions';
import { parseRelation, type Relation, type StreamedTable } from './relations';
import { writeDelete, writeInsert, writeUpdate } from './row-images';

const Message = {
  Begin: 0x42,
  Commit: 0x43,
  Insert: 0x49,
  Update: 0x55,
  Delete: 0x44,
  Truncate: 0x54,
  Relation: 0x52,
  Type: 0x59,
  Origin: 0x4f,
  Logical: 0x4d,
  StreamAbort: 0x41,
} as const;

/** Turns the messages of pgoutput's protocol 1 into records. It does no I/O. */
export class PgoutputDecoder {
  inTransaction = false;
  /** The commit time and id of the latest transaction. */
  commitTimeUs = 0n;
  xid = 0;
  /** Set by a marker from `writeMarker`. The owner clears it. */
  markerSeen = false;
  readonly #builder: BlockBuilder;
  readonly #from: bigint;
  /** Null for a table that is published but not captured. */
  readonly #tables = new Map<number, StreamedTable | null>();
  /** By handle, the JSON of the shape last written. */
  readonly #written: string[] = [];
  /** The Relations since the last change. A partition's comes right after its root's. */
  #announced: Relation[] = [];
  readonly #position = Buffer.alloc(LSN_BYTES);
  readonly #restart: Buffer;
  #commitLsn = 0n;
  /** Begin is written with the first captured change, so that other tables' transactions leave no trace. */
  #begun = false;
  #lastCommitEnd: bigint;

  /** `start` is where the stream resumes, with the server's present identity. */
  constructor(builder: BlockBuilder, start: RestartToken) {
    this.#builder = builder;
    this.#from = this.#lastCommitEnd = start.lsn;
    this.#restart = Buffer.from(checkpointBefore(start.lsn, start).restart, 'hex');
  }

  /** The LSN just past the last transaction read, whether or not it was captured. */
  get lastCommitEnd(): bigint {
    return this.#lastCommitEnd;
  }

  /** Returns a Relation for the owner to resolve and pass to `define` before the next message. */
  decode(bytes: Buffer, start: number, end: number): Relation | undefined {
    const body = start + 1;
    switch (bytes[start]) {
      case Message.Insert:
        return void this.#change(RecordKind.Insert, bytes, body, end);
      case Message.Update:
        return void this.#change(RecordKind.Update, bytes, body, end);
      case Message.Delete:
        return void this.#change(RecordKind.Delete, bytes, body, end);
      case Message.Begin:
        return void this.#begin(bytes, body);
      case Message.Commit:
        return void this.#commit(bytes, body);
      case Message.Truncate:
        return void this.#truncate(bytes, body);
      case Message.Relation:
        return parseRelation(bytes, body);
      case Message.Logical:
        this.markerSeen ||= bytes.toString('utf8', body + 9, bytes.indexOf(0, body + 9)) === MARKER_PREFIX;
        return undefined;
      // PostgreSQL 18 can send a Stream Abort although we never asked for streaming.
      case Message.StreamAbort:
      case Message.Type:
      case Message.Origin:
        return undefined;
      default:
        throw unreadable(`The stream holds the unknown pgoutput message type ${bytes[start]}.`);
    }
  }

  define(relation: Relation, table: StreamedTable | undefined): void {
    this.#announced.push(relation);
    const previous = this.#tables.get(relation.oid);
    if (table && previous?.narrowed) table = narrowToKey(table);
    this.#tables.set(relation.oid, table ?? null);
  }

  #begin(bytes: Buffer, body: number): void {
    this.inTransaction = true;
    this.#commitLsn = bytes.readBigUInt64BE(body);
    this.commitTimeUs = bytes.readBigInt64BE(body + 8) + POSTGRES_EPOCH_US;
    this.xid = readUint32(bytes, body + 16);
    for (let at = 0; at < LSN_BYTES; at++) this.#restart[at] = this.#position[at] = bytes[body + at]!;
  }

  #commit(bytes: Buffer, body: number): void {
    const endLsn = body + 9;
    this.inTransaction = false;
    if (this.#commitLsn >= this.#from) this.#lastCommitEnd = bytes.readBigUInt64BE(endLsn);
    if (!this.#begun) return;
    this.#begun = false;
    for (let at = 0; at < LSN_BYTES; at++) this.#restart[at] = bytes[endLsn + at]!;
    this.#builder.commit(this.#restart);
  }

  #change(operation: Operation, bytes: Buffer, body: number, end: number): void {
    const oid = readUint32(bytes, body);
    if (this.#announced.length > 0) this.#checkPartition(oid);
    const table = this.#startChange(operation, oid);
    if (!table) return;
    if (operation === RecordKind.Insert) writeInsert(this.#builder, table, bytes, body + 4, end);
    else if (operation === RecordKind.Update) writeUpdate(this.#builder, table, bytes, body + 4, end);
    else writeDelete(this.#builder, table, bytes, body + 4);
    this.#builder.endChange();
  }

  #truncate(bytes: Buffer, body: number): void {
    this.#announced = [];
    for (let left = readUint32(bytes, body), at = body + 5; left > 0; left--, at += 4) {
      if (!this.#startChange(RecordKind.Truncate, readUint32(bytes, at))) continue;
      this.#builder.startAfter();
      this.#builder.endChange();
    }
  }

  #startChange(operation: Operation, oid: number): StreamedTable | undefined {
    const table = this.#tables.get(oid);
    if (table === undefined) throw unreadable(`The stream holds a change to the undescribed relation ${oid}.`);
    if (table === null || this.#commitLsn < this.#from || this.#commitLsn <= table.since) return undefined;
    if (!this.#begun) {
      this.#begun = true;
      this.#builder.begin(this.#position, this.#restart, this.commitTimeUs, String(this.xid));
    }
    if (!table.announced) this.#writeShape(table);
    this.#builder.startChange(operation, table.handle);
    return table;
  }

  /** The server repeats a Relation after every VACUUM and ANALYZE. */
  #writeShape(table: StreamedTable): void {
    table.announced = true;
    const json = JSON.stringify(table.shape);
    if (this.#written[table.handle] !== json) this.#builder.shape(table.handle, table.shape);
    this.#written[table.handle] = json;
  }

  /** A partition logs old rows by its own replica identity, but they arrive labelled with its root's. */
  #checkPartition(rootOid: number): void {
    const partition = this.#announced.at(-1)!;
    this.#announced = [];
    const table = this.#tables.get(rootOid);
    const { identity } = partition;
    // With no identity at all, the server refuses the partition's updates and deletes.
    if (!table || partition.oid === rootOid || identity === 'full' || identity.length === 0) return;
    const { shape } = table;
    if (shape.key.length === 0 || !shape.key.every((at) => identity.includes(shape.columns[at]!.name))) {
      throw new TailraceError(
        'unsupported',
        `A partition of ${qualifiedName(shape)} has a replica identity that does not cover the table's key.`,
        'Give every partition the replica identity of its table, then run `tailrace logger cold-start GROUP`.',
      );
    }
    if (table.relation.identity === 'full') this.#tables.set(rootOid, narrowToKey(table));
  }
}

/** The same table, with nothing but the key of an old row trusted. */
function narrowToKey(table: StreamedTable): StreamedTable {
  const { shape, relation } = table;
  if (shape.key.length === 0) return table;
  return {
    ...table,
    narrowed: true,
    announced: false,
    relation: { ...relation, identity: shape.key.map((at) => shape.columns[at]!.name) },
    shape: { ...shape, fullImages: false },
  };
}

function unreadable(message: string): TailraceError {
  return new TailraceError('unsupported', message, 'Check that this release supports the PostgreSQL version.');
}
