import { RecordKind } from '@/server/changes/block';
import { type BlockCursor, NO_ROW } from '@/server/changes/block-cursor';
import { ByteWriter } from '@/server/changes/byte-writer';
import { cellOffsets, describeKey, locateCells, ROW_HEADER_BYTES, Tag } from '@/server/changes/row';
import { qualifiedName, type TableShape } from '@/server/changes/table';
import { LAST_INDEX } from '@/server/changes/token';
import { TailraceError } from '@/server/errors';
import { type ChangeOrigin, Span } from '@/server/mapping/change-origin';
import { putVarint } from '@/server/targets/formats/avro-encoding';
import { debeziumKey } from '@/server/targets/formats/debezium-messages';
import { Event, type Message, type MessageFormat, ValueMisfit } from '@/server/targets/formats/template';
import { type KeyWriter, keyWriterOf } from './message-key';
import type { Outbox } from './outbox';
import { partitionOf } from './partitioner';
import type { Partition } from './producer';
import { type KafkaRecord, writeVarBytes } from './record-batch';
import { keyColumnsOf, type PublisherSpec } from './settings';
import { debeziumOptionsOf } from './table-format';

export const SEQUENCE_HEADER = 'tailrace.sequence';
export const UNCONVERTED_HEADER = 'tailrace.unconverted';

export interface TableRoute {
  shape: TableShape;
  format: MessageFormat;
  partitions: Partition[];
  /** What a Schema Registry puts before each value and key. */
  prefixes?: { value: Buffer; key?: Buffer };
}

type Header = [name: string, value: Buffer];

/** The later messages of one change, whose sequence tokens follow its own. */
const Part = { Tombstone: 1, Insert: 2 };
const LARGE_BYTES = 1 << 20;
/** What a message has between changes, so that no table keeps the last block that it was in. */
const NO_BYTES = Buffer.alloc(0);
const value = new ByteWriter();
const headers = new Span(256);
// The count of headers, which is set for each message, and the first one's name.
headers.uint8(0);
writeVarBytes(headers, Buffer.from(SEQUENCE_HEADER));
const HEADERS_LEAD_BYTES = headers.length;
const record: KafkaRecord = { key: null, value: null, headers: headers.view };

/** Turns the changes of one table shape into messages. */
export class TablePublisher {
  readonly name: string;
  /** Where the last message went. */
  lastPartition!: Partition;
  /** Set to collect every partition that gets a message. */
  touched?: Set<Partition>;
  readonly #spec: PublisherSpec;
  readonly #route: TableRoute;
  readonly #outbox: Outbox;
  readonly #message: Message;
  readonly #before: Int32Array;
  readonly #after: Int32Array;
  readonly #keyOf: KeyWriter;
  readonly #keyColumns: number[];
  /** A change to one of these makes the row another row. */
  readonly #identity: number[];
  readonly #tombstones: boolean;
  /** Messages without a key stay in order by all going here. */
  readonly #home: Partition;
  #lastIndex = -1;
  #lastUow = -1;
  #plainKey?: MessageFormat;

  constructor(spec: PublisherSpec, route: TableRoute, outbox: Outbox, origin: ChangeOrigin) {
    const { shape, partitions, prefixes } = route;
    this.name = qualifiedName(shape);
    this.#spec = spec;
    this.#route = route;
    this.#outbox = outbox;
    this.#message = { event: Event.Insert, origin, bytes: NO_BYTES, row: undefined, before: undefined };
    this.#before = cellOffsets(shape.columns.length);
    this.#after = cellOffsets(shape.columns.length);
    this.#keyColumns = keyColumnsOf(spec, shape);
    this.#keyOf = keyWriterOf(spec, shape, this.#keyColumns, prefixes?.key);
    this.#identity = [...new Set([...this.#keyColumns, ...shape.key])];
    this.#tombstones = spec.tombstones && spec.key !== 'none' && this.#keyColumns.length > 0;
    const name = Buffer.from(this.name);
    this.#home = partitions[partitionOf(name, name.length, partitions.length)]!;
  }

