import { setTimeout as sleep } from 'node:timers/promises';
import avro from 'avsc';
import pg from 'pg';
import { Installation, type Invocation } from '@/demo/installation';
import { type DebeziumOptions, postgresConnector, startDebezium } from '@/demo/servers/debezium';
import { type KafkaServer, startKafka } from '@/demo/servers/kafka';
import { type PostgresServer, startPostgres } from '@/demo/servers/postgres';
import { type Arrival, Arrivals, timeDebezium } from '@/bench/kafka-arrivals';
import { type Usage, watchUsage } from '@/bench/measure';
import { bulk, bulkRows, oltp, type PostgresWorkload } from '@/bench/postgres-workloads';
import type { Bench, Suite } from '@/bench/suite';

const COMMITS_PER_SECOND = 500;
/** Debezium, tuned for throughput, compresses too. */
const AS_PEER = { compression: 'lz4' };
/** Of each table, columns that both formats spell alike. */
const COMPARED = [
  'id',
  'account',
  'reference',
  'name',
  'note',
  'aid',
  'tid',
  'bid',
  'abalance',
  'tbalance',
  'bbalance',
  'delta',
];

interface Servers {
  bench: Bench;
  postgres: PostgresServer;
  kafka: KafkaServer;
}

/** A database with a group on it. Each publisher, ours or not, sends to `name.public.table`. */
class Site {
  private constructor(
    readonly servers: Servers,
    readonly database: string,
    readonly tables: string[],
    readonly tailrace: Installation,
    readonly slot: string,
  ) {}

  static async create(
    servers: Servers,
    database: string,
    workload: PostgresWorkload,
    publishers: Record<string, object>,
  ) {
    const { bench, postgres, kafka } = servers;
    await postgres.query('postgres', `CREATE DATABASE ${database}`);
    await workload.prepare(postgres, database);
    const tailrace = await Installation.create();
    bench.onEnd(() => tailrace.remove());
    const entries = Object.entries(publishers).map(([name, keys]): [string, object] => [
      name,
      { group: 'source', target: 'kafka', topic: `${name}.{schema}.{table}`, ...keys },
    ]);
    await tailrace.apply({
      connections: { source: { url: postgres.url(database) }, kafka: { url: kafka.url } },
      groups: { source: { connection: 'source', tables: workload.registrations } },
      publishers: Object.fromEntries(entries),
    });
    const [row] = await postgres.query<{ slot: string }>(database, 'SELECT pubname AS slot FROM pg_publication');
    return new Site(servers, database, workload.tables, tailrace, row!.slot);
  }

  arrivals(name: string): Promise<Arrivals> {
    return Arrivals.create(
      this.servers.kafka.url,
      this.tables.map((table) => `${name}.public.${table}`),
    );
  }

  /** Debezium's settings. With `backlog` it gets a copy of our slot, and else a new one. */
  async peer(name: string, tuning: DebeziumOptions['tuning'], backlog: boolean, own = {}): Promise<DebeziumOptions> {
    const { postgres, kafka } = this.servers;
    if (backlog)
      await postgres.query(this.database, `SELECT pg_copy_logical_replication_slot('${this.slot}', '${name}')`);
    const connector = { ...postgresConnector(postgres.url(this.database), name, name, this.slot), ...own };
    return { broker: kafka.address, tuning, connectors: [connector] };
  }

  /** Runs these commands side by side until the publisher's messages have arrived. */
  async time(
    name: string,
    messages: number,
    commands: string[][],
  ): Promise<Arrival & { usages: Usage[]; rows: string[] }> {
    const arrivals = await this.arrivals(name);
    const runs = commands.map((command) => this.tailrace.spawn(command));
    const watches = runs.map(({ pid }) => watchUsage(pid));
    const arrival = await arrivals.watch(messages, Promise.race(runs.map(failureOf)));
    const usages = watches.map((stop) => stop());
    await Promise.all(runs.map((run) => run.stop()));
    const schemas = JSON.parse(await this.tailrace.run('schema', name, '*')) as Record<string, avro.Schema>;
    const rows = (await arrivals.sample(messages)).flatMap((records, at) => {
      const type = avro.Type.forSchema(schemas[`public.${this.tables[at]}`]!);
      return records.map(({ value }) => describeRow(type.fromBuffer(value!) as Row));
    });
    return { ...arrival, usages, rows };
  }

  async timePeer(name: string, messages: number, backlog: boolean, own = {}) {
    const arrivals = await this.arrivals(name);
    const result = await timeDebezium(await this.peer(name, 'throughput', backlog, own), arrivals, messages);
    const samples = (await arrivals.sample(messages)).flat();
    return {
      ...result,
      rows: samples.map(({ value }) => describeRow((JSON.parse(String(value)) as { after: Row }).after)),
    };
  }
}

