import { describe, expect, onTestFinished, test } from 'vitest';
import type { SourceSpec, TableSelection } from '@/server/sources/source';
import { missing, startPostgres } from '@/tests/support/servers';
import { newId, TestCapture } from '../contract-adapter';
import { createRoles, selection, TestDatabase, TRUSTING, useServer } from './database';

const KEYED = 'CREATE TABLE t (id int PRIMARY KEY, n int);';
const PARTITIONED = `CREATE TABLE t (id int PRIMARY KEY, n int) PARTITION BY HASH (id);
                     CREATE TABLE leaf PARTITION OF t FOR VALUES WITH (MODULUS 1, REMAINDER 0);`;

async function faultsOf(capture: TestCapture, tables = [selection('t')], result = 'failed') {
  return (await capture.source.check(tables, 1)).filter((found) => found.result === result);
}

/** The statements that a fix starts with. */
const sqlIn = (fix?: string) => fix!.match(/(?<=^|; )(?:ALTER|GRANT|SELECT) [^;]*;/g)!;

interface Case {
  check: string;
  when: string;
  tables: string;
  /** Run by a superuser. `$role` is a new role with the documented grants, and `$database` its database. */
  admin?: string;
  table?: Partial<TableSelection>;
  spec?: Partial<SourceSpec>;
  from?: number;
}

const FIXED_BY_SQL: Case[] = [
  { check: 'replication-login', when: 'no REPLICATION', tables: KEYED, admin: 'ALTER ROLE $role NOREPLICATION' },
  {
    check: 'publication',
    when: 'no CREATE',
    tables: KEYED,
    admin: 'REVOKE CREATE ON DATABASE $database FROM $role, app',
  },
  {
    check: 'publication',
    when: 'operations left out',
    tables: `${KEYED} CREATE PUBLICATION p FOR TABLE t WITH (publish = 'insert')`,
    spec: { publication: 'p' },
  },
  { check: 'table-kind', when: 'unlogged', tables: `${KEYED} ALTER TABLE t SET UNLOGGED` },
  {
    check: 'table-select',
    when: 'no SELECT',
    tables: `${KEYED} CREATE PUBLICATION p FOR TABLE t`,
    admin: 'REVOKE app FROM $role',
    spec: { publication: 'p' },
  },
  {
    check: 'table-select',
    when: 'row security',
    tables: `${KEYED} ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY`,
  },
  {
    check: 'table-published',
    when: 'not the owner',
    tables: KEYED,
    admin: 'REVOKE app FROM $role; GRANT SELECT ON t TO $role',
  },
  {
    check: 'table-published',
    when: 'not a member',
    tables: `${KEYED} CREATE PUBLICATION p`,
    spec: { publication: 'p' },
  },
  {
    check: 'table-published',
    when: 'published by partition',
    tables: `${PARTITIONED} CREATE PUBLICATION p FOR TABLE t`,
    spec: { publication: 'p' },
  },
  { check: 'replica-identity', when: 'no key', tables: 'CREATE TABLE t (id int, n int)' },
  {
    check: 'replica-identity',
    when: 'a deferrable key',
    tables: 'CREATE TABLE t (id int PRIMARY KEY DEFERRABLE, n int)',
  },
  { check: 'replica-identity', when: 'NOTHING', tables: `${KEYED} ALTER TABLE t REPLICA IDENTITY NOTHING` },
  {
    check: 'replica-identity',
    when: 'a lesser partition',
    tables: `${PARTITIONED} ALTER TABLE t REPLICA IDENTITY FULL`,
  },
  {
    check: 'replica-identity',
    when: 'an unpublished generated column',
    tables: `${KEYED} ALTER TABLE t ADD g int GENERATED ALWAYS AS (n) STORED, REPLICA IDENTITY FULL; CREATE PUBLICATION p FOR TABLE t`,
    spec: { publication: 'p' },
    from: 18,
  },
];

