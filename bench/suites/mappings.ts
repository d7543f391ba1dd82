import { measureTailrace } from '@/bench/measure';
import { type Backlog, PostgresGroup, startQuietPostgres } from '@/bench/postgres-group';
import { bulk, digestOf } from '@/bench/postgres-workloads';
import { runLogger } from '@/bench/logged-changes';
import type { Suite } from '@/bench/suite';

const TARGET = { atLeast: 0.7 };
const MASK_KEY = 'the key of this benchmark';
/** It passes nearly every row, so that the target has as much to do as without it. */
const FILTER = "account >= 100 AND day >= '2020-01-01'";
const GROSS = 'round(amount * 1.19, 2)';

/** Each mask, and SQL that gives the same. pgcrypto need not be installed, so HMAC is spelt out. */
const MASKS = {
  partial: "repeat('*', length(name) - 4) || right(name, 4)",
  hash: `encode(sha256(${padded(0x5c)} || sha256(${padded(0x36)} || convert_to(name, 'UTF8'))), 'hex')`,
};

function padded(pad: number): string {
  const block = Buffer.alloc(64);
  block.write(MASK_KEY);
  return `'\\x${Buffer.from(block.map((byte) => byte ^ pad)).toString('hex')}'::bytea`;
}

const backlog: Backlog = { ...bulk, registrations: [{ name: 'public.bulk', replicaIdentity: 'full' }] };

const suite: Suite = async (bench) => {
  const changes = bench.sized(1_000_000);
  const [source, target] = [await startQuietPostgres(bench), await startQuietPostgres(bench)];
  const names = ['plain', ...Object.keys(MASKS)];
  for (const name of names) await target.query('postgres', `CREATE DATABASE ${name}`);
  const extraction = (name: string) => ({
    group: 'source',
    target: name,
    mode: 'batch',
    initialLoad: false,
    ...(name !== 'plain' && {
      maskKey: MASK_KEY,
      tables: [{ name: 'public.bulk', filter: FILTER, columns: { name: { mask: name }, gross: { value: GROSS } } }],
    }),
  });
  const group = await PostgresGroup.create(bench, source, backlog, changes, () => ({
    connections: Object.fromEntries(names.map((name) => [name, { url: target.url(name) }])),
    extractions: Object.fromEntries(names.map((name) => [name, extraction(name)])),
  }));
  await runLogger(group.tailrace);

  const deliver = async (name: string, expected: string) => {
    await target.query(name, 'CHECKPOINT');
    const usage = await measureTailrace(group.tailrace, 'extract', 'run', name, '--until-end');
    const [wanted, found] = await Promise.all([
      digestOf(source, group.database, [expected]),
      digestOf(target, name, ['bulk']),
    ]);
    if (found !== wanted) throw new Error(`${name} in the target holds ${found}, and should hold ${wanted}.`);
    return usage;
  };
  const plain = await deliver('plain', 'bulk');
  for (const [mask, sql] of Object.entries(MASKS).filter(([name]) => bench.wants(name))) {
    const columns = `id, account, amount, settled, at, day, reference, ${sql}, note, score, ${GROSS}`;
    const mapped = await deliver(mask, `(SELECT ${columns} FROM bulk WHERE ${FILTER})`);
    const [ours, theirs] = [mapped, plain].map(
      ({ seconds, childCpuSeconds }) => `${seconds.toFixed(1)} s (the worker ${childCpuSeconds.toFixed(1)} CPU-s)`,
    );
    bench.report({
      name: `Log files to PostgreSQL with a filter, a ${mask} mask and a computed column: speed against none`,
      value: plain.seconds / mapped.seconds,
      unit: 'x',
      target: TARGET,
      detail: `${changes} inserts in ${ours}, against ${theirs}`,
    });
  }
};
export default suite;
