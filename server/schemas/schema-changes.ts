import { choice } from './common';

export const schemaPolicy = choice('follow', 'hold', 'ignore')
  .default('follow')
  .describe('When a source table changes: follow safe changes, hold them for approval, or ignore them.');

/**
 * Where one change stands for one application.
 * - `held`, `ignored`: the application goes on as if it had not happened.
 * - `asking`: what is safe was followed, and the rest would remove data from the target.
 */
export type SchemaChangeState = 'followed' | 'asking' | 'held' | 'ignored' | 'approved' | 'declined';

export const WAITING_STATES: SchemaChangeState[] = ['asking', 'held'];
/** Approval applies these. */
export const OPEN_STATES: SchemaChangeState[] = ['asking', 'held', 'ignored'];

export const STATE_TITLES: Record<SchemaChangeState, string> = {
  followed: 'Followed',
  asking: 'Needs approval',
  held: 'Held',
  ignored: 'Ignored',
  approved: 'Approved',
  declined: 'Declined',
};
