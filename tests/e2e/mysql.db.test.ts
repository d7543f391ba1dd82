import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { RandomWriter, seededRandom } from '@/tests/sources/contract-workload';
import { createUser, ownServer, TestDatabase, useServer } from '@/tests/sources/mysql/database';
import { missing } from '@/tests/support/servers';
import { eventually, install } from './flow';

/** A keyless table shows every doubled row, and its triggers make each transaction span two tables. */
const TABLES = `
  CREATE TABLE orders (id integer PRIMARY KEY, name varchar(200), amount decimal(12,2)); CREATE TABLE trail (op text, id integer);
  CREATE TRIGGER added AFTER INSERT ON orders FOR EACH ROW INSERT INTO trail VALUES ('insert', NEW.id);
  CREATE TRIGGER changed AFTER UPDATE ON orders FOR EACH ROW INSERT INTO trail VALUES ('update', NEW.id);
  INSERT INTO orders VALUES (1, 'old', 1)`;

function configOf(source: TestDatabase, target: TestDatabase, extractions: Record<string, object>) {
  const entries = Object.entries(extractions).map(([name, keys]) => [name, { group: 'shop', target: 'copy', ...keys }]);
  return {
    connections: { shop: { url: source.url }, copy: { url: target.server.url(target.schema) } },
    groups: { shop: { connection: 'shop', tables: [`${source.schema}.*`] } },
    extractions: Object.fromEntries(entries),
  };
}

async function expectSame(source: TestDatabase, target: TestDatabase) {
  for (const sql of ['SELECT * FROM orders ORDER BY id', 'SELECT * FROM trail ORDER BY id, op']) {
    expect(await target.run(sql)).toEqual(await source.run(sql));
  }
}

describe.skipIf(missing('mysql-8.4'))('a MySQL source, through the CLI', () => {
  const mysql = useServer();

  test('random transactions arrive exactly once, continuously and in real time, while SIGKILL strikes', async () => {
    const [source, logged, live] = [
      await mysql.createDatabase(TABLES),
      await mysql.createDatabase(),
      await mysql.createDatabase(),
    ];
    const tailrace = await install();
    const random = seededRandom(5);
    let writing = true;
    const writers = [1, 2].map(async (seed) => {
      const writer = new RandomWriter(await source.connect(), ['orders'], seed);
      while (writing) await writer.transact().then(() => sleep(15));
    });
    await tailrace.apply(
      configOf(source, logged, { logged: {}, live: { mode: 'real-time', targetSchema: live.schema } }),
    );
    let listener = tailrace.start();
    for (let round = 1; round <= 8; round++) {
      await eventually(() => listener.workers().size).toBe(3);
      await sleep(300 + random(900));
      if (round % 3 === 0) await source.run('FLUSH BINARY LOGS');
      const workers = [...listener.workers().values()];
      if (round !== 5 && workers.length > 0) process.kill(workers[random(workers.length)], 'SIGKILL');
      if (round !== 5) continue;
      await listener.stop('SIGKILL');
      listener = tailrace.start();
    }
    writing = false;
    await Promise.all(writers);
    await Promise.all([tailrace.wait('logged'), tailrace.wait('live')]);
    for (const target of [logged, live]) await expectSame(source, target);
    expect((await live.run('SELECT 1 FROM trail')).length).toBeGreaterThan(100);
  });

  test('batch runs and log dump agree with the binlog file, and a purged binlog stops the Logger until a cold start', async () => {
    const [source, target] = [await mysql.createDatabase(TABLES), await mysql.createDatabase()];
    const tailrace = await install();
    const catchUp = async () => {
      await tailrace.run('logger', 'run', 'shop', '--until-end');
      await tailrace.run('extract', 'run', 'copy', '--until-end');
    };
    await tailrace.apply(configOf(source, target, { copy: { mode: 'batch' } }));
    await source.run("FLUSH BINARY LOGS; UPDATE orders SET name = 'ž😀'; TRUNCATE trail");
    await catchUp();
    await expectSame(source, target);
    const dump = async (...args: string[]) =>
      (await tailrace.run('log', 'dump', ...args))
        .trim()
        .split('\n')
        .map((line) => ({ ...JSON.parse(line), sequence: undefined }));
    const file = join(mysql.server.dataDir, String((await source.run('SHOW BINARY LOGS')).at(-1)!.Log_name));
    const [fromLog, fromFile] = await Promise.all([dump('shop'), dump('--binlog', file)]);
    expect(fromLog.map(({ op }) => op)).toEqual(['update', 'insert', 'truncate']);
    expect(fromFile.slice(0, 3)).toEqual(fromLog);

    await source.run('UPDATE orders SET amount = 2');
    await source.loseLog();
    expect(await tailrace.attempt('logger', 'run', 'shop', '--until-end')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('tailrace logger cold-start'),
    });
    await tailrace.run('logger', 'cold-start', 'shop', '--yes', '--force');
    await catchUp();
    await expectSame(source, target);
  });

  test('a running Logger follows the promoted replica, with no loss or duplicate', async () => {
    const [primary, replica] = await Promise.all([ownServer(), ownServer()]);
    await replica.follow(primary);
    await createUser(primary);
    const [source, target] = [await TestDatabase.create(primary, TABLES), await mysql.createDatabase()];
    const tailrace = await install();
    await tailrace.apply(configOf(source, target, { copy: {} }));
    tailrace.start();
    await source.run("INSERT INTO orders VALUES (2, 'before', 2)");
    await tailrace.wait('copy');
    await source.run('UPDATE orders SET amount = amount + 1');
    await replica.catchUp(primary);
    await primary.halt({ crash: true });

    await replica.promote();
    const promoted = new TestDatabase(replica, source.schema);
    await promoted.run("INSERT INTO orders VALUES (3, 'after', 3)");
    await tailrace.apply(configOf(promoted, target, { copy: {} }));
    await tailrace.wait('copy');
    await expectSame(promoted, target);
  });
});
