import { join } from 'node:path';
import { measureTailrace, timeSeconds } from '@/bench/measure';
import { bulk, bulkRows, digestOf } from '@/bench/postgres-workloads';
import { memoryResult, type Suite } from '@/bench/suite';
import { Installation } from '@/demo/installation';
import { run } from '@/demo/servers/child';
import { startPostgres } from '@/demo/servers/postgres';

const PIPE = '"$0" -X "$1" -c "COPY bulk TO STDOUT" | "$0" -X "$2" -c "COPY bulk FROM STDIN"';

/** Both sides end with the rows and the primary key. The peer runs both ways round, and its faster time counts. */
const suite: Suite = async (bench) => {
  const start = async (...databases: string[]) => {
    const server = await startPostgres({ durable: true, settings: { max_wal_size: '8GB', autovacuum: 'off' } });
    bench.onEnd(() => server.stop());
    for (const database of databases) await server.query('postgres', `CREATE DATABASE ${database}`);
    return server;
  };
  const [source, target] = [await start('shop'), await start('ours', 'key_first', 'key_last')];
  const rows = bench.sized(4_000_000);
  bench.say(`Writing ${rows} rows`);
  await bulk.prepare(source, 'shop');
  for (const sql of [bulkRows(1, rows), 'VACUUM ANALYZE', 'CHECKPOINT']) await source.query('shop', sql);

  const pipeInto = async (database: string, keyLast: boolean) => {
    await bulk.prepare(target, database);
    if (keyLast) await target.query(database, 'ALTER TABLE bulk DROP CONSTRAINT bulk_pkey');
    await target.query(database, 'CHECKPOINT');
    return timeSeconds(async () => {
      await run('sh', ['-c', PIPE, join(source.binDir, 'psql'), source.url('shop'), target.url(database)]);
      if (keyLast) await target.query(database, 'ALTER TABLE bulk ADD PRIMARY KEY (id)');
    });
  };
  const [keyFirst, keyLast] = [await pipeInto('key_first', false), await pipeInto('key_last', true)];

  const tailrace = await Installation.create();
  bench.onEnd(() => tailrace.remove());
  await tailrace.apply({
    connections: { source: { url: source.url('shop') }, target: { url: target.url('ours') } },
    groups: { source: { connection: 'source', tables: bulk.registrations } },
    extractions: { copy: { group: 'source', target: 'target', mode: 'batch' } },
  });
  await tailrace.run('logger', 'run', 'source', '--until-end');
  await target.query('ours', 'CHECKPOINT');
  const ours = await measureTailrace(tailrace, 'extract', 'run', 'copy', '--until-end');

  const wanted = await digestOf(source, 'shop', bulk.tables);
  for (const database of ['ours', 'key_first', 'key_last']) {
    const found = await digestOf(target, database, bulk.tables);
    if (found !== wanted) throw new Error(`${database} holds ${found}, and the source ${wanted}.`);
  }
  await target.query('ours', "SELECT 'bulk_pkey'::regclass");

  const cpu = `${ours.cpuSeconds.toFixed(1)} CPU-s (the worker ${ours.childCpuSeconds.toFixed(1)})`;
  bench.report({
    name: 'PostgreSQL initial load: speed against COPY piped into COPY',
    value: Math.min(keyFirst, keyLast) / ours.seconds,
    unit: 'x',
    target: { atLeast: 1 },
    detail: `${rows} rows in ${ours.seconds.toFixed(1)} s on ${cpu}, against ${keyFirst.toFixed(1)} s with the key in place and ${keyLast.toFixed(1)} s adding it after`,
  });
  bench.report(memoryResult('PostgreSQL initial load', ours.childPeakMegabytes));
};
export default suite;
