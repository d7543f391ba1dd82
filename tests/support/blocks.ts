import { type Block, isChange, OPERATION_NAMES, readBoundary, RecordKind } from '@/server/changes/block';
import { BlockBuilder } from '@/server/changes/block-builder';
import { BlockCursor, NO_ROW, type Uow } from '@/server/changes/block-cursor';
import type { ColumnType } from '@/server/changes/column-type';
import { readImage, type RowImage, writeRow } from '@/server/changes/row';
import { type Column, qualifiedName, type TableShape } from '@/server/changes/table';
import { type Checkpoint, type SequenceToken, sequenceToken } from '@/server/changes/token';

/** The column types that `shapeOf` knows by their PostgreSQL names. */
const TYPES = {
  boolean: { kind: 'boolean' },
  smallint: { kind: 'integer', bits: 16 },
  integer: { kind: 'integer', bits: 32 },
  bigint: { kind: 'integer', bits: 64 },
  numeric: { kind: 'decimal' },
  'numeric(12,2)': { kind: 'decimal', precision: 12, scale: 2 },
  real: { kind: 'float', bits: 32 },
  'double precision': { kind: 'float', bits: 64 },
  text: { kind: 'text' },
  bytea: { kind: 'binary' },
  date: { kind: 'date' },
  time: { kind: 'time', precision: 6, zone: false },
  timestamp: { kind: 'timestamp', precision: 6, zone: false },
  timestamptz: { kind: 'timestamp', precision: 6, zone: true },
  interval: { kind: 'interval' },
  jsonb: { kind: 'json' },
  uuid: { kind: 'uuid' },
} satisfies Record<string, ColumnType>;

export type ColumnSpec = keyof typeof TYPES | (Pick<Column, 'type'> & Partial<Column>);

/** `shapeOf('orders', { id: 'integer', note: 'text' })`. The key is the first column unless `key` names others. */
export function shapeOf(
  name: string,
  columns: Record<string, ColumnSpec>,
  { key = Object.keys(columns).slice(0, 1), ...overrides }: Partial<Omit<TableShape, 'key'>> & { key?: string[] } = {},
): TableShape {
  const indexes = key.map((column) => Object.keys(columns).indexOf(column));
  return {
    schema: 'public',
    name,
    database: 'postgres',
    tableId: name,
    columns: Object.entries(columns).map(([column, spec], at) => ({
      id: at + 1,
      name: column,
      nullable: !key.includes(column),
      ...(typeof spec === 'string' ? { type: TYPES[spec], nativeType: spec } : { nativeType: 'text', ...spec }),
    })),
    key: indexes,
    primaryKey: indexes,
    fullImages: key.length === 0,
    ...overrides,
  };
}

/** By column name. A column that is left out is absent. */
export type Row = Record<string, string | number | null | undefined>;

export interface Change {
  op: 'insert' | 'update' | 'delete' | 'truncate';
  shape: TableShape;
  before?: Row;
  after?: Row;
}

export const insert = (shape: TableShape, after: Row): Change => ({ op: 'insert', shape, after });
export const update = (shape: TableShape, after: Row, before?: Row): Change => ({ op: 'update', shape, before, after });
export const remove = (shape: TableShape, before: Row): Change => ({ op: 'delete', shape, before });
export const truncate = (shape: TableShape): Change => ({ op: 'truncate', shape });

const OPERATIONS = {
  insert: RecordKind.Insert,
  update: RecordKind.Update,
  delete: RecordKind.Delete,
  truncate: RecordKind.Truncate,
};

/** The checkpoint after the nth UOW of a `TestStream`. 0 is its origin. */
export function checkpointAt(number: number): Checkpoint {
  const position = number.toString(16).toUpperCase().padStart(16, '0');
  return { position, restart: `AA${position}` };
}

/** The nth UOW commits n seconds after 2024-01-01. */
export const commitTimeUsAt = (number: number) => (1_704_067_200n + BigInt(number)) * 1_000_000n;

/** Writes blocks as a source does: `new TestStream().uow(insert(orders, { id: 1 })).uow(...).take()`. */
export class TestStream {
  readonly #builder = new BlockBuilder();
  readonly #tables = new Map<string, { handle: number; shape: TableShape }>();

  /** The first UOW is number `last + 1`. */
  constructor(public last = 0) {}

  get checkpoint(): Checkpoint {
    return checkpointAt(this.last);
  }

