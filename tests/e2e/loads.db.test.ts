import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { useServer as useMysql } from '@/tests/sources/mysql/database';
import { missing } from '@/tests/support/servers';
import { eventually, install, ORDERS, useFlows } from './flow';

/** Few rows on many pages, so that the table is loaded in six ranges. Some values are stored out of line. */
const SPARSE = `
  CREATE TABLE big (id integer PRIMARY KEY, n integer, filler text, long text) WITH (fillfactor = 10);
  ALTER TABLE big ALTER long SET STORAGE EXTERNAL;
  INSERT INTO big SELECT n, 0, repeat('x', 500), CASE WHEN n % 100 = 0 THEN repeat(md5(n::text), 100) END
  FROM generate_series(1, 24000) n;
  CREATE INDEX big_recent ON big (n DESC) WHERE n > 0; ANALYZE big;`;
const killedAfterParts = (count) => ({ TAILRACE_FAILPOINT: `load-part-copied:${count}` });
const FINGERPRINT = 'SELECT count(*), md5(string_agg(big::text, chr(10) ORDER BY id)) FROM big';

describe.skipIf(missing('postgres-18'))('loads from PostgreSQL', () => {
  const createFlow = useFlows();

  test('a killed load keeps its finished ranges, while rows move between them', async () => {
    const flow = await createFlow(SPARSE);
    const { tailrace, source, target } = flow;
    await flow.apply({}, { load: { copyIndexes: true } });
    await tailrace.spawn(['extract', 'run', 'copy', '--until-end'], killedAfterParts(1)).ended;
    const kept = await target.run('SELECT id, xmin::text FROM big WHERE id % 50 = 49 ORDER BY id');
    expect(kept.length).toBeGreaterThan(0);
    expect(kept.length).toBeLessThan(480);

    // Growing a row past its page's room moves it. Its long value is not logged again.
    await source.run(
      'DELETE FROM big WHERE id % 50 = 1',
      'ALTER TABLE big SET (fillfactor = 100); ALTER TABLE big ALTER filler SET STORAGE PLAIN',
      'VACUUM big',
      `UPDATE big SET n = n + 1, filler = repeat('y', 7700) WHERE id % 100 = 0`,
      'UPDATE big SET id = -id WHERE id % 50 = 2',
      `INSERT INTO big SELECT n, 1, 'new' FROM generate_series(30000, 30100) n`,
    );
    await tailrace.spawn(['extract', 'run', 'copy', '--until-end'], killedAfterParts(1)).ended;
    await source.run('UPDATE big SET n = n + 1 WHERE id % 50 IN (0, 3)', 'DELETE FROM big WHERE id % 500 = 0');

    tailrace.start();
    await tailrace.wait('copy');
    expect(await target.run(FINGERPRINT)).toEqual(await source.run(FINGERPRINT));
    expect(await target.run('SELECT id, xmin::text FROM big WHERE id % 50 = 49')).toEqual(expect.arrayContaining(kept));
    const indexes = `SELECT indexdef FROM pg_indexes WHERE tablename = 'big' ORDER BY 1`;
    expect(await target.run(indexes)).toEqual(await source.run(indexes));
    expect(await target.run('SELECT application FROM _tailrace_applications')).toEqual([{ application: 'copy' }]);
  });

  test('a killed load starts again once its table has been rewritten', async () => {
    const flow = await createFlow(SPARSE);
    await flow.apply();
    await flow.tailrace.spawn(['extract', 'run', 'copy', '--until-end'], killedAfterParts(2)).ended;
    await flow.source.run('ALTER TABLE big SET (fillfactor = 20)', 'VACUUM FULL big');
    expect((await flow.catchUp()).code).toBe(0);
    expect(await flow.target.run(FINGERPRINT)).toEqual(await flow.source.run(FINGERPRINT));
  });

  test.each(['continuous', 'real-time'])(
    'in %s mode, other tables stream during a throttled reload, which gives way to DDL',
    async (mode) => {
      const flow = await createFlow(ORDERS + SPARSE);
      const { tailrace, source, target } = flow;
      await flow.apply({}, { mode });
      tailrace.start();
      await tailrace.wait('copy');
      await flow.apply({}, { mode, load: { rowsPerSecond: 200 } });
      await tailrace.run('extract', 'reload', 'copy', 'big');
      const worker = async () => (await tailrace.status()).find(({ name }) => name === 'copy');
      await eventually(async () => (await worker()).activity?.load?.leftMs).toBeGreaterThan(5000);

      await source.run(`INSERT INTO orders VALUES (4, 'beside', 4)`, 'UPDATE big SET n = 7 WHERE id % 10 = 0');
      await eventually(() => target.run('SELECT name FROM orders WHERE id = 4')).toEqual([{ name: 'beside' }]);
      await source.run(`SET lock_timeout = '20s'; ALTER TABLE big ALTER n SET DEFAULT 1`);
      expect(await worker()).toMatchObject({ state: 'loading', activity: { load: { tables: ['public.big'] } } });
      expect((await tailrace.attempt('wait', 'copy', '--timeout', '1')).code).toBe(1);

      let writing = true;
      const writer = (async () => {
        for (let id = 10; writing; id++, await sleep(10))
          await source.run(`INSERT INTO orders VALUES (${id}, '', 0); UPDATE big SET n = n + 1 WHERE id = ${id}`);
      })();
      await flow.apply({}, { mode, load: { rowsPerSecond: 20_000 } });
      await tailrace.wait('copy');
      writing = false;
      await writer;
      await tailrace.wait('copy');
      await flow.expectSame('orders');
      expect(await target.run(FINGERPRINT)).toEqual(await source.run(FINGERPRINT));
    },
  );
});

