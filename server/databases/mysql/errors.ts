import { GRANT_FIX, unreachable, unverified } from '@/server/databases/connection-errors';
import { isCertificateError } from '@/server/databases/tls';
import { codeOf, type ErrorCode, messageOf, TailraceError } from '@/server/errors';

/** An error that the server sent. Its number, or else its SQLSTATE, decides the code. */
export class MysqlError extends TailraceError {
  constructor(
    readonly errno: number,
    readonly sqlState: string,
    readonly serverMessage: string,
  ) {
    const [, code, fix] = CLASSES.find(([numbers]) => numbers.includes(errno)) ?? [];
    super(
      code ?? (/^(01|2[123]|4[25])/.test(sqlState) ? 'change-refused' : 'internal'),
      `MySQL: ${serverMessage}`,
      fix,
    );
  }
}

const CLASSES: [errnos: number[], code: ErrorCode, fix?: string][] = [
  [
    [1045, 1129, 1130, 1251, 1698, 1820, 1862, 3118, 4151],
    'login-refused',
    'Check the user and password in the connection URL, and that the account may connect from this host.',
  ],
  // To hide which accounts exist, the server answers an unknown user as if it had some plugin, loaded or not.
  [[1524], 'login-refused', 'Check the user in the connection URL. If it exists, give it caching_sha2_password.'],
  [[3159], 'login-refused', 'Add ?sslmode=verify-full to the connection URL.'],
  [[1049], 'bad-config', 'Check the database name in the connection URL.'],
  // A read-only server is a replica that a failover has not promoted yet.
  [[1053, 1152, 1158, 1159, 1160, 1161, 1290, 1317, 1836, 1927, 3169, 4031], 'connection-failed'],
  [[1040, 1203, 1205, 1213, 1226, 1412, 3572], 'busy'],
  [[1044, 1142, 1143, 1227], 'prerequisite', GRANT_FIX],
  [[1153], 'prerequisite', "Raise the server's max_allowed_packet."],
  // Refused values whose SQLSTATE is the general one.
  [[1364, 1366, 3105, 3819], 'change-refused'],
];

export function translateError(error: unknown, address: string): TailraceError {
  if (error instanceof TailraceError) return error;
  const { errno, sqlState, sqlMessage } = error as { errno?: number; sqlState?: string; sqlMessage?: string };
  if (errno !== undefined && sqlMessage !== undefined) return new MysqlError(errno, sqlState ?? '', sqlMessage);
  const message = messageOf(error);
  // `mysql2` gives one code to whatever goes wrong while TLS starts, a dropped connection included.
  const tlsRefused = /^HANDSHAKE_(NO_)?SSL/.test(codeOf(error) ?? '') && !/ECONN|EPIPE|disconnected/.test(message);
  if (tlsRefused || isCertificateError(error)) return unverified(address, message);
  return unreachable('MySQL', address, message);
}

export function hasErrno(error: unknown, ...errnos: number[]): error is MysqlError {
  return error instanceof MysqlError && errnos.includes(error.errno);
}
