import { TailraceError } from './errors';

/** Ends an application's pass over its stream, to be followed at once by another from its last commit. */
export class RunAgain extends TailraceError {
  /** `stale` is the qualified name of a table whose rows in the target can no longer be trusted. */
  constructor(readonly stale?: string) {
    super('busy', `The shape of ${stale ?? 'a table'} has changed.`);
  }
}
