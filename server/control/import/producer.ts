import { type Draft, literal } from './draft';
import type { Settings } from './settings-file';

export interface ImportedProducer {
  url: string;
  /** Keys for each publisher that uses it. */
  compression?: string;
  schemaRegistry?: string;
}

const BROKER = /^(?:\w+:\/\/)?((?:[\w.-]+|\[[\da-f:]+\])(?::\d{1,5})?)$/i;

/** Turns a producer.properties into the URL of the Kafka connection `name`. */
export function importProducer(settings: Settings, name: string, draft: Draft): ImportedProducer {
  settleFixed(settings);
  const where = `connections.${name}`;
  const servers = settings.get('bootstrap.servers') ?? settings.get('metadata.broker.list');
  const brokers = (servers?.value.split(/[\s,]+/).filter(Boolean) ?? []).map((broker) => {
    const address = BROKER.exec(broker)?.[1];
    if (!address) throw servers!.refusal('a list of host:port');
    return address;
  });
  servers?.carried(`${where}.`);
  const [first = draft.variable(name, 'broker', 'A Kafka broker, as host:port.'), ...others] = brokers;

  // With no file to say that the brokers use no TLS, it stays on.
  if (settings.list.length === 0) return { url: `kafka://${first}` };

  const protocol = settings.get('security.protocol');
  const [tls, sasl] = protocol?.oneOf({
    PLAINTEXT: [false, false],
    SSL: [true, false],
    SASL_PLAINTEXT: [false, true],
    SASL_SSL: [true, true],
  }) ?? [false, false];
  protocol?.carried(`sslmode and sasl in ${where}.`);
  if (!sasl) settings.settle('not-needed', [['sasl.* kerberos.*', 'security.protocol uses no SASL.']]);
  if (!tls) settings.settle('not-needed', [['ssl.*', 'security.protocol uses no TLS.']]);

  const login = sasl ? loginOf(settings, name, draft) : undefined;
  const parameters = [
    ...(others.length > 0 ? [`brokers=${others.join()}`] : []),
    ...(login ? [`sasl=${login.mechanism}`] : []),
    ...(tls ? tlsParameters(settings, name, draft) : ['sslmode=disable']),
  ];
  return {
    url: `kafka://${login ? `${login.user}:${login.password}@` : ''}${first}?${parameters.join('&')}`,
    compression: compressionOf(settings),
    schemaRegistry: registryOf(settings, name, draft),
  };
}

