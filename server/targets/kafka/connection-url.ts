import type { ConnectionOptions } from 'node:tls';
import type { Mechanism, SASLOptions } from 'kafkajs';
import { TLS_PARAMETERS, tlsOptions } from '@/server/databases/tls';
import { decodeUrlPart, hostOf, parseUrl, refuseUnknownParameters } from '@/server/databases/url';
import { TailraceError } from '@/server/errors';
import { fetchToken, oauthBearer } from './oauth';

export interface Address {
  host: string;
  port: number;
}

export interface KafkaConnection {
  seeds: Address[];
  ssl?: ConnectionOptions;
  sasl?: SASLOptions | Mechanism;
}

const PARAMETERS = [...TLS_PARAMETERS, 'brokers', 'sasl', 'token_url', 'scope'];
const MECHANISMS = ['plain', 'scram-sha-256', 'scram-sha-512', 'oauthbearer'] as const;
const EXAMPLE = 'kafka://user:password@host:9092?sasl=scram-sha-512&brokers=host2:9092,host3:9092';

const refuse = (message: string, fix = `Write it as ${EXAMPLE}.`) => new TailraceError('bad-config', message, fix);

function addressOf(url: URL): Address {
  if (!url.hostname) throw refuse('The Kafka URL names no broker.');
  if (url.hostname.includes(',')) throw refuse('The Kafka URL names several brokers before its "?".');
  return { host: hostOf(url), port: Number(url.port || 9092) };
}

export function parseKafkaUrl(text: string): KafkaConnection {
  if (/^[^?]*:\d+,[^?@]*(\?|$)/.test(text)) throw refuse('The Kafka URL names several brokers before its "?".');
  const url = parseUrl(text);
  refuseUnknownParameters(url, PARAMETERS);
  if (url.pathname.length > 1) throw refuse('The Kafka URL has a path.', "Remove it, and set the publisher's `topic`.");
  const others = (url.searchParams.get('brokers') ?? '').split(',').filter((broker) => broker.trim());
  const seeds = [url, ...others.map((broker) => parseUrl(`kafka://${broker.trim()}`))].map(addressOf);
  const ssl = seeds.map(({ host }) => tlsOptions(host, url.searchParams)).find(Boolean);
  return { seeds, ssl, sasl: saslOf(url) };
}

function saslOf(url: URL): KafkaConnection['sasl'] {
  const { searchParams } = url;
  const [username, password] = [decodeUrlPart(url.username), decodeUrlPart(url.password)];
  const asked = searchParams.get('sasl')?.toLowerCase();
  if (!asked && !username && !password) return undefined;
  const mechanism = MECHANISMS.find((known) => known === (asked ?? 'scram-sha-512'));
  if (!mechanism) throw refuse(`sasl=${asked} is not supported.`, `Use one of ${MECHANISMS.join(', ')}.`);
  if (!username || !password) throw refuse(`The Kafka URL lacks the user or the password for sasl=${mechanism}.`);
  if (mechanism !== 'oauthbearer') return { mechanism, username, password } as SASLOptions;
  const endpoint = searchParams.get('token_url');
  const scope = searchParams.get('scope');
  return oauthBearer(async () => (endpoint ? fetchToken(endpoint, { username, password }, scope) : password));
}
