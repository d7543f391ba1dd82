import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { TRUSTING } from '@/tests/sources/postgres/database';
import { checkpointAt, insert, remove, shapeOf, snapshotBlocks, truncate, update } from '@/tests/support/blocks';
import { missing, type PostgresServer, startPostgres } from '@/tests/support/servers';
import { connectTarget, stateAt, targetContract, Writer } from '../contract';
import { sorted } from '../contract-model';
import { createSql, insertSql, POSTGRES_ONLY_SAMPLES, POSTGRES_SAMPLES, POSTGRES_USER_TYPES } from './column-samples';
import { postgresSite } from './postgres-site';
import { faultsOf, range, refused, sqlSuite } from './sql-suite';

const items = shapeOf('items', { id: 'integer', note: 'text' });
const ITEMS = 'CREATE TABLE items (id integer PRIMARY KEY, note text)';

describe.skipIf(missing('postgres-15'))('a PostgreSQL 15 target', () => {
  let server: PostgresServer;
  beforeAll(async () => void (server = await startPostgres({ version: 15, hba: TRUSTING })));
  afterAll(() => server.stop());

  sqlSuite((ddl) => postgresSite(server, ddl));
});

describe.skipIf(missing('postgres-18'))('a PostgreSQL target', () => {
  let server: PostgresServer;

  beforeAll(async () => void (server = await startPostgres({ hba: TRUSTING })));
  afterAll(() => server.stop());

  targetContract(() => postgresSite(server));
  sqlSuite((ddl) => postgresSite(server, ddl));

  test.each([
    ['has', POSTGRES_USER_TYPES],
    ['lacks', ''],
  ])(
    "every type is exact in a load, an insert, an update and a keyless match, where the target %s the user's own",
    async (_, types) => {
      const samples = { ...POSTGRES_SAMPLES, ...POSTGRES_ONLY_SAMPLES };
      const source = await postgresSite(
        server,
        [
          POSTGRES_USER_TYPES,
          createSql('keyed', samples, 'PRIMARY KEY'),
          createSql('keyless', samples, ''),
          insertSql('keyed', samples),
        ].join(';'),
      );
      const [keyed, keyless] = [await source.shapeOf('keyed'), await source.shapeOf('keyless')];
      const rows = await source.rows(keyed);
      const site = await postgresSite(server, types);
      await site.sql(`ALTER ROLE ${site.name} SET TimeZone = 'Asia/Kathmandu'; ALTER ROLE ${site.name} SET array_nulls = off;
                    ALTER ROLE ${site.name} SET IntervalStyle = sql_standard; ALTER ROLE ${site.name} SET extra_float_digits = -3`);
      const writer = await Writer.start(site.spec, [keyed, keyless], { keyed: rows });
      expect(await site.rows(keyed)).toEqual(rows);

      const rotated = rows.map((row, at) => ({ ...row, id: rows[(at + 1) % rows.length].id }));
      await writer.deliver(
        rotated.map((row) => update(keyed, row)),
        [...rows, ...rows].map((row) => insert(keyless, row)),
      );
      await writer.deliver(rows.map((row, at) => update(keyless, rotated[at], row)));
      await writer.deliver(rows.map((row) => remove(keyless, row)));
      expect(await site.rows(keyed)).toEqual(sorted(rotated));
      expect(await site.rows(keyless)).toEqual(sorted(rotated));
      if (types) expect((await site.shapeOf('keyed')).columns.slice(1)).toEqual(keyed.columns.slice(1));
    },
  );

  test('created tables have their keys and generated columns, in a new schema and with any name', async () => {
    const site = await postgresSite(server);
    const shape = shapeOf(
      'Ord"ers; é',
      { 'a b': 'integer', select: 'text', code: 'text' },
      { schema: 'Sales.EU', key: ['code'] },
    );
    shape.primaryKey = [1, 0];
    shape.computed = [{ id: 4, name: 'twice', nativeType: 'integer', expression: '"a b" * 2' }];
    const [fault] = await faultsOf(site.spec, [shape]);
    await site.sql(fault.fix!);
    const writer = await Writer.start(site.spec, [shape], { [shape.name]: [{ 'a b': 1, select: 's', code: 'c' }] });
    await writer.deliver(update(shape, { 'a b': 2, select: 's', code: 'd' }, { code: 'c' }));
    const table = `"Sales.EU"."Ord""ers; é"`;
    expect(await site.sql(`SELECT code, twice, obj_description(tableoid) AS comment FROM ${table}`)).toEqual([
      { code: 'd', twice: 4, comment: null },
    ]);
    const keys = await site.sql(`SELECT pg_get_constraintdef(oid) AS key FROM pg_constraint
                                 WHERE conrelid = '${table}'::regclass AND contype <> 'n' ORDER BY contype`);
    expect(keys).toEqual([{ key: 'PRIMARY KEY ("select", "a b")' }, { key: 'UNIQUE (code)' }]);
  });

  const AUDIT = `${ITEMS}; CREATE TABLE seen (number serial, what text); GRANT ALL ON SEQUENCE seen_number_seq TO PUBLIC;
    CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql
      AS $$ BEGIN INSERT INTO seen (what) VALUES (concat(TG_OP, ' ', NEW.id, NEW.note)); RETURN NULL; END $$;
    CREATE TRIGGER note AFTER INSERT OR UPDATE OR DELETE ON items FOR EACH ROW EXECUTE FUNCTION note()`;
  const story = [
    insert(items, { id: 1, note: 'a' }),
    update(items, { id: 1, note: 'b' }),
    update(items, { id: 1, note: 'c' }),
    remove(items, { id: 1 }),
  ];

  test('triggers need the replica role, which silences them', async () => {
    const site = await postgresSite(server, AUDIT, { replicaRole: false });
    const [fault] = await faultsOf(site.spec, [items]);
    expect(fault.name).toBe('target-triggers');
    await expect((await Writer.start(site.spec, [items])).deliver(story)).rejects.toMatchObject({
      code: 'prerequisite',
    });
    await site.sql(fault.fix!.split(';')[0]);
    await (await Writer.start(site.spec, [items])).deliver(story.slice(0, 2));
    expect(await site.sql('SELECT what FROM seen')).toEqual([]);
  });

  test('a trigger that is enabled for replicas sees each change, in order', async () => {
    const site = await postgresSite(server, `${AUDIT}; ALTER TABLE items ENABLE ALWAYS TRIGGER note`);
    await (await Writer.start(site.spec, [items])).deliver(story);
    const seen = await site.sql<{ what: string }>('SELECT what FROM seen ORDER BY number');
    expect(seen.map(({ what }) => what)).toEqual(['INSERT 1a', 'UPDATE 1b', 'UPDATE 1c', 'DELETE ']);
  });

  test('rows move between partitions, and tables that inherit are left alone', async () => {
    const site = await postgresSite(
      server,
      `${ITEMS} PARTITION BY RANGE (id); CREATE TABLE low PARTITION OF items FOR VALUES FROM (0) TO (10);
       CREATE TABLE high PARTITION OF items DEFAULT;
       CREATE TABLE log (id integer, note text) PARTITION BY LIST (note);
       CREATE TABLE log_a PARTITION OF log FOR VALUES IN ('a'); CREATE TABLE log_b PARTITION OF log DEFAULT;
       CREATE TABLE base (id integer, note text); CREATE TABLE heir () INHERITS (base); INSERT INTO heir VALUES (1, 'heir')`,
    );
    const [log, base] = [await site.shapeOf('log'), { ...items, name: 'base' }];
    const rows = [
      { id: 1, note: 'a' },
      { id: 11, note: 'b' },
    ];
    const writer = await Writer.start(site.spec, [items, log, base], { items: rows, log: rows, base: rows });
    await writer.deliver(
      update(items, { id: 12 }, { id: 1 }),
      remove(log, rows[0]),
      remove(base, { id: 1 }),
      truncate(base),
    );
    expect(await site.sql('SELECT * FROM high ORDER BY id')).toEqual([rows[1], { id: 12, note: 'a' }]);
    expect(await site.sql('SELECT * FROM log')).toEqual([rows[1]]);
    expect(await site.sql('SELECT note FROM base')).toEqual([{ note: 'heir' }]);
  });

  test('identity columns take the source’s values, even changed ones, and generated columns are computed', async () => {
    const site = await postgresSite(
      server,
      `CREATE TABLE t (id integer PRIMARY KEY GENERATED ALWAYS AS IDENTITY, serial integer GENERATED ALWAYS AS IDENTITY,
         note text, loud text GENERATED ALWAYS AS (upper(note)) STORED)`,
    );
    const shape = shapeOf('t', { id: 'integer', serial: 'integer', note: 'text', loud: 'text' });
    const row = (id: number, serial: number, note?: string) => ({ id, serial, note, loud: note?.toUpperCase() });
    const writer = await Writer.start(site.spec, [shape], { t: [row(5, 50, 'a'), row(6, 60, 'b'), row(7, 70, 'c')] });
    await writer.deliver(
      update(shape, row(5, 50, 'x')),
      update(shape, row(6, 61, 'y')),
      update(shape, row(8, 70), { id: 7 }),
    );
    expect(await site.rows(shape)).toEqual(sorted([row(5, 50, 'x'), row(6, 61, 'y'), row(8, 70, 'c')]));
  });

  test.each([
    [`${ITEMS}; ALTER TABLE items SET UNLOGGED`, 'unlogged'],
    [`${ITEMS}; ALTER TABLE items ENABLE ROW LEVEL SECURITY`, 'Row-level security'],
    ['CREATE TABLE items (id integer PRIMARY KEY, note char(10))', 'could change a value'],
  ])('%s is refused', async (ddl, message) => {
    expect(await faultsOf((await postgresSite(server, ddl)).spec, [items])).toMatchObject([
      { result: 'failed', message: expect.stringContaining(message) },
    ]);
  });

  test('a missing grant is named with its SQL', async () => {
    const site = await postgresSite(server, ITEMS);
    await site.sql(`REVOKE DELETE ON items FROM ${site.name}`);
    await site.sql((await faultsOf(site.spec, [items]))[0].fix!);
    expect(await faultsOf(site.spec, [items])).toEqual([]);
  });

  test('changes to a large keyless table use an index where there is one', async () => {
    const site = await postgresSite(
      server,
      `CREATE TABLE log AS SELECT id, 'x' AS note FROM generate_series(1, 50000) id; CREATE INDEX ON log (id); ANALYZE log`,
    );
    const log = await site.shapeOf('log');
    const scans = async () =>
      (
        await site.sql<{ seq_scan: string; idx_scan: string }>(
          `SELECT seq_scan, idx_scan FROM pg_stat_user_tables WHERE relname = 'log'`,
        )
      )[0];
    await expect.poll(async () => (await scans()).seq_scan).not.toBe('0');
    const before = await scans();
    const writer = await Writer.start(site.spec, [log]);
    await writer.deliver(range(5).map((at) => remove(log, { id: at + 1, note: 'x' })));
    await writer.target.close();
    await expect.poll(async () => (await scans()).idx_scan).not.toBe('0');
    expect((await scans()).seq_scan).toBe(before.seq_scan);
  });

  test('a crash of the server before a load commits leaves it unfinished, and one after it loses nothing', async () => {
    const server = await startPostgres({ settings: { wal_writer_delay: '10s', synchronous_commit: 'off' } });
    onTestFinished(() => server.stop());
    const site = await postgresSite(server);
    await site.sql('CHECKPOINT');
    const rows = range(10).map((id) => ({ id, note: 'x' }));
    const target = await connectTarget(site.spec);
    await target.open();
    await target.startLoad(
      [{ shape: items, replace: false }],
      stateAt(checkpointAt(0), [items], 'loading'),
      checkpointAt(0),
    );
    await (await target.openLoader()).copy(items, snapshotBlocks(items, rows));
    await server.restart({ crash: true });
    await expect(target.commit(stateAt(checkpointAt(0), [items]))).rejects.toMatchObject({ code: 'connection-failed' });

    const writer = await Writer.start(site.spec, [items], { items: rows });
    expect(writer.stored?.tables['public.items'].phase).toBe('loading');
    await server.restart({ crash: true });
    expect(await site.rows(items)).toEqual(sorted(rows));
  });

  describe('fed from MySQL', () => {
    const column = (type: object, nativeType: string) => ({ type: type as never, nativeType, id: 0 });
    const shape = shapeOf(
      'people',
      {
        id: column({ kind: 'integer', bits: 32 }, 'int'),
        born: column({ kind: 'date' }, 'date'),
        name: column({ kind: 'text' }, 'text'),
      },
      { database: 'mysql', schema: 'shop' },
    );
    const target = { ...shape, schema: 'public' };
    const odd = { id: 7, born: '2024-00-00', name: 'a\0b' };

    test.each([
      [
        {},
        /value of born in the row of shop.people with key \(id\)=\(7\): it is 2024-00-00/,
        'zeroDate to set-null or nearest',
      ],
      [{ zeroDate: 'nearest' }, /value of name .* NUL/, 'nulInText to set-null or remove or replace'],
    ])('with the policies %j, a load and a change stop at a value', async (valuePolicies, message, fix) => {
      const spec = { ...(await postgresSite(server)).spec, options: { valuePolicies } };
      const stop = { ...refused(message), fix: expect.stringContaining(fix) };
      await expect(Writer.start(spec, [shape], { people: [odd] })).rejects.toMatchObject(stop);
      await expect((await Writer.start(spec, [shape], {})).deliver(insert(shape, odd))).rejects.toMatchObject(stop);
    });

    test('policies change the rows of a keyless table and find them again', async () => {
      const site = await postgresSite(server);
      const keyless = { ...shape, key: [], primaryKey: [] };
      const options = { valuePolicies: { zeroDate: 'set-null', nulInText: 'replace' } };
      const writer = await Writer.start({ ...site.spec, options }, [keyless], { people: [odd, odd] });
      await writer.deliver(update(keyless, { ...odd, id: 8 }, odd), remove(keyless, odd));
      expect(await site.rows(target)).toEqual(sorted([{ id: 8, born: null, name: 'a\uFFFDb' }]));
    });
  });
});
