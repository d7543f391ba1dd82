import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { insert, remove, shapeOf, update } from '@/tests/support/blocks';
import { missing, type MysqlServer, type MysqlVersion, startMysql } from '@/tests/support/servers';
import { targetContract, Writer } from '../contract';
import { seededRandom, sorted } from '../contract-model';
import { createSql, insertSql, LENIENT_MYSQL, MYSQL_ONLY_SAMPLES, MYSQL_SAMPLES, type Samples } from './column-samples';
import { mysqlSite } from './mysql-site';
import { faultsOf, range, refused, sqlSuite } from './sql-suite';

const items = shapeOf('items', { id: 'integer', note: 'text' });
const ITEMS = 'CREATE TABLE items (id integer PRIMARY KEY, note text)';

const OWN_SAMPLES: Record<MysqlVersion, Samples> = {
  'mysql-8.4': {},
  'mysql-9': { embedding: ['vector(2)', "STRING_TO_VECTOR('[1.5, 2]')"] },
  'mariadb-10.11': { uid: ['uuid', "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'"], address: ['inet6', "'::1'"] },
};

for (const [version, settings] of [
  ['mysql-8.4', { 'local-infile': 'ON' }],
  ['mysql-9', { 'local-infile': 'OFF' }],
  ['mariadb-10.11', { 'local-infile': 'ON', 'binlog-format': 'MIXED' }],
] as const) {
  describe.skipIf(missing(version))(`a ${version} target with local_infile ${settings['local-infile']}`, () => {
    let server: MysqlServer;
    const unhelpful = { 'sql-mode': '', 'default-time-zone': '+05:45', 'max-allowed-packet': '4M' };
    beforeAll(async () => void (server = await startMysql({ version, settings: { ...settings, ...unhelpful } })));
    afterAll(() => server.stop());

    targetContract(() => mysqlSite(server));
    sqlSuite((ddl) => mysqlSite(server, ddl));

    test.each([
      ['created', false, 'ON'],
      ['existing', true, 'OFF'],
    ])('every type is exact in %s tables: loaded, inserted, updated and matched', async (_, exists, infile) => {
      await server.query('', `SET GLOBAL local_infile = ${infile}`);
      onTestFinished(
        async () => void (await server.query('', `SET GLOBAL local_infile = ${settings['local-infile']}`)),
      );
      const samples = { ...MYSQL_SAMPLES, ...MYSQL_ONLY_SAMPLES, ...OWN_SAMPLES[version] };
      const ddl = `${createSql('keyed', samples, 'PRIMARY KEY')}; ${createSql('keyless', samples, '')}`;
      const source = await mysqlSite(server, `${LENIENT_MYSQL}; ${ddl}; ${insertSql('keyed', samples)}`);
      const [keyed, keyless] = [await source.shapeOf('keyed'), await source.shapeOf('keyless')];
      const rows = await source.rows(keyed);
      const site = await mysqlSite(server, exists ? ddl : '');
      const writer = await Writer.start(site.spec, [keyed, keyless], { keyed: rows });

      expect(await site.rows(keyed)).toEqual(rows);

      const rotated = rows.map((row, at) => ({ ...row, id: rows[(at + 1) % rows.length].id }));
      await writer.deliver(
        rotated.map((row) => update(keyed, row)),
        rows.map((row) => insert(keyless, row)),
      );
      await writer.deliver(rows.map((row, at) => update(keyless, rotated[at], row)));
      expect(await site.rows(keyed)).toEqual(sorted(rotated));
      expect(await site.rows(keyless)).toEqual(sorted(rotated));
      for (const [at, row] of rows.entries()) await writer.deliver(update(keyless, row, rotated[at]));
      expect(await site.rows(keyless)).toEqual(rows);

      // A few edits share a statement, and many go through a staging table.
      for (const at of [0, 2, 4, 6]) await writer.deliver(rows.slice(at, at + 2).map((row) => update(keyed, row)));
      expect(await site.rows(keyed)).toEqual(rows);
      const copies = (of) => range(48).map((at) => ({ ...of[at % of.length], id: `${100 + at}` }));
      await writer.deliver(copies(rows).map((row) => insert(keyed, row)));
      const changed = copies(rows.toReversed());
      await writer.deliver(changed.map((row) => update(keyed, row)));
      expect(await site.rows(keyed)).toEqual(sorted([...rows, ...changed]));
    });

    test('doubles keep every digit, in a column and in JSON', async () => {
      const site = await mysqlSite(server, 'CREATE TABLE t (id integer PRIMARY KEY, number double, document json)');
      const random = seededRandom(3);
      const bits = Buffer.alloc(8);
      const anyDouble = () => {
        for (const at of range(8)) bits[at] = random(at === 0 ? 127 : 256);
        return bits.readDoubleBE();
      };
      const numbers = range(5000).map((at) => (at % 2 ? anyDouble() : (0.5 - random(2 ** 30)) / (1 + random(2 ** 30))));
      numbers.push(Number.MAX_VALUE, Number.MIN_VALUE, 1e23, 2e-308);
      const shape = await site.shapeOf('t');
      await Writer.start(site.spec, [shape], {
        t: numbers.map((number, id) => ({ id, number, document: `[${number.toExponential()}, "\\"${number}"]` })),
      });
      const rows = await site.sql<{ number: number; document: string }>(
        'SELECT number, CAST(document AS CHAR) AS document FROM t ORDER BY id',
      );
      expect(rows.map(({ number }) => Number(number))).toEqual(numbers);
      expect(rows.map(({ document }) => JSON.parse(document))).toEqual(numbers.map((number) => [number, `"${number}`]));
    });

    test('created tables tell keys apart by case, accent, trailing space and the last digit', async () => {
      const site = await mysqlSite(server);
      const shape = shapeOf('words', { word: 'text', number: 'bigint', note: 'text' }, { key: ['word', 'number'] });
      const rows = ['e', 'E', 'é', 'e '].flatMap((word) =>
        ['9007199254740992', '9007199254740993'].map((number) => ({ word, number, note: '' })),
      );
      const writer = await Writer.start(site.spec, [shape], { words: rows });
      await writer.deliver(remove(shape, rows[1]));
      const noted = rows.toSpliced(1, 1).map((row, at) => ({ ...row, note: at }));
      await writer.deliver(noted.map((row) => update(shape, row)));
      expect(await site.rows(shape)).toEqual(sorted(noted));
      // Changes of key go through a staging table.
      const moved = noted.map((row) => ({ ...row, number: `-${row.number}` }));
      await writer.deliver(moved.map((row, at) => update(shape, row, noted[at])));
      expect(await site.rows(shape)).toEqual(sorted(moved));
    });

    test('a table with many or long strings is created', async () => {
      const site = await mysqlSite(server);
      const text = (length: number) => ({
        type: { kind: 'text', length } as const,
        nativeType: `character varying(${length})`,
      });
      const shape = shapeOf('wide', {
        id: text(2000),
        long: text(100_000),
        ...Object.fromEntries(range(150).map((at) => [`c${at}`, text(60)])),
      });
      const rowsOf = (value: string) =>
        range(8).map((id) => ({ ...Object.fromEntries(shape.columns.map(({ name }) => [name, value])), id }));
      const writer = await Writer.start(site.spec, [shape], { wide: rowsOf('a') });
      await writer.deliver(rowsOf('😀'.repeat(60)).map((row) => update(shape, row)));
      expect(await site.rows(shape)).toEqual(sorted(rowsOf('😀'.repeat(60))));
    });

    test('a warning in a load or a change rolls it back', async () => {
      const site = await mysqlSite(
        server,
        'CREATE TABLE items (id integer PRIMARY KEY, note text CHARACTER SET latin1)',
      );
      const row = { id: 1, note: '漢' };
      await expect(Writer.start(site.spec, [items], { items: [row] })).rejects.toMatchObject(
        refused(/load of public.items: .*note/),
      );
      await expect((await Writer.start(site.spec, [items])).deliver(insert(items, row))).rejects.toMatchObject(
        refused(/\(id\)=\(1\): .*note/),
      );
      expect(await site.rows(items)).toEqual([]);
    });

    test('a value past max_allowed_packet arrives by LOAD DATA, and else stops with the fix', async () => {
      const site = await mysqlSite(server);
      const writer = await Writer.start(site.spec, [items], { items: [{ id: 1, note: '' }] });
      const delivery = writer.deliver(update(items, { id: 1, note: 'x'.repeat(5_000_000) }));
      if (settings['local-infile'] === 'OFF')
        return expect(delivery).rejects.toMatchObject(refused(/\(id\)=\(1\).*max_allowed_packet/));
      await delivery;
      expect(await site.sql('SELECT LENGTH(note) AS bytes FROM items')).toEqual([{ bytes: 5_000_000 }]);
    });

    test('zero in an AUTO_INCREMENT column stays zero, and generated columns are computed', async () => {
      const site = await mysqlSite(
        server,
        'CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY, a int, twice int AS (a * 2) STORED)',
      );
      const shape = await site.shapeOf('t');
      const writer = await Writer.start(site.spec, [shape], { t: [{ id: 0, a: 1, twice: 2 }] });
      await writer.deliver(update(shape, { id: 0, a: 2, twice: 4 }));
      expect(await site.rows(shape)).toEqual(sorted([{ id: 0, a: 2, twice: 4 }]));
    });

    test('triggers are refused unless they are meant to fire, and then see each change in order', async () => {
      const site = await mysqlSite(
        server,
        `${ITEMS}; CREATE TABLE seen (number serial, note text);
         CREATE TRIGGER note AFTER UPDATE ON items FOR EACH ROW INSERT INTO seen (note) VALUES (NEW.note)`,
      );
      expect(await faultsOf(site.spec, [items])).toMatchObject([{ name: 'target-triggers', result: 'failed' }]);
      const writer = await Writer.start({ ...site.spec, options: { targetTriggers: 'fire' } }, [items]);
      await writer.deliver(
        insert(items, { id: 1, note: '' }),
        ['a', 'b'].map((note) => update(items, { id: 1, note })),
      );
      expect(await site.sql('SELECT note FROM seen ORDER BY number')).toEqual([{ note: 'a' }, { note: 'b' }]);
    });

    test('missing grants are named with their SQL, and an engine without transactions is refused', async () => {
      const site = await mysqlSite(server, `${ITEMS} ENGINE = MyISAM`, 'SELECT');
      const faults = await faultsOf(site.spec, [items]);
      expect(faults.map(({ name }) => name)).toEqual(['target-create', 'target-privileges', 'target-shape']);
      for (const { fix } of faults) await site.sql(/(GRANT|ALTER) .*/.exec(fix!)![0]);
      expect(await faultsOf(site.spec, [items])).toEqual([]);
    });

    test.each([
      ['timestamptz', 'infinity', 'infinity', '9999-12-31 23:59:59.999999'],
      ['date', '0044-03-15 BC', 'overflow', '0001-01-01'],
      ['double precision', '-Infinity', 'infinity', '-1.7976931348623157e+308'],
      ['numeric', `0.${'0'.repeat(30)}6`, 'overflow', `0.${'0'.repeat(29)}1`],
    ] as const)('the %s %s stops, until the policy for %s says otherwise', async (type, v, policy, nearest) => {
      const site = await mysqlSite(server);
      const shape = shapeOf('t', { id: 'integer', v: type });
      const change = insert(shape, { id: 3, v });
      await expect((await Writer.start(site.spec, [shape])).deliver(change)).rejects.toMatchObject({
        ...refused(/value of v in the row of public.t with key \(id\)=\(3\)/),
        fix: expect.stringContaining(`valuePolicies.${policy} to set-null or nearest`),
      });
      await (
        await Writer.start({ ...site.spec, options: { valuePolicies: { [policy]: 'nearest' } } }, [shape])
      ).deliver(change);
      expect(await site.rows(shape)).toEqual([{ id: '3', v: nearest }]);
    });
  });
}
