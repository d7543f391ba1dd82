import { describe, expect, test } from 'vitest';
import { Decoded } from '@/tests/support/blocks';
import { missing } from '@/tests/support/servers';
import { TestCapture } from '../contract-adapter';
import { selection, TestDatabase, useServer } from './database';

/** A type, a value as typed, its canonical text if that differs, and what the shape says of the type. */
const VALUES: [string, string, string?, object?][] = [
  ['boolean', 'yes', 't', { kind: 'boolean' }],
  ['smallint', '-32768', , { kind: 'integer', bits: 16 }],
  ['bigint', '9223372036854775807', , { kind: 'integer', bits: 64 }],
  ['numeric', '123456789012345678901234567890.123456789012345678900', , { kind: 'decimal' }],
  ['numeric', 'NaN'],
  ['numeric', '-Infinity'],
  ['numeric(5,-2)', '1234', '1200', { kind: 'decimal', precision: 5, scale: -2 }],
  ['real', '3.4028235e+38', , { kind: 'float', bits: 32 }],
  ['float8', '0.30000000000000004'],
  ['float8', '-0'],
  ['money', '12.34', '$12.34', { kind: 'other' }],
  ['text', '\uFEFF\\N\t\r\n\b\f\v\\.😀', , { kind: 'text' }],
  ['text', '\\N'],
  ['text', ''],
  ['char(4)', 'é', 'é   ', { kind: 'text', length: 4, padded: true }],
  ['name', 'n'],
  ['"char"', 'c'],
  ['bytea', '\\x00ff5c0a', , { kind: 'binary' }],
  ['bit(3)', '101', , { kind: 'bits', length: 3, varying: false }],
  ['varbit', ''],
  ['date', '2024-02-03', , { kind: 'date' }],
  ['date', '0044-03-15 BC'],
  ['date', '123456-01-01'],
  ['time', '24:00:00', , { kind: 'time', precision: 6, zone: false }],
  ['timetz(2)', '01:02:03.25+05:30', , { kind: 'time', precision: 2, zone: true }],
  ['timestamp', 'infinity', , { kind: 'timestamp', precision: 6, zone: false }],
  ['timestamptz', '2024-02-03 04:05:06.000001+02', '2024-02-03 02:05:06.000001+00'],
  ['interval', '1 year 2 mons -3 days +04:05:06', , { kind: 'interval' }],
  ['json', '{"b": 1,  "b": 1e400}', , { kind: 'json' }],
  ['jsonb', '{"n": 12345678901234567890.10}'],
  ['jsonpath', '$."a"'],
  ['xml', '<a>b</a>c'],
  ['uuid', 'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', { kind: 'uuid' }],
  ['inet', '::1'],
  ['cidr', '10.0.0.0/8'],
  ['macaddr', '08:00:2b:01:02:03'],
  ['macaddr8', '08:00:2b:01:02:03:04:05'],
  ['point', '(0.30000000000000004,2)', , { kind: 'other' }],
  ['line', '{1,2,3}'],
  ['lseg', '[(0,0),(1,1)]'],
  ['path', '[(0,0),(1,1)]'],
  ['polygon', '((0,0),(1,1),(1,0))'],
  ['circle', '<(0,0),1>'],
  ['tsvector', "'a':1 'b'"],
  ['tsquery', "'a' & 'b'"],
  ['int4range', '[1,5)'],
  ['tstzmultirange', '{["2024-02-03 00:00:00+00",)}'],
  ['oid', '4294967295'],
  ['xid8', '18446744073709551615'],
  ['pg_lsn', '16/B374D848'],
  ['regclass', 'every', 'public.every'],
  ['integer[]', '[0:1]={7,8}', , { kind: 'array', element: { kind: 'integer', bits: 32 } }],
  [
    'numeric(4,1)[]',
    '{{1.0,NULL},{NaN,2.0}}',
    ,
    { kind: 'array', element: { kind: 'decimal', precision: 4, scale: 1 } },
  ],
  ['text[]', '{"a,b","\\"","NULL",""}'],
  ['box[]', '{(1,1),(0,0);(2,2),(1,1)}'],
  ['mood', 'ok', , { kind: 'other' }],
  ['pair', '(1,"a b")', , { kind: 'other' }],
  ['code', 'abc', , { kind: 'text', length: 5 }],
  ['code[]', '{abc}', , { kind: 'array', element: { kind: 'text', length: 5 } }],
];

