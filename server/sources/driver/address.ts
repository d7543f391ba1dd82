import type { ConnectionOptions } from 'node:tls';
import { tlsOptions } from '@/server/databases/tls';
import { decodeUrlPart, hostOf, parseUrl, refuseUnknownParameters } from '@/server/databases/url';
import { TailraceError } from '@/server/errors';

const PARAMETERS = ['sslmode', 'sslrootcert', 'user', 'password', 'connect_timeout', 'poll_interval'];
const CONNECT_TIMEOUT_SECONDS = 10;
const POLL_SECONDS = 1;

export interface Address {
  host: string;
  port: number;
  user: string;
  password: string;
  database: string;
  connectTimeoutSeconds: number;
  /** How long a stream rests once it has caught up. */
  pollMs: number;
  parameters: URLSearchParams;
}

export function parseAddress(text: string, form: { example: string; port: number; parameters: string[] }): Address {
  const url = parseUrl(text);
  refuseUnknownParameters(url, [...PARAMETERS, ...form.parameters]);
  const parameters = url.searchParams;
  const host = hostOf(url);
  const user = parameters.get('user') ?? decodeUrlPart(url.username);
  const database = decodeUrlPart(url.pathname.slice(1));
  const lacking = (!host && 'host') || (!user && 'user') || (!database && 'database');
  if (lacking) {
    throw new TailraceError('bad-config', `The connection URL names no ${lacking}.`, `Write it as ${form.example}.`);
  }
  return {
    host,
    port: Number(url.port || form.port),
    user,
    password: parameters.get('password') ?? decodeUrlPart(url.password),
    database,
    connectTimeoutSeconds: secondsOf(parameters, 'connect_timeout') ?? CONNECT_TIMEOUT_SECONDS,
    pollMs: 1000 * (secondsOf(parameters, 'poll_interval') ?? POLL_SECONDS),
    parameters,
  };
}

export function tlsOf({ host, parameters }: Address): ConnectionOptions | undefined {
  return tlsOptions(host, parameters);
}

export function unsupportedTls(product: string, { parameters }: Address, modes: string): TailraceError {
  const message = `The ${product} driver cannot do sslmode=${parameters.get('sslmode')}.`;
  return new TailraceError('bad-config', message, `Use ${modes}.`);
}

/** The first choice is the default. */
export function choiceOf<Choice extends string>({ parameters }: Address, name: string, choices: Choice[]): Choice {
  const given = parameters.get(name) ?? choices[0]!;
  const choice = choices.find((known) => known === given.toLowerCase());
  if (choice) return choice;
  throw new TailraceError('bad-config', `${name}=${given} is not supported.`, `Use one of ${choices.join(', ')}.`);
}

function secondsOf(parameters: URLSearchParams, name: string): number | undefined {
  if (!parameters.has(name)) return undefined;
  const seconds = Number(parameters.get(name));
  if (seconds > 0 && seconds <= 3600) return seconds;
  throw new TailraceError('bad-config', `${name} is not a number of seconds.`, 'Give one above 0 and up to 3600.');
}

export const hostAndPort = ({ host, port }: Address) => `${host}:${port}`;

export const LOGIN_FIX = 'Check the user and password in the connection URL.';
