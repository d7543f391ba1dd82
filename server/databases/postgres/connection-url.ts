import type { ClientConfig } from 'pg';
import { TailraceError } from '@/server/errors';
import { TLS_PARAMETERS, tlsOptions } from '@/server/databases/tls';
import { decodeUrlPart, hostOf, parseUrl, refuseUnknownParameters, URL_EXAMPLE } from '@/server/databases/url';

const PARAMETERS = [...TLS_PARAMETERS, 'host', 'user', 'password', 'options', 'connect_timeout', 'application_name'];
const CONNECT_TIMEOUT_SECONDS = 10;

export function clientConfig(text: string): ClientConfig {
  const url = parseUrl(text);
  refuseUnknownParameters(url, PARAMETERS);
  const parameters = url.searchParams;
  const host = parameters.get('host') ?? hostOf(url);
  const user = parameters.get('user') ?? decodeUrlPart(url.username);
  const database = decodeUrlPart(url.pathname.slice(1));
  const lacking = (!host && 'host') || (!user && 'user') || (!database && 'database');
  if (lacking) {
    throw new TailraceError('bad-config', `The connection URL names no ${lacking}.`, `Write it as ${URL_EXAMPLE}.`);
  }
  return {
    host,
    port: Number(url.port || 5432),
    user,
    database,
    // As a function, so that `pg` never sends PGPASSWORD or ~/.pgpass to a host that a console user chose.
    password: () => {
      const password = parameters.get('password') ?? decodeUrlPart(url.password);
      if (password) return password;
      throw new TailraceError('login-refused', `${host} asks for ${user}'s password.`, 'Add it to the connection URL.');
    },
    ssl: tlsOptions(host, parameters) ?? false,
    options: parameters.get('options') ?? undefined,
    application_name: parameters.get('application_name') ?? 'tailrace',
    connectionTimeoutMillis: 1000 * (Number(parameters.get('connect_timeout')) || CONNECT_TIMEOUT_SECONDS),
    keepAlive: true,
    keepAliveInitialDelayMillis: 15_000,
  };
}
