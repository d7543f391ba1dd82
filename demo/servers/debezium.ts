import { readFile, realpath } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { Child } from './child';
import { freePort, loopback } from './free-port';
import { propertiesText } from './java-program';
import { getProgram } from './programs';
import { createScratch } from './scratch';

type Settings = Record<string, string | number | boolean>;

/** What Debezium has stored, by file name. Another run that is given it starts where this one stopped. */
export type DebeziumState = Record<string, Buffer>;

export interface DebeziumOptions {
  /** host:port */
  broker: string;
  /** From `postgresConnector` or `mysqlConnector`, with any changes. */
  connectors: Settings[];
  /** `quick-start` is for tests. */
  tuning: keyof typeof TUNINGS;
  state?: DebeziumState;
}

export interface Debezium {
  process: Child;
  /** Resolves once every connector reads its source's log. */
  streaming(): Promise<void>;
  /** Stops it in order, so that it stores its offsets. */
  finish(): Promise<DebeziumState>;
  stop(): Promise<void>;
}

const SERVER_JVM = ['-Xms2g', '-Xmx2g', '-XX:+UseParallelGC'];
const TUNINGS = {
  default: { jvm: SERVER_JVM, worker: {}, connector: {} },
  throughput: {
    jvm: SERVER_JVM,
    worker: {
      'producer.batch.size': 1_000_000,
      'producer.linger.ms': 20,
      'producer.buffer.memory': 128 << 20,
      'producer.max.request.size': 4 << 20,
      'producer.compression.type': 'lz4',
    },
    connector: { 'max.batch.size': 8192, 'max.queue.size': 32768, 'poll.interval.ms': 10 },
  },
  latency: { jvm: SERVER_JVM, worker: { 'producer.linger.ms': 0 }, connector: { 'poll.interval.ms': 1 } },
  'quick-start': {
    jvm: ['-Xmx512m', '-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC'],
    worker: {},
    connector: { 'poll.interval.ms': 10 },
  },
};
const STATE_FILES = ['offsets', 'history'];
const STREAMING = /Processing messages|Connected to binlog at/g;

function connector(url: string, prefix: string, own: Settings): Settings {
  const { hostname, port, username, password } = new URL(url);
  return {
    name: prefix,
    'topic.prefix': prefix,
    'database.hostname': hostname,
    'database.port': port,
    'database.user': decodeURIComponent(username),
    'database.password': decodeURIComponent(password),
    'snapshot.mode': 'no_data',
    'extended.headers.enabled': false,
    'statistics.metrics.enabled': false,
    ...own,
  };
}

/** Its topics are `prefix.schema.table`. The publication must exist. */
export function postgresConnector(url: string, prefix: string, slot: string, publication: string): Settings {
  return connector(url, prefix, {
    'connector.class': 'io.debezium.connector.postgresql.PostgresConnector',
    'database.dbname': new URL(url).pathname.slice(1),
    'plugin.name': 'pgoutput',
    'slot.name': slot,
    'publication.name': publication,
    'publication.autocreate.mode': 'disabled',
  });
}

/** Its topics are `prefix.database.table`, for the URL's database. */
export function mysqlConnector(url: string, prefix: string): Settings {
  return connector(url, prefix, {
    'connector.class': 'io.debezium.connector.mysql.MySqlConnector',
    'database.include.list': new URL(url).pathname.slice(1),
    'database.server.id': 184_054,
    'schema.history.internal': 'io.debezium.storage.file.history.FileSchemaHistory',
    'schema.history.internal.file.filename': 'history',
    // Without this it stores no offset until the first change.
    'include.schema.changes': true,
  });
}

/** Starts Debezium in a standalone Kafka Connect worker, and does not wait for it. */
export async function startDebezium({ broker, connectors, tuning, state = {} }: DebeziumOptions): Promise<Debezium> {
  const libs = await getProgram('kafka');
  const plugins = dirname(await realpath(await getProgram('debezium')));
  const scratch = await createScratch('debezium');
  const tuned = TUNINGS[tuning];
  for (const [name, bytes] of Object.entries(state)) await scratch.write(name, bytes);
  const worker = {
    'bootstrap.servers': broker,
    listeners: `http://${loopback}:${await freePort()}`,
    'offset.storage.file.filename': 'offsets',
    'plugin.path': plugins,
    'plugin.discovery': 'service_load',
    'key.converter': 'org.apache.kafka.connect.json.JsonConverter',
    'value.converter': 'org.apache.kafka.connect.json.JsonConverter',
    'key.converter.schemas.enable': false,
    'value.converter.schemas.enable': false,
    ...tuned.worker,
  };
  const files = await Promise.all(
    [worker, ...connectors.map((own) => ({ ...tuned.connector, ...own }))].map((properties, at) =>
      scratch.write(`${at}.properties`, propertiesText(properties)),
    ),
  );
  const logging = ['defaultLogLevel=warn', 'log.io.debezium=info'].map((level) => `-Dorg.slf4j.simpleLogger.${level}`);
  const main = ['-cp', join(libs, '*'), 'org.apache.kafka.connect.cli.ConnectStandalone', ...files];
  const child = new Child(await getProgram('java'), [...tuned.jvm, '-XX:-UsePerfData', ...logging, ...main], {
    cwd: scratch.path,
  });
  async function stop(): Promise<void> {
    await child.stop();
    await scratch.remove();
  }
  return {
    process: child,
    streaming: () => child.waitUntil(() => child.output.match(STREAMING)?.length === connectors.length, 110_000),
    async finish() {
      await child.stop('SIGTERM');
      const stored: DebeziumState = {};
      for (const name of STATE_FILES) {
        const bytes = await readFile(join(scratch.path, name)).catch(() => undefined);
        if (bytes) stored[name] = bytes;
      }
      await stop();
      return stored;
    },
    stop,
  };
}
