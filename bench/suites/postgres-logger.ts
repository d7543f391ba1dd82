import { readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { Child } from '@/demo/servers/child';
import type { PostgresServer } from '@/demo/servers/postgres';
import { cellOffsets, locateCells } from '@/server/changes/row';
import { type Usage, watchUsage } from '@/bench/measure';
import { type Backlog, oneTransaction, PostgresGroup, startQuietPostgres } from '@/bench/postgres-group';
import { bulk, oltp } from '@/bench/postgres-workloads';
import { forEachLogged, logOneTransaction, runLogger } from '@/bench/logged-changes';
import { type Bench, memoryResult, type Suite } from '@/bench/suite';

/** The number of new rows, and a checksum of their bytes in order. */
class Digest {
  rows = 0;
  checksum = 0;

  add(row: Buffer): void {
    this.rows++;
    this.checksum = crc32(row, this.checksum);
  }
}

/** Drains a copy of the group's slot with the same plug-in and publication. */
async function runPeer({ server, database, tailrace, slot }: PostgresGroup): Promise<Usage & { digest: Digest }> {
  const file = join(tailrace.scratch.path, 'peer');
  const copySlot = `SELECT pg_current_wal_flush_lsn() AS lsn FROM pg_copy_logical_replication_slot('${slot}', '${slot}_peer')`;
  const [end] = await server.query<{ lsn: string }>(database, copySlot);
  const peer = new Child(join(server.binDir, 'pg_recvlogical'), [
    ...['--dbname', server.url(database), '--slot', `${slot}_peer`, '--start', '--no-loop', '--endpos', end!.lsn],
    ...['--option', 'proto_version=1', '--option', `publication_names=${slot}`, '--file', file],
  ]);
  const stopWatching = watchUsage(peer.pid!);
  if ((await peer.exited) !== 0) throw peer.failure('failed');
  const usage = stopWatching();
  const digest = digestPgoutput(await readFile(file));
  await rm(file);
  return { ...usage, digest };
}

/** The peer writes each message and a newline. These workloads have no deletes and no old rows. */
function digestPgoutput(bytes: Buffer): Digest {
  const [digest, cells] = [new Digest(), cellOffsets(100)];
  const afterText = (start: number) => bytes.indexOf(0, start) + 1;
  for (let at = 0; at < bytes.length; at++) {
    const type = String.fromCharCode(bytes[at]!);
    if (type === 'B' || type === 'C') {
      at += type === 'B' ? 21 : 26;
    } else if (type === 'R') {
      at = afterText(afterText(at + 5)) + 3;
      for (let columns = bytes.readUInt16BE(at - 2); columns > 0; columns--) at = afterText(at + 1) + 8;
    } else {
      digest.add(bytes.subarray(at + 6, (at = locateCells(bytes, at + 6, cells))));
    }
  }
  return digest;
}

async function drainBacklog(bench: Bench, server: PostgresServer, workload: Backlog): Promise<void> {
  const changes = 4 * bench.sized(500_000);
  const group = await PostgresGroup.create(bench, server, workload, changes);
  const peer = await runPeer(group);
  const ours = await runLogger(group.tailrace);
  const logged = new Digest();
  await forEachLogged(group.tailrace, ({ bytes, after, end }) => logged.add(bytes.subarray(after, end)));
  if (logged.rows !== changes || logged.checksum !== peer.digest.checksum) {
    throw new Error(`The log holds ${JSON.stringify(logged)}, and the peer's file ${JSON.stringify(peer.digest)}.`);
  }
  const name = `PostgreSQL Logger, ${workload.name}`;
  bench.report({
    name: `${name}: speed against pg_recvlogical`,
    value: peer.seconds / ours.seconds,
    unit: 'x',
    target: { atLeast: 1.7 },
    detail: `${changes} changes in ${ours.seconds.toFixed(1)} s against ${peer.seconds.toFixed(1)} s`,
  });
  bench.report({
    name: `${name}: CPU against pg_recvlogical`,
    value: ours.cpuSeconds / peer.cpuSeconds,
    unit: 'x',
    target: { atMost: 0.5 },
    detail: `${ours.cpuSeconds.toFixed(1)} s (the worker ${ours.childCpuSeconds.toFixed(1)} s) against ${peer.cpuSeconds.toFixed(1)} s`,
  });
  bench.report(memoryResult(name, ours.childPeakMegabytes));
}

const suite: Suite = async (bench) => {
  const server = await startQuietPostgres(bench);
  for (const workload of [bulk, oltp]) if (bench.wants(workload.name)) await drainBacklog(bench, server, workload);
  if (!bench.wants(oneTransaction.name)) return;
  const rows = bench.sized(10_000_000);
  const { tailrace } = await PostgresGroup.create(bench, server, oneTransaction, rows);
  await logOneTransaction(bench, 'PostgreSQL', tailrace, rows);
};
export default suite;