function loginOf(settings: Settings, name: string, draft: Draft) {
  const [chosen, jaas] = [settings.get('sasl.mechanism'), settings.get('sasl.jaas.config')];
  // Kafka's own default is Kerberos.
  let mechanism = chosen?.value.toLowerCase() ?? 'gssapi';
  const password = draft.variable(name, 'password', 'The password of the Kafka user.');
  const named = /\b(?:username|clientId)\s*=\s*["']?([^"'\s;]+)/.exec(jaas?.value ?? '')?.[1];
  const user = named ? encodeURIComponent(named) : draft.variable(name, 'user', 'The Kafka user.');
  if (!['plain', 'scram-sha-256', 'scram-sha-512', 'oauthbearer'].includes(mechanism)) {
    const note = 'Tailrace logs in with PLAIN, SCRAM or OAUTHBEARER, and not with Kerberos.';
    settings.settle('not-supported', [['sasl.* kerberos.*', note]]);
    draft.tasks.add(`Create a SCRAM user in Kafka for connections.${name}. ${note}`);
    return { mechanism: 'scram-sha-512', user, password };
  }
  chosen!.carried(`sasl in connections.${name}.`);
  jaas?.carried(`The login in connections.${name}, with ${password}: no password is copied.`);
  const endpoint = mechanism === 'oauthbearer' && settings.get('sasl.oauthbearer.token.endpoint.url');
  if (endpoint) {
    endpoint.carried(`token_url in connections.${name}.`);
    mechanism += `&token_url=${encodeURIComponent(withoutLogin(endpoint.value))}`;
  }
  return { mechanism, user, password };
}

function tlsParameters(settings: Settings, name: string, draft: Draft): string[] {
  // Here an empty value has a meaning: it turns the check of the host's name off.
  const identification = settings.all('ssl.endpoint.identification.algorithm').at(-1);
  identification?.carried(`sslmode in connections.${name}.`);
  const parameters = [`sslmode=${identification?.value === '' ? 'verify-ca' : 'verify-full'}`];
  const stores = [
    ['truststore', [['sslrootcert', 'ca_file', 'the CA certificates']]],
    [
      'keystore',
      [
        ['sslcert', 'certificate_file', 'the client certificate'],
        ['sslkey', 'key_file', 'its private key'],
      ],
    ],
  ] as const;
  for (const [store, files] of stores) {
    const isPem = settings.get(`ssl.${store}.type`)?.value.toUpperCase() === 'PEM';
    const location = settings.get(`ssl.${store}.location`);
    if (!location) continue;
    const keys = `ssl.${store}.*${store === 'keystore' ? ' ssl.key.password' : ''}`;
    const note = `${files.map(([parameter]) => parameter).join(' and ')} in connections.${name}.`;
    if (isPem) settings.settle('carried-over', [[`ssl.${store}.type ssl.${store}.location`, note]]);
    else settings.settle('not-supported', [[keys, `Tailrace reads PEM files. Export the store for ${note}`]]);
    for (const [parameter, what, content] of files) {
      const meaning = `A PEM file with ${content}, exported from the Java ${store}.`;
      parameters.push(
        `${parameter}=${isPem ? encodeURIComponent(location.value) : draft.variable(name, what, meaning)}`,
      );
    }
  }
  return parameters;
}

function compressionOf(settings: Settings): string | undefined {
  const type = settings.get('compression.type');
  const codec = type?.oneOf({ none: 'none', gzip: 'gzip', lz4: 'lz4', snappy: null, zstd: null });
  if (codec === null) type!.notSupported("The publisher's compression is set to lz4, which every consumer reads too.");
  else type?.carried("The publisher's compression.");
  return codec === null ? 'lz4' : codec;
}

function registryOf(settings: Settings, name: string, draft: Draft): string | undefined {
  const setting = settings.get('schema.registry.url');
  if (!setting) return undefined;
  const [url, ...others] = setting.value.split(/\s*,\s*(?=https?:)/i);
  if (!/^https?:\/\/\S+$/i.test(url!)) throw setting.refusal('a URL that starts with http:// or https://');
  setting.carried(`The publisher's schemaRegistry${others.length > 0 ? ', which takes only the first URL' : ''}.`);
  const logins = ['basic.auth.user.info', 'schema.registry.basic.auth.user.info'].flatMap(
    (key) => settings.get(key) ?? [],
  );
  const bare = literal(withoutLogin(url!));
  if (logins.length === 0 && !url!.includes('@')) return bare;
  const user = draft.variable(name, 'registry_user', 'The user of the Schema Registry.');
  const password = draft.variable(name, 'registry_password', 'The password of that user.');
  for (const login of logins) login.carried(`As ${user} and ${password}: no password is copied.`);
  return bare.replace('://', () => `://${user}:${password}@`);
}

const withoutLogin = (url: string) => url.replace(/:\/\/.*@/, '://');

function settleFixed(settings: Settings): void {
  settings.settle('not-needed', [
    [
      'acks retries enable.idempotence transaction* max.in.flight.* retry.* request.* delivery.* max.block.ms producer.type',
      'The publisher waits for every replica, retries, and delivers exactly once.',
    ],
    [
      'batch.* linger.ms buffer.* send.buffer.* receive.buffer.* max.request.size queue.* metadata.max.* reconnect.* connections.*',
      'The publisher sizes its own batches.',
    ],
    ['key.serializer value.serializer serializer.class', "The publisher's format and schemaRegistry decide this."],
    ['client.id metric* basic.auth.credentials.source', "It concerns Kafka's Java client."],
    ['ssl.protocol ssl.enabled.protocols ssl.provider', 'TLS 1.2 or later is used.'],
  ]);
  settings.settle('not-supported', [
    [
      'partitioner.* interceptor.*',
      "Java classes cannot be loaded. Keys are spread as by Kafka's default partitioner.",
    ],
  ]);
}
