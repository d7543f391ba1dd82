import type { TableShape } from '@/server/changes/table';
import type { Checkpoint, Position, RestartTokens } from '@/server/changes/token';
import type { LogFileEntry } from '@/server/log/format';
import type { Activity } from '@/server/schemas/activity';

export interface TokenMove extends RestartTokens {
  /** Null for the position that all the application's tables share. */
  table: string | null;
  reason: 'start' | 'load' | 'commit';
}

/** What a pipeline tells whoever runs it. */
export type Report =
  | { type: 'activity'; activity: Activity }
  /** Older Loggers are fenced out, and the log holds the spec's tables from `end` on. */
  | { type: 'log-opened'; end: Checkpoint }
  | { type: 'log-file'; entry: LogFileEntry }
  | { type: 'shape'; shape: TableShape; position: Position }
  /**
   * The first move is the shared position. `hold` is set while a load runs, which needs the log from there on.
   * Without it, the spec's directives have been carried out.
   */
  | { type: 'tokens'; moves: TokenMove[]; hold?: Checkpoint };

/** It must not wait or throw: no pipeline depends on being heard. */
export type Reporter = (report: Report) => void;
