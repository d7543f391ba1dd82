import type { Block } from '@/server/changes/block';
import type { TableShape } from '@/server/changes/table';
import type { Checkpoint, Position, SequenceToken } from '@/server/changes/token';
import type { Check } from '@/server/checks';
import type { SecondaryIndex } from '@/server/sources/source';
import type { ChangedShape, KnownColumn } from './column-history';
import type { ParkedDesk } from './parked-rows';

/** What a load that was cut short needs to go on. Its table's tokens are those of its first snapshot. */
export interface LoadState {
  /** Hex, and the start of its parts' ids. */
  id: string;
  /** A digest of the table's shape. */
  shape: string;
  parts: number;
  /** The source's `plan`, if the parts that remain can be read from a later snapshot. */
  plan?: string;
  /** Whether a later snapshot has been read. */
  resumed?: boolean;
}

export interface TableState {
  /** The registration that the target's rows come from. */
  registrationId: string;
  /** Where they went, from `locate`. */
  destination: string;
  /** The user's choice of columns, as opaque text. */
  selection: string;
  /** The columns as they were last delivered, and those that have gone. */
  columns: KnownColumn[];
  /** The position from which they hold. */
  shapeAt?: Position;
  /** Rows were delivered with pinned columns, and so lack the values of any newer one. */
  pinned?: boolean;
  /** The number of the last reload or token move that a person asked for, once it has been carried out. */
  directive?: number;
  /** The table joined the stream without a load, so the destination may hold rows that we did not write. */
  adopted?: boolean;
  /** The target may already have the table's changes up to here, so it applies those idempotently by key. */
  lenientUntil?: Position;
  /** `loading`: the rows are ours but incomplete. `detached`: the table has left the application. */
  phase: 'loading' | 'streaming' | 'detached';
  load?: LoadState;
  /** The table has every change up to this token, or up to the application's checkpoint if that is later. */
  sequence: SequenceToken;
  restart: string;
}

/** An application's restart tokens: one position, and per-table exceptions. A target stores it as it is. */
export interface ApplicationState {
  checkpoint: Checkpoint;
  /** By qualified source name. The same object is passed for as long as nothing in it changes. */
  tables: Record<string, TableState>;
}

export interface TargetSpec {
  url: string;
  application: string;
  /** The registration group that feeds it. */
  group: string;
  /** A batch run ends by itself. The others follow the stream. */
  mode: 'continuous' | 'batch' | 'real-time';
  /** Tells this application from another of the same name, whose tokens it must not use. */
  applicationId: string;
  /** The user allows replacing rows and tokens that this application did not write. */
  overwrite: boolean;
  /** This application has committed to this target before, so its stored state should be there. */
  delivered?: boolean;
  /** The database that the source's URL names. */
  sourceDatabase?: string;
}

export interface Destination {
  /** A table, a topic or a folder. If it changes, what was delivered before does not count. */
  name: string;
  /** True if what was delivered there is gone, as when a table was dropped. */
  missing: boolean;
  /** Cascades that the target runs tie its rows to another table's, so such tables are only loaded together. */
  tied?: boolean;
}

export interface CheckRequest {
  tables: TableShape[];
  /** Those of `tables` that the application has not had before, and would load. */
  loads: TableShape[];
  /** The source's `instance`: a target must never write into the tables that it is fed from. */
  sourceInstance: string;
}

export interface LoadedTable {
  shape: TableShape;
  /** Whether the target may discard the rows that it has for this table. If not, it refuses when it has any. */
  replace: boolean;
  /** The rows that it has are from this load, and stay. */
  resumed?: boolean;
}

export interface PartMark {
  /** For `copiedParts`. */
  id: string;
  /** The part must be stored whole or not at all. */
  whole: boolean;
}