type Row = Record<string, string | number | undefined>;

const describeRow = (row: Row) => COMPARED.map((column) => row[column] ?? '').join();
const failureOf = async ({ ended }: Invocation) =>
  Promise.reject(new Error(`Tailrace ended early.\n${(await ended).stderr}`));
const perSecond = (rate: number) => `${Math.round(rate / 1000)},000/s`;
const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);

function requireSame(ours: string[], theirs: string[]): void {
  const at = ours.findIndex((row, index) => row !== theirs[index]);
  if (at >= 0 || ours.length !== theirs.length) throw new Error(`A sample differs: ${ours[at]} against ${theirs[at]}.`);
}

async function drainBacklog(servers: Servers, workload: PostgresWorkload): Promise<void> {
  const { bench, postgres } = servers;
  const changes = 4 * bench.sized(250_000);
  const prefix = workload.name.toLowerCase();
  const [both, alone] = [`${prefix}_both`, `${prefix}_alone`];
  const site = await Site.create(servers, prefix, workload, { [both]: AS_PEER, [alone]: AS_PEER });
  bench.say(`Writing ${changes} ${workload.name} changes`);
  await workload.write(postgres, site.database, changes);
  await postgres.query(site.database, 'VACUUM ANALYZE');
  await postgres.query(site.database, 'CHECKPOINT');

  const peer = await site.timePeer(`${prefix}_peer`, changes, true);
  const together = await site.time(both, changes, [
    ['logger', 'run', 'source'],
    ['publish', 'run', both],
  ]);
  const fromLog = await site.time(alone, changes, [['publish', 'run', alone]]);
  for (const { rows } of [together, fromLog]) requireSame(rows, peer.rows);

  const report = (
    what: string,
    value: number,
    target: { atLeast: number } | { atMost: number },
    detail: string,
    unit = 'x',
  ) => bench.report({ name: `PostgreSQL to Kafka, ${workload.name}: ${what}`, value, unit, target, detail });
  const againstWarm = ({ seconds }: Arrival) => `${perSecond(changes / seconds)} against ${perSecond(peer.warmRate)}`;
  report(
    'speed against Debezium',
    peer.seconds / together.seconds,
    { atLeast: 3.5 },
    `${changes} changes in ${together.seconds.toFixed(1)} s against ${peer.seconds.toFixed(1)} s`,
  );
  report('against its warm rate', changes / together.seconds / peer.warmRate, { atLeast: 2.5 }, againstWarm(together));
  const workers = sum(together.usages.map(({ childCpuSeconds }) => childCpuSeconds));
  const all = sum(together.usages.map(({ cpuSeconds }) => cpuSeconds));
  report(
    "our workers' CPU against Debezium",
    workers / peer.usage.cpuSeconds,
    { atMost: 1 / 6 },
    `${workers.toFixed(1)} s (${all.toFixed(1)} s with their supervisors) against ${peer.usage.cpuSeconds.toFixed(1)} s`,
  );
  const [logger, publisher] = together.usages.map(({ childPeakMegabytes }) => Math.round(childPeakMegabytes)) as [
    number,
    number,
  ];
  const memory = `Logger ${logger} MB, Publisher ${publisher} MB, Debezium ${Math.round(peer.usage.peakMegabytes)} MB`;
  report('memory', Math.max(logger, publisher), { atMost: 150 }, memory, 'MB');
  report(
    'Publisher alone against its warm rate',
    changes / fromLog.seconds / peer.warmRate,
    { atLeast: 7 },
    againstWarm(fromLog),
  );
}

async function loadTable(servers: Servers): Promise<void> {
  const { bench, postgres } = servers;
  const rows = bench.sized(1_000_000);
  const prepare: PostgresWorkload['prepare'] = async (server, database) => {
    await bulk.prepare(server, database);
    for (const sql of [bulkRows(1, rows), 'VACUUM ANALYZE', 'CHECKPOINT']) await server.query(database, sql);
  };
  bench.say(`Writing ${rows} rows to load`);
  const site = await Site.create(servers, 'loaded', { ...bulk, prepare }, { load: { ...AS_PEER, initialLoad: true } });
  await site.tailrace.run('logger', 'run', 'source', '--until-end');
  const peer = await site.timePeer('load_peer', rows, false, { 'snapshot.mode': 'initial' });
  const ours = await site.time('load', rows, [['publish', 'run', 'load']]);

  // Our lanes read the table in another order, so each sample is compared with the table itself.
  for (const samples of [ours.rows, peer.rows]) {
    const sql =
      'SELECT bulk.* FROM unnest($1::bigint[]) WITH ORDINALITY asked(id, place) JOIN bulk USING (id) ORDER BY place';
    const stored = await postgres.query<Row>(site.database, sql, [samples.map((row) => row.split(',')[0])]);
    requireSame(samples, stored.map(describeRow));
  }
  bench.report({
    name: 'Initial load to Kafka: speed against Debezium',
    value: peer.seconds / ours.seconds,
    unit: 'x',
    target: { atLeast: 4 },
    detail: `${rows} rows in ${ours.seconds.toFixed(1)} s against ${peer.seconds.toFixed(1)} s`,
  });
}

