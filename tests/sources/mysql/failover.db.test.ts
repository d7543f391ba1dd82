import { describe, expect, onTestFinished, test, vi } from 'vitest';
import type { MysqlOptions } from '@/demo/servers/mysql';
import { TestCapture } from '@/tests/sources/contract-adapter';
import type { Decoded } from '@/tests/support/blocks';
import { missing, type MysqlServer } from '@/tests/support/servers';
import { createUser, ownServer, TestDatabase } from './database';

const add = (...ids: number[]) => ids.map((id) => `INSERT INTO t VALUES (${id});`).join('');
const idsOf = ({ changes }: Decoded) => changes.map(({ after }) => Number(after!.id));
const gap = (cause: string) => ({
  code: 'gap',
  message: expect.stringContaining(cause),
  fix: expect.stringContaining('cold-start'),
});

async function captureOn(server: MysqlServer) {
  await createUser(server);
  const database = await TestDatabase.create(server, 'CREATE TABLE t (id int PRIMARY KEY)');
  const capture = await database.capture(['t']);
  /** The same group, once its URL leads to another server. */
  const moveTo = async (other: MysqlServer) => {
    const moved = new TestDatabase(other, database.schema);
    const again = await TestCapture.open(moved, { captureId: capture.readerId });
    return { moved, again: Object.assign(again, { origin: capture.origin, tables: capture.tables }) };
  };
  return { database, capture, moveTo };
}

describe.each(['mysql-8.4', 'mariadb-10.11'] as const)('failover on %s', (version) => {
  if (missing(version)) return test.skip('needs the server', () => {});

  test('follows a promoted replica with the same tokens, and stops at one that lacks what was read', async () => {
    const [primary, current, stale] = await Promise.all([0, 1, 2].map(() => ownServer({ version })));
    await Promise.all([current.follow(primary), stale.follow(primary)]);
    const { database, capture, moveTo } = await captureOn(primary);
    // The replicas' files and offsets are their own.
    await current.query('', 'FLUSH LOCAL BINARY LOGS');
    await database.run(add(1));
    await stale.catchUp(primary);
    await stale.query('', 'STOP REPLICA');
    await database.run(`${add(2)} XA START 'x'; ${add(5)} XA END 'x'; XA PREPARE 'x'`);
    const from = (await capture.read()).boundaries.at(-1);
    await primary.query(database.schema, add(3));
    const onPrimary = await capture.read({ from });
    await current.catchUp(primary);
    await primary.halt({ crash: true });

    const good = await moveTo(current);
    await current.promote();
    await good.moved.run(`${add(4)} XA COMMIT 'x'`);
    await good.again.source.verifyReader(capture.readerId, capture.origin);
    const onReplica = await good.again.read({ from });
    expect(idsOf(onReplica)).toEqual([3, 4, 5]);
    expect(onReplica.uows[0].sequences).toEqual(onPrimary.uows[0].sequences);
    expect(idsOf(await good.again.read({ from: onReplica.uows[1].end }))).toEqual([5]);
    expect((await good.again.load()).checkpoint.position).toBe(onReplica.uows[2].position);

    const bad = await moveTo(stale);
    const first = () => bad.again.stream({ from })[Symbol.asyncIterator]().next();
    await expect(first()).rejects.toMatchObject({ code: 'busy', message: expect.stringContaining('catch up') });
    await stale.promote();
    await bad.moved.run(add(6, 7, 8, 9));
    await expect(first()).rejects.toMatchObject(gap('lacks transactions that we have already read'));
  });
});

const withoutGtids: MysqlOptions = { version: 'mysql-9', settings: { 'gtid-mode': 'OFF' } };

describe.each<[string, MysqlOptions, string]>([
  ['MySQL 8.4', { version: 'mysql-8.4' }, 'RESET BINARY LOGS AND GTIDS'],
  ['MySQL 9 without GTIDs', withoutGtids, 'RESET BINARY LOGS AND GTIDS'],
  ['MariaDB', { version: 'mariadb-10.11' }, 'RESET MASTER'],
])('the history of %s', (_, options, reset) => {
  if (missing(options.version!)) return test.skip('needs the server', () => {});

  test('goes on after a crash that reuses table ids, but not after a reset that reuses positions', async () => {
    const server = await ownServer(options);
    const { database, capture } = await captureOn(server);
    await database.run(`CREATE TABLE u (a text, b text); ${add(1)}`);
    await server.restart({ crash: true });
    await server.query(database.schema, `INSERT INTO u VALUES ('a', 'b'); ${add(2)}`);
    const after = new TestDatabase(server, database.schema);
    expect(idsOf(await capture.read())).toEqual([1, 2]);

    await after.dropConnections();
    // A file is known by the second in which it was begun.
    await after.run(
      `SET timestamp = UNIX_TIMESTAMP() + 5; ${reset}; ${add(...Array.from({ length: 30 }, (_, at) => at + 3))}`,
    );
    const { source } = await TestCapture.open(after, capture.spec);
    await expect(source.verifyReader(capture.readerId, capture.origin)).rejects.toMatchObject(
      gap('reset, restored or cut short'),
    );
  });
});

describe.skipIf(missing('mysql-9'))('without GTIDs', () => {
  test('set-up says that failover will not work, and another server or turning them on is a gap', async () => {
    const [server, other] = await Promise.all([ownServer(withoutGtids), ownServer(withoutGtids)]);
    const { database, capture } = await captureOn(server);
    expect(await capture.source.check(capture.tables, 1)).toContainEqual(
      expect.objectContaining({ name: 'failover', result: 'warning', fix: expect.stringContaining('ON_PERMISSIVE') }),
    );
    const stranger = await TestCapture.open({ url: other.url() });
    await expect(stranger.source.verifyReader(capture.readerId, capture.origin)).rejects.toMatchObject(
      gap('another server'),
    );

    await database.run(
      ['OFF_PERMISSIVE', 'ON_PERMISSIVE', 'ON'].map((mode) => `SET GLOBAL gtid_mode = ${mode}`).join(';'),
    );
    await expect(capture.read()).rejects.toMatchObject(gap('gtid_mode is now ON'));

    const next = await database.capture(['t']);
    const stream = next.stream()[Symbol.asyncIterator]();
    expect(await next.source.check([], 1)).toContainEqual(
      expect.objectContaining({ name: 'failover', result: 'passed' }),
    );
    await database.run(add(1));
    await stream.next();
    // As a restore does: the server now claims transactions that its binlog never had.
    await database.run("SET GLOBAL gtid_purged = '+11111111-2222-3333-4444-555555555555:1-9'");
    vi.setSystemTime(Date.now() + 60_000);
    onTestFinished(() => void vi.useRealTimers());
    await expect(stream.next()).rejects.toMatchObject(gap('its binlog lacks'));
    await expect(next.read()).rejects.toMatchObject({ code: 'gap' });
  });
});
