import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import type { Check } from '@/server/checks';
import { findTables } from '@/server/databases/mysql/catalog';
import { MysqlSession } from '@/server/databases/mysql/session';
import { keyRanges } from '@/server/sources/mysql/key-ranges';
import { newId, quiet, TestCapture } from '@/tests/sources/contract-adapter';
import { decodeStream } from '@/tests/support/blocks';
import { missing } from '@/tests/support/servers';
import { createUser, ownServer, PASSWORD, TestDatabase, useServer } from './database';

const TABLE = 'CREATE TABLE t (id int PRIMARY KEY, n int)';
const faultsOf = (checks: Check[], result = 'failed') => checks.filter((check) => check.result === result);
const namesOf = (checks: Check[], result?: string) => faultsOf(checks, result).map(({ name }) => name);
/** The statement that a fix starts with. */
const sqlOf = ({ fix }: Check) => fix!.slice(0, fix!.indexOf(';'));

describe.each(['mysql-8.4', 'mariadb-10.11'] as const)('setting up on %s', (version) => {
  if (missing(version, 'openssl')) return test.skip('needs the server', () => {});
  const mysql = useServer({ version, tls: true });

  test('each failed check has a fix that makes it pass, and those grants are enough', async () => {
    const database = await mysql.createDatabase(`${TABLE}; INSERT INTO t VALUES (1, 1)`);
    const user = newId();
    await database.run(`CREATE USER ${user} IDENTIFIED BY 'p@ss/word'; GRANT SELECT (id) ON t TO ${user}`);
    await database.setGlobal('binlog_format', 'MIXED');
    await database.setGlobal('binlog_row_image', 'MINIMAL');
    await database.setGlobal('binlog_row_metadata', 'MINIMAL');
    const url = mysql.server.url(database.schema, user, 'p@ss/word');
    const check = async () => (await TestCapture.open({ url })).source.check([database.table('t')], 1);
    const checks = await check();
    expect([...new Set(namesOf(checks))]).toEqual([
      'binlog-format',
      'binlog-row-image',
      'binlog-row-metadata',
      'replication-grants',
      'table-grants',
    ]);
    for (const fault of faultsOf(checks)) await database.run(sqlOf(fault));
    expect(namesOf(await check())).toEqual([]);

    const capture = await (await TestCapture.open({ url })).register([database.table('t')]);
    await database.run('DELETE FROM t WHERE id = 2; INSERT INTO t VALUES (2, 2)');
    expect((await capture.load()).rows.t).toHaveLength(2);
    expect((await capture.read()).changes).toHaveLength(1);
  });

  test('refuses what it cannot capture, and warns of cascades and of tables without transactions', async () => {
    const database = await mysql.createDatabase(`
      ${TABLE}; CREATE VIEW v AS SELECT * FROM t; CREATE TABLE m (a int) ENGINE = MEMORY; CREATE TABLE i (a int) ENGINE = MyISAM;
      CREATE TABLE child (id int, FOREIGN KEY (id) REFERENCES t (id) ON DELETE CASCADE)`);
    const { source } = await TestCapture.open(database);
    const tables = ['v', 'm', 'i', 'child', { name: 't', columns: ['id', 'typo'] }].map((table) =>
      database.table(table),
    );
    const checks = await source.check(tables, 1);
    expect(namesOf(checks)).toEqual(['table-kind', 'table-engine', 'columns']);
    expect(namesOf(checks, 'warning')).toEqual(expect.arrayContaining(['table-engine', 'cascades', 'sync-binlog']));
    expect(await source.listTables()).toContainEqual({ ...database.table('v'), byPattern: false });
  });

  test('refuses a server that filters its binlog, or replicates without logging it', async () => {
    const settings = { 'binlog-do-db': 'elsewhere', 'log-slave-updates': 'OFF' };
    const server = await ownServer({ version, settings });
    const database = await TestDatabase.create(server, TABLE);
    await database.run(
      version === 'mysql-8.4'
        ? "CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1'"
        : "CHANGE MASTER TO MASTER_HOST = '127.0.0.1'",
    );
    const capture = await TestCapture.open({ url: server.url() });
    const checks = await capture.source.check([database.table('t')], 1);
    expect(namesOf(checks)).toEqual(['binlog-filters', 'replica-updates']);
    expect(namesOf(checks, 'warning')).toContain('failover');
    await capture.register([database.table('t')]);
    await expect(decodeStream(capture.stream())).rejects.toMatchObject({
      code: 'gap',
      message: expect.stringContaining('binlog-do-db'),
    });
  });

  test('verifies the certificate and the name on it, and streams and loads over TLS', async () => {
    const database = await mysql.createDatabase(TABLE);
    const { tls } = mysql.server;
    const user = newId();
    await database.run(`CREATE USER ${user} IDENTIFIED BY '${PASSWORD}' REQUIRE X509; GRANT ALL ON *.* TO ${user}`);
    const { certFile, keyFile } = await tls.issueClientCertificate(user);
    const open = (host: string, query: string) =>
      TestCapture.open({
        url: `${mysql.server.url('', user, PASSWORD).replace('127.0.0.1', host)}?sslcert=${certFile}&sslkey=${keyFile}&${query}`,
      });
    const refused = { code: 'login-refused', fix: expect.stringContaining('sslrootcert') };
    await expect((await open('localhost', '')).source.instance()).rejects.toMatchObject(refused);
    await expect((await open('127.0.0.1', `sslrootcert=${tls.caFile}`)).source.instance()).rejects.toMatchObject(
      refused,
    );
    await (await open('127.0.0.1', `sslrootcert=${tls.caFile}&sslmode=verify-ca`)).source.instance();
    await expect((await open('localhost', 'sslmode=disable')).source.instance()).rejects.toMatchObject({
      code: 'login-refused',
      message: expect.not.stringContaining(PASSWORD),
    });
    // The server answers some unknown users as if they had a plugin that it has not loaded.
    for (let n = 0; n < 12; n++) {
      const { source } = await TestCapture.open({ url: mysql.server.url('', `nobody${n}`, PASSWORD) });
      await expect(source.instance()).rejects.toMatchObject({ code: 'login-refused' });
    }

    const capture = await (await open('localhost', `sslrootcert=${tls.caFile}`)).register([database.table('t')]);
    await database.run('INSERT INTO t VALUES (1, 2)');
    expect((await capture.read()).changes).toHaveLength(1);
    expect((await capture.load()).rows.t).toEqual([{ id: '1', n: '2' }]);
  });

  test('tells how long the server keeps the binlog that a reader needs', async () => {
    const database = await mysql.createDatabase(TABLE);
    await database.setGlobal('binlog_expire_logs_seconds', 10_000);
    const capture = await database.capture(['t']);
    const { source, readerId, origin } = capture;
    expect(await source.logRetentionMs!()).toBe(10_000_000);
    expect(namesOf(await source.check([], 1), 'warning')).toContain('binlog-retention');
    expect(await source.readerHealth(readerId, origin)).toEqual({
      retainedBytes: 0,
      expiresInMs: 10_000_000,
      warnings: [],
    });

    await database.run(
      'INSERT INTO t VALUES (1, 1); SET timestamp = UNIX_TIMESTAMP() - 6000; FLUSH BINARY LOGS; SET timestamp = DEFAULT',
    );
    const health = await source.readerHealth(readerId, origin);
    expect(health.warnings).toMatchObject([{ name: 'binlog-expiry' }]);
    expect(health.retainedBytes).toBeGreaterThan(100);
    expect(Math.round(health.expiresInMs! / 1_000_000)).toBe(4);
  });

  test('gives up on a server that has gone silent', async () => {
    const database = await mysql.createDatabase(TABLE);
    const stream = (await database.capture(['t'])).stream()[Symbol.asyncIterator]();
    await database.run('INSERT INTO t VALUES (1, 1)');
    await stream.next();
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    onTestFinished(() => void vi.useRealTimers());
    // Our clock runs past three heartbeats before the server's has reached one.
    const failure = expect(stream.next()).rejects.toMatchObject({
      code: 'connection-failed',
      message: expect.stringContaining('silent'),
    });
    await vi.advanceTimersByTimeAsync(41_000);
    await failure;
  });

  test('a load passes a long query, waits for an open writer without holding others up, and keeps DDL out', async () => {
    const database = await mysql.createDatabase(`${TABLE}; CREATE TABLE u (id int PRIMARY KEY)`);
    const capture = await database.capture(['t', 'u']);
    const [reader, writer] = [await database.openSession(), await database.openSession()];
    await reader('BEGIN; SELECT * FROM t, u');
    await writer("XA START 'x'; INSERT INTO u VALUES (1); XA END 'x'; XA PREPARE 'x'");
    const notify = vi.fn();
    const opening = capture.source.snapshot(capture.tables, 2, notify);
    for (let id = 0; notify.mock.calls.length === 0; id++) {
      await database.run(
        `SET lock_wait_timeout = 20; INSERT INTO t VALUES (${id}, 0); INSERT INTO u VALUES (${id + 2})`,
      );
    }
    expect(notify.mock.lastCall![0]).toMatch(/^open transactions that write to .*\.u/);
    await writer("XA COMMIT 'x'");
    const snapshot = await opening;
    onTestFinished(() => snapshot.close());
    await reader('COMMIT');
    await database.run('DELETE FROM u');
    await expect(database.run('SET lock_wait_timeout = 1; TRUNCATE u')).rejects.toThrow(/timeout/);
    expect((await decodeStream(snapshot.parts[1].read(1))).rows[0]).toEqual({ id: '1' });
  });

  test('a load splits a large table by its key, and gives each row once', async () => {
    const database = await mysql.createDatabase(`
      SET sql_log_bin = 0; CREATE TABLE t (id bigint unsigned PRIMARY KEY, pad longblob);
      INSERT INTO t VALUES ${[0, 1, 2, 3, 4, 5].map((at) => `(18446744073709551615 - ${at}, REPEAT('x', 9000000))`)}; ANALYZE TABLE t`);
    const { parts, rows } = await (await database.capture([{ name: 't', columns: ['id'] }])).load();
    expect(parts).toHaveLength(2);
    expect(rows.t.map(({ id }) => id!.slice(-2)).sort()).toEqual(['10', '11', '12', '13', '14', '15']);
  });

  if (version !== 'mysql-8.4')
    test('a large table whose key is a POINT is read whole', async () => {
      const database = await mysql.createDatabase(
        'CREATE TABLE t (p point, PRIMARY KEY (p(25))); INSERT INTO t VALUES (POINT(1, 2))',
      );
      const session = await new MysqlSession(database.url).connect();
      onTestFinished(() => session.close());
      const [table] = await findTables(session, [database.table('t')]);
      expect(await keyRanges(session, { ...table!, dataBytes: 1 << 30 })).toEqual({ conditions: ['TRUE'] });
    });
});

