import { setTimeout as sleep } from 'node:timers/promises';
import { positionOf, writeLongLog } from '@/bench/long-log';
import { measureTailrace, timeSeconds } from '@/bench/measure';
import { startQuietPostgres } from '@/bench/postgres-group';
import { bulk, bulkRows, digestOf } from '@/bench/postgres-workloads';
import type { Bench, Suite } from '@/bench/suite';
import { Installation } from '@/demo/installation';
import type { PostgresServer } from '@/demo/servers/postgres';
import { isChange } from '@/server/changes/block';
import { BlockCursor } from '@/server/changes/block-cursor';
import type { Checkpoint } from '@/server/changes/token';
import { requireGroup } from '@/server/control/groups';
import { fromJson } from '@/server/control/metadata';
import type { LogFolder } from '@/server/log/folder';
import { findLogEnd, LogReader } from '@/server/log/reader';
import { seekTime } from '@/server/log/seek';

const { signal } = new AbortController();

async function setUp(bench: Bench, server: PostgresServer, database: string, config: object): Promise<Installation> {
  for (const name of [database, `${database}_copy`]) await server.query('postgres', `CREATE DATABASE ${name}`);
  await bulk.prepare(server, database);
  const tailrace = await Installation.create();
  bench.onEnd(() => tailrace.remove());
  await tailrace.apply({
    connections: { source: { url: server.url(database) }, copy: { url: server.url(`${database}_copy`) } },
    ...config,
  });
  // So that this process finds its log folders and keys.
  process.env.TAILRACE_HOME = tailrace.home;
  return tailrace;
}

async function readRate(folder: LogFolder, expected: number): Promise<number> {
  const cursor = new BlockCursor();
  let changes = 0;
  const seconds = await timeSeconds(async () => {
    for await (const { bytes } of new LogReader(folder, { until: await findLogEnd(folder, 'closed'), signal })) {
      for (cursor.open(bytes); cursor.next();) if (isChange(cursor.kind)) changes++;
    }
  });
  if (changes !== expected) throw new Error(`The log holds ${changes} of ${expected} changes.`);
  return changes / seconds;
}

const group = { connection: 'source', tables: bulk.registrations };
const encryption = { password: 'bench' };

/** Two groups of each kind log the same backlog in turn, and the faster of each pair counts. */
async function encodings(bench: Bench, server: PostgresServer): Promise<void> {
  const changes = bench.sized(1_000_000);
  const kinds = {
    plain: group,
    encrypted: { ...group, encryption },
    compressed: { ...group, encryption, compression: 'lz4' },
  };
  const runs = [1, 2].flatMap((round) =>
    Object.entries(kinds).map(([kind, config]) => ({ kind, config, name: `${kind}${round}` })),
  );
  const tailrace = await setUp(bench, server, 'encodings', {
    groups: Object.fromEntries(runs.map(({ name, config }) => [name, config])),
  });
  await bulk.write(server, 'encodings', changes);
  await server.query('encodings', 'CHECKPOINT');
  const best: Record<string, number> = {};
  for (const { kind, name } of runs) {
    best[kind] = Math.min(
      best[kind] ?? Infinity,
      (await measureTailrace(tailrace, 'logger', 'run', name, '--until-end')).seconds,
    );
  }
  for (const kind of Object.keys(kinds)) {
    const value = await readRate((await requireGroup(`${kind}1`)).folder, changes);
    bench.report({
      name: `Log files, ${kind}: reading`,
      value,
      unit: 'changes/s',
      target: { atLeast: 2_000_000 },
      detail: `${changes} bulk changes`,
    });
    if (kind === 'plain') continue;
    bench.report({
      name: `Log files, ${kind}: Logger speed against plain`,
      value: best.plain! / best[kind]!,
      unit: 'x',
      target: kind === 'encrypted' ? { atLeast: 0.9 } : undefined,
      detail: `${best[kind]!.toFixed(1)} s against ${best.plain!.toFixed(1)} s`,
    });
  }
}

async function longLog(bench: Bench, server: PostgresServer): Promise<void> {
  const files = bench.sized(100_000);
  const tailrace = await setUp(bench, server, 'long', {
    groups: { source: group },
    extractions: { copy: { group: 'source', target: 'copy' } },
  });
  const { folder, row } = await requireGroup('source');
  const startMs = Date.now() - 3_600_000;
  writeLongLog(folder, files, startMs, fromJson<Checkpoint>(row.origin));
  const rebuild = await measureTailrace(tailrace, 'cdct', 'rebuild', 'source');
  bench.report({ name: 'Long log: CDCT rebuild', value: rebuild.seconds, unit: 's', detail: `${files} files` });

  const seeks = {
    async token(number: number) {
      for await (const { end } of new LogReader(folder, { after: positionOf(number - 1), signal }))
        return end?.position === positionOf(number);
    },
    time: async (number: number) => (await seekTime(folder, startMs + number))?.position === positionOf(number - 1),
  };
  for (const [kind, seek] of Object.entries(seeks)) {
    let slowest = 0;
    for (let step = 1; step < 20; step++) {
      const number = Math.ceil((files * step) / 20);
      slowest = Math.max(
        slowest,
        await timeSeconds(
          async () => (await seek(number)) || Promise.reject(new Error(`The seek missed file ${number}.`)),
        ),
      );
    }
    bench.report({
      name: `Long log: seek to a ${kind}`,
      value: slowest * 1000,
      unit: 'ms',
      target: { atMost: 100 },
      detail: `the slowest of 19, in ${files} files`,
    });
  }
  await restarts(bench, server, tailrace, files);
}

/** From the SIGKILL of a worker, with the open file nearly full, until a row written after it is in the target. */
async function restarts(bench: Bench, server: PostgresServer, tailrace: Installation, files: number): Promise<void> {
  const listener = tailrace.start();
  await tailrace.wait('copy');
  await bulk.write(server, 'long', 220_000);
  await tailrace.wait('copy');
  for (const [at, worker] of ['extraction copy', 'logger source'].entries()) {
    const id = 1_000_000 + at;
    const value = await timeSeconds(async () => {
      process.kill(listener.workers().get(worker)!, 'SIGKILL');
      await server.query('long', bulkRows(id, id));
      while ((await server.query('long_copy', `SELECT FROM bulk WHERE id = ${id}`)).length === 0) await sleep(20);
    });
    bench.report({
      name: `Long log: restart of the ${worker.split(' ')[0]} after SIGKILL`,
      value,
      unit: 's',
      target: { atMost: 2 },
      detail: `${files} files`,
    });
  }
  if ((await digestOf(server, 'long', bulk.tables)) !== (await digestOf(server, 'long_copy', bulk.tables)))
    throw new Error('The target differs.');
}

const suite: Suite = async (bench) => {
  const server = await startQuietPostgres(bench);
  if (bench.wants('encodings')) await encodings(bench, server);
  if (bench.wants('long log')) await longLog(bench, server);
};
export default suite;
