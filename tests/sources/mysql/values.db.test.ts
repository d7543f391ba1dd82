import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { charsetOf } from '@/server/sources/mysql/values/charsets';
import { seededRandom } from '@/tests/sources/contract-workload';
import { missing, mysqlVersions } from '@/tests/support/servers';
import { type TestDatabase, useServer } from './database';

/** A column's type, then pairs of an SQL literal and its canonical form. */
type Case = [type: string, ...values: [literal: string, canonical: string][]];

const same = (...texts: string[]) => texts.map((text): [string, string] => [`'${text}'`, text]);
const labels = (count: number) => Array.from({ length: count }, (_, at) => `'m${at}'`).join();

const COMMON: Case[] = [
  ['year', ['0', '0'], ...same('1901', '2155')],
  ['tinyint', ...same('-128', '127')],
  ['tinyint(1) unsigned', ...same('255', '2')],
  ['smallint', ...same('-32768')],
  ['smallint(8) zerofill', ...same('65535', '7')],
  ['mediumint', ...same('-8388608', '8388607', '-1')],
  ['mediumint unsigned', ...same('16777215')],
  ['bit(1)', ['1', '1'], ['0', '0']],
  ['int', ...same('-2147483648', '0', '1000000000')],
  ['int unsigned', ...same('4294967295')],
  ['bigint', ...same('-9223372036854775808', '9007199254740993', '-9007199254740991', '-4294967296')],
  ['bigint unsigned', ...same('18446744073709551615', '9223372036854775808')],
  ['decimal(65,30)', ...same(`-${'9'.repeat(35)}.${'9'.repeat(30)}`, `0.${'0'.repeat(29)}1`)],
  ['decimal(18,0)', ...same('0', '1000000000', '-999999999999999999')],
  ['decimal(4,4)', ...same('-0.0001', '0.0000')],
  ['decimal(8,2) zerofill', ...same('0.50', '12.00')],
  ['float', ...same('1.1', '-123456.7', '0'), ['16777216', '1.6777216e+07'], ['1e-5', '1e-05'], ['1e-45', '1e-45']],
  ['float(7,3)', ['1.25', '1.25']],
  ['double', ...same('0.1', '0.30000000000000004', '-123456789.5', '0.0001'), ['1e15', '1e+15'], ['5e-324', '5e-324']],
  ['bit(13)', ["b'1000000000101'", '1000000000101']],
  ['bit(64)', ['18446744073709551615', '1'.repeat(64)], ['2', `${'0'.repeat(62)}10`]],
  ['date', ...same('0000-00-00', '2024-00-31', '9999-12-31', '0001-01-01')],
  ['time', ...same('-838:59:59', '838:59:59', '00:00:00', '24:00:00')],
  ['time(2)', ...same('-00:00:00.01', '-01:00:00.5', '12:00:00.99', '-00:00:01')],
  ['time(3)', ...same('-00:00:00.001', '-100:59:59.999')],
  ['time(6)', ...same('-00:00:00.000001', '837:59:59.999999')],
  ['datetime', ...same('0000-00-00 00:00:00', '9999-12-31 23:59:59', '2024-02-00 00:00:00')],
  ['datetime(1)', ...same('2024-02-29 13:05:00.5')],
  ['datetime(6)', ...same('2024-02-29 00:00:00.000001', '1000-01-01 01:02:03.12')],
  ['timestamp null', ['0', '0000-00-00 00:00:00+00'], ["'2038-01-19 03:14:07'", '2038-01-19 03:14:07+00']],
  ['timestamp(4) null', ["'1970-01-01 00:00:01.0001'", '1970-01-01 00:00:01.0001+00']],
  ['point', ["ST_GeomFromText('POINT(1 2)', 3857)", '\\x110f00000101000000000000000000f03f0000000000000040']],
  ['geometrycollection', ["ST_GeomFromText('GEOMETRYCOLLECTION EMPTY')", '\\x00000000010700000000000000']],
  ['char(3)', ["'a  '", 'a'], ...same('', '😀')],
  ['char(255)', ...same('é'.repeat(255))],
  ['varchar(63)', ["'a\\0b '", 'a\0b ']],
  ['varchar(64)', ...same('\ufeffž😀')],
  ['varchar(9) charset latin1', ...same('€ÿ')],
  ['char(4) charset ucs2', ...same('\ufeffž')],
  ['varchar(4) charset utf16', ...same('😀 ')],
  ['char(4) charset utf16le', ...same('😀')],
  ['tinytext charset utf32', ...same('\ufeff😀')],
  ['text charset utf8mb3', ...same('ž')],
  ['mediumtext charset sjis', ...same('表ｱ')],
  ['longtext', ...same('x'.repeat(70_000))],
  ['binary(4)', ["x'0100'", '\\x01000000'], ["''", '\\x00000000']],
  ['binary(16)', ["x'ff'", `\\xff${'00'.repeat(15)}`]],
  ['varbinary(300)', ["x'00ff00'", '\\x00ff00'], ["''", '\\x']],
  ['blob', ["x'c328'", '\\xc328']],
  [
    "enum('a,b','it''s','','back\\\\slash','😀')",
    ["'a,b'", 'a,b'],
    ['2', "it's"],
    ['3', ''],
    ['4', 'back\\slash'],
    ['5', '😀'],
  ],
  ["enum('€','b''\\n\\\\') charset latin1", ['1', '€'], ["'invalid'", '']],
  [`enum(${labels(300)})`, ...same('m299')],
  ["set('','é','c') charset latin1", ['3', 'é'], ['6', 'é,c'], ['0', '']],
  [`set(${labels(64)})`, ...same('m0,m63')],
  ['int as (id * 2) virtual'],
  ['int as (id * 3) stored'],
  ['int invisible', ...same('7')],
];

