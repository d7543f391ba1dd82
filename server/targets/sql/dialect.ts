import type { Block, Operation } from '@/server/changes/block';
import type { TableName, TableShape } from '@/server/changes/table';
import type { Check } from '@/server/checks';
import type { ApplicationState } from '../target';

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

/** Edits of one kind to one table, which all find different rows. */
export interface Step {
  operation: Operation;
  edits: RowEdit[];
  /** For an update, the columns to set: those that every edit has, less a key that none of them moves. */
  columns: number[];
}

/** Runs a step whose data is already encoded, and returns how many rows it touched. */
export type Statement = (connection: SqlConnection) => Promise<number>;

/** Writes rows of one shape into one target table. */
export interface TableWriter {
  shape: TableShape;
  /** Triggers or rules fire on it, so they must see each change, in source order. */
  ordered: boolean;
  encode(step: Step): Statement;
  /** Inserts the rows of a snapshot part, and commits them. */
  load(connection: SqlConnection, blocks: AsyncIterable<Block>): Promise<void>;
}

/** A table as it exists in the target. */
export interface TargetTable extends TableName {
  /** What stops us from writing to it at all. */
  faults: Check[];
  /** Why it cannot hold rows of this shape exactly, if it cannot. */
  misfit(shape: TableShape): { message: string; fix: string } | undefined;
  writer(shape: TableShape): TableWriter;
  hasRows(connection: SqlConnection): Promise<boolean>;
  clear(connection: SqlConnection): Promise<void>;
}

export interface StoredState {
  applicationId: string;
  state: ApplicationState | undefined;
}

/** One connection to the target. A row that the server refuses is a `change-refused` error. */
export interface SqlConnection {
  /** For `BEGIN`, `COMMIT` and savepoints. */
  execute(sql: string): Promise<number>;
  /** Its `instance` is as in the Source contract. */
  describeServer(): Promise<{ instance: string; defaultSchema: string }>;
  /** In the order asked for, with undefined for a table that does not exist. */
  findTables(names: TableName[]): Promise<(TargetTable | undefined)[]>;
  /** Whether the user may create these tables, and ours. */
  checkCreation(names: TableName[]): Promise<Check[]>;
  createTables(tables: [TableName, TableShape][]): Promise<void>;

  /** Creates nothing. */
  readState(): Promise<StoredState | undefined>;
  /** Ends every older writer's connections and takes the next epoch. `replace` discards the stored state. */
  takeFence(replace: boolean): Promise<void>;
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
