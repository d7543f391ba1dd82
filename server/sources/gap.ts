import { TailraceError } from '@/server/errors';

/** The whole group has lost its place. */
export function gap(cause: string): TailraceError {
  return new TailraceError(
    'gap',
    `${cause} Changes may be missing, so nothing more is read.`,
    'If the connection URL points at the wrong server, correct it. Otherwise start afresh with ' +
      '`tailrace logger cold-start GROUP`, which loads every target of the group again.',
  );
}
