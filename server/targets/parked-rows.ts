import type { RowImage } from '@/server/changes/row';

export interface ParkedSummary {
  id: number;
  /** The source table's qualified name. */
  table: string;
  /** How many changes wait: the refused one, and those after it. */
  changes: number;
}

export interface ParkedRow extends ParkedSummary {
  key: string;
  reason: string;
  parkedAt: string;
  /** The oldest of its changes. */
  first: { op: string; before: RowImage | null; after: RowImage | null }[];
}

/** The rows that a target has refused and set aside. `retry` and `discard` come after the target's `open`. */
export interface ParkedDesk {
  /** Oldest first. */
  list(): Promise<ParkedSummary[]>;
  /** With up to `limit` of its changes. Undefined if it is no longer parked. */
  read(summary: ParkedSummary, limit: number): Promise<ParkedRow | undefined>;
  /** Applies all of a row's changes, or none. Returns the rows that stay parked. */
  retry(ids: number[]): Promise<number[]>;
  discard(ids: number[]): Promise<void>;
}
