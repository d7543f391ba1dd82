import { GRANT_FIX, unreachable, unverified } from '@/server/databases/connection-errors';
import { codeOf, type ErrorCode, messageOf, TailraceError } from '@/server/errors';
import { type Address, hostAndPort, LOGIN_FIX } from '@/server/sources/driver/address';

/** An error that the server sent. Its ORA number decides the code. */
export class OracleError extends TailraceError {
  constructor(
    readonly number: number,
    message: string,
  ) {
    const [, code = 'internal', fix] = CLASSES.find(([numbers]) => numbers.includes(number)) ?? [];
    super(code, `Oracle: ${message.split('\n')[0]}`, fix);
  }
}

/** A log was reused while it was read, or is not archived yet. */
export const LOG_MOVED = [310, 334, 1289, 1291];
export const LOG_UNREADABLE = [308, 1284];

const CLASSES: [numbers: number[], code: ErrorCode, fix?: string][] = [
  [[1005, 1017, 1045, 28000, 28001], 'login-refused', LOGIN_FIX],
  [[28, 1012, 1013, 1033, 1034, 1089, 1092, 1109, 2396, 3113, 3114, 3135], 'connection-failed'],
  // The last is DDL on a table that is being loaded.
  [[18, 20, 54, 257, 4036, ...LOG_MOVED, 1466], 'busy'],
  [[942, 1031, 1325, 1435, 6550, 41900], 'prerequisite', GRANT_FIX],
  [[1555, 8181], 'prerequisite', 'Raise UNDO_RETENTION above the time that the load takes, or that the Logger lags.'],
];

export function translateError(error: unknown, address: Address): TailraceError {
  if (error instanceof TailraceError) return error;
  const [code = '', message] = [codeOf(error), messageOf(error).replace(/\s*\n\s*/g, ' ')];
  if (code.startsWith('ORA-')) return new OracleError(Number(code.slice(4)), messageOf(error));
  if (/^NJS-(50[5-8]|529)$/.test(code)) {
    const fix =
      'Use the TCPS port and the host name on the certificate, and name a private CA in NODE_EXTRA_CA_CERTS. To opt out of TLS, add ?sslmode=disable.';
    return unverified(address.host, message, fix);
  }
  if (code === 'NJS-518') {
    const fix = 'End the connection URL with a service name that `lsnrctl services` lists.';
    return new TailraceError('connection-failed', `Oracle's listener has no service ${address.database}.`, fix);
  }
  if (/^NJS-(003|040|5\d\d)$/.test(code) || !code.startsWith('NJS-'))
    return unreachable('Oracle', hostAndPort(address), message);
  return new TailraceError('unsupported', `The Oracle driver refuses: ${message}`);
}

export function hasNumber(error: unknown, numbers: number[]): error is OracleError {
  return error instanceof OracleError && numbers.includes(error.number);
}
