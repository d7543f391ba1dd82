import * as z from 'zod';
import { flag, notNegative, positive, tablePattern } from './common';

const rowsPerSecond = positive.optional().describe('Read at most this many rows a second from each database');

export const verifyRequest = z.strictObject({
  tables: z.array(tablePattern).default([]).describe('Names or patterns. Without any, all tables'),
  repair: flag.default(false).describe('Mend the rows that differ'),
  rowsPerSecond,
});
export type VerifyRequest = z.output<typeof verifyRequest>;

export const cutoverRequest = z.strictObject({
  quietSeconds: notNegative.default(5).describe('How long the source must go without a write'),
  timeoutSeconds: positive.default(600).describe('How long the target may take to catch up'),
  reverse: flag.default(false).describe("Carry the target's later changes back to the source"),
  rowsPerSecond,
});
export type CutoverRequest = z.output<typeof cutoverRequest>;

export const DIFFERENCES = ['missing', 'extra', 'different'] as const;
export type Difference = (typeof DIFFERENCES)[number];

export interface Sample {
  kind: Difference;
  /** As in `(id)=(42)`. The whole row, for a table with no key. */
  key: string;
  /** For a different row, the columns that differ. */
  columns?: string[];
}

export interface TableVerdict extends Record<Difference, number> {
  table: string;
  /** In the source, after the mapping's filter. */
  rows: number;
  repaired: number;
  /** Left out for roles that may not see rows. */
  samples?: Sample[];
  /** Why it was not compared, or what to know about its counts. */
  note?: string;
}

export interface Verdict {
  /** The place in the source's log at which the two were compared. */
  position: string;
  /** Changes up to there that had yet to reach the target, and were allowed for. */
  pendingChanges: number;
  tables: TableVerdict[];
}

export const differencesIn = (table: TableVerdict) => table.missing + table.extra + table.different;

/** The differences that are left. */
export const unmended = ({ tables }: Verdict) =>
  tables.reduce((sum, table) => sum + differencesIn(table) - table.repaired, 0);

export interface AdvancedCounter {
  /** A sequence, or a table's auto-increment column. */
  name: string;
  next: string;
}

export interface Leftover {
  kind: string;
  name: string;
}

export interface Cutover {
  counters: AdvancedCounter[];
  notCarried: Leftover[];
  /** The extraction that carries the target's changes back. */
  reverse?: string;
}

/** A cutover's is there only if it went through. */
export type Outcome = Verdict & { cutover?: Cutover };

export const STAGES = {
  draining: 'Draining',
  listening: 'Confirming that writes have stopped',
  starting: 'Taking snapshots',
  comparing: 'Comparing',
  locating: 'Finding the rows that differ',
  repairing: 'Repairing',
  finishing: 'Advancing sequences',
} as const;

export interface VerifyProgress {
  stage: keyof typeof STAGES;
  rows?: number;
  estimatedRows?: number;
  waitingFor?: string;
}
