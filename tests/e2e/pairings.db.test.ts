import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFailed, onTestFinished, test } from 'vitest';
import { run } from '@/demo/servers/child';
import type { RowImage } from '@/server/changes/row';
import { quoteText } from '@/server/databases/postgres/quoting';
import { missing, type MysqlServer, type PostgresServer, startMysql, startPostgres } from '@/tests/support/servers';
import {
  createSql,
  insertSql,
  LENIENT_MYSQL,
  MYSQL_ONLY_SAMPLES,
  MYSQL_SAMPLES,
  POSTGRES_ONLY_SAMPLES,
  POSTGRES_SAMPLES,
  POSTGRES_USER_TYPES,
  SAMPLE_ROWS,
  type Samples,
} from '@/tests/targets/sql/column-samples';
import { mysqlSite } from '@/tests/targets/sql/mysql-site';
import { postgresSite } from '@/tests/targets/sql/postgres-site';
import { install } from './flow';

type PostgresSite = Awaited<ReturnType<typeof postgresSite>>;
type MysqlSite = Awaited<ReturnType<typeof mysqlSite>>;

const rowsOf = async (site: PostgresSite | MysqlSite, table: string) => site.rows(await site.shapeOf(table));

/** Rows to load, and then changes that insert, rewrite, move and delete rows with every sample. */
function story(samples: Samples, only: Samples) {
  const tables = [
    ['keyed', samples, 'PRIMARY KEY'],
    ['keyless', samples, ''],
    ['own', only, 'PRIMARY KEY'],
  ] as const;
  const changes = ([name, values]: (typeof tables)[number]) => [
    insertSql(name, values, 100),
    insertSql(name, values, 200),
    `UPDATE ${name} SET id = id + 1000 WHERE id < 200`,
    `DELETE FROM ${name} WHERE id >= 1000 AND id < 1100 AND id % 2 = 0`,
  ];
  return {
    before: tables.flatMap(([name, values, key]) => [createSql(name, values, key), insertSql(name, values)]).join(';'),
    changes: tables.flatMap(changes).join(';'),
    rowsAfter: 2.5 * SAMPLE_ROWS,
  };
}

/** Has PostgreSQL read MySQL's text into the PostgreSQL table's own types, and expects that table's rows. */
async function expectSameValues(postgres: PostgresSite, table: string, fromMysql: RowImage[]) {
  const shape = await postgres.shapeOf(table);
  // A MySQL decimal has one scale for all its values.
  const unscaled = (rows: RowImage[]) =>
    rows.map((row) =>
      row.any_number ? { ...row, any_number: row.any_number.replace(/(\.\d*?)0*$/, '$1').replace(/\.$/, '') } : row,
    );
  const values = fromMysql.map(
    (row) => `(${shape.columns.map(({ name }) => (row[name] === null ? 'NULL' : quoteText(row[name])))})`,
  );
  await postgres.sql(
    `DROP TABLE IF EXISTS check_${table}; CREATE TABLE check_${table} (LIKE ${table}); INSERT INTO check_${table} VALUES ${values}`,
  );
  expect(unscaled(await postgres.rows({ ...shape, name: `check_${table}` }))).toEqual(
    unscaled(await postgres.rows(shape)),
  );
}

