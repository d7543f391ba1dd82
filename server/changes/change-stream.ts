import type { Block } from './block';
import type { Checkpoint } from './token';

/**
 * Committed changes in commit order, from a source or from log files: the one reader contract.
 *
 * - Iterate it once. It reads ahead by a bounded number of bytes, and leaving the loop releases everything it holds.
 * - It starts at a UOW's beginning, and a table's Shape comes before its first change.
 * - A UOW that has no Commit when the stream ends or fails was not delivered: discard it.
 * - It ends without an error once its abort signal fires. It throws `gap` rather than skip anything.
 */
export interface ChangeStream extends AsyncIterable<Block> {
  /** Everything up to `checkpoint` is durable downstream, so the source may discard it. */
  confirm(checkpoint: Checkpoint): void;
}
