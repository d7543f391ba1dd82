import { TailraceError } from '@/server/errors';

/** Bytes that no server writes. Whoever knows the place in the binlog turns it into a `damaged-log` error. */
export class Malformed extends Error {}

/** A value that has no exact canonical form. Whoever knows the column turns it into an `unsupported` error. */
export class Inexact extends Error {}

export function registerAgain(table: string): string {
  return (
    `Take ${table} out of the group and run \`tailrace apply --prune\`, then put it back and run \`tailrace apply\`, ` +
    'which loads it again.'
  );
}

export function inexactValue(table: string, column: string, cause: Inexact): TailraceError {
  return new TailraceError(
    'unsupported',
    `A value in column ${column} of ${table} cannot be read exactly: ${cause.message}.`,
    `Leave the column out with \`columns\`, or correct the value and load the table again. ${registerAgain(table)}`,
  );
}
