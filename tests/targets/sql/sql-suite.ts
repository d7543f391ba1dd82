import { describe, expect, test } from 'vitest';
import type { RowImage } from '@/server/changes/row';
import type { TableShape } from '@/server/changes/table';
import { compile } from '@/tests/mapping/support';
import {
  type Change,
  checkpointAt,
  insert,
  remove,
  type Row,
  shapeOf,
  snapshotBlocks,
  truncate,
  update,
} from '@/tests/support/blocks';
import { connectTarget, stateAt, Writer } from '../contract';
import { ModelTable, randomChange, seededRandom, sorted } from '../contract-model';

export interface SqlSite {
  spec: { url: string };
  sql(text: string): Promise<object[]>;
  rows(shape: TableShape): Promise<RowImage[]>;
}

export const range = (count: number) => [...Array(count).keys()];

/** The checks that do not pass. */
export async function faultsOf(spec: Parameters<typeof connectTarget>[0], tables: TableShape[]) {
  const checks = await (await connectTarget(spec)).check({ tables, loads: tables, sourceInstance: '' });
  return checks.filter(({ name, result }) => result !== 'passed' && name !== 'target-local-infile');
}

export const refused = (text: string | RegExp, code = 'change-refused') => ({
  code,
  message: expect.stringMatching(text),
});

const columns = { id: 'integer', a: 'integer', b: 'text' } as const;
const items = shapeOf('items', columns);
const item = (id: number, b = 'new') => ({ id, a: id, b });