const REFUSED: Case[] = [
  { check: 'table-kind', when: 'a view', tables: 'CREATE VIEW t AS SELECT 1 AS id' },
  { check: 'table-kind', when: 'a materialized view', tables: 'CREATE MATERIALIZED VIEW t AS SELECT 1 AS id' },
  { check: 'publication', when: 'no such publication', tables: KEYED, spec: { publication: 'p' } },
  { check: 'chosen-columns', when: 'an unknown column', tables: KEYED, table: { columns: ['id', 'x'] } },
  { check: 'chosen-columns', when: 'the key left out', tables: KEYED, table: { columns: ['n'] } },
  {
    check: 'replica-identity',
    when: 'FULL with a column list',
    tables: `${KEYED} CREATE PUBLICATION p FOR TABLE t (id, n)`,
    table: { replicaIdentity: 'full' },
    spec: { publication: 'p' },
  },
  {
    check: 'replica-identity',
    when: 'FULL with a virtual column',
    tables: 'CREATE TABLE t (id int, g int GENERATED ALWAYS AS (id) VIRTUAL)',
    table: { replicaIdentity: 'full' },
    from: 18,
  },
];

for (const version of [15, 18] as const) {
  describe.skipIf(missing(`postgres-${version}`))(`checks on PostgreSQL ${version}`, () => {
    const shared = useServer({ version });
    const applies = ({ from = 0 }: Case) => version >= from;

    async function expectFault({ check, tables, admin = '', table, spec }: Case) {
      const [database, role] = [await shared.createDatabase(tables), newId()];
      const grants = 'CREATE ROLE $role LOGIN REPLICATION IN ROLE app; GRANT CREATE ON DATABASE $database TO $role;';
      await database.asAdmin((grants + admin).replaceAll('$role', role).replaceAll('$database', database.name));
      const capture = await TestCapture.open({ url: shared.server.url(database.name, role) }, spec);
      const faults = await faultsOf(capture, [selection({ name: 't', ...table })]);
      expect(faults).toMatchObject([{ name: check, fix: expect.any(String) }]);
      expect(await database.run(`SELECT 1 FROM pg_publication WHERE pubname <> 'p'`)).toEqual([]);
      return { database, capture, fix: faults[0].fix };
    }

    test.each(FIXED_BY_SQL.filter(applies))('$check fails on $when, and capture works after its fix', async (given) => {
      const { database, capture, fix } = await expectFault(given);
      await database.asAdmin(`SET search_path = ''; ${sqlIn(fix).join(' ')}`);
      expect(await faultsOf(capture)).toEqual([]);
      await capture.register([selection('t')]);
      await database.asAdmin(
        'INSERT INTO t VALUES (1, 1), (2, 2); UPDATE t SET n = 3 WHERE id = 1; DELETE FROM t WHERE id = 2',
      );
      expect((await capture.read()).changes).toHaveLength(4);
      expect((await capture.load(1)).rows.t).toMatchObject([{ id: '1', n: '3' }]);
    });

    test.each(REFUSED.filter(applies))('$check fails on $when', async (given) => void (await expectFault(given)));

    test('a partition is refused beside its table', async () => {
      const capture = await TestCapture.open(await shared.createDatabase(PARTITIONED));
      expect(await faultsOf(capture, ['t', 'leaf'].map(selection))).toMatchObject([{ name: 'table-kind' }]);
    });

    test('a database with no real encoding is refused', async () => {
      const database = await TestDatabase.create(shared.server, KEYED, "ENCODING 'SQL_ASCII' TEMPLATE template0");
      expect(await faultsOf(await TestCapture.open(database))).toMatchObject([{ name: 'encoding' }]);
    });
  });
}

describe.skipIf(missing('postgres-17'))('checks on a server that is not set up', () => {
  test('name each setting, and pass once their fixes have run', async () => {
    const settings = { wal_level: 'replica', max_replication_slots: '1', max_wal_senders: '0' };
    const server = await startPostgres({ version: 17, hba: TRUSTING, settings });
    onTestFinished(() => server.stop());
    await createRoles(server);
    const database = await TestDatabase.create(server, KEYED);
    const capture = await TestCapture.open(database);
    const faults = [...(await faultsOf(capture)), ...(await faultsOf(capture, undefined, 'warning'))];
    expect(faults.map(({ name }) => name)).toEqual(['wal-level', 'replication-slots', 'wal-senders', 'wal-limit']);
    for (const { fix } of faults) {
      expect(fix).toMatch(/RDS.*Cloud SQL.*Azure/);
      for (const sql of sqlIn(fix)) await database.asAdmin(sql);
    }
    await database.asAdmin(`ALTER SYSTEM SET synchronous_standby_names = '*'`);
    await server.restart();
    expect(await faultsOf(capture)).toEqual([]);
    expect(await faultsOf(capture, undefined, 'warning')).toMatchObject([{ name: 'synchronous-standby' }]);
  });
});
