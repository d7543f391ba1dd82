import type { Operation } from '@/server/changes/block';
import type { ColumnType } from '@/server/changes/column-type';
import type { Column, TableName, TableShape } from '@/server/changes/table';
import type { Check } from '@/server/checks';
import type { SqlOptions } from '@/server/schemas/sql-options';
import type { ApplicationState, TargetSpec } from '@/server/targets/target';
import type { ValueLimit } from './value-limits';

export type SqlTargetSpec = TargetSpec & SqlOptions;

/** A change to one row, or the net effect of several. Rows are offsets into the bytes beside them, or `NO_ROW`. */
export interface RowEdit {
  operation: Operation;
  /** The row whose key, or whose every column if the table has no key, finds the target row. None for an insert. */
  oldBytes: Buffer;
  oldRow: number;
  /** What the row becomes. None for a delete. */
  newBytes: Buffer;
  newRow: number;
  /** An update whose old row holds another key than its new one. */
  movesKey: boolean;
}

/** Edits of one kind to one table. Each finds its own row, among the rows as they were before the step. */
export interface Step {
  operation: Operation;
  edits: RowEdit[];
  /** For an update, the columns to set: those that every edit has, less a key that none of them moves. */
  columns: number[];
}

/** Runs a step whose data is already encoded. Returns how many rows it touched, or -1 if one edit touched several. */
export type Statement = (connection: SqlConnection) => Promise<number>;

/** Calls `visit` with each of a few thousand rows. */
export type RowBatch = (visit: (bytes: Buffer, row: number) => void) => void;

/**
 * Which changes must keep their place in source order, among those of every table.
 * - `none`: nothing in the target can tell.
 * - `removals`: deletes and key changes, which cascade to other tables.
 * - `all`: triggers or rules see each change.
 */
export type Ordering = 'none' | 'removals' | 'all';

/** Writes rows of one shape into one target table. */
export interface TableWriter {
  shape: TableShape;
  ordering: Ordering;
  encode(step: Step): Statement;
  /** Inserts a snapshot part's rows in the open transaction. Unless `whole`, it may commit some and open another. */
  load(connection: SqlConnection, batches: AsyncIterable<RowBatch>, whole?: boolean): Promise<void>;
  /** The same from the source's binary `COPY`. Set if the table's types are the source's. */
  loadBinary?: (connection: SqlConnection, data: AsyncIterable<Buffer>) => Promise<void>;
}

export interface TargetColumn {
  name: string;
  type: ColumnType;
  nativeType: string;
  /** An insert must give it a value. */
  required: boolean;
  /** The server alone gives it values. */
  computed: boolean;
}

/** One clause of an `ALTER TABLE`. `name` is the column's name in the target before any of them. */
export type Alteration =
  | { kind: 'add'; source: Column }
  | { kind: 'rename'; name: string; to: string }
  /** Only an empty table may have a type replaced. */
  | { kind: 'widen' | 'replace-type'; name: string; source: Column }
  | { kind: 'allow-null'; name: string }
  | { kind: 'drop'; name: string };

/** A table as it exists in the target. */
export interface TargetTable<Kind extends TargetColumn = TargetColumn> extends TableName {
  columns: Kind[];
  /** It is at either end of a foreign key that changes rows. */
  inCascade: boolean;
  /** What stops us from writing to it, or makes that slow. */
  faults(shape: TableShape): Check[];
  /** Whether each value of `source` is stored unchanged, caught by `limits`, or refused by the server. */
  holds(source: Column, target: Kind, shape: TableShape): boolean;
  limits(source: Column, target: Kind, shape: TableShape): ValueLimit[];
  /** SQL for the user to run. */
  alterSql: {
    add(source: Column, shape: TableShape): string;
    retype(source: Column, shape: TableShape): string;
    rename(from: string, to: string): string;
    drop(name: string): string;
  };
  /** Set if the user may not alter it: the SQL that would allow that. */
  alterGrant?: string;
  /** Whether the column has the very type that `alterationSql` would give it for `source`. */
  mirrors(source: Column, target: Kind, shape: TableShape): boolean;
  alterationSql(connection: SqlConnection, steps: Alteration[], shape: TableShape): Promise<string[]>;
  writer(shape: TableShape): TableWriter;
  hasRows(connection: SqlConnection): Promise<boolean>;
  /** Empties it for a load, outside any transaction. */
  clear(connection: SqlConnection): Promise<void>;
  /** Set if it was created for a load and still lacks its keys. Part of the open transaction, if there is one. */
  addKeys?: (connection: SqlConnection, shape: TableShape) => Promise<void>;
}

export interface StoredState {
  applicationId: string;
  epoch: string;
  state: ApplicationState | undefined;
}

/** One connection to the target. A row that the server refuses is a `change-refused` error. */
export interface SqlConnection {
  readonly database: 'postgres' | 'mysql';
  /** The table of restart tokens, quoted. */
  readonly stateTable: string;
  /** Where that table and our others are. */
  readonly ownSchema: string;
  readonly quoting: Record<'quoteName' | 'quoteText', (text: string) => string> & {
    quoteTable(table: TableName): string;
  };
  hasTable(table: TableName): Promise<boolean>;
  query<Row>(sql: string): Promise<Row[]>;
  /** For `BEGIN`, `COMMIT` and savepoints. */
  control(sql: string): Promise<void>;
  /** Its `instance` is as in the Source contract. */
  describeServer(): Promise<{ instance: string; defaultSchema: string }>;
  /** In the order asked for, with undefined for a table that does not exist. */
  findTables(names: TableName[]): Promise<(TargetTable | undefined)[]>;
  /** Whether the server suits us, and the user may create these tables and ours. */
  checkServer(missing: TableName[]): Promise<Check[]>;
  /** What `createTables` would run. */
  createSql(name: TableName, shape: TableShape): Promise<string>;
  /** Tables that are `loaded` next may leave their keys to `addKeys`. */
  createTables(tables: [TableName, TableShape][], loaded: boolean): Promise<void>;

  /** Creates nothing. */
  readState(): Promise<StoredState | undefined>;
  /** Ends every older writer's connections, and returns the next epoch. `replace` discards the stored state. */
  takeFence(replace: boolean): Promise<string>;
  /** Opens another connection under the same fence. */
  fork(): Promise<SqlConnection>;
  /** Part of the open transaction, if there is one. Fails if the fence was lost. */
  saveState(state: ApplicationState): Promise<void>;
  deleteState(): Promise<void>;
  close(): Promise<void>;
}

/** What differs between SQL targets. */
export interface SqlDialect {
  database: TableShape['database'];
  connect(): Promise<SqlConnection>;
  /** Ends every connection that it opened. */
  close(): Promise<void>;
}
