import { GRANT_FIX, unreachable, unverified } from '@/server/databases/connection-errors';
import { type ErrorCode, TailraceError } from '@/server/errors';
import { type Address, hostAndPort, LOGIN_FIX } from '@/server/sources/driver/address';

const CLASSES: [sqlCodes: number[], code: ErrorCode, fix?: string][] = [
  [[-30082, -1060], 'login-refused', LOGIN_FIX],
  [[-1013, -30061], 'bad-config', 'Check the database in the connection URL. On z/OS it is the location name.'],
  [[-1598, -8002], 'prerequisite', 'Db2 for z/OS and IBM i need a Db2 Connect licence for the driver.'],
  [[-204, -206], 'prerequisite', 'Check platform and capture_schema in the connection URL, and run `tailrace plan`.'],
  [[-551, -552], 'prerequisite', GRANT_FIX],
  // The first is two signals or subscriptions that were given the same key.
  [[-803, -904, -911, -913, -1040], 'busy'],
  [[-1032, -1224, -1776, -30108], 'connection-failed'],
];

/** The driver rejects with plain objects as well as errors. */
export function translateError(error: unknown, address: Address): TailraceError {
  if (error instanceof TailraceError) return error;
  const {
    sqlcode = 0,
    sqlstate = '',
    message = '',
  } = Object(error) as { sqlcode?: number; sqlstate?: string; message?: string };
  const text = message.replace(/^(\[[^\]]*\])+\s*/, '').trim();
  const [, code, fix] = CLASSES.find(([sqlCodes]) => sqlCodes.includes(sqlcode)) ?? [];
  if (code) return new TailraceError(code, `Db2: ${text}`, fix);
  if (/sqlccSSL|SQL20576N/.test(text)) return unverified(address.host, text);
  if (/^(08|40003|$)/.test(sqlstate)) return unreachable('Db2', hostAndPort(address), text);
  return new TailraceError('internal', `Db2: ${text}`);
}
