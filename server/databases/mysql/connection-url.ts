import { connect, type Socket } from 'node:net';
import type { ConnectionOptions } from 'mysql2';
import { TLS_PARAMETERS, tlsOptions } from '@/server/databases/tls';
import { decodeUrlPart, hostOf, parseUrl, refuseUnknownParameters } from '@/server/databases/url';
import { TailraceError } from '@/server/errors';

const PARAMETERS = [...TLS_PARAMETERS, 'user', 'password', 'connect_timeout'];
const CONNECT_TIMEOUT_SECONDS = 10;

/** The database is optional, since a source's tables name their own. */
export function connectionOptions(text: string): ConnectionOptions {
  const url = parseUrl(text);
  refuseUnknownParameters(url, PARAMETERS);
  const parameters = url.searchParams;
  const host = hostOf(url);
  const port = Number(url.port || 3306);
  const user = parameters.get('user') ?? decodeUrlPart(url.username);
  const lacking = (!host && 'host') || (!user && 'user');
  if (lacking) {
    throw new TailraceError(
      'bad-config',
      `The connection URL names no ${lacking}.`,
      'Write it as mysql://user:password@host:3306/database.',
    );
  }
  const tls = tlsOptions(host, parameters);
  return {
    host,
    port,
    user,
    password: parameters.get('password') ?? decodeUrlPart(url.password),
    database: decodeUrlPart(url.pathname.slice(1)) || undefined,
    ssl: tls && ({ ...tls, verifyIdentity: !tls.checkServerIdentity } as ConnectionOptions['ssl']),
    // Without TLS the host is this machine, or the URL has opted out of checking who answers.
    allowPublicKeyRetrieval: !tls,
    connectTimeout: 1000 * (Number(parameters.get('connect_timeout')) || CONNECT_TIMEOUT_SECONDS),
    connectAttributes: { program_name: 'tailrace' },
    stream: () => openSocket(host, port),
  };
}

function openSocket(host: string, port: number): Socket {
  const path = host.startsWith('/') ? host : undefined;
  const socket = path
    ? connect(path)
    : connect({ host, port, noDelay: true, keepAlive: true, keepAliveInitialDelay: 15_000 });
  // `mysql2` gives TLS no name for an IP address, and Node would then check the certificate against "localhost".
  return Object.assign(socket, { _host: host });
}
