import { randomBytes } from 'node:crypto';
import { onTestFinished } from 'vitest';
import type { Checkpoint } from '@/server/changes/token';
import { openSource } from '@/server/sources';
import type { CapturedTable, Source, SourceSpec, StreamOptions, TableSelection } from '@/server/sources/source';
import { Decoded, decodeStream } from '@/tests/support/blocks';

export type Values = Record<string, string | number | null>;

/** What the application does. Outside `begin`, a step commits by itself. */
export type Step =
  | { op: 'begin' | 'commit' | 'rollback' | 'savepoint' | 'rollback-to-savepoint' }
  | { op: 'insert'; table: string; rows: Values[] }
  | { op: 'update'; table: string; id: number; set: Values }
  | { op: 'delete'; table: string; id: number }
  /** `add-column` adds `extra`, a nullable integer. */
  | { op: 'truncate' | 'add-column'; table: string };

/** An empty database. It cleans up after itself, with `onTestFinished`. */
export interface SourceDatabase {
  /** For a user with the documented grants and no more. */
  url: string;
  schema: string;
  /** Replaces `openSource`, for a source that runs against a double. */
  open?(spec: SourceSpec): Source | Promise<Source>;
  /** Columns `id` integer primary key, `name` varchar(200), `amount` decimal(12,2). It logs whole old rows. */
  createTable(name: string): Promise<void>;
  /** A new session of the application's. */
  connect(): Promise<(step: Step) => Promise<unknown>>;
  /** Makes the server discard the log that was written so far, whether or not this reader needs it. */
  loseLog(readerId: string): Promise<void>;
  /** Ends every connection of the user in `url`. */
  dropConnections(): Promise<void>;
}

export interface SourceAdapter {
  createDatabase(): Promise<SourceDatabase>;
  /** What this kind of source does not capture. */
  lacks?: ('truncate' | 'add-column')[];
}

/** A step in standard SQL. */
export function sqlOf(step: Step, quote = (name: string) => `"${name}"`): string {
  const literal = (value: Values[string]) =>
    typeof value === 'string' ? `'${value.replaceAll("'", "''")}'` : String(value);
  if (!('table' in step)) {
    return { savepoint: 'SAVEPOINT s', 'rollback-to-savepoint': 'ROLLBACK TO SAVEPOINT s' }[step.op] ?? step.op;
  }
  const table = quote(step.table);
  switch (step.op) {
    case 'insert': {
      const rows = step.rows.map((row) => `(${Object.values(row).map(literal)})`);
      return `INSERT INTO ${table} (${Object.keys(step.rows[0]).map((name) => quote(name))}) VALUES ${rows}`;
    }
    case 'update': {
      const set = Object.entries(step.set).map(([name, value]) => `${quote(name)} = ${literal(value)}`);
      return `UPDATE ${table} SET ${set} WHERE ${quote('id')} = ${step.id}`;
    }
    case 'delete':
      return `DELETE FROM ${table} WHERE ${quote('id')} = ${step.id}`;
    case 'truncate':
      return `TRUNCATE TABLE ${table}`;
    case 'add-column':
      return `ALTER TABLE ${table} ADD ${quote('extra')} integer`;
  }
}

export const quiet = () => {};
export const newId = () => `t${randomBytes(6).toString('hex')}`;

/** A group on a source, set up as `tailrace apply` does it. It ends with the test. */
export class TestCapture {
  origin!: Checkpoint;
  tables: CapturedTable[] = [];

  private constructor(
    readonly source: Source,
    readonly spec: SourceSpec,
  ) {}

  /** Changes nothing on the source. */
  static async open(database: Pick<SourceDatabase, 'url' | 'open'>, options: Partial<SourceSpec> = {}) {
    const spec: SourceSpec = { url: database.url, captureId: newId(), images: 'both', ...options };
    const source = await (database.open ? database.open(spec) : openSource(spec));
    onTestFinished(() => source.close());
    return new TestCapture(source, spec);
  }

  get readerId(): string {
    return this.spec.captureId;
  }

  async register(selections: TableSelection[], notify: (message: string) => void = quiet): Promise<this> {
    const { position } = await this.source.addTables(selections, notify);
    this.origin ??= await this.source.createReader(this.readerId, notify);
    const shapes = await this.source.describe(selections);
    this.tables.push(...selections.map((table, at) => ({ ...table, tableId: shapes[at].tableId, since: position })));
    return this;
  }

  stream(options: Partial<StreamOptions> = {}) {
    const { readerId, origin: from, tables } = this;
    return this.source.stream({
      readerId,
      from,
      tables,
      signal: new AbortController().signal,
      onHealth: quiet,
      ...options,
    });
  }

  /** Everything committed so far. It confirms nothing, so it can be read again. */
  async read(options: Partial<StreamOptions> = {}): Promise<Decoded> {
    const until = await this.source.currentPosition();
    return (options.from ?? this.origin).position >= until ? new Decoded() : decodeStream(this.stream(options), until);
  }

  /** Each table's rows, and the checkpoint that they are as of. */
  async load(lanes = 2) {
    const snapshot = await this.source.snapshot(this.tables, lanes, quiet);
    const rows = Object.fromEntries(this.tables.map(({ name }): [string, Decoded['rows']] => [name, []]));
    const parts = [...snapshot.parts];
    const readLane = async (lane: number) => {
      for (let part; (part = parts.shift());) {
        const decoded = await decodeStream(part.read(lane));
        rows[part.shape.name] = rows[part.shape.name].concat(decoded.rows);
      }
    };
    await Promise.all(Array.from({ length: lanes }, (_, lane) => readLane(lane))).finally(() => snapshot.close());
    return { checkpoint: snapshot.checkpoint, rows, parts: snapshot.parts };
  }
}