  uow(...changes: (Change | Change[])[]): this {
    const restart = () => Buffer.from(this.checkpoint.restart, 'hex');
    const previous = restart();
    const number = ++this.last;
    this.#builder.begin(Buffer.from(this.checkpoint.position, 'hex'), previous, commitTimeUsAt(number), `${number}`);
    for (const change of changes.flat()) writeChange(this.#builder, this.#announce(change.shape), change);
    this.#builder.commit(restart());
    return this;
  }

  /** Takes a number, as a UOW does. */
  progress(): this {
    this.#builder.progress(checkpointAt(++this.last), commitTimeUsAt(this.last));
    return this;
  }

  /** The blocks written since the last call. */
  take(): Block[] {
    this.#builder.flush();
    return this.#builder.ready.splice(0);
  }

  #announce(shape: TableShape): number {
    const known = this.#tables.get(qualifiedName(shape));
    const handle = known?.handle ?? this.#tables.size;
    if (known?.shape !== shape) this.#builder.shape(handle, shape);
    this.#tables.set(qualifiedName(shape), { handle, shape });
    return handle;
  }
}

/** A snapshot part: a Shape, then inserts, outside any UOW. */
export async function* snapshotBlocks(shape: TableShape, rows: Row[]): AsyncGenerator<Block> {
  const builder = new BlockBuilder();
  builder.shape(0, shape);
  for (const row of rows) writeChange(builder, 0, insert(shape, row));
  builder.finish();
  yield* builder.ready;
}

function writeChange(builder: BlockBuilder, handle: number, { op, shape, before, after }: Change): void {
  const write = (row: Row) =>
    writeRow(
      builder.out,
      shape.columns.map(({ name }) => (typeof row[name] === 'number' ? String(row[name]) : row[name])),
    );
  builder.startChange(OPERATIONS[op], handle);
  if (before) write(before);
  builder.startAfter();
  if (after) write(after);
  builder.endChange();
}

/** A change as `tailrace log dump` shows it. `table` is the bare name. */
export interface PlainChange {
  table: string;
  op: Change['op'];
  before?: RowImage;
  after?: RowImage;
}

export interface DecodedUow extends Uow {
  /** Where to resume after it. `restart` itself reads it again. */
  end: Checkpoint;
  changes: PlainChange[];
  /** Of each change. */
  sequences: SequenceToken[];
  shapes: TableShape[];
}

/** Turns one stream's blocks back into plain values. */
export class Decoded {
  /** Only those whose Commit has come. */
  readonly uows: DecodedUow[] = [];
  /** Of every Commit and Progress record. */
  readonly boundaries: Checkpoint[] = [];
  /** The rows outside any UOW, as a snapshot gives them. */
  readonly rows: RowImage[] = [];
  /** Of every Shape record. */
  readonly shapes: TableShape[] = [];
  readonly #cursor = new BlockCursor();
  #open?: Omit<DecodedUow, 'end'>;

  get changes(): PlainChange[] {
    return this.uows.flatMap(({ changes }) => changes);
  }

  add(block: Block): this {
    const cursor = this.#cursor.open(block.bytes);
    while (cursor.next()) {
      if (isChange(cursor.kind)) this.#addChange(OPERATION_NAMES[cursor.kind]);
      else if (cursor.kind === RecordKind.Shape) this.shapes.push(cursor.shape);
      else if (cursor.kind === RecordKind.Begin) this.#begin();
      else this.#addBoundary();
    }
    return this;
  }

  #begin(): void {
    if (this.#open) throw new Error('A UOW begins inside another.');
    this.#open = { ...this.#cursor.readUow(), changes: [], sequences: [], shapes: [] };
  }

  #addChange(op: Change['op']): void {
    const { bytes, shape, before, after, index } = this.#cursor;
    if (!this.#open) return void this.rows.push(readImage(shape, bytes, after));
    this.#open.changes.push({
      table: shape.name,
      op,
      ...(before !== NO_ROW && { before: readImage(shape, bytes, before) }),
      ...(after !== NO_ROW && { after: readImage(shape, bytes, after) }),
    });
    this.#open.sequences.push(sequenceToken(this.#open.position, index));
    this.#open.shapes.push(shape);
  }

  #addBoundary(): void {
    const { bytes, start, kind } = this.#cursor;
    const { position, restart } = readBoundary(bytes, start);
    if ((kind === RecordKind.Commit) !== (this.#open !== undefined)) throw new Error('A boundary is out of place.');
    this.boundaries.push({ position, restart });
    if (this.#open) this.uows.push({ ...this.#open, end: { position, restart } });
    this.#open = undefined;
  }
}

export function decode(blocks: Iterable<Block>): Decoded {
  const decoded = new Decoded();
  for (const block of blocks) decoded.add(block);
  return decoded;
}

/** Reads to the stream's end, or to the first boundary at or after `until`. */
export async function decodeStream(blocks: AsyncIterable<Block>, until?: string): Promise<Decoded> {
  const decoded = new Decoded();
  for await (const block of blocks) {
    decoded.add(block);
    if (until !== undefined && block.end && block.end.position >= until) break;
  }
  return decoded;
}
