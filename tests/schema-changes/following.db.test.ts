import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { metadata } from '@/server/control/metadata';
import { approveSchemaChanges, declineSchemaChanges } from '@/server/control/schema-changes/decide';
import { listSchemaChanges } from '@/server/control/schema-changes/views';
import { reloadTables } from '@/server/control/tokens/reload';
import { waitFor } from '@/server/control/wait';
import { restartWorker, stopWorker } from '@/server/control/workers/commands';
import { missing } from '@/tests/support/servers';
import { actor, type Database, table, useEstate } from './estate';

interface Scenario {
  /** Each runs by itself, with `@` for the table's name. */
  sql: (string | Record<Database, string>)[];
  loads?: boolean;
  /** The target's columns that the source lacks afterwards. */
  spare?: string[];
}

const retype = (column: string, type: string, using = '') => ({
  pg: `ALTER TABLE @ ALTER ${column} TYPE ${type} ${using}`,
  my: `ALTER TABLE @ MODIFY ${column} ${type}`,
});
const rename = (from: string, to: string) => `ALTER TABLE @ RENAME COLUMN ${from} TO ${to}`;

const SCENARIOS: Record<string, Scenario> = {
  added: { sql: ['ALTER TABLE @ ADD c int', `INSERT INTO @ VALUES (3, 3, 'z', 3)`] },
  idle: { sql: ['ALTER TABLE @ ADD c int', rename('a', 'k')] },
  renamed: {
    sql: [rename('b', 'k'), 'UPDATE @ SET a = 5', rename('k', 'm'), rename('id', 'n'), 'DELETE FROM @ WHERE n = 1'],
  },
  widened: { sql: [retype('b', 'varchar(50)'), `INSERT INTO @ VALUES (3, 3, 'longer than five')`] },
  dropped: { sql: ['ALTER TABLE @ DROP b', 'ALTER TABLE @ ADD c int', 'INSERT INTO @ VALUES (3, 3, 3)'], spare: ['b'] },
  vacuumed: { sql: [{ pg: 'VACUUM FULL @', my: 'OPTIMIZE TABLE @' }] },
  filled: {
    sql: ['ALTER TABLE @ DROP b', 'ALTER TABLE @ ADD c int DEFAULT 7', rename('a', 'k')],
    loads: true,
    spare: ['b'],
  },
  retyped: { sql: [retype('a', 'varchar(9)', `USING 'n' || a`), `INSERT INTO @ VALUES (3, 'text', 'z')`], loads: true },
  swapped: {
    sql: [rename('a', 'k'), rename('b', 'a'), rename('k', 'b'), `UPDATE @ SET a = 'w' WHERE id = 1`],
    loads: true,
  },
  readded: { sql: ['ALTER TABLE @ DROP a', 'ALTER TABLE @ ADD a int'], loads: true },
};
const FOLLOWERS = ['pg-pg', 'pg-my', 'my-pg', 'my-my'];
const COMMON = [...Object.keys(SCENARIOS), 'killed', 'other', 'held'].map(table).join(';');
const PARTITIONS = `CREATE TABLE parts (id int PRIMARY KEY) PARTITION BY LIST (id)`;

