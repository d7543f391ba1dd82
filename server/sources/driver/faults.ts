import { qualifiedName, type TableName } from '@/server/changes/table';
import { TailraceError } from '@/server/errors';
import { Unreadable } from './canonical';

export const APPLY_FIX = 'Run `tailrace apply`, which registers the table afresh. Extractions then load it again.';
export const REGISTER_FIX =
  'Register the table afresh: set its status to inactive and run `tailrace apply`, then set it to active and apply again. ' +
  'Extractions then load it again.';

export function tableGap(table: TableName, what: string, fix = REGISTER_FIX): TailraceError {
  return new TailraceError('gap', `${qualifiedName(table)} ${what}.`, fix);
}

export function missingTable(table: TableName): TailraceError {
  return new TailraceError(
    'prerequisite',
    `The source has no table ${qualifiedName(table)}, or the user may not read it.`,
    'If it was dropped or renamed, change the group to match and run `tailrace apply --prune`.',
  );
}

/** Names the place of an `Unreadable`. Any other error comes back as it is. */
export function placed(error: unknown, table: TableName, where: string): unknown {
  if (!(error instanceof Unreadable)) return error;
  const message = `Cannot read a row of ${qualifiedName(table)} ${where} exactly: ${error.message}.`;
  return new TailraceError('unsupported', message, `Correct the cause, or leave the column out. ${REGISTER_FIX}`);
}
