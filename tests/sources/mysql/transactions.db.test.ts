import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { noticeOf } from '@/server/changes/notice';
import { readBinlogFile } from '@/server/sources/mysql/binlog-file';
import { Decoded, decodeStream } from '@/tests/support/blocks';
import { missing, mysqlVersions } from '@/tests/support/servers';
import { useServer } from './database';

const TABLES = `
  CREATE TABLE t (id int PRIMARY KEY, note longtext, n int DEFAULT 7); CREATE TABLE other (id int PRIMARY KEY);
  CREATE TABLE plain (id int PRIMARY KEY) ENGINE = MyISAM`;
const add = (id: number, note = 'NULL') => `INSERT INTO t (id, note) VALUES (${id}, ${note});`;
/** More than a reader holds, so that the transaction is read twice. */
const LARGE = "REPEAT('x', 5000000)";
const idsOf = ({ uows }: Decoded) => uows.map(({ changes }) => changes.map(({ after }) => Number(after!.id)));

describe.each(mysqlVersions)('transactions on %s', (version) => {
  if (missing(version)) return test.skip('needs the server', () => {});
  // With GTIDs, MySQL refuses to mix tables with and without transactions.
  const [hasGtids, mixesEngines] = [version !== 'mysql-9', version !== 'mysql-8.4'];
  const mysql = useServer({
    version,
    settings: {
      'max-allowed-packet': '128M',
      ...(!hasGtids && { 'gtid-mode': 'OFF', 'enforce-gtid-consistency': 'OFF' }),
    },
  });
  const isMariadb = version.startsWith('mariadb');

  async function setUp(tables = ['t']) {
    const database = await mysql.createDatabase(TABLES);
    return { database, capture: await database.capture(tables), run: (sql: string) => database.run(sql) };
  }

  test('gives changes to a table without transactions, which end in a COMMIT statement', async () => {
    const { capture, run } = await setUp(['t', 'plain']);
    await run(`INSERT INTO plain VALUES (1); BEGIN; INSERT INTO plain VALUES (3); ${add(2)} ROLLBACK; ${add(4)}`);
    expect(idsOf(await capture.read())).toEqual([[1], [3], [4]]);
    expect((await capture.load()).rows).toMatchObject({ plain: [{ id: '1' }, { id: '3' }], t: [{ id: '4' }] });
    await run('INSERT INTO plain VALUES (5)');
  });

  if (mixesEngines)
    test.each([
      ['small', 'NULL'],
      ['large', LARGE],
    ])('leaves out logged rows of a %s transaction that a savepoint or a rollback undid', async (_, note) => {
      const { capture, run } = await setUp();
      await run(`
      BEGIN; ${add(1)} SAVEPOINT \`A b\`; ${add(2, note)} SAVEPOINT inner_one; ${add(3)} INSERT INTO plain VALUES (1);
      ROLLBACK TO inner_one; ${add(4)} ROLLBACK TO \`a B\`; ${add(5, note)} SAVEPOINT inner_one; ${add(6)}
      INSERT INTO plain VALUES (2); ROLLBACK TO inner_one; ${add(7)} COMMIT;
      BEGIN; SAVEPOINT first; ${add(8)} INSERT INTO plain VALUES (3); ROLLBACK TO first; ${add(9)} COMMIT;
      BEGIN; ${add(10, note)} INSERT INTO plain VALUES (4); CREATE TEMPORARY TABLE scratch (id int); ROLLBACK; ${add(11)}`);
      const decoded = await capture.read();
      expect(idsOf(decoded)).toEqual([[1, 5, 7], [9], [11]]);
      expect(decoded.uows[0].sequences.map((token) => token.slice(-2))).toEqual(['00', '01', '02']);
      // MySQL 9 leaves the undone rows out itself. MariaDB logs them, and then the rollback.
      const file = (await run('SHOW BINARY LOGS')).at(-1)!.Log_name;
      const events = (await run(`SHOW BINLOG EVENTS IN '${file}'`)).map(({ Info }) => Info);
      expect(events.includes('ROLLBACK TO `inner_one`')).toBe(isMariadb);
    });

  test('gives an XA transaction at its commit, also after a restart that never saw it prepared', async () => {
    const { database, capture, run } = await setUp();
    const prepare = async (xid: string, sql: string) => {
      const session = await database.openSession();
      await session(`XA START ${xid}; ${sql} XA END ${xid}; XA PREPARE ${xid}`);
      return (ending: string) => session(`XA ${ending} ${xid}`);
    };
    await (
      await prepare("'reused'", add(1))
    )('COMMIT');
    const [old, undone] = [await prepare("'reused'", add(2)), await prepare("'undone'", add(3))];
    await run('FLUSH BINARY LOGS');
    const [large, small] = [await prepare("'large', 'b', 7", add(4, LARGE)), await prepare("x'00ff'", add(5))];
    await run(`${add(6)} XA START 'one'; ${add(7)} XA END 'one'; XA COMMIT 'one' ONE PHASE`);
    const before = await capture.read();
    expect(idsOf(before)).toEqual([[1], [6], [7]]);

    await small('COMMIT');
    await undone('ROLLBACK');
    await large('COMMIT');
    await old('COMMIT');
    const whole = await capture.read();
    expect(idsOf(whole)).toEqual([[1], [6], [7], [5], [4], [2]]);
    const resumed = await capture.read({ from: before.boundaries.at(-1) });
    expect(idsOf(resumed)).toEqual([[5], [4], [2]]);
    expect(resumed.uows.map(({ sequences }) => sequences)).toEqual(
      whole.uows.slice(3).map(({ sequences }) => sequences),
    );
  });

  test('stops at an XA commit whose rows have been purged', async () => {
    const { database, run } = await setUp();
    const session = await database.openSession();
    await session(`XA START 'x'; ${add(1)} XA END 'x'; XA PREPARE 'x'`);
    await database.loseLog();
    const capture = await database.capture(['t']);
    await session("XA COMMIT 'x'");
    await run(add(2));
    await expect(capture.read()).rejects.toMatchObject({ code: 'gap', message: expect.stringContaining('XA') });
  });

  if (hasGtids)
    test('reads compressed events, and events of over 16 MB, from the server and from its file', async () => {
      const { database, capture, run } = await setUp();
      await run(`FLUSH BINARY LOGS; ${add(1, "REPEAT('ab', 8500000)")}`);
      if (isMariadb) await database.setGlobal('log_bin_compress', 1);
      else await run('SET binlog_transaction_compression = ON');
      await run(`
      BEGIN; ${add(2, "REPEAT('é', 300)")} ${add(3, LARGE)} UPDATE t SET id = 4 WHERE id = 2; COMMIT;
      DELETE FROM t WHERE id = 4; TRUNCATE /* ${'long enough to compress '.repeat(20)} */ t`);
      const { changes } = await capture.read();
      const sizes = ({ op, before, after }: (typeof changes)[0]) => [op, before?.note?.length, after?.note?.length];
      expect(changes.map(sizes)).toEqual([
        ['insert', undefined, 17_000_000],
        ['insert', undefined, 300],
        ['insert', undefined, 5_000_000],
        ['update', 300, 300],
        ['delete', 300, undefined],
        ['truncate', undefined, undefined],
      ]);
      expect(changes[0].after!.note === 'ab'.repeat(8_500_000)).toBe(true);
      const file = String((await run('SHOW BINARY LOGS')).at(-1)!.Log_name);
      const types = (await run(`SHOW BINLOG EVENTS IN '${file}'`)).map(({ Event_type }) => Event_type);
      expect(types).toContain(isMariadb ? 'Update_rows_compressed_v1' : 'Transaction_payload');
      const fromFile = await decodeStream(readBinlogFile(join(mysql.server.dataDir, file)));
      expect(fromFile.changes.map(sizes)).toEqual(changes.map(sizes));
    });

  test('keeps absent apart from NULL when a session logs minimal rows', async () => {
    const { capture, run } = await setUp();
    await run(`SET binlog_row_image = MINIMAL; ${add(1)} UPDATE t SET n = NULL; UPDATE t SET id = 2;
               SET binlog_row_image = NOBLOB; UPDATE t SET n = 1; SET binlog_row_image = MINIMAL; DELETE FROM t`);
    const { changes, uows } = await capture.read();
    expect(changes.map(({ before, after }) => [before, after])).toEqual([
      [undefined, expect.objectContaining({ id: '1', note: null })],
      [{ id: '1' }, { id: '1', n: null }],
      [{ id: '1' }, { id: '2' }],
      [
        { id: '2', n: null },
        { id: '2', n: '1' },
      ],
      [{ id: '2' }, undefined],
    ]);
    expect(uows[1].shapes[0].fullImages).toBe(false);
  });

  test('passes statements that change other tables, and stops at one that may change ours', async () => {
    const { database, capture, run } = await setUp();
    await run(`SET binlog_format = STATEMENT; REPLACE INTO other SELECT COUNT(*) FROM t; UPDATE other SET id = (SELECT 5 FROM t LIMIT 1) WHERE 0;
               SET binlog_format = ROW; ${add(1)} SET binlog_format = STATEMENT; UPDATE other, t SET t.note = 'password'`);
    const decoded = new Decoded();
    const reading = (async () => {
      for await (const block of capture.stream()) decoded.add(block);
    })();
    await expect(reading).rejects.toMatchObject({ code: 'gap', message: expect.not.stringContaining('password') });
    expect(idsOf(decoded)).toEqual([[1]]);

    const { tables } = await database.capture(['t']);
    await run(`SET binlog_format = ROW; ${add(2)}`);
    expect(idsOf(await capture.read({ tables }))).toEqual([[2]]);
  });

  test('stops when rows come without column names', async () => {
    const { database, capture, run } = await setUp();
    await database.setGlobal('binlog_row_metadata', 'MINIMAL');
    await run(add(1));
    await expect(capture.read()).rejects.toMatchObject({
      code: 'gap',
      fix: expect.stringContaining('binlog_row_metadata'),
    });
  });

  test('follows a table through online schema changes, and takes each shape from its own rows', async () => {
    const { database, capture, run } = await setUp();
    await run(`
      ${add(1)} CREATE TABLE _t_gho LIKE t; ALTER TABLE _t_gho DROP note, ADD extra int FIRST; INSERT INTO _t_gho (id) SELECT id FROM t;
      RENAME TABLE t TO _t_del, _t_gho TO t; INSERT INTO t VALUES (9, 2, 3);
      CREATE TABLE _t_new LIKE t; ALTER TABLE _t_new CHANGE n m varchar(5); INSERT INTO _t_new SELECT * FROM t;
      DROP TABLE t; ALTER TABLE _t_new RENAME TO t; DELETE FROM t WHERE id = 2`);
    expect((await capture.read()).changes.map(({ before, after }) => after ?? before)).toEqual([
      { id: '1', note: null, n: '7' },
      { extra: '9', id: '2', n: '3' },
      { extra: '9', id: '2', m: '3' },
    ]);
    expect(await capture.source.listTables()).toContainEqual({ ...database.table('_t_del'), byPattern: false });

    await run('RENAME TABLE t TO away, other TO t');
    await expect(capture.read()).rejects.toMatchObject({
      code: 'gap',
      message: expect.stringContaining('replaced by'),
    });
  });

  test('empties a table that is made anew, even if the reader restarts in between', async () => {
    const { database, capture, run } = await setUp();
    await run(`CREATE TABLE IF NOT EXISTS t (id int); ${add(1)} DROP TABLE IF EXISTS nothing, t`);
    const onHealth = vi.fn();
    const first = await capture.read({ onHealth });
    expect(idsOf(first)).toEqual([[1]]);
    expect(onHealth.mock.lastCall![0].warnings).toMatchObject([{ name: 'table-exists' }]);
    await run(`CREATE TABLE IF NOT EXISTS t (id int PRIMARY KEY); INSERT INTO t VALUES (2); DROP TABLE t;
               CREATE TABLE t (id int PRIMARY KEY) SELECT 3 AS id; USE mysql; SET sql_mode = ANSI_QUOTES; truncate "${database.schema}"."t"`);
    const { changes } = await capture.read({ from: first.boundaries.at(-1) });
    expect(changes.map(({ op, after }) => after?.id ?? op)).toEqual(['truncate', '2', 'truncate', '3', 'truncate']);
  });

  test('tells in the stream of DDL that renames columns, or moves or fills rows unseen', async () => {
    const { capture, run } = await setUp();
    await run(`ALTER TABLE t ADD a int, ADD KEY (n); ALTER TABLE t PARTITION BY HASH (id) PARTITIONS 2; ${add(1)}
      ALTER TABLE t ADD b int DEFAULT 1, CHANGE a c int; ALTER TABLE t TRUNCATE PARTITION p1; ${add(2)}`);
    const { shapes, changes } = await capture.read();
    expect(shapes.map((shape) => noticeOf(shape) ?? shape.columns.at(-1)!.name)).toMatchObject([
      'a',
      { columns: [['a', 'c']], unlogged: [{ kind: 'filled' }] },
      { columns: [], unlogged: [{ kind: 'removed' }] },
      'b',
    ]);
    expect(changes).toHaveLength(2);
  });

  if (hasGtids)
    test('resumes across GTIDs of several origins, with gaps and tags', async () => {
      const { capture, run } = await setUp();
      const uuid = '11111111-2222-3333-4444-5555555555ff';
      const origins = isMariadb
        ? ['gtid_domain_id = 5', 'gtid_seq_no = 9007199254740993', 'gtid_domain_id = 0', 'gtid_domain_id = 5']
        : [`${uuid}:9007199254740993`, `${uuid}:tag_1:300`, `${uuid}:2`, 'AUTOMATIC:b'].map(
            (gtid) => `gtid_next = '${gtid}'`,
          );
      for (const [id, origin] of origins.entries()) await run(`SET ${origin}; ${add(id)}`);
      await run(`${isMariadb ? '' : 'SET gtid_next = AUTOMATIC;'} FLUSH BINARY LOGS; ${add(4)}`);
      const { uows } = await capture.read();
      expect(uows[1].id).toMatch(isMariadb ? /^5-\d+-9007199254740993$/ : `${uuid}:tag_1:300`);
      expect(Math.abs(Number(uows[1].commitTimeUs / 1000n) - Date.now())).toBeLessThan(600_000);
      expect(uows.at(-1)!.position).toBe(await capture.source.currentPosition());
      for (const [at, { end }] of uows.entries()) {
        expect(idsOf(await capture.read({ from: end })).flat()).toEqual([0, 1, 2, 3, 4].slice(at + 1));
      }
    });

  test('lets readers with their own ids run side by side, and tells one whose id is taken', async () => {
    const { capture, run } = await setUp();
    const open = (readerId: string) => {
      const stream = capture.stream({ readerId })[Symbol.asyncIterator]();
      onTestFinished(async () => void (await stream.return!()));
      return stream;
    };
    await run(add(1));
    const [logger, realTime] = [open('logger'), open('realtime')];
    await Promise.all([logger.next(), realTime.next()]);
    await open('logger').next();
    await expect(logger.next()).rejects.toMatchObject({ code: expect.stringMatching(/busy|connection-failed/) });
    await run(add(2));
    expect((await realTime.next()).done).toBe(false);
  });
});
