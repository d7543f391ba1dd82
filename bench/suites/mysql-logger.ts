import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { type Usage, watchUsage } from '@/bench/measure';
import { MysqlGroup } from '@/bench/mysql-group';
import { bulk, type MysqlWorkload, oltp, oneTransaction, startBenchMysql } from '@/bench/mysql-workloads';
import { forEachLogged, logOneTransaction, runLogger } from '@/bench/logged-changes';
import { type Bench, memoryResult, type Suite } from '@/bench/suite';
import { Child } from '@/demo/servers/child';
import type { MysqlServer } from '@/demo/servers/mysql';
import { readRow } from '@/server/changes/row';
import type { Column } from '@/server/changes/table';

/** Reads the same binlog from the same server, and writes its rows to a file, with no fsync and no base64 copy. */
async function runPeer({ server, tailrace }: MysqlGroup, files: string[]): Promise<Usage> {
  const { hostname, port, username, password } = new URL(server.url());
  const file = join(tailrace.scratch.path, 'peer');
  const peer = new Child(
    join(server.binDir, 'mysqlbinlog'),
    [
      ...['--no-defaults', '--read-from-remote-server', `--host=${hostname}`, `--port=${port}`, `--user=${username}`],
      ...['--get-server-public-key', '--verbose', '--base64-output=DECODE-ROWS', `--result-file=${file}`, ...files],
    ],
    { env: { MYSQL_PWD: password } },
  );
  const stopWatching = watchUsage(peer.pid!);
  if ((await peer.exited) !== 0) throw peer.failure('failed');
  const usage = stopWatching();
  await rm(file);
  return usage;
}

/** A column in SQL, as its canonical text. */
function canonicalSql({ name, type }: Column): string {
  if (type.kind !== 'timestamp') return name;
  return `CONCAT(TRIM(TRAILING '.' FROM TRIM(TRAILING '0' FROM ${name})), '${type.zone ? '+00' : ''}')`;
}

/** The last image of each logged row must be the row as the server has it. */
async function checkLog(group: MysqlGroup, changes: number): Promise<void> {
  const tables = new Map<string, { columns: Column[]; checksums: Map<string, number> }>();
  let count = 0;
  await forEachLogged(group.tailrace, ({ shape, bytes, after }) => {
    if (!tables.has(shape.name)) tables.set(shape.name, { columns: shape.columns, checksums: new Map() });
    const values = readRow(bytes, after).filter((value) => value !== null);
    tables.get(shape.name)!.checksums.set(values[0]!, crc32(values.join('|')));
    count++;
  });
  if (count !== changes) throw new Error(`The log holds ${count} of ${changes} changes.`);
  for (const [table, { columns, checksums }] of tables) {
    const rows = await group.server.query<{ id: number; checksum: number }>(
      group.database,
      `SELECT id, CRC32(CONCAT_WS('|', ${columns.map(canonicalSql).join()})) AS checksum FROM ${table}`,
    );
    const matching = rows.filter(({ id, checksum }) => checksums.get(String(id)) === checksum).length;
    if (matching !== checksums.size) throw new Error(`${checksums.size - matching} logged rows of ${table} are wrong.`);
  }
}

async function drainBacklog(bench: Bench, server: MysqlServer, workload: MysqlWorkload): Promise<void> {
  const changes = 4 * bench.sized(500_000);
  const group = await MysqlGroup.create(bench, server, workload);
  const peer = await runPeer(group, await group.writeBacklog(changes));
  const ours = await runLogger(group.tailrace);
  await checkLog(group, changes);
  const name = `MySQL Logger, ${workload.name}`;
  bench.report({
    name: `${name}: speed against mysqlbinlog -v`,
    value: peer.seconds / ours.seconds,
    unit: 'x',
    target: { atLeast: 2 },
    detail:
      `${changes} changes in ${ours.seconds.toFixed(1)} s against ${peer.seconds.toFixed(1)} s; CPU ${ours.cpuSeconds.toFixed(1)} s ` +
      `(the worker ${ours.childCpuSeconds.toFixed(1)} s) against ${peer.cpuSeconds.toFixed(1)} s`,
  });
  bench.report(memoryResult(name, ours.childPeakMegabytes));
}

const suite: Suite = async (bench) => {
  const server = await startBenchMysql(bench);
  for (const workload of [bulk, oltp]) if (bench.wants(workload.name)) await drainBacklog(bench, server, workload);
  if (!bench.wants(oneTransaction.name)) return;
  const rows = bench.sized(10_000_000);
  const group = await MysqlGroup.create(bench, server, oneTransaction);
  await group.writeBacklog(rows);
  await logOneTransaction(bench, 'MySQL', group.tailrace, rows);
};
export default suite;
