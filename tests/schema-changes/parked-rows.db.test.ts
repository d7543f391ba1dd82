import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { insert, remove, shapeOf, truncate, update } from '@/tests/support/blocks';
import { missing, type MysqlServer, type PostgresServer, startMysql, startPostgres } from '@/tests/support/servers';
import { connectTarget, Writer } from '@/tests/targets/contract';
import { ModelTable, randomChange, seededRandom, sorted } from '@/tests/targets/contract-model';
import { mysqlSite } from '@/tests/targets/sql/mysql-site';
import { postgresSite } from '@/tests/targets/sql/postgres-site';
import { range, refused, type SqlSite } from '@/tests/targets/sql/sql-suite';

const items = shapeOf('items', { id: 'integer', a: 'integer', b: 'text' });
const item = (id: number, a = 1, b = 'ok') => ({ id, a, b });
const ITEMS = 'CREATE TABLE items (id integer PRIMARY KEY, a integer, b varchar(5), CONSTRAINT small CHECK (a < 100))';

function parkingSuite(newSite: (ddl: string) => Promise<SqlSite>) {
  async function setUp(ddl = ITEMS, shapes = [items]) {
    const site = await newSite(ddl);
    const spec = { ...site.spec, options: { refusedRows: 'park' } };
    const desk = async () => {
      const target = await connectTarget(spec);
      await target.open();
      return target.parked!();
    };
    const ids = async () => (await site.rows(items)).map(({ id }) => Number(id)).sort();
    return { site, spec, desk, ids, writer: await Writer.start(spec, shapes) };
  }

  test('a refused row waits with its later changes, across keys and restarts, while the rest flows', async () => {
    const { site, spec, desk, ids, writer } = await setUp();
    await writer.deliver(
      insert(items, item(1)),
      insert(items, item(2, 500)),
      insert(items, item(3, 1, "far'too\\long")),
    );
    await writer.deliver(update(items, item(4, 600), { id: 2 }), insert(items, item(2)), insert(items, item(5)));
    expect([await ids(), writer.target.parkedRows]).toEqual([[1, 5], 2]);

    // Its own row is there to update, and the user no longer wants parking. It must wait all the same.
    const strict = await Writer.start(site.spec, [items]);
    await strict.deliver(update(items, item(4, 7)), update(items, item(5, 2)));
    await expect(strict.deliver(insert(items, item(6, 500)))).rejects.toMatchObject(refused('small'));

    const parked = await desk();
    const rows = await Promise.all((await parked.list()).map((row) => parked.read(row, 2)));
    expect(rows).toMatchObject([
      {
        key: '(id)=(2)',
        changes: 4,
        reason: expect.stringContaining('small'),
        first: [{ op: 'insert' }, { before: { id: '2' } }],
      },
      { key: '(id)=(3)', changes: 1, first: [{ after: { b: "far'too\\long" } }] },
    ]);
    const [mended, long] = rows.map((row) => row!.id);
    expect(await parked.retry([mended, long])).toEqual([long]);
    await parked.discard([long]);
    await (await Writer.start(spec, [items])).deliver(update(items, item(4, 8)), insert(items, item(3)));
    expect(await site.rows(items)).toEqual(sorted([item(1), item(2), item(3), item(4, 8), item(5, 2)].map(asText)));
    expect(await (await desk()).list()).toEqual([]);
  });

  test('what is parked commits with the tokens or not at all, and a truncate or a reload clears it', async () => {
    const { spec, desk, ids, writer } = await setUp();
    await writer.write(
      insert(items, item(1, 500)),
      range(40_000).map((id) => insert(items, item(id + 2))),
    );
    await writer.target.close();
    expect([await (await desk()).list(), await ids()]).toEqual([[], []]);

    const again = await Writer.start(spec, [items]);
    await again.deliver(remove(items, { id: 1 }), truncate(items), insert(items, item(1)), remove(items, { id: 2 }));
    expect([await ids(), again.target.parkedRows]).toEqual([[1], 1]);
    await Writer.start(spec, [items], { items: [item(7)] });
    expect([await (await desk()).list(), await ids()]).toEqual([[], [7]]);
  });

  test('after random refusals and a retry, the target is what applying each change in order would leave', async () => {
    const shapes = [items, shapeOf('bare', { id: 'integer', a: 'integer', b: 'text' }, { key: [] })];
    const check = (name: string) => `CONSTRAINT ${name} CHECK (id % 7 <> 3)`;
    const { site, desk, writer } = await setUp(
      `CREATE TABLE items (id integer PRIMARY KEY, a integer, b text, ${check('c1')});
       CREATE TABLE bare (id integer, a integer, b text, ${check('c2')})`,
      shapes,
    );
    const [tables, random] = [shapes.map((shape) => new ModelTable(shape)), seededRandom(5)];
    for (let batch = 0; batch < 8; batch++)
      await writer.deliver(range(25).map(() => randomChange(tables[random(2)], random, { keys: 60, absent: true })));
    expect(writer.target.parkedRows).toBeGreaterThan(2);
    await site.sql('ALTER TABLE items DROP CONSTRAINT c1; ALTER TABLE bare DROP CONSTRAINT c2');
    const parked = await desk();
    const rows = await parked.list();
    expect(rows).toHaveLength(writer.target.parkedRows!);
    expect(await parked.retry(rows.map(({ id }) => id))).toEqual([]);
    for (const { shape, rows } of tables) expect(await site.rows(shape)).toEqual(sorted(rows));
  });
}

const asText = (row: object) => Object.fromEntries(Object.entries(row).map(([name, value]) => [name, String(value)]));

describe.skipIf(missing('postgres-18'))('parking in PostgreSQL', () => {
  let server: PostgresServer;
  beforeAll(async () => void (server = await startPostgres({ hba: ['host all all 127.0.0.1/32 trust'] })));
  afterAll(() => server.stop());
  parkingSuite((ddl) => postgresSite(server, ddl));
});

describe.skipIf(missing('mysql-8.4'))('parking in MySQL', () => {
  let server: MysqlServer;
  beforeAll(async () => void (server = await startMysql({ settings: { 'local-infile': 'ON' } })));
  afterAll(() => server.stop());
  parkingSuite((ddl) => mysqlSite(server, ddl));
});