const MYSQL: Case[] = [
  [
    'json',
    [
      `'{"bb": 1.0, "a": [18446744073709551615, -9223372036854775808, 1e20, null]}'`,
      '{"a": [18446744073709551615, -9223372036854775808, 1e20, null], "bb": 1.0}',
    ],
    ["JSON_ARRAY(1.50, DATE '2024-02-29', TIME '-01:02:03.4')", '[1.50, "2024-02-29", "-01:02:03.400000"]'],
    ["JSON_ARRAY(REPEAT('x', 70000), 70000, TRUE)", `["${'x'.repeat(70_000)}", 70000, true]`],
  ],
];

const ONLY: Record<string, Case[]> = {
  'mysql-8.4': MYSQL,
  'mysql-9': [['vector(2)', ["TO_VECTOR('[1, -2]')", '\\x0000803f000000c0']], ...MYSQL],
  'mariadb-10.11': [
    ['uuid', ...same('123e4567-e89b-12d3-a456-426655440000', '01890a5d-ac96-774b-bcce-b302099a8057')],
    ['inet6', ...same('2001:db8::ff00:42:8329', '::ffff:192.0.2.1', '::', '::1', 'fe80::', '::192.0.2.1')],
    ['inet4', ...same('192.0.2.0', '0.0.0.0')],
    ['json', ...same('{"b":1,  "a":2}')],
    ['varchar(255) charset latin1 compressed', ...same('é'.repeat(200), 'a', '')],
    ['blob compressed', ["REPEAT('a', 500)", `\\x${'61'.repeat(500)}`]],
    ['varchar(5) collate utf8mb4_uca1400_ai_ci', ...same('😀')],
  ],
};

/** Inserts rows into a new table, and returns them once the stream and a load have agreed on rows and shape. */
async function roundTrip(database: TestDatabase, columns: string, fill: string) {
  await database.run(`DROP TABLE IF EXISTS t; CREATE TABLE t (id int PRIMARY KEY, ${columns})`);
  const capture = await database.capture(['t']);
  await database.run(`SET sql_mode = '', time_zone = '+00:00'; ${fill}`);
  const { changes, shapes } = await capture.read();
  const rows = (await capture.load(1)).rows.t;
  expect(changes.map(({ after }) => after)).toEqual(rows);
  expect(shapes).toEqual(await capture.source.describe(capture.tables));
  return rows;
}

