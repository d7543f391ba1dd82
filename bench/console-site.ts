import { Installation } from '@/demo/installation';
import { startPostgres } from '@/demo/servers/postgres';
import { closeMetadata, metadata } from '@/server/control/metadata';
import { PASSWORD } from './console-session';
import type { Bench } from './suite';

const TABLES_PER_STATEMENT = 500;
const sqlTime = (secondsAgo: string) => `strftime('%Y-%m-%dT%H:%M:%f+00:00', 'now', -(${secondsAgo}) || ' seconds')`;
const counting = (count: number) =>
  `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${count})`;

/**
 * An installation with a long life behind it. Its tables, registrations and first log file are real. The other CDCT
 * entries and the token history are written straight into the metadata database.
 */
export async function largeInstallation(bench: Bench) {
  const sizes = {
    tables: bench.sized(5000),
    files: bench.sized(100_000),
    tokens: bench.sized(1_000_000),
    changes: bench.sized(400_000),
  };
  const server = await startPostgres({ settings: { max_locks_per_transaction: '512' } });
  bench.onEnd(() => server.stop());
  const tailrace = await Installation.create({ TAILRACE_ADMIN_PASSWORD: PASSWORD });
  bench.onEnd(() => tailrace.remove());

  for (const name of ['shop', 'warehouse']) await server.query('postgres', `CREATE DATABASE ${name}`);
  for (let first = 1; first <= sizes.tables; first += TABLES_PER_STATEMENT) {
    const last = Math.min(sizes.tables, first + TABLES_PER_STATEMENT - 1);
    await server.query(
      'shop',
      `DO $$ BEGIN FOR n IN ${first}..${last} LOOP
         EXECUTE format('CREATE TABLE t%s (id bigint PRIMARY KEY, customer int, total numeric(12,2), reference uuid, at timestamptz)', n);
       END LOOP; END $$`,
    );
  }
  const startedMs = Date.now();
  await tailrace.apply({
    connections: { shop: { url: server.url('shop') }, warehouse: { url: server.url('warehouse') } },
    groups: { shop: { connection: 'shop', tables: ['public.*'], mode: 'batch' } },
    extractions: { copy: { group: 'shop', target: 'warehouse', mode: 'batch' } },
  });
  bench.say(`Registered ${sizes.tables} tables in ${Date.now() - startedMs} ms.`);
  const loggedFrom = new Date().toISOString();
  await server.query(
    'shop',
    `INSERT INTO t1 SELECT n, n % 1000, n / 100.0, gen_random_uuid(), now() FROM generate_series(1, ${sizes.changes}) n`,
  );
  await tailrace.run('logger', 'run', 'shop', '--until-end');

  const outerEnvironment = process.env;
  process.env = tailrace.env as NodeJS.ProcessEnv;
  try {
    const database = await metadata();
    const counts = JSON.stringify({ inserts: 9000, updates: 900, deletes: 90, truncates: 0 });
    const tables = `{${Array.from({ length: 10 }, (_, at) => `"public.t${at + 2}":${counts}`).join()}}`;
    const [opened, closed] = [10, 0].map((more) => sqlTime(`3600 + ${more} + 10 * (${sizes.files} - i)`));
    await database.$executeRawUnsafe(`${counting(sizes.files - 1)}
      INSERT INTO LogFile (groupName, number, bytes, changes, uows, startPosition, endPosition, endRestart,
                           firstCommitAt, lastCommitAt, openedAt, closedAt, tables)
      SELECT 'shop', i + 1, 10000000 + i, 99900, 5000, printf('%016X', i), printf('%016X', i + 1), printf('%040X', i),
             ${opened}, ${closed}, ${opened}, ${closed}, '${tables}' FROM n`);
    // Within the last hour, or the Listener would thin them.
    await database.$executeRawUnsafe(`${counting(sizes.tokens)}
      INSERT INTO TokenHistory (applicationName, tableName, sequence, restart, reason, at)
      SELECT 'copy', CASE WHEN i % 2 THEN 'public.t' || (1 + i / 2 % ${sizes.tables}) END, printf('%016XFFFFFFFF', i),
             printf('%040X', i), 'commit', ${sqlTime('0')} FROM n`);
    const { id } = await database.registration.findFirstOrThrow({ where: { tableName: 't1' } });
    const { bytes } = await database.logFile.findFirstOrThrow({ where: { number: 1 } });
    return { tailrace, sizes, loggedFrom, registration: id, fileBytes: Number(bytes) };
  } finally {
    await closeMetadata();
    process.env = outerEnvironment;
  }
}
