import type { Operation } from '@/server/changes/block';
import type { CellValue } from '@/server/changes/row';
import type { TableName, TableShape } from '@/server/changes/table';
import type { Position } from '@/server/changes/token';
import type { Check } from '@/server/checks';
import type { Route } from '@/server/sources/driver/change-writer';
import type { Session, Sessions } from '@/server/sources/driver/session';
import type { RowReader } from '@/server/sources/driver/tables';
import type { CapturedTable, Notify, SourceHealth, TableSelection } from '@/server/sources/source';

export interface Change {
  commit: Position;
  /** Its place among all the changes of its commit. */
  order: number | string;
  route: Route;
  operation: Operation;
  before?: CellValue[];
  after?: CellValue[];
}

/** Changes by commit and then by order. */
export type Feed = AsyncIterable<Change[]>;

export type CommitFacts = [position: Position, timeMs: number, id: string | null, user: string | null];

/** The commits after one position, up to and including another. */
export interface Range {
  after: Position;
  through: Position;
}

export interface LoadableTable {
  shape: TableShape;
  estimatedRows: number;
  /** Selects every committed row. Throws if a column cannot be fetched exactly. */
  scan(): { sql: string; reader: RowReader };
}

/** One reader's view of some tables' changes. A route's handle is its table's place in the list. */
export interface Follower {
  /** Takes up changes to the catalogue, then verifies. */
  refresh(after: Position): Promise<void>;
  /** Throws `gap` unless every change after the position is still kept, and `busy` if a table was altered meanwhile. */
  verify(after: Position): Promise<void>;
  /** The first `limit` commits, to any table. */
  commits(range: Range, limit: number): Promise<CommitFacts[]>;
  feeds(range: Range): Feed[];
  tend(): Promise<SourceHealth>;
}

/** Where a server keeps changes until its readers have passed them. */
export interface Holds {
  /** Keeps whatever is captured from now on. */
  create(readerId: string): Promise<void>;
  /** The same for a load, whose hold may be swept away after a crash. Returns its reader id. */
  createTemporary(): Promise<string>;
  verify(readerId: string): Promise<void>;
  advance(readerId: string, position: Position): Promise<void>;
  drop(readerId: string): Promise<void>;
  dropTables(tables: TableName[]): Promise<void>;
  dropAll(): Promise<void>;
}

/** A server process reads the log and puts committed changes into tables. This is how one kind of server does so. */
export interface CaptureMethod {
  readonly sessions: Sessions;
  readonly pollMs: number;
  readonly holds?: Holds;
  /** Tells this database, and this method's positions, from any other. */
  identity(): Promise<string>;
  listTables(): Promise<TableName[]>;
  check(tables: TableSelection[]): Promise<Check[]>;
  table(selection: TableSelection): Promise<LoadableTable>;
  /** Returns once every later `catchUp` is a place from which these tables' changes are complete. */
  enable(tables: TableSelection[], notify: Notify): Promise<void>;
  /** Every commit up to here is in the tables, whole. */
  captured(): Promise<Position>;
  /** Waits until `captured` covers every commit made before the call. */
  catchUp(notify?: Notify): Promise<Position>;
  follow(tables: CapturedTable[], readerId: string): Follower;
  /** A session that goes on seeing the data as it is now, if the server has such. */
  openStableView?(table: TableName): Promise<Session | undefined>;
  retentionMs(): Promise<number | undefined>;
  close(): Promise<void>;
}

export const later = (a: Position, b: Position) => (a > b ? a : b);