describe.skipIf(missing('postgres-18', 'mysql-8.4', 'mysql-9', 'mariadb-10.11'))(
  'PostgreSQL and MySQL, paired every way',
  () => {
    let postgres: PostgresServer;
    let mysql: MysqlServer;
    let mariadb: MysqlServer;
    beforeAll(async () => {
      [postgres, mysql, mariadb] = await Promise.all([
        startPostgres(),
        startMysql({ settings: { 'local-infile': 'ON' } }),
        startMysql({ version: 'mariadb-10.11' }),
      ]);
    });
    afterAll(() => Promise.all([postgres, mysql, mariadb].map((server) => server.stop())));

    /** Runs an extraction to each target, and returns a function that waits for them all. */
    async function replicate(
      source: string,
      tables: unknown[],
      targets: Record<string, { url: string; [key: string]: unknown }>,
    ) {
      const tailrace = await install();
      const entries = Object.entries(targets);
      await tailrace.apply({
        connections: {
          source: { url: source },
          ...Object.fromEntries(entries.map(([name, { url }]) => [name, { url }])),
        },
        groups: { source: { connection: 'source', tables } },
        extractions: Object.fromEntries(
          entries.map(([name, { url, ...keys }]) => [`to-${name}`, { group: 'source', target: name, ...keys }]),
        ),
      });
      const listener = tailrace.start();
      onTestFailed(() => console.error(listener.output.stderr));
      return () => Promise.all(entries.map(([name]) => tailrace.wait(`to-${name}`, 60)));
    }

    test('every PostgreSQL type reaches PostgreSQL, MySQL and MariaDB exactly, loaded and streamed', async () => {
      const { before, changes, rowsAfter } = story(POSTGRES_SAMPLES, POSTGRES_ONLY_SAMPLES);
      const source = await postgresSite(
        postgres,
        `${POSTGRES_USER_TYPES}; ${before}; ALTER TABLE keyless REPLICA IDENTITY FULL`,
      );
      const [same, ...others] = [await postgresSite(postgres), await mysqlSite(mysql), await mysqlSite(mariadb)];
      const valuePolicies = { infinity: 'set-null', overflow: 'set-null' };
      const wait = await replicate(postgres.url(source.name), ['public.keyed', 'public.keyless', 'public.own'], {
        postgres: same.spec,
        mysql: { ...others[0].spec, valuePolicies },
        mariadb: { ...others[1].spec, valuePolicies },
      });
      await wait();
      await source.sql(changes);
      await wait();

      expect(await rowsOf(source, 'keyless')).toHaveLength(rowsAfter);
      for (const table of ['keyed', 'keyless', 'own'])
        expect(await rowsOf(same, table)).toEqual(await rowsOf(source, table));
      for (const other of others) {
        for (const table of ['keyed', 'keyless']) {
          const rows = await rowsOf(other, table);
          // MariaDB never shows the sign of a zero.
          const signed = rows.map((row) =>
            other === others[1] && row.double === '0' ? { ...row, double: '-0' } : row,
          );
          await expectSameValues(source, table, signed);
        }
        expect(await other.sql('SELECT DISTINCT odd_number, odd_double, odd_day, odd_instant FROM own')).toEqual([
          { odd_number: null, odd_double: null, odd_day: null, odd_instant: null },
        ]);
      }
    });

    test('every MySQL type reaches MySQL, MariaDB and PostgreSQL exactly, loaded and streamed', async () => {
      const { before, changes, rowsAfter } = story(MYSQL_SAMPLES, MYSQL_ONLY_SAMPLES);
      const source = await mysqlSite(mysql, `${LENIENT_MYSQL}; ${before}`);
      const [other, ...alike] = [await postgresSite(postgres), await mysqlSite(mysql), await mysqlSite(mariadb)];
      const wait = await replicate(mysql.url(source.name), [`${source.name}.*`], {
        mysql: alike[0].spec,
        mariadb: alike[1].spec,
        postgres: { ...other.spec, valuePolicies: { zeroDate: 'nearest', nulInText: 'remove' } },
      });
      await wait();
      await source.sql(`${LENIENT_MYSQL}; ${changes}`);
      await wait();

      expect(await rowsOf(source, 'keyless')).toHaveLength(rowsAfter);
      for (const table of ['keyed', 'keyless', 'own']) {
        for (const site of alike) expect(await rowsOf(site, table)).toEqual(await rowsOf(source, table));
      }
      for (const table of ['keyed', 'keyless']) await expectSameValues(other, table, await rowsOf(source, table));
      expect((await other.shapeOf('keyed')).columns.map(({ name, nativeType }) => `${name} ${nativeType}`)).toEqual(
        expect.arrayContaining([
          'big_unsigned numeric(20,0)',
          'price numeric(65,30)',
          'twice double precision',
          'clock interval',
          'moment timestamp(6) without time zone',
        ]),
      );
      expect((await rowsOf(other, 'own')).find(({ id }) => id === '200')).toEqual({
        id: '200',
        odd_day: '0001-01-01',
        odd_instant: '0001-01-01 00:00:00+00',
        odd_note: 'ab',
      });
    });

    const SHOP = `
    CREATE TABLE customers (id integer PRIMARY KEY, email varchar(40) UNIQUE, notes text);
    CREATE TABLE orders (id integer PRIMARY KEY, customer integer, revision integer DEFAULT 0,
      FOREIGN KEY (customer) REFERENCES customers (id) ON DELETE CASCADE ON UPDATE CASCADE);
    CREATE TABLE phones (customer integer, number integer, PRIMARY KEY (customer, number),
      FOREIGN KEY (customer) REFERENCES customers (id) ON DELETE CASCADE ON UPDATE CASCADE)`;
    const SHOP_ROWS = `INSERT INTO customers VALUES (1, 'a', ''), (2, 'b', ''), (3, 'c', '');
    INSERT INTO orders (id, customer) VALUES (10, 1), (20, 2), (30, 3); INSERT INTO phones VALUES (1, 1), (2, 1), (2, 2)`;
    const SHOP_CHANGES = `BEGIN; INSERT INTO orders (id, customer) VALUES (11, 1); DELETE FROM customers WHERE id = 1;
    UPDATE customers SET id = 4, email = 'x' WHERE id = 2; UPDATE customers SET email = 'b' WHERE id = 3;
    UPDATE customers SET email = 'c' WHERE id = 4; INSERT INTO orders (id, customer) VALUES (10, 4); COMMIT`;

    test('a pg_dump --schema-only copy follows cascades, triggers and unchanged TOAST values', async () => {
      const source = await postgresSite(
        postgres,
        `${SHOP}; ${SHOP_ROWS};
       UPDATE customers SET notes = (SELECT string_agg(md5(n::text), '') FROM generate_series(1, 1000) n);
       CREATE FUNCTION revise() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.revision := NEW.revision + 1; RETURN NEW; END $$;
       CREATE TRIGGER revise BEFORE INSERT OR UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION revise()`,
      );
      const dump = await run(join(postgres.binDir, 'pg_dump'), [
        '--schema-only',
        '--no-privileges',
        postgres.url(source.name),
      ]);
      const target = await postgresSite(postgres, dump.replace(/^\\.*$/gm, ''));
      const wait = await replicate(postgres.url(source.name), ['public.*'], { copy: target.spec });
      await wait();
      await source.sql(SHOP_CHANGES);
      await wait();
      for (const table of ['customers', 'orders', 'phones'])
        expect(await rowsOf(target, table)).toEqual(await rowsOf(source, table));
    });

    test.for(['mysql-8.4', 'mysql-9'] as const)(
      'copies of a schema in %s follow its cascades, logged or not',
      async (version) => {
        const server = version === 'mysql-8.4' ? mysql : await startMysql({ version });
        if (server !== mysql) onTestFinished(() => server.stop());
        const source = await mysqlSite(server, `${SHOP}; ${SHOP_ROWS}`);
        const targets = [await mysqlSite(mariadb, SHOP), await postgresSite(postgres, SHOP)];
        const wait = await replicate(server.url(source.name), [`${source.name}.*`], {
          mariadb: targets[0].spec,
          postgres: targets[1].spec,
        });
        await wait();
        await source.sql(SHOP_CHANGES);
        await wait();
        for (const target of targets) {
          for (const table of ['customers', 'orders', 'phones'])
            expect(await rowsOf(target, table)).toEqual(await rowsOf(source, table));
        }
      },
    );
  },
);