describe.skipIf(missing('postgres-18', 'mysql-8.4'))('schema changes', () => {
  const estate = useEstate(
    {
      pg: `${COMMON}; ${PARTITIONS}; CREATE TABLE p1 PARTITION OF parts FOR VALUES IN (1); INSERT INTO parts VALUES (1)`,
      my: `${COMMON}; ${table('ghost')}; ${PARTITIONS} (PARTITION p1 VALUES IN (1), PARTITION p2 VALUES IN (2)); INSERT INTO parts VALUES (1), (2)`,
    },
    {
      ...Object.fromEntries(FOLLOWERS.map((name) => [name, {}])),
      'my-pg': { mode: 'real-time' },
      'pg-pg-hold': { tables: 'held*', schemaChanges: 'hold', refusedRows: 'park' },
    },
  );
  const { sites } = estate;
  const loadsOf = async (applicationName: string, name: string) =>
    (await metadata()).tokenHistory.count({
      where: { applicationName, reason: 'load', tableName: { endsWith: `.${name}` } },
    });
  const waitingIn = async (name: string) => (await listSchemaChanges(actor, name)).waiting;

  test('every safe change is followed between each pair of databases, with a load only where rows changed unlogged', async () => {
    for (const source of ['pg', 'my'] as const) {
      for (const [name, { sql }] of Object.entries(SCENARIOS)) {
        for (const step of sql)
          await sites[source].sql((typeof step === 'string' ? step : step[source]).replaceAll('@', name));
      }
      await sites[source].sql(table('fresh'));
    }
    await sites.pg.sql(`CREATE TABLE keyless (n int); CREATE TABLE p2 (id int NOT NULL); INSERT INTO p2 VALUES (2);
      ALTER TABLE parts ATTACH PARTITION p2 FOR VALUES IN (2)`);
    await sites.my.sql(`CREATE TABLE _ghost_gho LIKE ghost; ALTER TABLE _ghost_gho ADD c int DEFAULT 4;
      INSERT INTO _ghost_gho (id, a, b) SELECT * FROM ghost; RENAME TABLE ghost TO _ghost_del, _ghost_gho TO ghost`);
    await estate.wait(...FOLLOWERS);

    for (const extraction of FOLLOWERS) {
      const source = extraction.slice(0, 2);
      for (const [name, { loads = false, spare = [] }] of Object.entries(SCENARIOS)) {
        const label = `${name} of ${extraction}`;
        expect(await estate.columns(extraction, name), label).toEqual(
          [...(await estate.columns(source, name)), ...spare].sort(),
        );
        await estate.expectSame(extraction, name);
        if (!loads) expect(await loadsOf(extraction, name), label).toBe(1);
      }
      for (const name of ['fresh', source === 'pg' ? 'parts' : 'ghost']) await estate.expectSame(extraction, name);
      expect(await sites[extraction].sql('SELECT b FROM filled ORDER BY id')).toEqual([{ b: 'x' }, { b: 'y' }]);
    }
    expect(estate.listener.output.stderr).not.toMatch(/failed|Trying again/);
    expect((await listSchemaChanges(actor, 'pg-pg')).skipped).toMatchObject([
      { table: 'public.keyless', fix: expect.stringContaining('REPLICA IDENTITY') },
    ]);
  });

  test('a column or a partition that the source dropped stays in the target until that is approved', async () => {
    await sites.pg.sql('DROP TABLE p1');
    await sites.my.sql('ALTER TABLE parts DROP PARTITION p1');
    await estate.wait('pg-my', 'my-pg');
    await expect.poll(() => waitingIn('my-pg'), { timeout: 20_000 }).toHaveLength(3);
    for (const name of ['pg-my', 'my-pg']) {
      expect(await sites[name].sql('SELECT id FROM parts')).toHaveLength(2);
      expect(await waitingIn(name)).toContainEqual(
        expect.objectContaining({
          state: 'asking',
          effects: expect.arrayContaining(['Drops the column b, with its values']),
        }),
      );
      await expect(approveSchemaChanges({ ...actor, role: 'operator' }, name, [])).rejects.toMatchObject({
        code: 'forbidden',
      });
      await declineSchemaChanges(actor, name, ['filled']);
      await estate.wait(name);
      expect(await approveSchemaChanges(actor, name, [])).toMatchObject([
        { dropped: ['b'], loads: false },
        { dropped: [], loads: true },
      ]);
      await estate.wait(name);
      await estate.expectSame(name, 'parts');
      expect([await estate.columns(name, 'dropped'), await estate.columns(name, 'filled')]).toEqual([
        ['a', 'c', 'id'],
        ['b', 'c', 'id', 'k'],
      ]);
    }
  });

  test('an approval drops no column that went after its change, and leaves MySQL no rows of the old layout', async () => {
    const [name, { schemaChange }] = ['pg-my', await metadata()];
    for (const sql of ['ALTER TABLE vacuumed DROP b', 'ALTER TABLE vacuumed DROP a; INSERT INTO vacuumed VALUES (3)']) {
      await sites.pg.sql(sql);
      await estate.wait(name);
    }
    // As it stands once the Logger has read the second drop, and before the next look at the catalogue.
    const where = { applicationName: name, tableName: 'public.vacuumed' };
    const { id } = await schemaChange.findFirstOrThrow({ where, orderBy: { id: 'desc' } });
    await schemaChange.delete({ where: { id } });
    expect(await approveSchemaChanges(actor, name, ['vacuumed'])).toMatchObject([{ dropped: ['b'] }]);
    expect(await estate.columns(name, 'vacuumed')).toEqual(['a', 'id']);
    expect(
      await sites[name].sql(`SELECT TOTAL_ROW_VERSIONS AS versions FROM information_schema.INNODB_TABLES
                             WHERE NAME = '${sites[name].name}/vacuumed'`),
    ).toEqual([{ versions: 0 }]);
  });

  test('DDL inside a transaction is applied once, though the worker is killed between each ALTER and its commit', async () => {
    const names = ['pg-pg', 'pg-my'];
    for (const name of names) await stopWorker(actor, name);
    await sites.pg.sql(
      `INSERT INTO killed VALUES (3, 3, 'z'); ALTER TABLE killed ADD c int; INSERT INTO killed VALUES (4, 4, 'z', 4)`,
    );
    await sites.pg.sql(
      `INSERT INTO other VALUES (3, 3, 'z'); ALTER TABLE killed RENAME c TO d; UPDATE killed SET d = id`,
    );
    await sites.pg.sql(`UPDATE other SET a = 9; ALTER TABLE other RENAME a TO k; UPDATE other SET k = k + id`);
    await waitFor(actor, 'pg', { kind: 'logger' });
    const killed = (name: string, failpoint: string) =>
      estate.tailrace.spawn(['extract', 'run', name, '--until-end'], { TAILRACE_FAILPOINT: failpoint }).ended;
    expect(await killed('pg-pg', 'target-altered')).toMatchObject({ code: 1 });
    expect(await estate.columns('pg-pg', 'killed')).toEqual(['a', 'b', 'id']);
    for (const [added, rows] of [
      ['c', 2],
      ['d', 4],
    ] as const) {
      expect(await killed('pg-my', 'target-altered')).toMatchObject({ code: 1 });
      expect(await estate.columns('pg-my', 'killed')).toEqual(['a', 'b', added, 'id']);
      expect(
        [await sites['pg-my'].sql('SELECT 1 FROM killed'), await sites['pg-my'].sql('SELECT 1 FROM other')].map(
          (all) => all.length,
        ),
      ).toEqual([rows, 2]);
    }
    for (const name of names) await restartWorker(actor, name);
    await estate.wait(...names);
    for (const name of names) {
      for (const changed of ['killed', 'other']) await estate.expectSame(name, changed);
      expect([await loadsOf(name, 'killed'), await estate.columns(name, 'other')]).toEqual([1, ['b', 'id', 'k']]);
    }
  });

  test('a reload that skips a MySQL rename in the stream still renames the column', async () => {
    await stopWorker(actor, 'my-my');
    await sites.my.sql('ALTER TABLE other RENAME COLUMN b TO k');
    await reloadTables(actor, 'my-my', ['other']);
    await restartWorker(actor, 'my-my');
    await estate.wait('my-my');
    expect(await estate.columns('my-my', 'other')).toEqual(['a', 'id', 'k']);
    await estate.expectSame('my-my', 'other');
  });

  test('under hold, rows flow in the old shape until the change is approved, and a refused one is parked', async () => {
    const [name, { tailrace }] = ['pg-pg-hold', estate];
    await sites[name].sql('ALTER TABLE held ADD CONSTRAINT small CHECK (id < 9)');
    await sites.pg
      .sql(`ALTER TABLE held RENAME a TO k; ALTER TABLE held ADD c int; ALTER TABLE held DROP b; ${table('held_too')};
      INSERT INTO held VALUES (3, 3, 3), (9, 9, 9); UPDATE held SET k = 7, c = 7 WHERE id = 1`);
    await estate.wait(name);
    expect(await sites[name].sql(`SELECT *, to_regclass('held_too') AS too FROM held ORDER BY id`)).toEqual(
      [
        [1, 7, 'x'],
        [2, 2, 'y'],
        [3, 3, null],
      ].map(([id, a, b]) => ({ id, a, b, too: null })),
    );
    expect(await tailrace.run('status')).toMatch(
      /pg-pg-hold: A change to public.held and 1 more waits[^]*1 row, which is parked/,
    );
    expect(await tailrace.run('schema-changes', 'list', name)).toMatch(
      /Held\n {2}source: Renamed a to k[^]*target: Adds the column c/,
    );
    // It would fail the group's checks, and so spare the extraction's.
    await sites.pg.sql('DROP TABLE IF EXISTS keyless');
    const config = await readFile(join(tailrace.scratch.path, 'tailrace.yaml'), 'utf8');
    const edited = await tailrace.configFile(config.replace('refusedRows: park', 'refusedRows: stop'));
    expect((await tailrace.attempt('plan', '-f', edited)).stderr).toMatch(
      /public.held does not fit yet: the source has renamed[^]*`tailrace schema-changes list pg-pg-hold`/,
    );
    expect(await tailrace.run('parked', 'list', name)).toMatch(/Row 1: public.held \(id\)=\(9\).*\n.*small/);

    await sites[name].sql('ALTER TABLE held DROP CONSTRAINT small');
    await tailrace.run('parked', 'retry', name, '1');
    expect(await sites[name].sql('SELECT a FROM held WHERE id = 9')).toEqual([{ a: 9 }]);
    await tailrace.run('schema-changes', 'approve', name);
    await estate.wait(name);
    expect(await estate.columns(name, 'held')).toEqual(['c', 'id', 'k']);
    for (const changed of ['held', 'held_too']) await estate.expectSame(name, changed);
    expect(await waitingIn(name)).toEqual([]);
  });

  test('a held rename is applied at its approval, though no row follows and a reload came between', async () => {
    const name = 'pg-pg-hold';
    await sites.pg.sql('ALTER TABLE held RENAME k TO m; ALTER TABLE held_too RENAME a TO m');
    await estate.wait(name);
    await reloadTables(actor, name, ['held_too']);
    await estate.wait(name);
    expect(await estate.columns(name, 'held_too')).toEqual(['a', 'b', 'id']);
    expect(await approveSchemaChanges(actor, name, [])).toMatchObject([{ loads: false }, { loads: false }]);
    await estate.wait(name);
    for (const changed of ['held', 'held_too']) await estate.expectSame(name, changed);
  });
});
