import pg from 'pg';
import { GRANT_FIX, unreachable, unverified } from '@/server/databases/connection-errors';
import { type ErrorCode, messageOf, TailraceError } from '@/server/errors';
import { isCertificateError } from '@/server/databases/tls';

/** An error that the server sent. Its SQLSTATE decides the code. */
export class PostgresError extends TailraceError {
  constructor(
    readonly sqlState: string,
    message: string,
    readonly detail?: string,
    hint?: string,
  ) {
    const [, code, fix] = CLASSES.find(([pattern]) => pattern.test(sqlState)) ?? [undefined, 'internal'];
    super(code, `PostgreSQL: ${message}`, fix ?? hint);
  }
}

const CLASSES: [sqlState: RegExp, code: ErrorCode, fix?: string][] = [
  [/^28/, 'login-refused', "Check the user and password in the connection URL, and the server's pg_hba.conf."],
  [/^3D/, 'bad-config', 'Check the database name in the connection URL.'],
  // A read-only server is a standby that a failover has not promoted yet.
  [/^(08|57|25006)/, 'connection-failed'],
  [/^(40|53|55006|55P03)/, 'busy'],
  [/^42501/, 'prerequisite', GRANT_FIX],
  [/^(21|22|23|27|42|44|54|P0|0A)/, 'change-refused'],
];

export function translateError(error: unknown, address: string): TailraceError {
  if (error instanceof TailraceError) return error;
  if (error instanceof pg.DatabaseError) {
    return new PostgresError(error.code ?? '', error.message, error.detail, error.hint);
  }
  const message = messageOf(error);
  if (isCertificateError(error) || message.includes('does not support SSL')) return unverified(address, message);
  return unreachable('PostgreSQL', address, message);
}

export function hasSqlState(error: unknown, ...states: string[]): error is PostgresError {
  return error instanceof PostgresError && states.includes(error.sqlState);
}
