import type { Position } from '@/server/changes/token';
import type { SourceHealth } from '@/server/sources/source';

export type WorkerKind = 'logger' | 'extraction' | 'publisher';
export type WorkerState = 'starting' | 'loading' | 'running' | 'stopped' | 'failed';

/** What a worker reports of itself, a few times a second at most. */
export interface Activity {
  state: 'starting' | 'loading' | 'running';
  /** Changes and loaded rows delivered since the process started. */
  rows: number;
  rowsPerSecond: number;
  /** The time from commit at the source to durable here. 0 when idle. */
  lagMs: number;
  /** Everything up to here is durable in the log or the target. */
  position?: Position;
  load?: { tables: string[]; rows: number; estimatedRows: number; leftMs?: number };
  /** How many rows its target has refused and set aside, if any. */
  parkedRows?: number;
  /** What a slow step is waiting for. */
  waitingFor?: string;
  /** From workers that read the source's log themselves. */
  source?: SourceHealth;
}