describe.skipIf(missing('mysql-8.4'))('loads from MySQL', () => {
  const mysql = useMysql();
  const CHECKSUM = 'SELECT COUNT(*) AS count, SUM(CRC32(CONCAT(id, n, filler))) AS sum FROM big';

  async function flowOf(sql, keys = {}) {
    const [source, target, tailrace] = [await mysql.createDatabase(sql), await mysql.createDatabase(), await install()];
    const apply = (more = {}) =>
      tailrace.apply({
        connections: { shop: { url: source.url }, copy: { url: target.server.url(target.schema) } },
        groups: { shop: { connection: 'shop', tables: [`${source.schema}.*`] } },
        extractions: { copy: { group: 'shop', target: 'copy', ...keys, ...more } },
      });
    return { source, target, tailrace, apply };
  }

  test('a table with a text key resumes by ranges, gives way to DDL, and gets its indexes', async () => {
    const { source, target, tailrace, apply } = await flowOf(`
      CREATE TABLE big (id varchar(40) PRIMARY KEY, n integer, filler text, KEY by_n (n), KEY by_filler (filler(10)));
      SET cte_max_recursion_depth = 40000;
      INSERT INTO big WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < 30000)
        SELECT CONCAT(IF(n % 2, 'É', 'e'), LPAD(n, 5, '0')), 0, REPEAT('x', 4000) FROM s;
      ANALYZE TABLE big`);
    await apply();
    await tailrace.spawn(['extract', 'run', 'copy', '--until-end'], killedAfterParts(1)).ended;
    // A mark that copying the row again would erase.
    await target.run(`UPDATE big SET n = -1 WHERE id LIKE '%99'`);
    const marked = await target.run('SELECT id FROM big WHERE n = -1');
    expect(marked.length).toBeGreaterThan(0);
    expect(marked.length).toBeLessThan(300);
    await source.run(
      `UPDATE big SET n = 1 WHERE id LIKE '%00'`,
      `DELETE FROM big WHERE id LIKE '%01'`,
      `UPDATE big SET id = CONCAT('a', id) WHERE id LIKE '%02'`,
    );

    await apply({ load: { rowsPerSecond: 100 } });
    tailrace.start();
    await eventually(async () => (await tailrace.status()).find(({ name }) => name === 'copy').rowsPerSecond).not.toBe(
      0,
    );
    await source.run('SET lock_wait_timeout = 20', 'ALTER TABLE big ALTER n SET DEFAULT 1');
    await apply({ load: { copyIndexes: true } });
    await tailrace.wait('copy');
    expect(await target.run('SELECT id FROM big WHERE n = -1')).toEqual(expect.arrayContaining(marked));
    await target.run('UPDATE big SET n = 0 WHERE n = -1');
    expect(await target.run(CHECKSUM)).toEqual(await source.run(CHECKSUM));
    const indexes = (await target.run('SHOW INDEX FROM big')).map((index) => index.Key_name);
    expect(indexes.sort()).toEqual(['PRIMARY', 'by_filler', 'by_n']);
  });

  test('tables that a cascade ties together are reloaded together', async () => {
    const tables = `
      CREATE TABLE parents (id integer PRIMARY KEY);
      CREATE TABLE children (id integer PRIMARY KEY, parent integer, FOREIGN KEY (parent) REFERENCES parents (id) ON DELETE CASCADE);`;
    const { source, target, tailrace, apply } = await flowOf(
      `${tables} INSERT INTO parents VALUES (1), (2); INSERT INTO children VALUES (1, 1), (2, 2)`,
    );
    await target.run(tables);
    await apply();
    await tailrace.run('extract', 'run', 'copy', '--until-end');
    await source.run('DELETE FROM parents WHERE id = 1');
    await tailrace.run('extract', 'reload', 'copy', 'parents');
    await tailrace.run('logger', 'run', 'shop', '--until-end');
    await tailrace.run('extract', 'run', 'copy', '--until-end');
    expect(await target.run('SELECT * FROM children')).toEqual([{ id: 2, parent: 2 }]);
  });
});
