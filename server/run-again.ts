import { TailraceError } from './errors';

/** What one pass of an application tells the next. */
export interface NextPass {
  /** The qualified name of a table whose rows in the target can no longer be trusted. */
  stale?: string;
  /** What an interrupted load copied cannot be kept after all. */
  afresh?: boolean;
  waitsFor?: string;
}

/** Ends an application's pass over its tables, to be followed at once by another from its last commit. */
export class RunAgain extends TailraceError {
  constructor(
    readonly next: NextPass = {},
    message = `${next.stale ?? 'A table'} has changed while it was read.`,
  ) {
    super('busy', message, 'Try again.');
  }
}
