import { watchUsage } from '@/bench/measure';
import { startQuietPostgres } from '@/bench/postgres-group';
import { bulk, bulkRows, digestOf } from '@/bench/postgres-workloads';
import type { Suite } from '@/bench/suite';
import { Installation } from '@/demo/installation';
import type { Verdict } from '@/server/schemas/verification';

/** Each time is of the whole command, with its start and its snapshots. */
const suite: Suite = async (bench) => {
  const [source, target] = [await startQuietPostgres(bench), await startQuietPostgres(bench)];
  const rows = bench.sized(4_000_000);
  bench.say(`Writing and loading ${rows} rows`);
  await source.query('postgres', 'CREATE DATABASE shop');
  await target.query('postgres', 'CREATE DATABASE copy');
  await bulk.prepare(source, 'shop');
  await source.query('shop', bulkRows(1, rows));

  const tailrace = await Installation.create();
  bench.onEnd(() => tailrace.remove());
  await tailrace.apply({
    connections: { source: { url: source.url('shop') }, target: { url: target.url('copy') } },
    groups: { source: { connection: 'source', tables: bulk.registrations } },
    extractions: { copy: { group: 'source', target: 'target', mode: 'batch' } },
  });
  await tailrace.run('extract', 'run', 'copy', '--until-end');
  for (const sql of ['VACUUM ANALYZE', 'CHECKPOINT'])
    await Promise.all([source.query('shop', sql), target.query('copy', sql)]);

  const verify = async (different: number, ...flags: string[]) => {
    const invocation = tailrace.spawn(['verify', 'copy', '--json', ...flags]);
    const stopWatching = watchUsage(invocation.pid);
    const { stdout, stderr } = await invocation.ended;
    const usage = stopWatching();
    const found = stdout ? (JSON.parse(stdout) as Verdict).tables[0] : undefined;
    if (found?.rows !== rows || found.different !== different || found.missing + found.extra > 0)
      throw new Error(`${different} rows differ, and verify says otherwise.\n${stdout}${stderr}`);
    const detail = `${rows} rows in ${usage.seconds.toFixed(1)} s on ${usage.cpuSeconds.toFixed(1)} CPU-s and ${usage.peakMegabytes.toFixed(0)} MB`;
    return { ...usage, value: rows / usage.seconds, detail };
  };

  const { value, detail } = await verify(0);
  bench.report({
    name: 'Verify: equal PostgreSQL tables',
    value,
    unit: 'rows/s',
    target: { atLeast: 500_000 },
    detail,
  });

  if (bench.wants('repair')) {
    const planted = Math.floor(rows / 1000);
    await target.query('copy', 'UPDATE bulk SET amount = amount + 1 WHERE id % 1000 = 0');
    const { value, detail } = await verify(planted, '--repair');
    if ((await digestOf(target, 'copy', bulk.tables)) !== (await digestOf(source, 'shop', bulk.tables)))
      throw new Error('The repair left a difference.');
    bench.report({ name: 'Verify: finding and repairing one row in 1,000', value, unit: 'rows/s', detail });
  }

  if (!bench.wants('memory')) return;
  await target.query('copy', 'ALTER TABLE bulk DROP score; ALTER TABLE bulk ADD score double precision DEFAULT -1');
  const worst = await verify(rows);
  bench.report({
    name: 'Verify: memory when every row differs',
    value: worst.peakMegabytes,
    unit: 'MB',
    target: { atMost: 400 },
    detail: worst.detail,
  });
};
export default suite;