  change({ kind, bytes, index, before, after }: BlockCursor): void {
    this.#message.bytes = bytes;
    if (before !== NO_ROW) locateCells(bytes, before, this.#before);
    if (after !== NO_ROW) locateCells(bytes, after, this.#after);
    const { origin } = this.#message;
    // With `imageType: ba`, an update comes as a delete and an insert that share an index.
    origin.moveTo(index, index === this.#lastIndex && origin.serial === this.#lastUow ? Part.Insert : 0);
    this.#lastIndex = index;
    this.#lastUow = origin.serial;
    if (kind === RecordKind.Insert) this.#publish(Event.Insert, this.#after);
    else if (kind === RecordKind.Delete) this.#delete(index);
    else if (kind === RecordKind.Truncate) this.truncate(index);
    else if (before === NO_ROW) this.#publish(Event.Update, this.#after);
    else if (this.#movesRow(bytes)) this.#move(index);
    else this.#publish(Event.Update, this.#after, this.#before);
    this.#message.bytes = NO_BYTES;
  }

  loadedRow({ bytes, after }: BlockCursor, index: number): void {
    this.#message.bytes = bytes;
    locateCells(bytes, after, this.#after);
    this.#message.origin.moveTo(index);
    this.#publish(Event.Load, this.#after);
    this.#message.bytes = NO_BYTES;
  }

  /** Each partition gets its own, in order with that partition's rows. */
  truncate(index: number): void {
    if (!this.#spec.truncates) return;
    const spread = this.#spec.key.endsWith('primary-key') && this.#keyColumns.length > 0;
    this.#message.origin.moveTo(index);
    for (const partition of spread ? this.#route.partitions : [undefined]) {
      this.#publish(Event.Truncate, undefined, undefined, undefined, partition);
    }
  }

  commit(partition: Partition): void {
    this.#message.origin.moveTo(LAST_INDEX);
    this.#publish(Event.Commit, undefined, undefined, undefined, partition);
  }

  #movesRow(bytes: Buffer): boolean {
    const [before, after] = [this.#before, this.#after];
    for (const column of this.#identity) {
      const [old, now] = [before[column]!, after[column]!];
      if (bytes[old] === Tag.Absent || bytes[now] === Tag.Absent) continue;
      // The cells start with their tags and lengths, so they differ before either ends.
      for (let at = 0, length = before[column + 1]! - old; at < length; at++) {
        if (bytes[old + at] !== bytes[now + at]) return true;
      }
    }
    return false;
  }

  #move(index: number): void {
    const { bytes, origin } = this.#message;
    const absent = this.#route.shape.columns.find((_, column) => bytes[this.#after[column]!] === Tag.Absent);
    if (absent && !this.#spec.partialInserts) {
      throw new TailraceError(
        'change-refused',
        `An update changed the key of ${this.#describe(this.#before)}, but the source did not log its column ${absent.name}, which the new row's insert needs.`,
        'Set `replicaIdentity: full` for the table and reload it, or set `partialInserts: true` to send the column as not present.',
      );
    }
    this.#delete(index, this.#keyHeader('__debezium.newkey', this.#after));
    origin.moveTo(index, Part.Insert);
    this.#publish(Event.Insert, this.#after, undefined, this.#keyHeader('__debezium.oldkey', this.#before));
  }

  #keyHeader(name: string, row: Int32Array): Header | undefined {
    if (this.#spec.format !== 'debezium') return undefined;
    const options = { ...debeziumOptionsOf(this.#spec), schemas: false };
    this.#plainKey ??= debeziumKey(this.#route.shape, this.#keyColumns, options);
    const out = new ByteWriter(64);
    this.#plainKey.write(out, { ...this.#message, row, before: undefined });
    return [name, out.take()];
  }

  #delete(index: number, header?: Header): void {
    this.#publish(Event.Delete, this.#before, undefined, header);
    if (!this.#tombstones) return;
    this.#message.origin.moveTo(index, Part.Tombstone);
    record.value = null;
    this.#add(this.lastPartition, header ? [header] : undefined);
  }

  #publish(event: Event, row?: Int32Array, before?: Int32Array, header?: Header, partition?: Partition): void {
    const { format, partitions, prefixes } = this.#route;
    const message = this.#message;
    message.event = event;
    message.row = row;
    message.before = before;
    const key = (record.key = this.#keyOf(message));
    // This also lets go of the room that a huge message took.
    if (value.length > LARGE_BYTES) value.discard(value.length);
    value.length = 0;
    if (prefixes) value.copy(prefixes.value);
    try {
      format.write((record.value = value), message);
    } catch (error) {
      throw error instanceof ValueMisfit ? this.#misfit(error) : error;
    }
    let extra = header && [header];
    if (format.unconverted?.size) {
      extra = [
        ...(extra ?? []),
        [UNCONVERTED_HEADER, Buffer.from(JSON.stringify(Object.fromEntries(format.unconverted)))],
      ];
      format.unconverted.clear();
    }
    this.#add(
      partition ?? (key ? partitions[partitionOf(key.bytes, key.length, partitions.length)]! : this.#home),
      extra,
    );
  }

  #add(partition: Partition, extra: Header[] | undefined): void {
    const { sequenceHex } = this.#message.origin;
    headers.length = HEADERS_LEAD_BYTES;
    putVarint(headers.bytes, 0, 1 + (extra?.length ?? 0));
    writeVarBytes(headers, sequenceHex.view);
    if (extra) for (const part of extra.flat()) writeVarBytes(headers, Buffer.from(part));
    record.headers = headers.view;
    this.lastPartition = partition;
    this.touched?.add(partition);
    const alone = this.#outbox.add(partition, record);
    if (alone) alone.oversized = `The message for ${this.#describe(this.#message.row)}`;
  }

  #misfit({ column }: ValueMisfit): TailraceError {
    const { name, nativeType } = this.#route.shape.columns[column]!;
    return new TailraceError(
      'shape-mismatch',
      `The column ${name} of ${this.#describe(this.#message.row)} is now ${nativeType}, and its value does not fit the field that its messages have kept.`,
      `When the consumers are ready for a new schema, run \`tailrace schema ${this.#spec.application} ${this.name} --refresh\`.`,
    );
  }

  #describe(cells: Int32Array | undefined): string {
    const row = cells && describeKey(this.#route.shape, this.#message.bytes, cells[0]! - ROW_HEADER_BYTES);
    return row ? `${this.name} ${row}` : this.name;
  }
}