/** Writes snapshot parts, one at a time, beside other loaders. */
export interface Loader {
  /** The blocks hold a Shape, then inserts. The rows need not be durable or visible before the next `commit`. */
  copy(shape: TableShape, blocks: AsyncIterable<Block>, part?: PartMark): Promise<void>;
  /** The same from a part's `readBinary`. Returns false, having read nothing, if this table needs `copy`. */
  copyBinary?(shape: TableShape, data: AsyncIterable<Buffer>, part?: PartMark): Promise<boolean>;
  /** Like `copy`, but each row replaces any with its key. It comes after the table's other parts. */
  merge?(shape: TableShape, blocks: AsyncIterable<Block>): Promise<void>;
  /** Builds the table's keys and these indexes, once it has all its rows. */
  finish?(shape: TableShape, indexes: SecondaryIndex[]): Promise<void>;
  close(): Promise<void>;
}

/** How long the first uncommitted change may wait for its commit, so that later ones share it. */
export interface Pace {
  /** While nothing more is waiting. */
  idleMs: number;
  /** While there is a backlog. */
  busyMs: number;
}

/**
 * Where one application delivers. Shapes and blocks arrive mapped, and without what was delivered before.
 *
 * The calls come in this order: `open`, `locate`, any load (`startLoad`, loaders, `commit`), `prepare`, then `write`
 * and `commit`; but see `streamsBesideLoads`.
 * Every failure is a `TailraceError`, after which the target stores nothing more and is only closed.
 */
export interface Target {
  /** When the pipeline commits. Without it: at once if nothing waits, and else about once a second. */
  readonly pace?: Pace;
  /**
   * Whether `write` and `commit` may go on for other tables between `startLoad` and the commit that ends the load.
   * `in-turns`: only between a loader's blocks, and everything written is committed before the next of those.
   */
  readonly streamsBesideLoads?: 'freely' | 'in-turns';
  /** Changes nothing, and needs no `open`. */
  check(request: CheckRequest): Promise<Check[]>;
  /** What it would make of a table, for a person to read. Changes nothing, and needs no `open`. */
  preview?(shape: TableShape): Promise<{ title: string; text: string }[]>;
  /** Fences out every older writer of this application, then returns what the last commit stored. */
  open(): Promise<ApplicationState | undefined>;
  locate(tables: TableShape[]): Promise<Destination[]>;

  /** Stores `state`, which marks the tables as loading, and creates or empties them. Their rows are as of `snapshot`. */
  startLoad(tables: LoadedTable[], state: ApplicationState, snapshot: Checkpoint): Promise<void>;
  openLoader(): Promise<Loader>;
  /** The ids of the parts that are stored. Without it, a load that is cut short starts again. */
  copiedParts?(): Promise<Set<string>>;

  /** Creates what is still missing, from today's shapes. The stream may bring older or newer ones. */
  prepare(tables: TableShape[]): Promise<void>;
  /** Alters the tables as their `changed` says, before any write. A shape in the stream can ask for the same. */
  reshape?(tables: ChangedShape[]): Promise<void>;
  /** Drops those of the columns that the table has, and returns them. Needs no `open`. */
  dropColumns?(table: TableShape, names: string[]): Promise<string[]>;
  /** Set by a target that can park refused rows, as is the count of those that it has. */
  parked?(): Promise<ParkedDesk>;
  readonly parkedRows?: number;
  /** Resolves once the block is accepted, which is not durable. It holds back to keep memory bounded. */
  write(block: Block): Promise<void>;
  /**
   * Makes everything written so far durable and visible together with `state`, or none of it. It is called at
   * boundaries only, unless the user lets UOWs be split. Further writes and one further commit may start before it resolves; they take effect in order.
   */
  commit(state: ApplicationState): Promise<void>;
  /** Called when a run ends in order, after its last commit, even if it delivered nothing. */
  finish?(state: ApplicationState): Promise<void>;

  /** Removes the application's stored tokens, and leaves its data. Needs no `open`. */
  forget(): Promise<void>;
  /** Discards what was not committed, and cuts short whatever is running. */
  close(): Promise<void>;
}
