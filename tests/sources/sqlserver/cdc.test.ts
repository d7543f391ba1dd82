import { describe, expect, test, vi } from 'vitest';
import { TailraceError } from '@/server/errors';
import { Decoded, decodeStream } from '@/tests/support/blocks';
import { Replica } from '../contract-workload';
import {
  begin,
  captured,
  commit,
  failure,
  insert,
  prepare,
  range,
  remove,
  row,
  stopped,
  update,
} from '../models/harness';
import { cdcSite, usualColumns } from '../models/sites';

const ID = { name: 'id', type: 'int' };

describe('the checks', () => {
  test.each([
    [{ cdcEnabled: false }, 'cdc-enabled', /EXEC sys.sp_cdc_enable_db/, 'failed'],
    [{ version: 12 }, 'primary-database', /older than 2016/, 'failed'],
    [{ writable: 0 }, 'primary-database', /primary replica/, 'failed'],
    [{ snapshotIsolation: 0 }, 'snapshot-isolation', /ALLOW_SNAPSHOT_ISOLATION ON/, 'warning'],
  ])('find a database with %j', async (facts, name, text, result) => {
    const { model, faults } = await prepare(cdcSite(1, 1));
    Object.assign(model.facts, facts);
    expect(await faults()).toEqual([failure(name, text, result)]);
  });

  const refuse = (sql: string) =>
    sql.includes('cdc.') && Promise.reject(new TailraceError('prerequisite', 'Error 229.'));
  test.each([
    ['a stopped job', (model) => (model.running = false), 'capture-job', /sp_cdc_start_job/],
    [
      'a missing grant',
      (model) => (model.beforeStatement = refuse),
      'cdc-grants',
      /GRANT SELECT ON SCHEMA::cdc TO \[cdc\]/,
    ],
    [
      'an unreadable table',
      (model) => (model.tableFacts.t = { readable: 0 }),
      'table-grants',
      /GRANT SELECT ON \[dbo\]\.\[t\]/,
    ],
    ['no capture instance', (model) => model.disable('dbo_t'), 'table-captured', /sp_cdc_enable_table .*N't'/],
    [
      'partition switches',
      (model) => (model.tableFacts.t = { partitions: 3 }),
      'table-captured',
      /@allow_partition_switch = 0/,
    ],
    ['a masked column', (model) => (model.columnFacts.name = { hidden: 1 }), 'column-types', /masked or encrypted/],
    [
      'another code page',
      (model) => (model.columnFacts.name = { typeName: 'varchar', foreignCodePage: 1 }),
      'table-captured',
      /garble/,
    ],
  ])('find %s', async (_, harm, name, text) => {
    const { model, faults } = await prepare(cdcSite(1, 1));
    harm(model);
    expect(await faults()).toEqual([failure(name, text)]);
  });

  test("warn that CDC would make the application's large writes fail, before it is enabled", async () => {
    const { model, faults } = await prepare(cdcSite(1, 1), [ID, { name: 'doc', type: 'nvarchar', length: -1 }]);
    model.facts.maxLobBytes = 65_536;
    model.disable('dbo_t');
    expect(await faults()).toContainEqual(failure('lob-size', /65536 bytes to doc.*max text repl size/, 'warning'));
  });
});

describe('changes', () => {
  test('keep the order of their commands across pages, with key swaps and update pairs', async () => {
    const { model, capture } = await captured(cdcSite());
    const swaps = range(300).flatMap((id) => [
      update(id, { id: -id }),
      update(-id, { name: 'moved' }),
      update(-id, { id }),
    ]);
    model.run(begin, insert(...range(301).map((id) => row(id))), ...swaps, commit);
    const { changes } = await capture.read();
    expect(changes).toHaveLength(301 + 300 * 5);
    expect(Object.values(new Replica().apply(changes).rows)).toEqual([
      row(301),
      ...range(300).map((id) => row(id, 'moved')),
    ]);
  });

  test('have the old value of an unchanged max column, and none for text', async () => {
    const filler = range(9).map((at) => ({ name: `n${at}`, type: 'int' }));
    const lobs = [
      { name: 'max', type: 'nvarchar', length: -1 },
      { name: 'text', type: 'text', length: 16 },
    ];
    const { model, capture, t } = await prepare(cdcSite(), [ID, ...filler, ...lobs]);
    await capture.register([{ ...t, columns: ['id', 'n1', 'max'] }]);
    model.run(
      insert({ id: 1, max: 'big', text: 'old' }),
      update(1, { n1: 5 }),
      update(1, { max: null }),
      update(1, { max: 'new' }),
    );
    expect((await capture.read()).changes.slice(1).map(({ before, after }) => [before!.max, after!.max])).toEqual([
      ['big', 'big'],
      ['big', null],
      [null, 'new'],
    ]);
    capture.tables = [];
    await capture.register([t]);
    model.run(remove(1));
    expect((await capture.read()).changes).toStrictEqual([{ table: 't', op: 'delete', before: { id: '1' } }]);
  });

  test('and loads lose no digit, and both leave out a computed column', async () => {
    const site = cdcSite();
    site.model.columnFacts.total = { computed: true };
    const { model, capture } = await captured(site, [
      ID,
      { name: 'd', type: 'decimal', precision: 38, scale: 10 },
      { name: 'm', type: 'money', precision: 19, scale: 4 },
      { name: 'at', type: 'datetime2', scale: 7 },
      { name: 'total', type: 'int' },
    ]);
    const values = {
      id: '1',
      d: `${'9'.repeat(28)}.0123456789`,
      m: '922337203685477.5807',
      at: '9999-12-31 23:59:59.9999999',
    };
    model.run(insert({ ...values, total: 5 }));
    expect([(await capture.read()).changes[0].after, (await capture.load()).rows.t[0]]).toStrictEqual([values, values]);
  });
});

