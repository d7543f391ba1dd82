import { describe, expect, test } from 'vitest';
import { applyConfig } from '@/server/control/config/apply';
import { discardParkedRows } from '@/server/control/parked-rows';
import { workerStatuses } from '@/server/control/status';
import { beginCutover } from '@/server/control/verify/cutover';
import { cancelJob, listJobs } from '@/server/control/verify/jobs';
import { beginVerify } from '@/server/control/verify/verify';
import { restartWorker, stopWorker } from '@/server/control/workers/commands';
import { getRun } from '@/server/control/workflows/views';
import { cutoverRequest, unmended } from '@/server/schemas/verification';
import { eventually } from '@/tests/e2e/flow';
import { missing } from '@/tests/support/servers';
import {
  createSql,
  insertSql,
  MYSQL_ONLY_SAMPLES,
  MYSQL_SAMPLES,
  POSTGRES_ONLY_SAMPLES,
  POSTGRES_SAMPLES,
  POSTGRES_USER_TYPES,
} from '@/tests/targets/sql/column-samples';
import { runWorkflowHere } from '@/workers/scheduler-run';
import { admin, type Database, differences, keepWriting, type Kind, useFlows } from './flows';

/** `large` is stored out of line, so an update that leaves it alone does not log it. */
const ORDERS = `
  CREATE TABLE orders (id integer PRIMARY KEY, amount numeric(12,2), code text UNIQUE, large text NOT NULL);
  ALTER TABLE orders ALTER large SET STORAGE EXTERNAL;
  INSERT INTO orders SELECT n, n, 'c' || n, repeat(md5(n::text), 100) FROM generate_series(1, 300) n;
  CREATE TABLE clicks (page text, n integer); ALTER TABLE clicks REPLICA IDENTITY FULL;
  INSERT INTO clicks SELECT 'cold', n % 5 FROM generate_series(1, 20) n`;

/** It leaves the orders above 100 alone, and the cold clicks. */
const orderTraffic = (round: number) => `
  UPDATE orders SET amount = amount + 1 WHERE abs(id) = ${1 + (round % 100)};
  UPDATE orders SET id = -id WHERE id IN (${1 + (round % 7)}, -${1 + (round % 7)});
  INSERT INTO orders VALUES (${1000 + round}, 0, NULL, 'new'); DELETE FROM orders WHERE id = ${990 + round};
  INSERT INTO clicks VALUES ('hot', ${round % 3}), ('hot', 9); DELETE FROM clicks WHERE page = 'hot' AND n = ${round % 4};
  UPDATE clicks SET n = ${(round + 1) % 4} WHERE n = 9; SELECT pg_sleep(0.005)`;

async function expectSame({ source, target }: { source: Database; target: Database }, ...tables: string[]) {
  for (const table of tables) {
    const sql = `SELECT md5(t::text) FROM ${table} t ORDER BY 1`;
    expect(await target.run(sql), table).toEqual(await source.run(sql));
  }
}

const stateOf = async (name: string) =>
  (await workerStatuses(admin)).find((worker) => worker.kind === 'extraction' && worker.name === name)!.state;

