import { setTimeout as sleep } from 'node:timers/promises';
import { measureTailrace, timeSeconds, type Usage } from '@/bench/measure';
import { MysqlGroup } from '@/bench/mysql-group';
import { bulk, type MysqlWorkload, oltp, oneTransaction, startBenchMysql } from '@/bench/mysql-workloads';
import { runLogger } from '@/bench/logged-changes';
import { type Bench, memoryResult, type Suite } from '@/bench/suite';
import type { MysqlServer } from '@/demo/servers/mysql';

/** The target server holds both the replica's database and ours, so both write with the same settings. */
interface Servers {
  source: MysqlServer;
  target: MysqlServer;
}

const copyOf = (workload: MysqlWorkload) => `our_${workload.tables[0]}`;

/** Our copy starts as the source does, so nothing is loaded. */
async function register(bench: Bench, { source, target }: Servers, workload: MysqlWorkload): Promise<MysqlGroup> {
  await target.query('', `CREATE DATABASE ${copyOf(workload)}`);
  await workload.prepare(target, copyOf(workload));
  return MysqlGroup.create(bench, source, workload, {
    connections: { target: { url: target.url(copyOf(workload)) } },
    extractions: { copy: { group: 'source', target: 'target', mode: 'batch', initialLoad: false } },
  });
}

async function extract(group: MysqlGroup): Promise<Usage> {
  await runLogger(group.tailrace);
  return measureTailrace(group.tailrace, 'extract', 'run', 'copy', '--until-end');
}

/** Like ours, its time starts with the log already on its own disk. */
async function runReplica({ source, target }: Servers): Promise<number> {
  const [end] = await source.query<{ gtids: string }>('', 'SELECT @@GLOBAL.gtid_executed AS gtids');
  await target.query('', 'START REPLICA IO_THREAD');
  const received = `SELECT 1 FROM performance_schema.replication_connection_status
                    WHERE GTID_SUBSET(?, CONCAT(RECEIVED_TRANSACTION_SET, ',', @@GLOBAL.gtid_executed))`;
  while ((await target.query('', received, [end!.gtids])).length === 0) await sleep(200);
  return timeSeconds(async () => {
    await target.query('', 'START REPLICA SQL_THREAD');
    await target.catchUp(source);
  });
}

async function checksums(server: MysqlServer, database: string, { tables }: MysqlWorkload): Promise<string> {
  const rows = await server.query<{ Checksum: number }>(database, `CHECKSUM TABLE ${tables.join()}`);
  return rows.map(({ Checksum }) => Checksum).join();
}

function reportMemory(bench: Bench, { name }: MysqlWorkload, ours: Usage, detail: string): void {
  bench.report(memoryResult(`Log files to MySQL, ${name}`, ours.childPeakMegabytes, detail));
}

async function applyBacklog(bench: Bench, servers: Servers, workload: MysqlWorkload, changes: number, atLeast: number) {
  const { source, target } = servers;
  const group = await register(bench, servers, workload);
  await target.catchUp(source);
  await target.query('', 'STOP REPLICA');
  await group.writeBacklog(changes);

  const ours = await extract(group);
  await target.query(copyOf(workload), `FLUSH TABLES ${workload.tables.join()} FOR EXPORT`);
  const peerSeconds = await runReplica(servers);
  const wanted = await checksums(source, group.database, workload);
  for (const database of [copyOf(workload), group.database]) {
    if ((await checksums(target, database, workload)) !== wanted)
      throw new Error(`${database} differs from the source.`);
  }

  const cpu = `${ours.cpuSeconds.toFixed(1)} CPU-s (the worker ${ours.childCpuSeconds.toFixed(1)})`;
  bench.report({
    name: `Log files to MySQL, ${workload.name}: speed against a replica`,
    value: peerSeconds / ours.seconds,
    unit: 'x',
    target: { atLeast },
    detail: `${changes} changes in ${ours.seconds.toFixed(1)} s on ${cpu}, against ${peerSeconds.toFixed(1)} s`,
  });
  reportMemory(bench, workload, ours, 'the peak of the worker');
}

async function applyOneTransaction(bench: Bench, servers: Servers): Promise<void> {
  const rows = bench.sized(10_000_000);
  await servers.target.query('', 'STOP REPLICA');
  const group = await register(bench, servers, oneTransaction);
  await group.writeBacklog(rows);
  const ours = await extract(group);
  const [found] = await servers.target.query<{ count: number; last: number }>(
    copyOf(oneTransaction),
    "SELECT COUNT(*) AS count, MAX(id) AS last FROM huge WHERE id > 0 AND note = REPEAT('x', 60)",
  );
  if (found!.count !== rows || found!.last !== rows)
    throw new Error(`The target holds ${found!.count} of ${rows} rows.`);
  reportMemory(bench, oneTransaction, ours, `${rows} rows in ${ours.seconds.toFixed(1)} s`);
}

const suite: Suite = async (bench) => {
  const servers = {
    source: await startBenchMysql(bench),
    target: await startBenchMysql(bench, { 'local-infile': 'ON' }),
  };
  await servers.target.follow(servers.source);
  if (bench.wants(bulk.name)) await applyBacklog(bench, servers, bulk, bench.sized(2_000_000), 1.8);
  if (bench.wants(oltp.name)) await applyBacklog(bench, servers, oltp, 4 * bench.sized(100_000), 2);
  if (bench.wants(oneTransaction.name)) await applyOneTransaction(bench, servers);
};
export default suite;