/** Too random to compress, so it is stored out of line. */
const TOASTED = `(SELECT string_agg(md5(n::text), '') FROM generate_series(1, 300) n)`;

for (const version of [15, 18] as const) {
  describe.skipIf(missing(`postgres-${version}`))(`rows from PostgreSQL ${version}`, () => {
    const shared = useServer({ version, settings: { max_prepared_transactions: '2' } });
    const { createDatabase } = shared;

    test("every type comes exactly, and the same from stream and load, whatever the database's settings", async () => {
      const database = await createDatabase(`
        CREATE TYPE mood AS ENUM ('ok'); CREATE TYPE pair AS (a int, b text); CREATE DOMAIN code AS varchar(5);
        CREATE TABLE every (id int PRIMARY KEY, ${VALUES.map(([type], at) => `c${at} ${type}`)})`);
      const settings = ["DateStyle = 'SQL, DMY'", 'IntervalStyle = iso_8601', "TimeZone = 'Asia/Tokyo'"];
      settings.push('extra_float_digits = -5', 'bytea_output = escape', 'client_encoding = LATIN1');
      settings.push('statement_timeout = 1000', 'quote_all_identifiers = on');
      await database.asAdmin(settings.map((setting) => `ALTER DATABASE ${database.name} SET ${setting};`).join(''));
      const capture = await database.capture(['every']);
      await database.run(`INSERT INTO every VALUES (1, ${VALUES.map(([, typed]) => `$v$${typed}$v$`)})`);
      await database.run('INSERT INTO every VALUES (2)');

      const rows = [
        { id: '1', ...Object.fromEntries(VALUES.map(([, typed, canonical], at) => [`c${at}`, canonical ?? typed])) },
        { id: '2', ...Object.fromEntries(VALUES.map((_, at) => [`c${at}`, null])) },
      ];
      const { changes, shapes } = await capture.read();
      expect(changes.map(({ after }) => after)).toEqual(rows);
      expect((await capture.load()).rows.every).toEqual(rows);
      for (const [at, [, , , type]] of VALUES.entries()) if (type) expect(shapes[0].columns[at + 1].type).toEqual(type);
      expect(shapes[0].columns.at(-1)!.nativeType).toBe('public.code[]');
    });

    test('text and names in another encoding come as UTF-8', async () => {
      const sql = 'CREATE TABLE "café" ("né" text PRIMARY KEY)';
      const database = await TestDatabase.create(shared.server, sql, "ENCODING 'WIN1252' TEMPLATE template0");
      const capture = await database.capture(['café']);
      await database.run(`INSERT INTO "café" VALUES ('5 €')`);
      expect((await capture.read()).changes).toEqual([{ table: 'café', op: 'insert', after: { né: '5 €' } }]);
      expect((await capture.load()).rows).toEqual({ café: [{ né: '5 €' }] });
    });

    test('odd names stay names', async () => {
      const [schema, name, column] = ['My "shop".x', "訂單'; DROP TABLE x; --\\", '__proto__'];
      const table = `"My ""shop"".x"."${name}"`;
      const database = await createDatabase(`
        CREATE SCHEMA "My ""shop"".x"; CREATE TABLE ${table} ("select" int, "${column}" text, "a b""" text)`);
      const capture = await database.capture([{ schema, name, replicaIdentity: 'full' }]);
      await database.run(`INSERT INTO ${table} VALUES (1, 'a', 'b')`);
      const entries = [
        ['select', '1'],
        [column, 'a'],
        ['a b"', 'b'],
      ];
      const { changes, shapes } = await capture.read();
      expect(shapes).toMatchObject([{ schema, name }]);
      expect(Object.entries(changes[0].after!)).toEqual(entries);
      expect(Object.entries((await capture.load()).rows[name][0])).toEqual(entries);
      await capture.source.removeTables(capture.tables);
    });

    test('each replica identity gives its key, and as much of the old row as it logs', async () => {
      const names = ['plain', 'indexed', 'whole', 'keyless'];
      const database = await createDatabase(`
        CREATE TABLE plain (id int, code int NOT NULL, note text, PRIMARY KEY (code, id));
        CREATE TABLE indexed (id int PRIMARY KEY, code int NOT NULL, note text);
        CREATE UNIQUE INDEX by_code ON indexed (code) INCLUDE (note); ALTER TABLE indexed REPLICA IDENTITY USING INDEX by_code;
        CREATE TABLE whole (id int PRIMARY KEY, code int, note text); ALTER TABLE whole REPLICA IDENTITY FULL;
        CREATE TABLE keyless (id int, code int, note text)`);
      const capture = await database.capture([...names.slice(0, 3), { name: 'keyless', replicaIdentity: 'full' }]);
      for (const name of names) {
        await database.run(`INSERT INTO ${name} VALUES (1, 5, 'a'); UPDATE ${name} SET note = NULL;
                            UPDATE ${name} SET code = 6; DELETE FROM ${name}`);
      }
      const { uows, shapes } = await capture.read();
      expect(shapes).toEqual(await capture.source.describe(capture.tables));
      expect(shapes).toMatchObject([
        { key: [1, 0], primaryKey: [1, 0], fullImages: false },
        { key: [1], primaryKey: [0], fullImages: false },
        { key: [0], primaryKey: [0], fullImages: true },
        { key: [], primaryKey: [], fullImages: true },
      ]);
      const whole = [
        ['5', 'a'],
        ['5', null],
        ['6', null],
      ].map(([code, note]) => ({ id: '1', code, note }));
      expect(uows.map(({ changes }) => changes.slice(1).map(({ before }) => before))).toStrictEqual([
        [undefined, { id: '1', code: '5' }, { id: '1', code: '6' }],
        [undefined, { code: '5' }, { code: '6' }],
        whole,
        whole,
      ]);
    });

    test('an untouched large value is absent, not NULL, unless the old row has it', async () => {
      const database = await createDatabase(`
        CREATE TABLE plain (id int PRIMARY KEY, n int, big text); CREATE TABLE whole (LIKE plain INCLUDING ALL);
        CREATE TABLE long_key (id text PRIMARY KEY, n int); ALTER TABLE long_key ALTER id SET STORAGE EXTERNAL;
        INSERT INTO plain VALUES (1, 0, ${TOASTED}); INSERT INTO whole TABLE plain;
        INSERT INTO long_key VALUES (left(${TOASTED}, 2500), 0)`);
      const tables = ['plain', { name: 'whole', replicaIdentity: 'full' } as const, 'long_key'];
      const [both, after] = [await database.capture(tables), await database.capture(tables, { images: 'after' })];
      await database.run(
        'UPDATE plain SET n = 1; UPDATE plain SET id = 2; UPDATE whole SET n = 1; UPDATE long_key SET n = 1',
      );
      const [{ big }] = await database.run('SELECT big FROM plain');
      const images = async (capture: TestCapture) => (await capture.read()).changes.map((c) => [c.before, c.after]);
      expect(await images(both)).toStrictEqual([
        [undefined, { id: '1', n: '1' }],
        [{ id: '1' }, { id: '2', n: '1' }],
        [
          { id: '1', n: '0', big },
          { id: '1', n: '1', big },
        ],
        [undefined, { id: big.slice(0, 2500), n: '1' }],
      ]);
      expect((await images(after))[2]).toStrictEqual([undefined, { id: '1', n: '1', big }]);
    });

    test('a keyless table keeps its old rows with after images only, one change for each identical row', async () => {
      const database = await createDatabase('CREATE TABLE t (n int); INSERT INTO t VALUES (1), (1)');
      const capture = await database.capture([{ name: 't', replicaIdentity: 'full' }], { images: 'after' });
      await database.run('UPDATE t SET n = NULL');
      const change = { table: 't', op: 'update', before: { n: '1' }, after: { n: null } };
      expect((await capture.read()).changes).toEqual([change, change]);
    });

    test('a value of many megabytes, and 1600 columns, come whole', async () => {
      const database = await createDatabase(`
        CREATE TABLE t (id int PRIMARY KEY, big text);
        CREATE TABLE wide (id int PRIMARY KEY, ${Array.from({ length: 1599 }, (_, at) => `c${at} bool`)})`);
      const capture = await database.capture(['t', 'wide']);
      await database.run(
        `INSERT INTO t VALUES (1, repeat('é\\', 4000000)); INSERT INTO wide (id, c1598) VALUES (1, true)`,
      );
      const [{ changes }, { rows }] = [await capture.read(), await capture.load()];
      for (const row of [changes[0].after!, rows.t[0]]) expect(row.big === 'é\\'.repeat(4_000_000)).toBe(true);
      expect(changes[1].after).toEqual(rows.wide[0]);
      expect(rows.wide[0]).toMatchObject({ c0: null, c1598: 't' });
    });

    const PARTITIONED = `
      CREATE TABLE t (id int PRIMARY KEY, note text) PARTITION BY RANGE (id);
      CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (10);
      CREATE TABLE high (note text, id int NOT NULL); ALTER TABLE t ATTACH PARTITION high FOR VALUES FROM (10) TO (20)`;

    test("partitions come under their table's name, and a row that moves is a delete and an insert", async () => {
      const database = await createDatabase(PARTITIONED);
      const capture = await database.capture(['t']);
      expect((await capture.source.listTables()).filter(({ byPattern }) => byPattern)).toMatchObject([{ name: 't' }]);
      await database.run(`INSERT INTO t VALUES (1, 'a'); UPDATE t SET id = 11`);
      await database.run(`CREATE TABLE later PARTITION OF t DEFAULT; INSERT INTO later VALUES (21, 'b')`);
      expect((await capture.load()).rows.t).toEqual([
        { id: '11', note: 'a' },
        { id: '21', note: 'b' },
      ]);
      await database.run('TRUNCATE t');
      expect((await capture.read()).changes).toEqual([
        { table: 't', op: 'insert', after: { id: '1', note: 'a' } },
        { table: 't', op: 'delete', before: { id: '1' } },
        { table: 't', op: 'insert', after: { id: '11', note: 'a' } },
        { table: 't', op: 'insert', after: { id: '21', note: 'b' } },
        { table: 't', op: 'truncate' },
      ]);
    });

    test('a new partition that logs only keys never passes NULL off as an old value', async () => {
      const database = await createDatabase(PARTITIONED);
      const capture = await database.capture([{ name: 't', replicaIdentity: 'full' }]);
      await database.run(`INSERT INTO t VALUES (11, 'a'); DELETE FROM t`, 'CREATE TABLE later PARTITION OF t DEFAULT');
      await database.run(`INSERT INTO t VALUES (21, 'b'); DELETE FROM t`);
      const { uows } = await capture.read();
      expect(uows.map(({ changes, shapes }) => [changes[1].before, shapes[1].fullImages])).toEqual([
        [{ id: '11', note: 'a' }, true],
        [{ id: '21' }, false],
      ]);
    });

    test('a table that inherits from a captured one is neither published nor loaded', async () => {
      const database = await createDatabase('CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE child () INHERITS (t)');
      const capture = await database.capture(['t']);
      await database.run('INSERT INTO t VALUES (1); INSERT INTO child VALUES (2); UPDATE child SET id = 3');
      expect((await capture.read()).changes).toHaveLength(1);
      expect((await capture.load()).rows.t).toEqual([{ id: '1' }]);
    });

    test('a truncate of several tables, a prepared transaction and a late flush each come in their place', async () => {
      const database = await createDatabase(
        'CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (id int PRIMARY KEY REFERENCES a)',
      );
      const capture = await database.capture(['a', 'b']);
      await database.run('TRUNCATE a CASCADE', `BEGIN; INSERT INTO a VALUES (1); PREPARE TRANSACTION 'p'`);
      await database.run(`SELECT pg_logical_emit_message(false, 'other', 'x')`, 'INSERT INTO a VALUES (2)');
      await database.run(`COMMIT PREPARED 'p'`, 'SET synchronous_commit = off', 'INSERT INTO a VALUES (3)');
      const { uows } = await capture.read();
      expect(uows.map(({ changes }) => changes.map(({ table, after }) => after?.id ?? table))).toEqual([
        ['a', 'b'],
        ['2'],
        ['1'],
        ['3'],
      ]);
    });

    test('stream and load carry the same generated columns', async () => {
      const database = await createDatabase(
        'CREATE TABLE t (id int PRIMARY KEY, twice int GENERATED ALWAYS AS (id * 2) STORED)',
      );
      const capture = await database.capture([{ name: 't', replicaIdentity: 'full' }]);
      await database.run('INSERT INTO t VALUES (1); UPDATE t SET id = 2');
      const row = version >= 18 ? { id: '2', twice: '4' } : { id: '2' };
      const { changes, shapes } = await capture.read();
      expect([changes[1].after, ...(await capture.load()).rows.t]).toEqual([row, row]);
      expect(shapes).toEqual(await capture.source.describe(capture.tables));
      expect(shapes[0].computed).toEqual(
        version >= 18 ? undefined : [{ id: 2, name: 'twice', nativeType: 'integer', expression: '(id * 2)' }],
      );
    });

    test("a backlog is read with the shapes of its time, not with today's catalogue", async () => {
      const database = await createDatabase(
        `CREATE TYPE mood AS ENUM ('ok'); CREATE TABLE t (id int PRIMARY KEY, a int, b mood)`,
      );
      const capture = await database.capture(['t']);
      await database.run(`INSERT INTO t VALUES (1, 1, 'ok')`, 'ANALYZE t', `INSERT INTO t VALUES (2, 2, 'ok')`);
      await database.run(`ALTER TABLE t DROP b, ALTER a TYPE text; DROP TYPE mood; INSERT INTO t VALUES (3, 'x');
                          ALTER TABLE t RENAME a TO c; ALTER TABLE t RENAME TO renamed; INSERT INTO renamed VALUES (4, 'y')`);
      const rows = [
        { id: '1', a: '1', b: 'ok' },
        { id: '2', a: '2', b: 'ok' },
        { id: '3', a: 'x' },
        { id: '4', c: 'y' },
      ];
      const expected = rows.map((after) => ({ table: 't', op: 'insert', after }));
      const { changes, shapes } = await capture.read();
      expect(changes).toEqual(expected);
      expect(shapes.map(({ columns }) => columns[1])).toMatchObject([
        { name: 'a', nativeType: 'integer' },
        { name: 'a', nativeType: 'text' },
        { name: 'c', nativeType: 'text', id: 2 },
      ]);
      await database.run('DROP TABLE renamed');
      expect((await capture.read()).changes).toEqual(expected);
    });

    test('the catalogue that was read for a backlog of many tables does not serve a later change', async () => {
      const names = Array.from({ length: 25 }, (_, at) => `t${at}`);
      const database = await createDatabase(
        names.map((name) => `CREATE TABLE ${name} (id int PRIMARY KEY, ${name} int NOT NULL);`).join(''),
      );
      const capture = await database.capture(names);
      const described = await capture.source.describe(capture.tables);
      await database.run(names.map((name) => `INSERT INTO ${name} VALUES (1, 1);`).join(''));
      const blocks = capture.stream()[Symbol.asyncIterator]();
      const decoded = new Decoded();
      while (decoded.changes.length < names.length) decoded.add((await blocks.next()).value);
      await database.run('ALTER TABLE t24 ALTER t24 DROP NOT NULL', 'INSERT INTO t24 VALUES (2, NULL)');
      while (decoded.changes.length === names.length) decoded.add((await blocks.next()).value);
      await blocks.return!();
      expect(decoded.shapes).toEqual([...described, ...(await capture.source.describe([selection('t24')]))]);
    });

    test("a DBA's publication is used with its row filter and column list, by a user who can only read", async () => {
      const database = await createDatabase(`
        CREATE TABLE t (id int PRIMARY KEY, note text, secret text); CREATE TABLE other (id int PRIMARY KEY);
        CREATE PUBLICATION "Their's" FOR TABLE t (id, note) WHERE (id > 10), other`);
      await database.asAdmin(`CREATE ROLE reader LOGIN REPLICATION; GRANT SELECT (id, note) ON t TO reader`);
      const url = shared.server.url(database.name, 'reader');
      const capture = await TestCapture.open({ url }, { publication: "Their's" });
      expect((await capture.source.check([selection('t')], 1)).filter(({ result }) => result === 'failed')).toEqual([]);
      await capture.register([selection('t')]);
      await database.run(
        `INSERT INTO t VALUES (1, 'a', 's'), (11, 'b', 's'); INSERT INTO other VALUES (1); UPDATE t SET id = 12 WHERE id = 1`,
      );
      const rows = [
        { id: '11', note: 'b' },
        { id: '12', note: 'a' },
      ];
      expect((await capture.read()).changes).toEqual(rows.map((after) => ({ table: 't', op: 'insert', after })));
      expect((await capture.load()).rows.t).toEqual(rows);

      await capture.source.removeTables(capture.tables);
      await capture.source.dropReader(capture.readerId);
      await capture.source.dropCapture();
      expect(await database.run('SELECT 1 FROM pg_publication_tables')).toHaveLength(2);
    });
  });
}
