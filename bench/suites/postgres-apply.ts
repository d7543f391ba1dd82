import { setTimeout as sleep } from 'node:timers/promises';
import { Installation } from '@/demo/installation';
import { type PostgresServer, startPostgres } from '@/demo/servers/postgres';
import { SessionSet } from '@/server/databases/postgres/session';
import { measureTailrace, timeSeconds } from '@/bench/measure';
import { bulk, digestOf, oltp, type PostgresWorkload } from '@/bench/postgres-workloads';
import { type Bench, memoryResult, type Suite } from '@/bench/suite';

const SPEED_TARGETS = { bulk: 1.4, OLTP: 2 };

interface Servers {
  source: PostgresServer;
  target: PostgresServer;
}

type Tables = Pick<PostgresWorkload, 'tables' | 'registrations' | 'prepare'>;

async function createCopy(server: PostgresServer, database: string, { prepare }: Tables): Promise<void> {
  await server.query('postgres', `CREATE DATABASE ${database}`);
  await prepare(server, database);
}

/** The target starts as the source does, so nothing is loaded. */
async function register(bench: Bench, { source, target }: Servers, database: string, tables: Tables) {
  for (const server of [source, target]) await createCopy(server, database, tables);
  const tailrace = await Installation.create();
  bench.onEnd(() => tailrace.remove());
  await tailrace.apply({
    connections: { source: { url: source.url(database) }, target: { url: target.url(database) } },
    groups: { source: { connection: 'source', tables: tables.registrations } },
    extractions: { copy: { group: 'source', target: 'target', mode: 'batch', initialLoad: false } },
  });
  return tailrace;
}

async function requireSame({ source, target }: Servers, database: string, copy: string, tables: string[]) {
  const [wanted, found] = await Promise.all([digestOf(source, database, tables), digestOf(target, copy, tables)]);
  if (found !== wanted) throw new Error(`${copy} in the target holds ${found}, and the source ${wanted}.`);
}

/** Applies the backlog from a copy of the group's slot. */
async function runSubscription({ source, target }: Servers, database: string, copy: string): Promise<number> {
  const [origin] = await source.query<{ publication: string; end: string }>(
    database,
    `SELECT pubname AS publication, pg_current_wal_flush_lsn() AS end
     FROM pg_publication, pg_copy_logical_replication_slot(pubname, '${copy}')`,
  );
  const { publication, end } = origin!;
  return new SessionSet(target.url(copy)).using({}, async (session) => {
    await session.execute('CHECKPOINT');
    const seconds = await timeSeconds(async () => {
      await session.execute(`CREATE SUBSCRIPTION ${copy} CONNECTION '${source.url(database)}' PUBLICATION ${publication}
                             WITH (create_slot = false, copy_data = false)`);
      while (!(await session.execute('SELECT FROM pg_stat_subscription WHERE received_lsn >= $1', [end])))
        await sleep(50);
    });
    await session.execute(`DROP SUBSCRIPTION ${copy}`);
    return seconds;
  });
}

async function applyBacklog(bench: Bench, servers: Servers, workload: PostgresWorkload): Promise<void> {
  const changes = 4 * bench.sized(500_000);
  const database = workload.name.toLowerCase();
  const copy = `${database}_peer`;
  const tailrace = await register(bench, servers, database, workload);
  await createCopy(servers.target, copy, workload);
  bench.say(`Writing ${changes} ${workload.name} changes`);
  await workload.write(servers.source, database, changes);
  await servers.source.query(database, 'CHECKPOINT');

  const peerSeconds = await runSubscription(servers, database, copy);
  await tailrace.run('logger', 'run', 'source', '--until-end');
  await servers.target.query(database, 'CHECKPOINT');
  const ours = await measureTailrace(tailrace, 'extract', 'run', 'copy', '--until-end');
  for (const delivered of [database, copy]) await requireSame(servers, database, delivered, workload.tables);

  const name = `Log files to PostgreSQL, ${workload.name}`;
  const cpu = `${ours.cpuSeconds.toFixed(1)} CPU-s (the worker ${ours.childCpuSeconds.toFixed(1)})`;
  bench.report({
    name: `${name}: speed against a subscription`,
    value: peerSeconds / ours.seconds,
    unit: 'x',
    target: { atLeast: SPEED_TARGETS[workload.name] },
    detail: `${changes} changes in ${ours.seconds.toFixed(1)} s on ${cpu}, against ${peerSeconds.toFixed(1)} s`,
  });
  bench.report(memoryResult(name, ours.childPeakMegabytes));
}

async function applyOneTransaction(bench: Bench, servers: Servers): Promise<void> {
  const rows = bench.sized(10_000_000);
  const create = 'CREATE TABLE huge (id bigint, note text); ALTER TABLE huge REPLICA IDENTITY FULL';
  const tailrace = await register(bench, servers, 'huge', {
    tables: ['huge'],
    registrations: ['public.huge'],
    prepare: async (server) => void (await server.query('huge', create)),
  });
  bench.say(`Writing one transaction of ${rows} rows`);
  await servers.source.query('huge', `INSERT INTO huge SELECT generate_series(1, ${rows}), repeat('x', 20)`);
  await tailrace.run('logger', 'run', 'source', '--until-end');
  const { seconds, childPeakMegabytes } = await measureTailrace(tailrace, 'extract', 'run', 'copy', '--until-end');
  await requireSame(servers, 'huge', 'huge', ['huge']);
  bench.report(
    memoryResult(
      'Log files to PostgreSQL, one transaction',
      childPeakMegabytes,
      `${rows} rows in ${seconds.toFixed(1)} s`,
    ),
  );
}

const suite: Suite = async (bench) => {
  const start = async () => {
    // A new subscription's worker can wait for wal_retrieve_retry_interval before it starts.
    const settings = { max_wal_size: '8GB', autovacuum: 'off', wal_retrieve_retry_interval: '10ms' };
    const server = await startPostgres({ durable: true, settings });
    bench.onEnd(() => server.stop());
    return server;
  };
  const servers = { source: await start(), target: await start() };
  for (const workload of [bulk, oltp]) if (bench.wants(workload.name)) await applyBacklog(bench, servers, workload);
  if (bench.wants('one transaction')) await applyOneTransaction(bench, servers);
};
export default suite;
