import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { describe, expect, test } from 'vitest';
import { PostgresSession } from '@/server/databases/postgres/session';
import { install } from '@/tests/e2e/flow';
import { RandomWriter, Replica } from '@/tests/sources/contract-workload';
import { useServer } from '@/tests/sources/postgres/database';
import { missing } from '@/tests/support/servers';
import { Consumer } from './consumer';

describe.skipIf(missing('postgres-18'))('PostgreSQL to files', () => {
  const { createDatabase } = useServer();

  async function setUp(extraction: object, sql?: string) {
    const [tailrace, database] = [await install(), await createDatabase(sql)];
    for (const name of sql ? [] : ['a', 'b']) await database.createTable(name);
    const out = join(tailrace.scratch.path, 'out');
    await tailrace.apply({
      connections: { shop: { url: database.url }, out: { url: pathToFileURL(out).href } },
      groups: { shop: { connection: 'shop', tables: ['public.*'], mode: 'batch' } },
      extractions: { nightly: { group: 'shop', target: 'out', mode: 'batch', ...extraction } },
    });
    return { tailrace, database, consumer: new Consumer(join(out, 'nightly')) };
  }

  test('batch runs that are killed at each step deliver every change once, to a consumer that removes files', async () => {
    const { tailrace, database, consumer } = await setUp({ format: 'jsonl' });
    const writer = new RandomWriter(await database.connect(), ['a', 'b'], 1);
    const write = async () => {
      for (let left = 15; left > 0; left--) await writer.transact();
      await tailrace.run('logger', 'run', 'shop', '--until-end');
    };
    const run = async (failpoint?: string) => {
      const { code } = await tailrace.spawn(['extract', 'run', 'nightly'], { TAILRACE_FAILPOINT: failpoint }).ended;
      expect(code, failpoint).toBe(failpoint ? 1 : 0);
      await consumer.take();
    };

    await write();
    await run('load-copied');
    expect(consumer.files.size).toBe(0);
    await run('files-moved');
    expect(consumer.files.size).toBe(1);
    await write();
    // A run's first commit holds only its tokens.
    await run('files-staged:2');
    await run('files-committed:2');
    expect([consumer.files.size, consumer.manifests.length]).toEqual([2, 0]);
    await run();
    await run();

    expect(consumer.manifests.map(({ files }) => files.length)).toEqual([4, 0]);
    consumer.expectAllListed();
    const changes = ['a', 'b'].flatMap((table) => consumer.changesOf(table)).filter(({ op }) => op !== 'truncate');
    expect(new Replica().apply(changes).rows).toEqual(new Replica().apply(writer.committed).rows);
  });

  test("PostgreSQL's own CSV reader gets every value back", async () => {
    const { tailrace, database, consumer } = await setUp(
      { format: 'csv' },
      `CREATE TABLE t (id int PRIMARY KEY, note text, data bytea);
       INSERT INTO t VALUES (1, NULL, NULL), (2, '', ''), (3, E'a,"b"\\r\\n\\\\.\\n é', '\\x00ff')`,
    );
    await tailrace.run('extract', 'run', 'nightly');
    await database.run(
      `CREATE TABLE back (${[1, 2, 3, 4, 5, 6, 7].map((at) => `c${at} text`)}, LIKE t, b1 int, b2 text, b3 bytea, s text)`,
    );
    const session = await new PostgresSession(database.url).connect();
    const file = readFileSync(join(consumer.folder, 'public.t', 'public.t.0000000001.csv'));
    await session.copyIn('COPY back FROM STDIN (FORMAT csv, HEADER)', [file]).finally(() => session.close());
    expect(await database.run('SELECT id, note, data FROM back')).toEqual(await database.run('TABLE t'));
  });
});