/** What every SQL dialect does alike. The DDL is what all of them take. */
export function sqlSuite(newSite: (ddl?: string) => Promise<SqlSite>): void {
  describe('as any SQL target', () => {
    test('random batches leave what applying each change in order would', async () => {
      const site = await newSite(`
        CREATE TABLE codes (id integer PRIMARY KEY, a integer UNIQUE, b text);
        CREATE TABLE bare (id integer, a integer, b text)`);
      const pairs = shapeOf('pairs', columns, { key: ['b', 'id'], fullImages: true });
      const shapes = [items, shapeOf('codes', columns), shapeOf('bare', columns), pairs];
      shapes.push(shapeOf('keyless', { id: 'integer', a: 'integer', b: 'text', c: 'integer' }, { key: [] }));
      const tables = shapes.map((shape) => new ModelTable(shape));
      const writer = await Writer.start(site.spec, shapes);
      const random = seededRandom(11);
      for (const batch of range(30)) {
        const changes = range(1 + random(batch % 2 ? 20 : 200)).map(() => {
          const table = tables[random(tables.length)];
          return randomChange(table, random, {
            keys: 40,
            absent: true,
            unique: table.shape.name === 'codes' ? 'a' : undefined,
          });
        });
        await writer.deliver(changes);
        if (batch % 10 === 9)
          for (const { shape, rows } of tables) expect(await site.rows(shape)).toEqual(sorted(rows));
      }
    });

    test.each([
      ['created tables', ''],
      [
        'a table with a column of its own',
        'CREATE TABLE items (id integer PRIMARY KEY, a integer, b text, mine integer)',
      ],
    ])('in %s, changes that may be there already are applied by key, and later ones strictly', async (_, ddl) => {
      const site = await newSite(ddl);
      const [table, random] = [new ModelTable(items), seededRandom(5)];
      const snapshots: Row[][] = [];
      const uows = range(6).map(() => {
        snapshots.push(table.rows);
        return range(60).map(() => randomChange(table, random, { keys: 60 }));
      });
      // Each row is as of some moment within the history, as after a load that was resumed.
      const mixed = range(60).flatMap((id) => snapshots[1 + (id % 5)].filter((row) => row.id === id));
      const { target, stream } = await Writer.start(site.spec, [items], { items: mixed });
      const state = stateAt(stream.checkpoint, [items]);
      state.tables['public.items'].lenientUntil = checkpointAt(uows.length + 1).position;
      const deliver = async (changes: Change[]) => {
        for (const block of stream.uow(changes).take()) await target.write(block);
        await target.commit({ ...state, checkpoint: stream.checkpoint });
      };
      await target.commit(state);
      for (const changes of uows) await deliver(changes);
      expect(await site.rows(items)).toEqual(sorted(table.rows));

      if (ddl) await site.sql('UPDATE items SET mine = 1');
      await deliver([insert(items, table.rows[0]), update(items, { id: 99, a: 1 }), remove(items, { id: 98 })]);
      expect(await site.rows(items)).toEqual(sorted(table.rows));
      if (ddl) expect(await site.sql('SELECT id FROM items WHERE mine IS NULL')).toEqual([]);
      await expect(deliver([remove(items, { id: 98 })])).rejects.toThrow('matches no row');
    });

    test('a preview shows the table that would be created, and then the one that exists', async () => {
      const site = await newSite();
      const target = await connectTarget(site.spec);
      const [{ title, text }] = await target.preview!(items);
      expect(title).toMatch(/^Creates \w+.items$/);
      await site.sql(text);
      expect(await target.preview!(items)).toMatchObject([
        { text: expect.stringMatching(/^id int.*\na int.*\nb \w*text$/) },
      ]);
    });

    test('keys that are swapped or shifted, and other unique values that are, arrive', async () => {
      const site = await newSite('CREATE TABLE items (id integer PRIMARY KEY, a integer UNIQUE, b text)');
      const writer = await Writer.start(site.spec, [items], { items: range(20).map((id) => item(id, `${id}`)) });
      const move = (from: number, to: number) => update(items, { id: to }, { id: from });
      await writer.deliver(move(0, -1), move(1, 0), move(-1, 1));
      await writer.deliver(
        update(items, { id: 2, a: -1 }),
        update(items, { id: 3, a: 2 }),
        update(items, { id: 2, a: 3 }),
      );
      await writer.deliver(range(16).map((at) => move(19 - at, 20 - at)));
      const shifted = range(16).map((at) => ({ id: at + 5, a: at + 4, b: `${at + 4}` }));
      const swapped = [
        [0, 1, 1],
        [1, 0, 0],
        [2, 3, 2],
        [3, 2, 3],
      ].map(([id, a, b]) => ({ id, a, b }));
      expect(await site.rows(items)).toEqual(sorted([...swapped, ...shifted]));
    });

    test('each change to a keyless table touches one of its identical rows, told apart exactly', async () => {
      const log = shapeOf('log', { a: 'integer', b: 'text' }, { key: [] });
      const site = await newSite('CREATE TABLE log (a integer, b text)');
      const distinct = range(10).flatMap((a) => ['x', 'X', 'x ', '', null].map((b) => ({ a, b })));
      const writer = await Writer.start(site.spec, [log], { log: [...distinct, ...distinct, ...distinct] });
      await writer.deliver(distinct.filter(({ b }) => b === 'X').map((row) => remove(log, row)));
      await writer.deliver(
        [0, 1, 2].flatMap(() => distinct.filter(({ b }) => b === null).map((row) => remove(log, row))),
      );
      await writer.deliver(['p', 'q'].flatMap((b) => range(10).map((a) => update(log, { a, b }, { a, b: 'x ' }))));
      const left = ['x', 'x', 'x', 'X', 'X', 'x ', 'p', 'q', '', '', ''];
      expect(await site.rows(log)).toEqual(sorted(range(10).flatMap((a) => left.map((b) => ({ a, b })))));
    });

    test('the columns that a map adds play no part in finding a keyless row', async () => {
      const site = await newSite();
      const log = shapeOf('log', { a: 'integer', DTL__CAPXACTION: { type: { kind: 'text' }, id: 0 } }, { key: [] });
      const row = (a: number, DTL__CAPXACTION: string) => ({ a, DTL__CAPXACTION });
      const writer = await Writer.start(site.spec, [log], { log: [row(1, 'I'), row(2, 'I')] });
      await writer.deliver(
        update(log, row(3, 'U'), { a: 1 }),
        update(log, row(4, 'U'), { a: 3 }),
        remove(log, row(2, 'D')),
      );
      expect(await site.rows(log)).toEqual(sorted([row(4, 'U')]));
    });

    test('a time that is finer than a microsecond stops, and others of its column pass', async () => {
      const site = await newSite();
      const at = { type: { kind: 'timestamp', precision: 9 }, nativeType: 'TIMESTAMP(9)' } as const;
      const shape = shapeOf('events', { id: 'integer', at }, { database: 'oracle' });
      const row = { id: 1, at: '2024-02-29 13:05:00.123456' };
      const writer = await Writer.start(site.spec, [shape], { events: [row] });
      await expect(writer.deliver(update(shape, { id: 1, at: `${row.at}7` }))).rejects.toThrow(
        'finer than a microsecond',
      );
      expect(await site.rows(shape)).toEqual(sorted([row]));
    });

    test('thousands of updates and deletes in one batch arrive', async () => {
      const site = await newSite();
      const writer = await Writer.start(site.spec, [items], { items: range(3000).map((id) => item(id)) });
      const changes = range(3000).map((at) => {
        const id = (at * 7) % 3000;
        return id % 3 === 0 ? remove(items, { id }) : update(items, item(id % 3 === 1 ? id : -id, 'paid'), { id });
      });
      await writer.deliver(changes);
      const left = range(3000).flatMap((id) => (id % 3 === 0 ? [] : item(id % 3 === 1 ? id : -id, 'paid')));
      expect(await site.rows(items)).toEqual(sorted(left));
    });

    test('a change that matches no row stops with table and key, and its transaction leaves nothing', async () => {
      const site = await newSite();
      const rows = range(50).map((id) => item(id));
      const writer = await Writer.start(site.spec, [items], { items: rows });
      await site.sql('DELETE FROM items WHERE id = 31');
      await expect(writer.deliver(range(50).map((id) => update(items, item(id, 'paid'))))).rejects.toMatchObject(
        refused(/update of public.items with key \(id\)=\(31\): it matches no row/),
      );
      await expect(writer.commit()).rejects.toMatchObject({
        fix: expect.stringContaining('`tailrace extract reload app public.items`'),
      });
      await writer.target.close();
      expect(await site.rows(items)).toEqual(sorted(rows.toSpliced(31, 1)));
      expect((await Writer.start(site.spec, [items])).stored?.checkpoint).toEqual(checkpointAt(0));
    });

    test('without a unique key, a doubled row does not hide a missing one', async () => {
      const site = await newSite(`CREATE TABLE items (id integer, a integer, b text);
        INSERT INTO items (id) VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (8)`);
      expect((await faultsOf({ ...site.spec, overwrite: true }, [items]))[0]).toMatchObject({
        name: 'target-index',
        result: 'warning',
      });
      const writer = await Writer.start(site.spec, [items]);
      await expect(writer.deliver(range(10).map((id) => update(items, item(id))))).rejects.toThrow(
        '(id)=(8): it matches 2 rows',
      );
    });

    test.each([
      ['a duplicate', item(7), /insert of public.items with key \(id\)=\(7\): .*[dD]uplicate/],
      ['a broken constraint', { ...item(30), a: -1 }, /key \(id\)=\(30\): .*positive/],
      ['a NULL', { ...item(30), b: null }, /key \(id\)=\(30\): .*(null|NULL)/],
      [
        'a value that is too long',
        item(30, 'abcde '),
        /value of b in the row of public.items with key \(id\)=\(30\): it is longer than 5/,
      ],
      ['an absent value', { id: 30, a: 1 }, /key \(id\)=\(30\): the source did not log its value of b/],
    ])('an insert with %s stops with table, key and cause', async (_, row, message) => {
      const site = await newSite(
        'CREATE TABLE items (id integer PRIMARY KEY, a integer, b varchar(5) NOT NULL, CONSTRAINT positive CHECK (a >= 0))',
      );
      const writer = await Writer.start(site.spec, [items]);
      await writer.deliver(insert(items, item(7)));
      const changes = [item(20), item(21), row, item(22)].map((row) => insert(items, row));
      await expect(writer.deliver(changes)).rejects.toMatchObject(refused(message));
      expect(await site.rows(items)).toEqual(sorted([item(7)]));
    });

    test('an old row that lacks a value never matches a NULL', async () => {
      const log = shapeOf('log', { a: 'integer', b: 'text' }, { key: [] });
      const writer = await Writer.start((await newSite()).spec, [log], { log: [{ a: 1, b: null }] });
      await expect(writer.deliver(remove(log, { a: 1 }))).rejects.toThrow('did not log its value of b');
    });

    test('a truncate is atomic with its UOW, also across batches', async () => {
      const site = await newSite();
      const writer = await Writer.start(site.spec, [items], { items: [item(1)] });
      await writer.write(
        truncate(items),
        range(3000).map((id) => insert(items, item(id, 'x'.repeat(3000)))),
      );
      await writer.write(update(items, item(5)), remove(items, { id: -1 }));
      await expect(writer.commit()).rejects.toThrow('delete of public.items with key (id)=(-1): it matches no row');
      await writer.target.close();
      expect(await site.rows(items)).toEqual(sorted([item(1)]));
    });

    test('a load leaves rows that it did not write, unless it may replace them', async () => {
      const site = await newSite(
        `CREATE TABLE items (id integer PRIMARY KEY, a integer, b text); INSERT INTO items VALUES (9, 9, 'new')`,
      );
      expect(await faultsOf(site.spec, [items])).toMatchObject([{ name: 'target-empty' }]);
      await expect(Writer.start(site.spec, [items], { items: [item(1)] })).rejects.toMatchObject({
        code: 'target-not-empty',
      });
      expect(await site.rows(items)).toEqual(sorted([item(9)]));
      await (await Writer.start(site.spec, [items])).commit();
      await Writer.start(site.spec, [items], { items: [item(1)] });
      expect(await site.rows(items)).toEqual(sorted([item(1)]));
    });

    test("an older writer's loader is fenced, and the load that follows ends with the table's key", async () => {
      const site = await newSite();
      const older = await connectTarget(site.spec);
      await older.open();
      await older.startLoad(
        [{ shape: items, replace: false }],
        stateAt(checkpointAt(0), [items], 'loading'),
        checkpointAt(0),
      );
      const loader = await older.openLoader();
      await loader.copy(items, snapshotBlocks(items, [item(1, 'older')]));
      const newer = await Writer.start(site.spec, [items], { items: [item(1)] });
      await expect(loader.copy(items, snapshotBlocks(items, [item(2, 'older')]))).rejects.toMatchObject({
        code: 'fenced',
      });
      expect(await site.rows(items)).toEqual(sorted([item(1)]));
      await expect(newer.deliver(insert(items, item(1)))).rejects.toThrow(/duplicate/i);
    });

    test("a load passes on its source's failure as it is", async () => {
      const target = await connectTarget((await newSite()).spec);
      await target.open();
      await target.startLoad(
        [{ shape: items, replace: false }],
        stateAt(checkpointAt(0), [items], 'loading'),
        checkpointAt(0),
      );
      const failure = new Error('The source went away.');
      async function* failing() {
        yield* snapshotBlocks(items, [item(1)]);
        throw failure;
      }
      await expect((await target.openLoader()).copy(items, failing())).rejects.toBe(failure);
    });

    test('an added or renamed column stops with SQL that lets it go on', async () => {
      const site = await newSite();
      let writer = await Writer.start(site.spec, [items], { items: [item(1)] });
      const renamed = shapeOf('items', { id: 'integer', a: 'integer', note: 'text' });
      const widened = shapeOf('items', { id: 'integer', a: 'integer', note: 'text', day: 'date' });
      for (const [id, shape, message] of [
        [2, renamed, 'renamed its column b to note'],
        [3, widened, 'no column day'],
      ] as const) {
        const change = insert(shape, { id, a: 0, note: 'later', day: '2024-02-29' });
        const error = await writer.deliver(change).catch((error) => error);
        expect(error).toMatchObject(refused(message, 'shape-mismatch'));
        await site.sql(/ALTER TABLE [^;]+/.exec(error.fix)![0]);
        writer = await Writer.start(site.spec, [shape]);
        await writer.deliver(change);
      }
      expect((await site.rows(widened)).map(({ note }) => note).sort()).toEqual(['later', 'later', 'new']);
    });

    test("the target's own columns keep their values, and must have a default", async () => {
      const site = await newSite(
        `CREATE TABLE items (mine integer NOT NULL, b text, a bigint, id integer PRIMARY KEY)`,
      );
      expect(await faultsOf(site.spec, [items])).toMatchObject([
        { message: expect.stringContaining('mine is NOT NULL') },
      ]);
      await site.sql('ALTER TABLE items ALTER COLUMN mine SET DEFAULT 5');
      const writer = await Writer.start(site.spec, [items], { items: [item(1)] });
      await site.sql('UPDATE items SET mine = 6');
      await writer.deliver(update(items, item(2), { id: 1 }), insert(items, item(3)));
      expect(await site.sql('SELECT id, mine FROM items ORDER BY id')).toEqual([
        { id: 2, mine: 6 },
        { id: 3, mine: 5 },
      ]);
    });

    test("a reload keeps the target's own values, but none of a column that the mapping has come to hide", async () => {
      const site = await newSite(`CREATE TABLE items (mine integer, b text, a bigint, id integer PRIMARY KEY)`);
      await Writer.start(site.spec, [items], { items: [{ id: 1, a: 2, b: 'secret' }] });
      await site.sql('UPDATE items SET mine = 6');
      const { shape } = compile(items, { columns: { b: { drop: true } } });
      await Writer.start(site.spec, [shape], { items: [{ id: 1, a: 2 }] });
      expect(await site.sql('SELECT mine, b FROM items')).toEqual([{ mine: 6, b: null }]);
    });

    test.each([
      ['numeric(12,2)', 'decimal(12,1)'],
      ['timestamp', 'timestamp(3)'],
      ['double precision', 'float(24)'],
      ['text', 'integer'],
    ] as const)('a column that would round or reinterpret %s, as %s would, is refused', async (source, target) => {
      const site = await newSite(`CREATE TABLE t (id integer PRIMARY KEY, v ${target})`);
      const faults = await faultsOf(site.spec, [shapeOf('t', { id: 'integer', v: source })]);
      expect(faults).toMatchObject([
        { name: 'target-shape', message: expect.stringContaining('could change a value') },
      ]);
    });

    test('foreign keys cascade for a MySQL source, which does not log what they do', async () => {
      const site = await newSite(`
        CREATE TABLE parent (id integer PRIMARY KEY);
        CREATE TABLE child (id integer PRIMARY KEY, parent integer,
          FOREIGN KEY (parent) REFERENCES parent (id) ON DELETE CASCADE ON UPDATE CASCADE)`);
      const id = { type: { kind: 'integer', bits: 32 }, nativeType: 'int', id: 0 } as const;
      const parent = shapeOf('parent', { id }, { database: 'mysql' });
      const child = shapeOf('child', { id, parent: id }, { database: 'mysql' });
      const writer = await Writer.start(site.spec, [child, parent], {
        child: range(12).map((id) => ({ id, parent: id })),
        parent: range(12).map((id) => ({ id })),
      });
      await writer.deliver(
        insert(child, { id: 20, parent: 0 }),
        range(10).map((id) => remove(parent, { id })),
        insert(parent, { id: 0 }),
        insert(child, { id: 0, parent: 0 }),
        update(parent, { id: 30 }, { id: 10 }),
      );
      expect(await site.rows(child)).toEqual(
        sorted([
          { id: 0, parent: 0 },
          { id: 10, parent: 30 },
          { id: 11, parent: 11 },
        ]),
      );
    });

    test('foreign keys do nothing for a PostgreSQL source, which logs the parent and then what cascaded', async () => {
      const site = await newSite(`
        CREATE TABLE parent (id integer PRIMARY KEY);
        CREATE TABLE child (id integer PRIMARY KEY, parent integer, FOREIGN KEY (parent) REFERENCES parent (id) ON DELETE CASCADE)`);
      const [parent, child] = [
        shapeOf('parent', { id: 'integer' }),
        shapeOf('child', { id: 'integer', parent: 'integer' }),
      ];
      const writer = await Writer.start(site.spec, [child, parent], {
        child: [{ id: 1, parent: 1 }],
        parent: [{ id: 1 }],
      });
      await writer.deliver(
        remove(parent, { id: 1 }),
        remove(child, { id: 1 }),
        insert(child, { id: 2, parent: 2 }),
        insert(parent, { id: 2 }),
      );
      expect(await site.rows(child)).toEqual(sorted([{ id: 2, parent: 2 }]));
      await writer.deliver(truncate(parent), truncate(child));
      expect([await site.rows(parent), await site.rows(child)]).toEqual([[], []]);
    });
  });
}
