import { readFileSync } from 'node:fs';
import { describe, expect, onTestFinished, test } from 'vitest';
import { mysqlConnector, postgresConnector, startDebezium } from '@/demo/servers/debezium';
import { missing, startMysql, startPostgres } from '@/tests/support/servers';
import { useKafka } from '@/tests/targets/kafka/broker';
import { eventually, install } from './flow';

const script = (database: string) =>
  readFileSync(new URL(`publisher-debezium-${database}.sql`, import.meta.url), 'utf8').split('-- changes');

/** Keeps long integers exact, as text. */
const parse = (bytes: Buffer | null) =>
  bytes &&
  JSON.parse(
    String(bytes).replace(/"(?:[^"\\]|\\.)*"|-?[\d.E+-]+/gi, (token) =>
      /^-?\d{16,}$/.test(token) ? `"${token}n"` : token,
    ),
  );

/** What differs from run to run, and what tells of the place in the source's log, becomes its type. */
const OWN_TO_EACH_RUN = ['ts_ms', 'ts_us', 'ts_ns'];
const LOG_PLACES = ['sequence', 'lsn', 'server_id', 'file', 'pos', 'row'];

function comparable({ key, value, headers }) {
  const message = parse(value);
  const payload = message?.payload ?? message;
  const blur = (object, names: string[]) =>
    names.forEach((name) => name in object && (object[name] = typeof object[name]));
  if (payload) {
    blur(payload, OWN_TO_EACH_RUN);
    blur(payload.source, LOG_PLACES);
    delete payload.source.thread;
    if (payload.op === 'r') payload.source = { ...payload.source, snapshot: 0, txId: 0, ts_ms: 0, ts_us: 0, ts_ns: 0 };
    // From MySQL's log, Debezium prints JSON without the server's spaces.
    for (const row of [payload.before, payload.after]) if (row?.document) row.document = JSON.parse(row.document);
  }
  // We do not know a PostgreSQL enum's labels.
  for (const side of message?.schema?.fields.slice(0, 2) ?? []) {
    side.fields = side.fields.filter(({ field }) => field !== 'feeling' || payload.source.connector === 'mysql');
  }
  const own = Object.entries(headers).filter(([name]) => name.startsWith('__debezium'));
  return {
    key: key && String(key).replace(/^{"schema".*"payload":/, ''),
    keySchema: parse(key)?.schema,
    message,
    headers: own.map(String),
  };
}

const WITH_SCHEMAS = Object.fromEntries(
  ['key', 'value'].map((part) => [`${part}.converter`, 'org.apache.kafka.connect.json.JsonConverter']),
);

describe.skipIf(missing('kafka', 'debezium', 'postgres-18', 'mysql-8.4'))('format: debezium', () => {
  const kafka = useKafka();

  test("gives real Debezium's messages for the same changes", async () => {
    const [postgres, mysql, tailrace] = await Promise.all([
      startPostgres(),
      startMysql({ version: 'mysql-8.4' }),
      install(),
    ]);
    onTestFinished(async () => void (await Promise.all([postgres.stop(), mysql.stop()])));
    await postgres.query('postgres', 'CREATE DATABASE store');
    await postgres.query('store', `${script('postgres')[0]}; CREATE PUBLICATION peer FOR ALL TABLES`);
    await mysql.query('mysql', 'CREATE DATABASE store');
    await mysql.query('store', script('mysql')[0]);

    const peer = (name: string) => ({
      ...postgresConnector(postgres.url('store'), name, name, 'peer'),
      'snapshot.mode': 'initial',
      'skipped.operations': 'none',
    });
    const debezium = await startDebezium({
      broker: kafka.server.address,
      tuning: 'quick-start',
      connectors: [
        { ...peer('full'), ...WITH_SCHEMAS },
        { ...peer('bare'), 'decimal.handling.mode': 'string' },
        { ...mysqlConnector(mysql.url('store'), 'my'), ...WITH_SCHEMAS },
      ],
    });
    onTestFinished(() => debezium.stop());
    const ours = (group: string, name: string, options: object) => ({
      group,
      target: 'events',
      format: 'debezium',
      initialLoad: true,
      topic: `ours.${name}.{schema}.{table}`,
      debezium: { name, ...options },
    });
    await tailrace.apply({
      connections: {
        pg: { url: postgres.url('store') },
        my: { url: mysql.url('store') },
        events: { url: kafka.server.url },
      },
      groups: { pg: { connection: 'pg', tables: ['public.*'] }, my: { connection: 'my', tables: ['store.*'] } },
      publishers: {
        full: ours('pg', 'full', { schemas: true }),
        bare: ours('pg', 'bare', { decimals: 'string' }),
        mine: ours('my', 'my', { schemas: true }),
      },
    });
    tailrace.start();
    const caughtUp = () => Promise.all(['full', 'bare', 'mine'].map((name) => tailrace.wait(name)));
    await Promise.all([debezium.streaming(), caughtUp()]);
    await postgres.query('store', script('postgres')[1]);
    await mysql.query('store', script('mysql')[1]);
    await caughtUp();

    const counts = { 'public.kinds': 12, 'public.notes': 9, 'public.keyless': 4 };
    const topics = ['full', 'bare'].flatMap((name) =>
      Object.entries(counts).map(([table, count]) => [`${name}.${table}`, count]),
    );
    for (const [topic, count] of [...topics, ['my.store.kinds', 8]] as [string, number][]) {
      // Debezium also follows a keyless delete with a message that has neither key nor value.
      const theirs = async () => (await kafka.read(topic)).filter(({ key, value }) => key || value);
      await eventually(async () => (await theirs()).length).toBe(count);
      const published = await kafka.read(`ours.${topic}`);
      expect.soft(published.map(comparable), topic).toEqual((await theirs()).map(comparable));
    }

    const notANumber = (await kafka.read('ours.full.public.kinds'))[2];
    expect(JSON.parse(String(notANumber.headers['tailrace.unconverted']))).toEqual({
      'after.price': 'NaN',
      'after.free': 'NaN',
    });
  });
});
