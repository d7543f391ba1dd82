import { describe, expect, test } from 'vitest';
import { missing } from '@/tests/support/servers';
import { eventually, ORDERS, useFlows } from './flow';

describe.skipIf(missing('postgres-18'))('PostgreSQL to log files to PostgreSQL', () => {
  const createFlow = useFlows();

  test('apply and start load the tables, then follow them', async () => {
    const flow = await createFlow();
    const { tailrace, source } = flow;
    await flow.apply();
    const listener = tailrace.start();
    await tailrace.wait('copy');
    await flow.expectSame('orders');

    await source.run(
      `INSERT INTO orders VALUES (4, E'tab\\there', 4.5)`,
      'UPDATE orders SET id = 10 WHERE id = 1',
      'DELETE FROM orders WHERE id = 2',
      'BEGIN; DELETE FROM orders; ROLLBACK',
    );
    await tailrace.wait('copy');
    await flow.expectSame('orders');
    expect(await tailrace.status()).toMatchObject([
      { kind: 'logger', name: 'shop', state: 'running', error: null, lagMs: expect.any(Number) },
      { kind: 'extraction', name: 'copy', state: 'running', error: null, rowsPerSecond: expect.any(Number) },
    ]);

    const dump = await flow.dump();
    expect(dump).toMatchObject([
      { table: 'public.orders', op: 'insert', before: null, after: { id: '4', name: 'tab\there', amount: '4.50' } },
      { op: 'update', before: { id: '1' }, after: { id: '10' } },
      { op: 'delete', before: { id: '2' }, after: null },
    ]);
    expect(dump[2].before).toEqual({ id: '2' });
    expect(dump.map(({ sequence }) => sequence)).toEqual([...new Set(dump.map(({ sequence }) => sequence))].sort());

    const second = await tailrace.attempt('logger', 'run', 'shop');
    expect(second).toMatchObject({ code: 1, stderr: expect.stringContaining('already running') });
    expect((await listener.stop()).code).toBe(0);
    expect(await tailrace.status()).toMatchObject([{ state: 'stopped' }, { state: 'stopped' }]);
  });

  test('a batch extraction reads closed files only, and the Listener leaves it alone', async () => {
    const flow = await createFlow();
    const { tailrace, source, target } = flow;
    await flow.apply({}, { mode: 'batch' });
    const listener = tailrace.start();
    await tailrace.run('extract', 'run', 'copy');
    await source.run('DELETE FROM orders');
    await tailrace.wait('shop');
    await tailrace.run('extract', 'run', 'copy');
    expect(await target.run('SELECT FROM orders')).toHaveLength(3);
    expect([...listener.workers().keys()]).toEqual(['logger shop']);

    await listener.stop();
    await tailrace.run('extract', 'run', 'copy');
    await flow.expectSame('orders');
  });

  test('a real-time extraction needs no Logger, and its slot goes with it', async () => {
    const flow = await createFlow();
    const { tailrace, source } = flow;
    const slots = () =>
      source.run('SELECT confirmed_flush_lsn FROM pg_replication_slots WHERE database = current_database()');
    await flow.apply({ tables: [{ name: 'orders', condense: 'none' }] }, { mode: 'real-time' });
    await tailrace.run('extract', 'run', 'copy', '--until-end');
    await source.run('UPDATE orders SET amount = amount * 2');
    const [{ lsn }] = await source.run('SELECT pg_current_wal_lsn() AS lsn');
    await tailrace.run('extract', 'run', 'copy', '--until-end');
    await flow.expectSame('orders');
    await eventually(() =>
      source.run(`SELECT FROM pg_replication_slots WHERE confirmed_flush_lsn >= '${lsn}'`),
    ).toHaveLength(1);
    expect(await slots()).toHaveLength(2);

    await flow.apply({}, null, '--prune');
    expect(await slots()).toHaveLength(1);
    expect(await flow.target.run('SELECT FROM _tailrace_applications')).toEqual([]);
    await tailrace.apply({ connections: {} }, '--prune');
    expect(await slots()).toEqual([]);
    expect(await source.run('SELECT FROM pg_publication')).toEqual([]);
  });

  test('without an initial load, delivery starts at the oldest logged change', async () => {
    const flow = await createFlow();
    await flow.apply({}, null);
    await flow.source.run('INSERT INTO orders VALUES (7)');
    await flow.tailrace.run('logger', 'run', 'shop', '--until-end');
    await flow.apply({}, { initialLoad: false });
    await flow.tailrace.run('extract', 'run', 'copy', '--until-end');
    expect(await flow.target.run('SELECT id FROM orders')).toEqual([{ id: 7 }]);
  });

  test('tables join and leave while capture runs', async () => {
    const flow = await createFlow(`${ORDERS} CREATE TABLE clicks (page text); INSERT INTO clicks VALUES ('a'), ('a')`);
    const { tailrace, source } = flow;
    const clicks = { name: 'clicks', replicaIdentity: 'full' };
    await flow.apply({ tables: ['orders'] });
    tailrace.start();
    await tailrace.wait('copy');

    let writing = true;
    const write = await source.openSession();
    const writer = (async () => {
      for (let n = 0; writing; n++)
        await write(`INSERT INTO clicks VALUES ('${n}'); UPDATE orders SET amount = ${n}; SELECT pg_sleep(0.005)`);
    })();
    await flow.apply({ tables: ['orders', clicks] });
    await tailrace.wait('copy');
    writing = false;
    await writer;
    await tailrace.wait('copy');
    await flow.expectSame('orders', 'clicks');

    expect(await flow.apply({ tables: [clicks] })).toMatch(/keep +registration +shop\/public.orders/);
    await flow.apply({ tables: [clicks] }, {}, '--prune');
    await source.run('DELETE FROM orders WHERE id = 1', `DELETE FROM clicks WHERE page = 'a'`);
    await tailrace.wait('copy');
    await flow.expectSame('clicks');
    expect(await flow.target.run('SELECT FROM orders')).toHaveLength(3);
    expect(await source.run('SELECT tablename FROM pg_publication_tables')).toEqual([{ tablename: 'clicks' }]);

    await flow.apply({ tables: ['orders', clicks] });
    await tailrace.wait('copy');
    await flow.expectSame('orders');
  });

  test('chosen columns and maps keep columns out, also once they are renamed', async () => {
    const flow = await createFlow(`CREATE TABLE people (id int PRIMARY KEY, name text, "SSN" text, notes text);
                                   INSERT INTO people VALUES (1, 'a', 'secret', 'n')`);
    const { source, target } = flow;
    const config = (columns?: string[]) => ({
      tables: [{ name: 'people', columns, maps: { safe: { drop: ['ssn'] } } }],
    });
    const extraction = { tables: [{ name: 'people', map: 'safe' }] };
    await flow.apply(config(['ID', 'name', 'ssn']), extraction);
    await flow.catchUp();
    await source.run(`INSERT INTO people VALUES (2, 'b', 'secret', 'n')`);
    await flow.catchUp();
    expect((await flow.dump())[0].after).toEqual({ id: '2', name: 'b', SSN: 'secret' });
    expect(await target.run('SELECT * FROM people ORDER BY id')).toEqual([
      { id: 1, name: 'a' },
      { id: 2, name: 'b' },
    ]);

    // Rows that are already there need the new column's values too.
    await flow.apply(config(), extraction);
    await flow.catchUp();
    await source.run('ALTER TABLE people RENAME "SSN" TO tax_id', `INSERT INTO people VALUES (3, 'c', 'secret', 'n')`);
    expect(await flow.catchUp()).toMatchObject({ code: 0 });
    expect(await target.run('SELECT * FROM people ORDER BY id')).toEqual(
      ['a', 'b', 'c'].map((name, at) => ({ id: at + 1, name, notes: 'n' })),
    );
  });

  test('a target that may not be altered stops after the last change that fits, and goes on once it is', async () => {
    const flow = await createFlow();
    const { tailrace, source, target } = flow;
    await flow.apply();
    await flow.catchUp();
    await target.asAdmin('ALTER TABLE orders OWNER TO postgres; GRANT ALL ON orders TO app');
    await source.run(
      'INSERT INTO orders VALUES (4)',
      'ALTER TABLE orders ADD note text',
      `INSERT INTO orders VALUES (5, '', 0, 'new')`,
    );
    await tailrace.run('logger', 'run', 'shop', '--until-end');
    tailrace.start();
    const waited = await tailrace.attempt('wait', 'copy');
    expect(waited).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/may not alter public\.orders[^]*ADD COLUMN "note" text/),
    });
    expect((await tailrace.status())[1]).toMatchObject({ state: 'failed', fix: expect.stringContaining('note') });
    expect(await target.run('SELECT max(id) FROM orders')).toEqual([{ max: 4 }]);

    await target.asAdmin('ALTER TABLE orders ADD note text');
    await tailrace.run('restart', 'copy');
    await tailrace.wait('copy');
    await flow.expectSame('orders');
  });

  test('a change that matches no row stops with its table and key, and a reload mends it', async () => {
    const flow = await createFlow();
    await flow.apply();
    await flow.catchUp();
    await flow.target.run('DELETE FROM orders WHERE id = 2');
    await flow.source.run('UPDATE orders SET amount = 0');
    expect(await flow.catchUp()).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/public\.orders.*\(id\)=\(2\).*no row/),
    });
    await flow.tailrace.run('extract', 'reload', 'copy', 'orders');
    expect(await flow.catchUp()).toMatchObject({ code: 0 });
    await flow.expectSame('orders');
  });

  test('a lost slot is a gap, and a cold start is the way out', async () => {
    const flow = await createFlow();
    const { tailrace, source } = flow;
    await flow.apply();
    await flow.catchUp();
    await source.asAdmin(
      'SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE database = current_database()',
    );
    await source.run('DELETE FROM orders WHERE id = 1');
    const gap = { code: 1, stderr: expect.stringContaining('cold-start') };
    expect(await tailrace.attempt('logger', 'run', 'shop', '--until-end')).toMatchObject(gap);
    await expect(flow.apply()).rejects.toThrow(/capture-point/);
    expect((await tailrace.attempt('logger', 'cold-start', 'shop')).code).toBe(2);

    await tailrace.run('logger', 'cold-start', 'shop', '--yes');
    await flow.catchUp();
    await source.run('DELETE FROM orders WHERE id = 2');
    await flow.catchUp();
    await flow.expectSame('orders');
  });
});