describe.skipIf(missing('postgres-18', 'mysql-8.4'))('verify and cutover', () => {
  const site = useFlows();

  test('under write load there is no false alarm, each planted difference is found, and a repair lasts', async () => {
    const flow = await site.open({ sql: ORDERS });
    await flow.wait();
    const stopWriting = await keepWriting(flow.source, orderTraffic);
    let pendingChanges = 0;
    for (let round = 0; round < 3; round++) {
      const verdict = await flow.verify();
      expect(differences(verdict)).toEqual({});
      pendingChanges += verdict.pendingChanges;
    }
    expect(pendingChanges).toBeGreaterThan(0);

    await flow.target.run(`UPDATE orders SET large = 'lost' WHERE abs(id) = 3`);
    await flow.target.run(`
      DELETE FROM orders WHERE id IN (201, 202); INSERT INTO orders VALUES (500, 0, 'c201', '');
      UPDATE orders SET code = NULL WHERE id = 203; UPDATE orders SET code = 'c203' WHERE id = 204;
      UPDATE orders SET code = 'c204' WHERE id = 203;
      DELETE FROM clicks WHERE ctid = (SELECT ctid FROM clicks WHERE page = 'cold' AND n = 1 LIMIT 1);
      INSERT INTO clicks VALUES ('cold', 2), ('cold', 2), (NULL, NULL)`);
    const planted = { orders: [2, 1, 3], clicks: [1, 3, 0] };
    const verdict = await flow.verify();
    expect(differences(verdict)).toEqual(planted);
    expect(verdict.tables.find(({ table }) => table === 'public.orders')!.samples).toEqual(
      expect.arrayContaining([
        { kind: 'missing', key: '(id)=(201)' },
        { kind: 'extra', key: '(id)=(500)' },
        { kind: 'different', key: '(id)=(204)', columns: ['code'] },
      ]),
    );

    const repaired = await flow.verify({ repair: true });
    expect([differences(repaired), unmended(repaired)]).toEqual([planted, 0]);
    expect(differences(await flow.verify())).toEqual({});
    await stopWriting();
    await flow.wait();
    await expectSame(flow, 'orders', 'clicks');
  });

  test('a repair gets a stream going that has stopped on missing and extra rows, with a backlog behind it', async () => {
    const flow = await site.open({ sql: ORDERS });
    await flow.wait();
    await flow.target.run(`DELETE FROM orders WHERE id IN (1, 2); INSERT INTO orders VALUES (400, 0, NULL, '');
                           DELETE FROM clicks WHERE n = 1`);
    await flow.source.run(`UPDATE orders SET amount = 7 WHERE id = 1; DELETE FROM orders WHERE id = 2;
                           INSERT INTO orders VALUES (400, 4, 'c400', 'x'); DELETE FROM clicks WHERE n = 1`);
    await flow.source.run(
      'UPDATE orders SET amount = amount + 1; TRUNCATE clicks; INSERT INTO clicks VALUES (NULL, 1)',
    );
    await eventually(() => stateOf(flow.name)).toBe('failed');

    const repaired = await flow.verify({ repair: true });
    expect([differences(repaired), unmended(repaired)]).toEqual([{ orders: [2, 1, 0], clicks: [4, 0, 0] }, 0]);
    await flow.wait();
    await expectSame(flow, 'orders', 'clicks');
  });

  test('a parked row counts as a difference, and is repaired only once it has been discarded', async () => {
    const flow = await site.open({ sql: ORDERS, extraction: { refusedRows: 'park' } });
    await flow.wait();
    await flow.target.run('DELETE FROM orders WHERE id = 1');
    await flow.source.run('UPDATE orders SET amount = 7 WHERE id = 1');
    await flow.wait();
    await expect(flow.verify({ repair: true })).rejects.toThrow('public.orders has parked rows');
    await discardParkedRows(admin, flow.name);
    expect(differences(await flow.verify({ repair: true }))).toEqual({ orders: [1, 0, 0] });
    await expectSame(flow, 'orders');
  });

  test('in batch mode, with nothing running, it allows for changes that are not even logged, and delivers none', async () => {
    const flow = await site.open({ sql: ORDERS, group: { mode: 'batch' }, extraction: { mode: 'batch' } });
    await expect(flow.verify()).rejects.toThrow('has not finished loading public.');
    await site.tailrace.run('extract', 'run', flow.name, '--until-end');
    await flow.source.run(orderTraffic(0));
    await site.tailrace.run('logger', 'run', flow.name, '--until-end');
    await flow.source.run(orderTraffic(1));
    await flow.target.run('UPDATE orders SET amount = 0 WHERE id = 300');

    const { code, stdout, stderr } = await site.tailrace.attempt('verify', flow.name, '--json');
    expect([code, differences(JSON.parse(stdout))]).toEqual([1, { orders: [0, 0, 1] }]);
    expect(stderr).toContain('1 difference');
    expect(await flow.target.run('SELECT id FROM orders WHERE id >= 1000')).toEqual([]);

    const steps = [{ extraction: flow.name }, { verify: flow.name }];
    await applyConfig(admin, { values: { workflows: { nightly: { steps } } } });
    const runWorkflow = async () =>
      getRun(admin, await runWorkflowHere(admin, 'nightly', { stop: new AbortController().signal }));
    expect(await runWorkflow()).toMatchObject({ state: 'failed', error: { code: 'differs' } });
    expect(await site.tailrace.run('verify', flow.name, 'orders', '--repair')).toContain(
      'different (id)=(300) in amount',
    );
    await expectSame(flow, 'orders', 'clicks');

    const jobs = await listJobs({ name: 'vera', role: 'viewer' }, flow.name);
    expect(jobs.map(({ state }) => state)).toEqual(['repaired', 'differs', 'differs', 'failed']);
    expect(JSON.stringify(jobs)).not.toContain('(id)');
    const operator = { name: 'olga', role: 'operator' } as const;
    await expect(beginVerify(operator, flow.name, { tables: [], repair: true })).rejects.toThrow('DBA');
  });

  test('a real-time extraction with no log files is verified under load, throttled and cancelled', async () => {
    const tables = [{ name: 'public.*', condense: 'none' }];
    const flow = await site.open({ sql: ORDERS, tables, extraction: { mode: 'real-time' } });
    await flow.wait();
    const stopWriting = await keepWriting(flow.source, orderTraffic);
    await flow.target.run('DELETE FROM orders WHERE id = 250');
    expect(differences(await flow.verify())).toEqual({ orders: [1, 0, 0] });

    const slow = flow.verify({ rowsPerSecond: 1 }).catch((error) => error);
    await eventually(async () => (await listJobs(admin, flow.name))[0]!.progress?.stage).toBe('comparing');
    await expect(flow.verify()).rejects.toThrow('already being verified');
    await cancelJob(admin, flow.name);
    expect(await slow).toMatchObject({ code: 'cancelled' });
    await stopWriting();
    await flow.wait();
  });

  test.each<[Kind, Kind]>([
    ['postgres', 'postgres'],
    ['postgres', 'mysql'],
    ['mysql', 'postgres'],
    ['mysql', 'mysql'],
  ])(
    'from %s to %s, every type compares as equal, and a change to any column is found and mended',
    async (from, to) => {
      const isPostgres = from === 'postgres';
      const samples = isPostgres
        ? { ...POSTGRES_SAMPLES, ...POSTGRES_ONLY_SAMPLES }
        : { ...MYSQL_SAMPLES, ...MYSQL_ONLY_SAMPLES };
      const sql = [
        isPostgres ? POSTGRES_USER_TYPES : 'DO 0',
        createSql('keyed', samples, 'PRIMARY KEY'),
        createSql('keyless', samples, ''),
        isPostgres ? 'ALTER TABLE keyless REPLICA IDENTITY FULL' : 'DO 0',
        insertSql('keyed', samples),
        insertSql('keyless', samples),
      ];
      const valuePolicies = { zeroDate: 'nearest', nulInText: 'replace', infinity: 'set-null', overflow: 'nearest' };
      const flow = await site.open({ from, to, sql: sql.join(';'), extraction: { valuePolicies } });
      await flow.wait();
      await stopWorker(admin, flow.name);
      for (const table of ['keyed', 'keyless'])
        await flow.source.run(`${insertSql(table, samples, 100)}; UPDATE ${table} SET id = id + 50 WHERE id % 2 = 1`);
      expect(await flow.verify()).toMatchObject({ pendingChanges: 32, tables: [{ rows: 16 }, { rows: 16 }] });
      expect((await listJobs(admin, flow.name))[0]!.outcome!.tables.flatMap(({ samples }) => samples)).toEqual([]);

      const quoted = (name: string) => (to === 'mysql' ? `\`${name}\`` : `"${name}"`);
      const [first] = await flow.target.run('SELECT * FROM keyed WHERE id = 0');
      const columns = Object.keys(samples).filter((name) => first![name] !== null);
      const nulls = columns.map((name) => `${quoted(name)} = NULL`);
      await flow.target.run(`UPDATE keyed SET ${nulls} WHERE id = 0; UPDATE keyless SET id = 77 WHERE id = 0`);
      const repaired = await flow.verify({ repair: true });
      expect([differences(repaired), unmended(repaired)]).toEqual([{ keyed: [0, 0, 1], keyless: [1, 1, 0] }, 0]);
      expect(repaired.tables[0]!.samples![0]!.columns).toEqual(columns);
      await restartWorker(admin, flow.name);
      await flow.wait();
      expect(differences(await flow.verify())).toEqual({});
    },
  );

  test('filters, masks, renames and soft deletes are allowed for, and a history table is left out', async () => {
    const people = (name: string) => `
      CREATE TABLE ${name} (id integer PRIMARY KEY, email text, age integer); ALTER TABLE ${name} REPLICA IDENTITY FULL;
      INSERT INTO ${name} SELECT n, n || '@example.com', n FROM generate_series(1, 30) n;`;
    const tables = [
      {
        name: 'people',
        targetName: 'adults',
        filter: 'age >= 18',
        columns: { email: { mask: 'hash', name: 'digest' } },
      },
      { name: 'kept', style: 'soft-delete' },
      { name: 'past', style: 'history' },
    ];
    const extraction = { tables, maskKey: 'sixteen characters' };
    const flow = await site.open({ to: 'mysql', sql: ['people', 'kept', 'past'].map(people).join(''), extraction });
    await flow.wait();
    await flow.source.run('DELETE FROM kept WHERE id <= 2');
    await flow.wait();
    await stopWorker(admin, flow.name);
    await flow.source.run(`UPDATE people SET age = 40 - age WHERE id IN (5, 25); DELETE FROM kept WHERE id = 3;
                           INSERT INTO kept VALUES (1, 'back', 1); UPDATE kept SET id = 40 WHERE id = 4; DELETE FROM past`);
    const verdict = await flow.verify();
    expect(differences(verdict)).toEqual({});
    expect(verdict.tables[1]).toMatchObject({ table: 'public.past', note: expect.stringContaining('history') });

    await flow.target.run(`UPDATE adults SET digest = 'x' WHERE id = 30; INSERT INTO adults VALUES (1, 'x', 1);
                           UPDATE kept SET _tailrace_deleted_at = IF(id = 2, NULL, NOW()) WHERE id IN (2, 9)`);
    expect(differences(await flow.verify({ repair: true }))).toEqual({ people: [0, 1, 1], kept: [1, 1, 0] });
    await restartWorker(admin, flow.name);
    await flow.wait();
    expect(differences(await flow.verify())).toEqual({});
    const deleted = await flow.target.run('SELECT id FROM kept WHERE _tailrace_deleted_at IS NOT NULL ORDER BY id');
    expect(deleted.map(({ id }) => id)).toEqual([2, 3, 4]);
  });

  test("MySQL's unlogged cascades raise no false alarm, and a table without snapshots is read once", async () => {
    const tables = `
      CREATE TABLE parent (id integer AUTO_INCREMENT PRIMARY KEY);
      CREATE TABLE child (id integer PRIMARY KEY, parent integer, FOREIGN KEY (parent) REFERENCES parent (id) ON DELETE CASCADE);`;
    const sql = `${tables} CREATE TABLE old (id integer PRIMARY KEY) ENGINE = MyISAM; INSERT INTO old VALUES (1), (2);
                 INSERT INTO parent VALUES (1); INSERT INTO child VALUES (1, 1)`;
    const flow = await site.open({ from: 'mysql', to: 'mysql', sql, targetSql: `${tables} DO 0` });
    await flow.wait();
    const stopWriting = await keepWriting(flow.source, (round) => {
      const id = round + 1000;
      return `INSERT INTO parent VALUES (${id}); INSERT INTO child VALUES (${id}, ${id}); DELETE FROM parent WHERE id = ${id - 3}; DO SLEEP(0.003)`;
    });
    await flow.target.run('DELETE FROM child WHERE id = 1; DELETE FROM old WHERE id = 2');
    expect(differences(await flow.verify())).toEqual({ child: [1, 0, 0], old: [1, 0, 0] });
    expect(unmended(await flow.verify({ repair: true }))).toBe(0);
    await stopWriting();

    await flow.source.run('ALTER TABLE parent AUTO_INCREMENT = 900000');
    const { cutover } = await (await beginCutover(admin, flow.name, cutoverRequest.parse({ quietSeconds: 0 }))).run();
    expect(cutover).toMatchObject({ counters: [{ next: '900000' }], notCarried: [] });
    await expect(flow.verify({ repair: true })).rejects.toThrow('has been cut over');
    expect(await flow.target.run('INSERT INTO parent VALUES (); SELECT max(id) AS id FROM parent')).toEqual([
      { id: 900000 },
    ]);
  });

  test('a cutover waits for quiet and for equal rows, advances sequences, and its reverse flow does not echo', async () => {
    const both = `CREATE TABLE items (id serial PRIMARY KEY, name text); CREATE SEQUENCE tickets INCREMENT -2;`;
    const sql = `${both} INSERT INTO items (name) VALUES ('a'), ('b'), ('c'); DELETE FROM items WHERE id = 3;
      SELECT nextval('tickets'); CREATE INDEX by_name ON items (name); CREATE VIEW names AS SELECT name FROM items;
      CREATE TABLE notes (n serial, note text); ALTER TABLE notes REPLICA IDENTITY FULL; CREATE TABLE private (id int)`;
    const flow = await site.open({ sql, targetSql: both, tables: ['items', 'notes'] });
    const cutOver = async () =>
      (await beginCutover(admin, flow.name, cutoverRequest.parse({ quietSeconds: 0.2 }))).run();
    const stopWriting = await keepWriting(
      flow.source,
      () => `UPDATE items SET name = 'a' WHERE id = 1; SELECT pg_sleep(0.02)`,
    );
    await expect(cutOver()).rejects.toThrow('Writes to the source have not stopped: public.items changed');
    await stopWriting();
    await flow.target.run(`INSERT INTO notes VALUES (9, 'stray')`);
    expect(await cutOver()).not.toHaveProperty('cutover');
    await flow.target.run('DELETE FROM notes');

    const { cutover } = JSON.parse(
      await site.tailrace.run('cutover', flow.name, '--quiet', '0', '--reverse', '--json'),
    );
    expect(cutover.counters).toEqual([
      { name: 'public.items_id_seq', next: '4' },
      { name: 'public.tickets', next: '-3' },
    ]);
    expect(cutover.notCarried.map(({ kind, name }: Record<string, string>) => `${kind} ${name}`)).toEqual([
      'default public.notes.n',
      'index public.items.by_name',
      'NOT NULL public.notes.n',
      'sequence public.notes_n_seq, next value 1',
      'table public.private',
      'view public.names',
    ]);
    await flow.target.run(`INSERT INTO items (name) VALUES ('d'); INSERT INTO notes VALUES (1, 'once')`);
    await flow.wait(cutover.reverse);
    await restartWorker(admin, flow.name);
    await eventually(() => stateOf(flow.name)).toBe('failed');
    expect(await flow.source.run('SELECT max(id) FROM items')).toEqual([{ max: 4 }]);
    expect(await flow.target.run('SELECT note FROM notes')).toEqual([{ note: 'once' }]);
    await expectSame(flow, 'items', 'notes');

    await site.tailrace.run('cutover', cutover.reverse, '--quiet', '0');
    expect(await flow.source.run(`INSERT INTO items (name) VALUES ('e') RETURNING id`)).toEqual([{ id: 5 }]);
  });

  test('a target that keeps no rows is refused as bad usage', async () => {
    const flow = await site.open({
      sql: 'CREATE TABLE t (id int PRIMARY KEY)',
      group: { mode: 'batch' },
      extraction: { mode: 'batch' },
    });
    const connections = { folder: { url: `file://${site.tailrace.scratch.path}/out` } };
    await applyConfig(admin, {
      values: { connections, extractions: { files: { group: flow.name, target: 'folder', mode: 'batch' } } },
    });
    expect(await site.tailrace.attempt('verify', 'files')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('no rows to compare'),
    });
    const workflows = { check: { steps: [{ verify: 'files' }] } };
    await expect(applyConfig(admin, { values: { workflows } })).rejects.toThrow('no rows to verify');
  });
});