/** Commits single rows at a steady rate, and gives the time from just before each commit until a consumer has it. */
async function measureLatency(site: Site, name: string, firstId: number): Promise<{ p50: number; p99: number }> {
  const { bench, postgres } = site.servers;
  const [warmUp, measured] = [bench.sized(10 * COMMITS_PER_SECOND), bench.sized(10 * COMMITS_PER_SECOND)];
  const { reader, topics } = await site.arrivals(name);
  const pool = new pg.Pool({ connectionString: postgres.url(site.database), max: 8 });
  const sentAtMs = new Map<number, number>();
  const latencies: number[] = [];
  const consume = async () => {
    for (let offset = 0, deadline = Date.now() + 90_000; latencies.length < measured;) {
      if (Date.now() > deadline) throw new Error(`${name} delivered ${latencies.length} of ${measured} commits.`);
      const { records, next } = await reader.fetch(topics[0]!, 0, offset, 500);
      offset = next;
      for (const id of records.map(({ key }) => Number(/\d+/.exec(String(key))![0]))) {
        if (id >= firstId + warmUp) latencies.push(performance.now() - sentAtMs.get(id)!);
      }
    }
  };
  const produce = async () => {
    const commits: Promise<unknown>[] = [];
    for (let count = 0, startMs = performance.now(); count < warmUp + measured; count++) {
      const earlyMs = startMs + (1000 * count) / COMMITS_PER_SECOND - performance.now();
      if (earlyMs > 0) await sleep(earlyMs);
      sentAtMs.set(firstId + count, performance.now());
      commits.push(
        pool.query({ name: 'add', text: "INSERT INTO bulk (id, name) VALUES ($1, 'x')", values: [firstId + count] }),
      );
    }
    await Promise.all(commits);
  };
  await Promise.all([consume(), produce()]);
  reader.close();
  await pool.end();
  latencies.sort((left, right) => left - right);
  return { p50: latencies[Math.floor(0.5 * measured)]!, p99: latencies[Math.floor(0.99 * measured)]! };
}

async function compareLatency(servers: Servers): Promise<void> {
  const site = await Site.create(servers, 'latency', bulk, { once: {}, least: { delivery: 'at-least-once' } });
  let firstId = 0;
  const ours = async (name: string) => {
    const runs = [site.tailrace.spawn(['logger', 'run', 'source']), site.tailrace.spawn(['publish', 'run', name])];
    await site.tailrace.wait(name);
    const result = await measureLatency(site, name, (firstId += 1e7));
    await Promise.all(runs.map((run) => run.stop()));
    return result;
  };
  const theirs = async (tuning: 'default' | 'latency') => {
    const debezium = await startDebezium(await site.peer(`peer_${tuning}`, tuning, false));
    await debezium.streaming();
    return measureLatency(site, `peer_${tuning}`, (firstId += 1e7)).finally(() => debezium.stop());
  };
  const pairs = [
    ['exactly once, against default Debezium', await ours('once'), await theirs('default'), 0.1],
    ['at least once, against Debezium tuned for latency', await ours('least'), await theirs('latency'), 1],
  ] as const;
  for (const [what, own, peer, atMost] of pairs) {
    const [ownText, peerText] = [own, peer].map(({ p50, p99 }) => `${p50.toFixed(1)} and ${p99.toFixed(1)} ms`);
    servers.bench.report({
      name: `Commit to consumer, p99: ${what}`,
      value: own.p99 / peer.p99,
      unit: 'x',
      target: { atMost },
      detail: `p50 and p99 at ${COMMITS_PER_SECOND} commits/s: ${ownText} against ${peerText}`,
    });
  }
}

const suite: Suite = async (bench) => {
  const settings = { max_wal_size: '8GB', autovacuum: 'off', max_replication_slots: '20' };
  const [postgres, kafka] = await Promise.all([
    startPostgres({ durable: true, settings }),
    startKafka({ tuned: true }),
  ]);
  bench.onEnd(() => postgres.stop());
  bench.onEnd(() => kafka.stop());
  const servers = { bench, postgres, kafka };
  for (const workload of [bulk, oltp]) if (bench.wants(workload.name)) await drainBacklog(servers, workload);
  if (bench.wants('load')) await loadTable(servers);
  if (bench.wants('latency')) await compareLatency(servers);
};
export default suite;