describe('a gap', () => {
  test('is found when clean-up runs during the read, before anything of that read leaves', async () => {
    const { model, capture, source } = await captured(cdcSite());
    for (const id of range(40)) model.run(insert(row(id)));
    await source.currentPosition();
    let pages = 0;
    model.beforeStatement = (sql) => sql.includes('_CT]') && ++pages === 2 && model.cleanUp();
    const decoded = new Decoded();
    const read = async () => {
      for await (const block of capture.stream()) decoded.add(block);
    };
    await expect(read()).rejects.toMatchObject(stopped('gap', /clean-up removed/));
    expect(decoded.boundaries).toEqual([]);
  });

  test('is not found where a quiet table has kept up with clean-up', async () => {
    const { model, capture } = await captured(cdcSite());
    model.run(begin, commit);
    const from = (await capture.read()).boundaries.at(-1)!;
    model.instances[0].low = from.position;
    model.run(insert(row(1)));
    expect((await capture.read({ from })).changes).toHaveLength(1);
  });

  test.each([
    ['CDC was disabled and enabled', (model) => (model.disable('dbo_t'), model.enable('t')), /instance was replaced/],
    ['the table was dropped', (model) => model.disable('dbo_t'), /was dropped/],
    ['the table was renamed', (model) => (model.table('t').name = 'u'), /was renamed/],
    ['a restore took back what was read', (model) => model.mapping.pop(), /restored/],
    ['it is another database', (model) => (model.facts.family = 'other'), /not the database/],
  ])('stops capture when %s', async (_, harm, message) => {
    const { model, capture } = await captured(cdcSite());
    model.run(insert(row(1)));
    const from = (await capture.read()).boundaries.at(-1);
    harm(model);
    model.run(insert(row(2)));
    await expect(capture.read({ from })).rejects.toMatchObject(stopped('gap', message));
  });
});

describe('a schema change', () => {
  test('that adds a column warns, goes on through a second instance without a repeat, and changes the id', async () => {
    const { model, capture, source, t } = await captured(cdcSite());
    model.alter('t', (columns) => [...columns, { name: 'extra', type: 'int' }]);
    model.run(insert({ ...row(1), extra: 1 }));
    model.enable('t', 'second');
    model.run(insert({ ...row(2), extra: 2 }));
    const onHealth = vi.fn();
    expect((await capture.read({ onHealth })).changes.map(({ after }) => after)).toEqual([row(1), row(2)]);
    expect(onHealth.mock.calls[0][0].warnings).toEqual([failure('all-columns', /extra.*tailrace apply/, 'warning')]);
    const [today] = await source.describe([t]);
    expect(today.columns.at(-1)!.name).toBe('extra');
    expect(today.tableId).not.toBe(capture.tables[0].tableId);
  });

  test('that drops a column takes it out of the shape, and does not send NULL for it', async () => {
    const { model, capture } = await captured(cdcSite());
    model.alter('t', (columns) => columns.filter(({ name }) => name !== 'name'));
    model.run(insert({ id: 1, amount: 2 }));
    expect((await capture.read()).changes[0].after).toStrictEqual({ id: '1', amount: '2.00' });
  });

  test('during a read makes it start again', async () => {
    const { model, capture, source } = await captured(cdcSite());
    model.run(insert(row(1)));
    const until = await source.currentPosition();
    model.beforeStatement = (sql) => sql.includes('_CT]') && model.alter('t', (columns) => columns);
    await expect(decodeStream(capture.stream(), until)).rejects.toMatchObject({ code: 'busy' });
  });
});

describe('a load with no snapshot isolation', () => {
  test('is exact although rows move behind and ahead of its scan', async () => {
    const { model, capture } = await captured(cdcSite());
    model.run(insert(...range(200).map((id) => row(id))));
    model.duringScan = () => {
      model.duringScan = undefined;
      model.run(update(1, { id: 500 }), update(199, { id: -1 }), update(2, { name: 'late' }), remove(3));
    };
    const { rows } = await capture.load();
    expect(new Replica(rows).rows).toEqual(new Replica({ t: [...model.table('t').rows.values()] }).rows);
    expect(rows.t).toHaveLength(199);
  });

  test('of a table with no key starts again if the table changes', async () => {
    const site = cdcSite();
    const { model, capture } = await captured(site, usualColumns(site), []);
    model.run(insert(row(1), row(1)));
    expect((await capture.load()).rows.t).toEqual([row(1), row(1)]);
    model.duringScan = () => model.run(remove(1));
    await expect(capture.load()).rejects.toMatchObject(stopped('busy', /no primary key and changed/));
  });
});