describe.each(mysqlVersions)('values from %s', (version) => {
  if (missing(version)) return test.skip('needs the server', () => {});
  const mysql = useServer({
    version,
    settings: { 'default-time-zone': '+05:30', 'sql-mode': 'PAD_CHAR_TO_FULL_LENGTH' },
  });
  const isMariadb = version.startsWith('mariadb');

  test('every type has one exact form, in the stream and in a load', async () => {
    const cases = [...ONLY[version], ...COMMON];
    const rowNumbers = [0, 1, 2, 3, 4, 5, 6];
    const given = [...cases.entries()].filter(([, [, ...values]]) => values.length > 0);
    const tuples = rowNumbers.map((id) => `(${id}, ${given.map(([, [, ...values]]) => values[id]?.[0] ?? 'NULL')})`);
    const rows = await roundTrip(
      await mysql.createDatabase(),
      cases.map(([type], at) => `c${at} ${type}`).join(),
      `INSERT INTO t (id, ${given.map(([at]) => `c${at}`)}) VALUES ${tuples}`,
    );
    for (const [at, [type, ...values]] of given) {
      expect(
        rows.map((row) => row[`c${at}`]),
        type,
      ).toEqual(rowNumbers.map((id) => values[id]?.[1] ?? null));
    }
    expect(rows[2][`c${cases.length - 3}`]).toBe('4');
  });

  test('random decimals, floats and times read back as the server has them', async () => {
    const random = seededRandom(5);
    const digits = (count: number) => Array.from({ length: count }, () => (random(3) ? random(10) : 0)).join('');
    const sign = () => (random(2) ? '-' : '');
    const sizes = Array.from({ length: 20 }, () => [1 + random(35), random(31)]);
    const floats = fc.sample(fc.float({ noNaN: true, noDefaultInfinity: true }), { seed: 1, numRuns: 200 });
    const doubles = fc.sample(fc.double({ noNaN: true, noDefaultInfinity: true }), { seed: 2, numRuns: 200 });
    const tuples = floats.map((float, id) => {
      const decimals = sizes.map(([whole, scale]) => `'${sign()}${digits(1 + random(whole))}.${digits(scale)}'`);
      const time = `'${sign()}${random(838)}:${random(60)}:${random(60)}.${digits(5)}'`;
      return `(${id}, ${float.toExponential()}, ${doubles[id].toExponential()}, ${time}, FROM_UNIXTIME(${1 + random(2 ** 31 - 2)}.${digits(6)}), ${decimals})`;
    });
    const database = await mysql.createDatabase();
    const decimals = sizes.map(([whole, scale], at) => `d${at} decimal(${whole + scale},${scale})`);
    const rows = await roundTrip(
      database,
      `f float, g double, t time(5), s timestamp(6) null, ${decimals}`,
      `INSERT INTO t VALUES ${tuples}`,
    );
    const trim = (time: unknown) => String(time).replace(/\.?0*$/, '');
    for (const [id, { f, g, t, s, ...rest }] of (await database.run('SELECT * FROM t ORDER BY id')).entries()) {
      expect(rows[id]).toMatchObject({ ...rest, id: `${id}`, t: trim(t), s: `${trim(s)}+00` });
      expect([Math.fround(Number(rows[id].f)) + 0, Number(rows[id].g) + 0], `${f} ${g}`).toEqual([
        floats[id] + 0,
        doubles[id] + 0,
      ]);
    }
  });

  test('knows the character set of every collation', async () => {
    const from = isMariadb ? 'COLLATION_CHARACTER_SET_APPLICABILITY' : 'COLLATIONS';
    const rows = await mysql.server.query<{ id: number; name: string; maxBytes: number }>(
      'information_schema',
      `SELECT ID AS id, CHARACTER_SET_NAME AS name, MAXLEN AS maxBytes FROM ${from} JOIN CHARACTER_SETS USING (CHARACTER_SET_NAME)`,
    );
    expect(rows.length).toBeGreaterThan(250);
    expect(rows.map(({ id }) => ({ id, name: charsetOf(id).name, maxBytes: charsetOf(id).maxBytes }))).toEqual(rows);
  });

  if (version !== 'mysql-9')
    test('every character of every character set reads as the server converts it', async () => {
      const database = await mysql.createDatabase();
      const sets = await database.run(
        "SELECT CHARACTER_SET_NAME AS name, MAXLEN AS size FROM information_schema.CHARACTER_SETS HAVING name NOT REGEXP '^(u[tc]|bin)'",
      );
      await database.run(`
      SET sql_log_bin = 0, group_concat_max_len = 10000000, sql_mode = '';
      CREATE TABLE b (n int); INSERT INTO b VALUES ${Array.from({ length: 256 }, (_, n) => `(${n})`)};
      CREATE TABLE codes (v varbinary(4), size int, KEY (size)) ENGINE = MEMORY SELECT v, LENGTH(v) AS size FROM (
        SELECT CHAR(n) AS v FROM b UNION ALL SELECT CHAR(a.n, b.n) FROM b a, b WHERE a.n > 127 AND b.n > 63
        UNION ALL SELECT CHAR(143, a.n, b.n) FROM b a, b WHERE a.n > 160 AND b.n > 160
        UNION ALL SELECT CHAR(a.n, 53, b.n, 55) FROM b a, b WHERE a.n IN (129, 130, 149) AND b.n > 128) codes;
      SET sql_log_bin = 1`);
      const everyCharacter = sets.map(({ name, size }) => {
        const converted = `CONVERT(CONVERT(v USING ${name}) USING utf8mb4)`;
        return `(SELECT GROUP_CONCAT(v SEPARATOR '') FROM codes
               WHERE size <= ${size} AND CHAR_LENGTH(${converted}) = 1 AND HEX(${converted}) NOT IN ('3F', 'EFBFBD'))`;
      });
      const [row] = await roundTrip(
        database,
        sets.map(({ name }) => `${name} mediumtext charset ${name}`).join(),
        `INSERT INTO t VALUES (1, ${everyCharacter})`,
      );
      const [expected] = await database.run('SELECT * FROM t');
      expect(sets.length).toBeGreaterThan(30);
      for (const name of sets.map((set) => String(set.name))) {
        expect(row[name]!.length, name).toBeGreaterThan(120);
        expect(row[name] === expected[name], name).toBe(true);
      }
    });

  test('stops at bytes that are no character, unless their column is left out', async () => {
    const database = await mysql.createDatabase('CREATE TABLE t (id int PRIMARY KEY, note varchar(9) charset sjis)');
    const [whole, narrow] = [await database.capture(['t']), await database.capture([{ name: 't', columns: ['id'] }])];
    await database.run("INSERT INTO t VALUES (1, x'8540')");
    const refusal = { code: 'unsupported', message: expect.stringMatching(/column note of .*\.t .*8540/) };
    await expect(whole.read()).rejects.toMatchObject(refusal);
    await expect(whole.load()).rejects.toMatchObject(refusal);
    expect((await narrow.read()).changes).toEqual([{ table: 't', op: 'insert', after: { id: '1' } }]);
  });

  test('shows no column that the server keeps for an index, and finds the key that stands in for a primary one', async () => {
    const index = isMariadb ? 'UNIQUE (note)' : 'KEY ((a + 1))';
    const database = await mysql.createDatabase(`
      CREATE TABLE t (a int NOT NULL, b varchar(9) NOT NULL, note text, ${index}, UNIQUE (b, a));
      CREATE TABLE prefixed (a int, note text, PRIMARY KEY (note(3), a)); CREATE TABLE keyless (a int, UNIQUE (a))`);
    const capture = await database.capture(['t', 'prefixed', 'keyless']);
    await database.run(
      "INSERT INTO t VALUES (1, 'b', 'c'); INSERT INTO prefixed VALUES (1, 'n'); INSERT INTO keyless VALUES (1)",
    );
    const { changes, shapes } = await capture.read();
    expect(changes[0].after).toEqual({ a: '1', b: 'b', note: 'c' });
    expect(shapes.map(({ key }) => key)).toEqual([[1, 0], [1, 0], []]);
    expect(shapes).toEqual(await capture.source.describe(capture.tables));
  });

  if (isMariadb) {
    test('reads times in the old format, and refuses those with fractions', async () => {
      const database = await mysql.createDatabase();
      await database.setGlobal('mysql56_temporal_format', 0);
      const values = { t: '-838:59:59', d: '2024-02-29 13:05:09', s: '2024-02-29 13:05:09' };
      const fill = `INSERT INTO t VALUES (1, ${Object.values(values).map((value) => `'${value}'`)})`;
      expect(await roundTrip(database, 't time, d datetime, s timestamp null', fill)).toEqual([
        { ...values, id: '1', s: `${values.s}+00` },
      ]);
      await database.run('CREATE TABLE f (id int PRIMARY KEY, t datetime(3))');
      const capture = await database.capture(['f']);
      expect(await capture.source.check(capture.tables, 1)).toContainEqual(
        expect.objectContaining({ name: 'column-types', result: 'failed' }),
      );
      await database.run('INSERT INTO f VALUES (1, NOW(3))');
      await expect(capture.read()).rejects.toMatchObject({ code: 'gap', fix: expect.stringContaining('FORCE') });
    });

    test('prints IPv6 addresses as the server does', async () => {
      const random = seededRandom(3);
      const address = () => Array.from({ length: 8 }, () => ['0', '0', '0', 'ffff', '1a'][random(5)]).join(':');
      const database = await mysql.createDatabase();
      const rows = await roundTrip(
        database,
        'a inet6',
        `INSERT INTO t VALUES ${Array.from({ length: 500 }, (_, id) => `(${id}, '${address()}')`)}`,
      );
      expect(rows).toEqual(await database.run('SELECT CONCAT(id) AS id, a FROM t ORDER BY t.id'));
    });
    return;
  }

  test('random JSON reads as SELECT shows it', async () => {
    const documents = fc.sample(fc.jsonValue({ stringUnit: 'binary-ascii' }), { seed: 3, numRuns: 300 });
    const powers = Array.from(
      { length: 44 },
      (_, at) => `[1e${at - 22}, 1.5e${at - 22}, -1.2345678901234567e${at - 22}]`,
    );
    const literals = [...documents.map((value) => JSON.stringify(value)), ...powers, '[-0.0, "ž😀\\u2028"]'].map(
      (text) => `CONVERT(x'${Buffer.from(text).toString('hex')}' USING utf8mb4)`,
    );
    literals.push("JSON_ARRAY(CAST(REPEAT('a', 200) AS BINARY), NOW(), b'101', CAST(1 AS UNSIGNED), -0.001, x'')");
    const database = await mysql.createDatabase();
    const rows = await roundTrip(
      database,
      'j json',
      `INSERT INTO t VALUES ${literals.map((value, id) => `(${id}, ${value})`)}`,
    );
    expect(rows).toHaveLength(literals.length);
  });

  test.each(['', 'PARTIAL_JSON'])(
    "follows JSON that is updated in place, under binlog_row_value_options = '%s'",
    async (option) => {
      const document = JSON.stringify({
        pad: 'x'.repeat(500),
        'a b': [1, 'a long string to make room', { k: 'value' }],
        é: 'some text',
        z: { y: 'more text', yy: 2 },
      });
      const database = await mysql.createDatabase(
        `CREATE TABLE t (id int PRIMARY KEY, other json, j json); INSERT INTO t VALUES (1, '[1]', '${document}')`,
      );
      const capture = await database.capture(['t']);
      await database.run(`SET binlog_row_value_options = '${option}'`);
      const expected = [];
      for (const edit of [
        `JSON_SET(j, '$."a b"[1]', 'short', '$.é', 1.0)`,
        `JSON_REMOVE(j, '$."a b"[0]', '$.z.y')`,
        `JSON_SET(j, '$.z.a', 5, '$."a b"[9]', true, '$."\\\\"q"', null)`,
        `JSON_REPLACE(j, '$."a b"[last]', 7, '$."a b"[last-1].k', 'v', '$.z.yy[0]', 3)`,
        `JSON_SET(JSON_REMOVE(j, '$.z'), '$.pad', JSON_OBJECT('n', 1))`,
        'NULL',
      ]) {
        expected.push(...(await database.run(`UPDATE t SET j = ${edit}; SELECT '1' AS id, other, j FROM t`)));
      }
      expect((await capture.read()).changes.map(({ after }) => after)).toEqual(expected);
    },
  );

  test('reads a JSON column that was added to existing rows, and a generated invisible key', async () => {
    const database = await mysql.createDatabase(`
      SET sql_generate_invisible_primary_key = ON; CREATE TABLE t (a int); INSERT INTO t VALUES (1); ALTER TABLE t ADD j json NOT NULL`);
    await database.setGlobal('show_gipk_in_create_table_and_information_schema', 0);
    const capture = await database.capture(['t']);
    const row = { my_row_id: '1', a: '1', j: 'null' };
    expect((await capture.load()).rows.t).toEqual([row]);
    await database.run('DELETE FROM t');
    expect((await capture.read()).changes).toEqual([{ table: 't', op: 'delete', before: row }]);
  });
});