describe.skipIf(missing('mysql-9'))('on MySQL 9', () => {
  const mysql = useServer({ version: 'mysql-9' });

  test('a load gets its turn on a table whose writers always overlap', async () => {
    const database = await mysql.createDatabase(TABLE);
    const capture = await database.capture(['t']);
    const writers = [await database.openSession(), await database.openSession()];
    let loading = true;
    const opening = capture.source.snapshot(capture.tables, 1, quiet).finally(() => (loading = false));
    // Each writer commits when the next has begun, or has had to wait.
    for (let id = 0; loading; id++) {
      const begun = writers[id % 2](`BEGIN; INSERT INTO t VALUES (${id}, 0)`);
      await Promise.race([begun, sleep(50)]);
      await writers[1 - (id % 2)]('COMMIT');
      await begun;
    }
    const snapshot = await opening;
    expect((await decodeStream(snapshot.parts[0].read(0))).rows.length).toBeGreaterThan(1);
  });

  test('cascades are logged, so set-up does not warn of them', async () => {
    const database = await mysql.createDatabase(
      `${TABLE}; CREATE TABLE child (id int PRIMARY KEY, FOREIGN KEY (id) REFERENCES t (id) ON DELETE CASCADE);
       INSERT INTO t VALUES (1, 1); INSERT INTO child VALUES (1)`,
    );
    const capture = await database.capture(['child']);
    expect(namesOf(await capture.source.check(capture.tables, 1), 'warning')).not.toContain('cascades');
    await database.run('DELETE FROM t');
    expect((await capture.read()).changes).toEqual([{ table: 'child', op: 'delete', before: { id: '1' } }]);
  });
});

describe.skipIf(missing('mariadb-10.11'))('a server whose names ignore case', () => {
  test('has its statements matched to our tables in any case', async () => {
    const server = await ownServer({ version: 'mariadb-10.11', settings: { 'lower-case-table-names': '1' } });
    await createUser(server);
    const database = await TestDatabase.create(server, 'CREATE TABLE Orders (id int PRIMARY KEY)');
    const capture = await database.capture(['orders']);
    await database.run('INSERT INTO ORDERS VALUES (1); TRUNCATE oRDERS');
    expect((await capture.read()).changes.map(({ op }) => op)).toEqual(['insert', 'truncate']);
  });
});
