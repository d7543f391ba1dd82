import { GRANT_FIX, unreachable, unverified } from '@/server/databases/connection-errors';
import { codeOf, type ErrorCode, messageOf, TailraceError } from '@/server/errors';
import { type Address, hostAndPort, LOGIN_FIX } from '@/server/sources/driver/address';

const CLASSES: [numbers: number[], code: ErrorCode, fix?: string][] = [
  // Deadlocks, lock time-outs, and DDL under a reader.
  [[601, 1205, 1222, 3961], 'busy'],
  // The database is closing, recovering or failing over.
  [[596, 922, 927, 942, 976, 983, 6005, 40197, 40501, 40613], 'connection-failed'],
  [[207, 208, 229, 230, 262, 297, 300, 916, 2812, 3952, 14260, 15247, 21050, 21089, 40515], 'prerequisite', GRANT_FIX],
];

export function translateError(error: unknown, address: Address): TailraceError {
  if (error instanceof TailraceError) return error;
  const [code, message] = [codeOf(error), messageOf(error)];
  const { number } = error as { number?: unknown };
  if (code === 'EREQUEST' && typeof number === 'number') {
    const [, known = 'internal', fix] = CLASSES.find(([numbers]) => numbers.includes(number)) ?? [];
    return new TailraceError(known, `SQL Server: ${message} (error ${number})`, fix);
  }
  if (code === 'ELOGIN') {
    const fix = `${LOGIN_FIX} The server gives the same answer for a database that the user may not open.`;
    return new TailraceError('login-refused', `SQL Server: ${message}`, fix);
  }
  if (code === 'EENCRYPT' || /certificate/i.test(message)) return unverified(address.host, message);
  return unreachable('SQL Server', hostAndPort(address), message);
}
