import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import type { TableShape } from '@/server/changes/table';
import { useServer } from '@/tests/sources/postgres/database';
import { missing } from '@/tests/support/servers';

const TABLE = 'CREATE TABLE t (id int PRIMARY KEY, a int, b int)';
const idsOf = ({ columns }: TableShape) => columns.map(({ name, id }) => name + id).join(' ');

describe.skipIf(missing('postgres-18'))("the ids of a PostgreSQL stream's columns", () => {
  const postgres = useServer({ settings: { synchronous_standby_names: 'absent', synchronous_commit: 'local' } });

  test('are right though the catalogue has moved on', async () => {
    const database = await postgres.createDatabase(TABLE);
    const capture = await database.capture(['t']);
    const rename = (from: string, to: string) => `ALTER TABLE t RENAME ${from} TO ${to}`;
    await database.run('INSERT INTO t VALUES (1)', rename('a', 'x'), 'INSERT INTO t VALUES (2)');
    await database.run(rename('b', 'a'), rename('x', 'b'), rename('id', 'k'), 'INSERT INTO t VALUES (3)');
    const { shapes } = await capture.read();
    expect(shapes.map(idsOf)).toEqual(['id1 a2 b3', 'id1 x2 b3', 'k1 b2 a3']);
    expect(shapes.map(({ primaryKey }) => primaryKey)).toEqual([[0], [0], [0]]);
  });

  test('are right though the commit is streamed before the catalogue shows it', async () => {
    const database = await postgres.createDatabase(TABLE);
    const capture = await database.capture(['t']);
    const committed = database.run(
      'SET LOCAL synchronous_commit = on; ALTER TABLE t DROP a, ADD c int; INSERT INTO t VALUES (1)',
    );
    const waiting = `FROM pg_stat_activity WHERE wait_event = 'SyncRep'`;
    await expect.poll(() => database.asAdmin(`SELECT pid ${waiting}`), { timeout: 30_000 }).toHaveLength(1);
    const reading = capture.read();
    await sleep(700);
    await database.asAdmin(`SELECT pg_cancel_backend(pid) ${waiting}`);
    await committed;
    expect((await reading).shapes.map(idsOf)).toEqual(['id1 b3 c4']);
  });
});
