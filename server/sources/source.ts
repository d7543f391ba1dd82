import type { Block } from '@/server/changes/block';
import type { ChangeStream } from '@/server/changes/change-stream';
import type { TableName, TableShape } from '@/server/changes/table';
import type { Checkpoint, Position } from '@/server/changes/token';
import type { Check } from '@/server/checks';
import type { Footprint, FootprintRequest } from './footprint';

export interface SourceSpec {
  url: string;
  /** Lowercase letters and digits, unique to the group. It names whatever the source creates. */
  captureId: string;
  /** With `after`, an update keeps only as much of its old row as finding that row takes. */
  images: 'both' | 'after';
  /** PostgreSQL: a DBA's publication, to use and leave alone. */
  publication?: string;
}

export interface TableSelection extends TableName {
  /** The columns to capture. All of them, present and future, if left out. */
  columns?: string[];
  /** PostgreSQL: the user lets us set `REPLICA IDENTITY FULL`. */
  replicaIdentity?: 'full';
}

export interface CapturedTable extends TableSelection {
  /** From the shape at registration. */
  tableId: string;
  /** Only UOWs that commit after this position carry the table's changes. */
  since: Position;
}

export interface SourceHealth {
  /** How much of its log the source keeps for this reader. */
  retainedBytes?: number;
  /** How much more it can write before it drops log that we need. */
  headroomBytes?: number;
  /** How long until it expires log that we need. */
  expiresInMs?: number;
  warnings: Check[];
}

export interface StreamOptions {
  /** As given to `createReader`. */
  readerId: string;
  /** The stream holds exactly the UOWs after this checkpoint. */
  from: Checkpoint;
  tables: CapturedTable[];
  signal: AbortSignal;
  /** Called at the start and then on a slow timer. */
  onHealth(health: SourceHealth): void;
}

/** Rows that one lane reads in one go: a table, or a range of a large one. */
export interface SnapshotPart {
  shape: TableShape;
  estimatedRows: number;
  /** A Shape record, then inserts, outside any UOW. Each lane reads one part at a time. */
  read(lane: number): AsyncIterable<Block>;
  /** Instead of `read`: the same rows as PostgreSQL's binary `COPY`, which costs both servers less. */
  readBinary?(lane: number): AsyncIterable<{ bytes: Buffer; rows: number }>;
  /**
   * The same for all of a table's parts. A later snapshot that is given it returns it again if it can keep to it, with
   * the same parts in the same order. Each part may then come from either snapshot, and the changes between the two,
   * applied idempotently by key, make the table whole.
   */
  plan?: string;
  /** Follows the planned parts in such a later snapshot, with rows that any of them may lack or hold in an older form. */
  overlaps?: boolean;
  /** It cannot be read a second time. */
  once?: boolean;
}

export interface SnapshotTable extends TableSelection {
  /** From an earlier snapshot's parts. */
  plan?: string;
}

export interface SecondaryIndex {
  name: string;
  unique: boolean;
  /** Empty unless it is a plain ordered index of all rows, on columns alone. */
  columns: string[];
  /** PostgreSQL's definition, from `USING` on. */
  postgresMethod?: string;
}

/** The tables exactly as they were after the UOWs up to `checkpoint`, and before any later one. */
export interface Snapshot {
  checkpoint: Checkpoint;
  /** At least one for each table. */
  parts: SnapshotPart[];
  /** Whether DDL is waiting for the snapshot's locks, and so holding up the table's users. One call at a time. */
  blocksDdl?(): Promise<boolean>;
  /** PostgreSQL: those of a table's rows that meet a condition in SQL. */
  rowsWhere?(table: TableShape, condition: string): SnapshotPart;
  indexes?(table: TableShape): Promise<SecondaryIndex[]>;
  close(): Promise<void>;
}

/** Tells the user what a slow step is waiting for. */
export type Notify = (message: string) => void;

/**
 * One source database, as one group sees it. It connects on first use, and its methods may run side by side.
 * Every failure is a `TailraceError`. Methods that change the source can be repeated after a crash.
 */
export interface Source {
  /** Equal to a target's only if both reach the same database. */
  instance(): Promise<string>;
  /** Every table that a name could mean. `byPattern` is false for those, like partitions, that `*` should skip. */
  listTables(): Promise<(TableName & { byPattern: boolean })[]>;
  /** Changes nothing. `newReaders` is how many `createReader` calls will follow. */
  check(tables: TableSelection[], newReaders: number): Promise<Check[]>;
  /** Today's shapes with the chosen columns, as the stream and a snapshot give them, in the order asked for. */
  describe(tables: TableSelection[]): Promise<TableShape[]>;
  /** For a source whose DDL can change rows with nothing in its log. Undefined for a table that cannot tell just now. */
  footprints?(tables: FootprintRequest[]): Promise<(Footprint | undefined)[]>;

  /** Makes the source log these tables. Every UOW after the returned checkpoint holds all its changes to them. */
  addTables(tables: TableSelection[], notify: Notify): Promise<Checkpoint>;
  removeTables(tables: TableName[]): Promise<void>;
  /** Reserves a place in the log, after the first `addTables`. A stream can start from the returned checkpoint. */
  createReader(readerId: string, notify: Notify): Promise<Checkpoint>;
  /**
   * Throws `gap` unless this is the database on which `createReader` returned `origin`, or its successor after a
   * failover, and still keeps the reader's place. Changes nothing.
   */
  verifyReader(readerId: string, origin: Checkpoint): Promise<void>;
  /** What `onHealth` would say of the log that a reader at `from` needs. It changes nothing, and needs no stream. */
  readerHealth(readerId: string, from: Checkpoint): Promise<SourceHealth>;
  dropReader(readerId: string): Promise<void>;
  /** Removes what `addTables` created. */
  dropCapture(): Promise<void>;
  /** How long the source keeps its log, where it drops it by age whether or not we have read it. */
  logRetentionMs?(): Promise<number | undefined>;

  /** Covers every commit made before the call. Every open stream soon gives a boundary at or after it, even if idle. */
  currentPosition(): Promise<Position>;
  stream(options: StreamOptions): ChangeStream;
  snapshot(tables: SnapshotTable[], lanes: number, notify: Notify): Promise<Snapshot>;
  /** Also cuts short whatever is running. */
  close(): Promise<void>;
}
