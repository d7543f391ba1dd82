import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { PostgresSource } from '@/server/sources/postgres';
import { missing, type PostgresServer, startPostgres } from '@/tests/support/servers';

const PLAIN = `CREATE TYPE mood AS ENUM ('sad'); CREATE TABLE t (id int PRIMARY KEY, n int, m mood);
  INSERT INTO t VALUES (1, 1, 'sad'); ALTER TABLE t ADD old int DEFAULT 1`;
const PARTITIONED = `CREATE TABLE t (id int PRIMARY KEY, n int) PARTITION BY LIST (id);
  CREATE TABLE one PARTITION OF t FOR VALUES IN (1); CREATE TABLE two PARTITION OF t FOR VALUES IN (2);
  CREATE TABLE bare PARTITION OF t FOR VALUES IN (9); INSERT INTO t VALUES (1), (2); ALTER TABLE t ADD old int DEFAULT 1`;
const ATTACH = 'ALTER TABLE t ATTACH PARTITION u FOR VALUES IN (3)';

/** Each statement runs in a transaction of its own, and all of them between two looks. */
const CASES: [string, string[], string][] = [
  [PLAIN, ['ALTER TABLE t ADD a int', 'ALTER TABLE t RENAME n TO k', 'ALTER TABLE t DROP m'], ''],
  [PLAIN, ['VACUUM FULL t'], ''],
  [PLAIN, ['CLUSTER t USING t_pkey', 'ANALYZE t'], ''],
  [PLAIN, ['VACUUM (FULL, FREEZE) pg_attribute, pg_class, t'], ''],
  [PLAIN, ['TRUNCATE t'], ''],
  [PLAIN, ['ALTER TABLE t ALTER n SET NOT NULL', `ALTER TYPE mood ADD VALUE 'glad'`], ''],
  [PLAIN, ['ALTER TABLE t ADD a int DEFAULT 5', 'ALTER TABLE t ALTER a DROP DEFAULT'], 'filled: Gave a values'],
  [PLAIN, ['ALTER TABLE t ADD a int DEFAULT 5', 'VACUUM FULL t'], 'filled: Gave a values'],
  [PLAIN, ['ALTER TABLE t ADD a serial'], 'filled: Gave a values'],
  [PLAIN, ['ALTER TABLE t ALTER n TYPE int USING n * 2'], 'filled: Rewrote the values of n'],
  [PLAIN, ['ALTER TABLE t ALTER old TYPE int USING old * 2'], 'filled: Rewrote the values of old'],
  [PLAIN, ['ALTER TABLE t ALTER old TYPE int USING old * 2', 'VACUUM FULL t'], 'filled: Rewrote the values of old'],
  [PLAIN, [`ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'`], 'filled: Renamed a label'],
  [PARTITIONED, ['VACUUM FULL t'], ''],
  [PARTITIONED, ['CREATE TABLE u PARTITION OF t FOR VALUES IN (3); INSERT INTO t VALUES (3)'], ''],
  [PARTITIONED, ['CREATE TABLE u (LIKE t)', ATTACH], ''],
  [PARTITIONED, [`CREATE TABLE u (LIKE t); INSERT INTO u VALUES (3); ${ATTACH}`], 'filled: Attached the partition u'],
  [PARTITIONED, ['ALTER TABLE t ADD a int DEFAULT 5'], 'filled: Gave a values'],
  [PARTITIONED, ['ALTER TABLE t ALTER n TYPE bigint'], 'filled: Rewrote the values of n'],
  [PARTITIONED, ['ALTER TABLE t DETACH PARTITION one'], 'removed: Detached'],
  [PARTITIONED, ['TRUNCATE one'], 'removed: Emptied'],
  [PARTITIONED, ['TRUNCATE one', 'ANALYZE t'], 'removed: Emptied'],
  [PARTITIONED, ['TRUNCATE one', 'INSERT INTO t VALUES (1)', 'ANALYZE t'], 'removed: Emptied'],
];

for (const version of [15, 18] as const) {
  describe.skipIf(missing(`postgres-${version}`))(`what PostgreSQL ${version} does not log`, () => {
    let server: PostgresServer;
    let source: PostgresSource;
    beforeAll(async () => {
      server = await startPostgres({ version, hba: ['host all all 127.0.0.1/32 trust'] });
      source = new PostgresSource({ url: server.url('postgres'), captureId: 'c', images: 'both' });
    });
    afterAll(() => source.close().then(() => server.stop()));

    const look = async (marks?: object) => {
      const [shape] = await source.describe([{ schema: 'public', name: 't' }]);
      return (await source.footprints([{ shape, marks }]))[0]!;
    };

    test.each(CASES.map(([table, sql, found]) => [sql.join('; '), table, sql, found] as const))(
      '%s',
      async (_, table, sql, found) => {
        await server.query('postgres', `DROP SCHEMA public CASCADE; CREATE SCHEMA public; ${table}`);
        const before = await look();
        for (const statement of sql) await server.query('postgres', statement);
        const { marks, unlogged } = await look(before.marks);
        const told = unlogged.map(({ kind, what }) => `${kind}: ${what}`);
        expect(told).toEqual(found ? [expect.stringContaining(found)] : []);
        expect(await look(marks)).toEqual({ marks, unlogged: [] });
      },
    );
  });
}
