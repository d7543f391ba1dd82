import { readFile, writeFile } from 'node:fs/promises';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { CopyOut } from '@/server/databases/postgres/copy-out';
import { PostgresSession } from '@/server/databases/postgres/session';
import { toProblem } from '@/server/errors';
import type { SourceHealth } from '@/server/sources/source';
import { newFolder, openWriter } from '@/tests/log/log';
import { Decoded, decodeStream } from '@/tests/support/blocks';
import { missing } from '@/tests/support/servers';
import { quiet, TestCapture } from '../contract-adapter';
import { selection, type TestDatabase, useServer } from './database';

const TABLE = 'CREATE TABLE t (id int PRIMARY KEY);';
const idsOf = ({ changes }: Decoded) => changes.map(({ after }) => Number(after!.id));
const poll = <Value>(read: () => Value) => expect.poll(read, { timeout: 30_000, interval: 20 });
const gap = (cause: string) => ({ code: 'gap', retried: false, message: expect.stringContaining(cause) });

/** Reads in the background, and confirms each boundary at once. */
function follow(capture: TestCapture, confirming = true) {
  const [stop, decoded, health] = [new AbortController(), new Decoded(), [] as SourceHealth[]];
  const stream = capture.stream({ signal: stop.signal, onHealth: (report) => health.push(report) });
  const ended = (async () => {
    for await (const block of stream) if (decoded.add(block) && block.end && confirming) stream.confirm(block.end);
  })().catch(toProblem);
  const end = () => (stop.abort(), ended);
  onTestFinished(async () => void (await end()));
  return { decoded, health, ended, end, started: () => poll(() => health.length).toBeGreaterThan(0) };
}

/** Lets a test skip ahead to the stream's slow timers. */
function useFastClock() {
  vi.useFakeTimers({
    shouldAdvanceTime: true,
    toFake: ['Date', 'setTimeout', 'clearTimeout', 'setInterval', 'clearInterval'],
  });
  onTestFinished(() => void vi.useRealTimers());
  return (seconds: number) => vi.advanceTimersByTime(seconds * 1000);
}

async function slotOf(database: TestDatabase) {
  const [slot] = await database.asAdmin(`
    SELECT (confirmed_flush_lsn - '0/0')::float8 AS confirmed, (pg_current_wal_lsn() - '0/0')::float8 AS written, active
    FROM pg_replication_slots WHERE database = current_database()`);
  return slot;
}

describe.skipIf(missing('postgres-18'))('a PostgreSQL stream', () => {
  const shared = useServer();
  async function setUp(sql = TABLE) {
    const database = await shared.createDatabase(sql);
    return { database, capture: await database.capture(['t']) };
  }

  describe('positions', () => {
    test('moves the slot to what was confirmed, and never to what was only received', async () => {
      const skip = useFastClock();
      const { database, capture } = await setUp();
      const { confirmed } = await slotOf(database);
      const unconfirmed = follow(capture, false);
      await database.run('INSERT INTO t VALUES (1)');
      await poll(() => idsOf(unconfirmed.decoded)).toEqual([1]);
      skip(3);
      await unconfirmed.end();
      expect(await slotOf(database)).toMatchObject({ confirmed });

      const confirming = follow(capture);
      await poll(() => idsOf(confirming.decoded)).toEqual([1]);
      await confirming.end();
      await poll(async () => (await slotOf(database)).confirmed).toBeGreaterThan(confirmed);
    });

    test('releases WAL while only other databases write', async () => {
      const skip = useFastClock();
      const { database, capture } = await setUp();
      const { decoded, started, end } = follow(capture);
      await started();
      await shared.createDatabase(`${TABLE} INSERT INTO t VALUES (1)`);
      const { written } = await slotOf(database);
      await poll(async () => (skip(2), (await slotOf(database)).confirmed)).toBeGreaterThanOrEqual(written);
      await end();
      await database.run('INSERT INTO t VALUES (2)');
      expect(idsOf(await capture.read({ from: decoded.boundaries.at(-1) }))).toEqual([2]);
    });

    test('keeps answering the server while its reader is stalled', async () => {
      const skip = useFastClock();
      const { database, capture } = await setUp();
      await database.run('INSERT INTO t VALUES (1)');
      const blocks = capture.stream()[Symbol.asyncIterator]();
      await blocks.next();
      const later = new Date(Date.now() + 100_000).toISOString();
      skip(200);
      await poll(() =>
        database.asAdmin(`SELECT 1 FROM pg_stat_replication WHERE reply_time > '${later}'`),
      ).toHaveLength(1);
      await database.run('INSERT INTO t VALUES (2)');
      expect((await blocks.next()).done).toBe(false);
      await blocks.return!();
    });

    test('gives up on a link that has gone silent', async () => {
      const skip = useFastClock();
      const { ended, started } = follow((await setUp()).capture);
      await started();
      const sending = vi.spyOn(CopyOut.prototype, 'sendCopyData').mockReturnValue();
      onTestFinished(() => sending.mockRestore());
      const silent = { code: 'connection-failed', message: expect.stringContaining('silent') };
      await poll(() => (skip(125), Promise.race([ended, undefined]))).toMatchObject(silent);
    });

    test('takes the slot back from a connection of ours that was left behind', async () => {
      const { database, capture } = await setUp();
      const stale = follow(capture, false);
      await stale.started();
      await database.run('INSERT INTO t VALUES (1)');
      const skip = useFastClock();
      const reading = capture.read().catch(toProblem);
      await poll(() => (skip(1), Promise.race([reading, undefined]))).toMatchObject({ code: 'busy', retried: true });
      expect(await stale.ended).toMatchObject({ code: 'connection-failed' });
      expect(idsOf(await capture.read())).toEqual([1]);
    });

    test('lets the server shut down, and repeats nothing after it crashes', async () => {
      const { database, capture } = await setUp();
      const { decoded, ended } = follow(capture, false);
      await database.run('INSERT INTO t VALUES (1)');
      await poll(() => idsOf(decoded)).toEqual([1]);
      await shared.server.restart();
      expect(await ended).toMatchObject({ code: 'connection-failed' });

      const again = follow(capture);
      await database.asAdmin('INSERT INTO t VALUES (2)');
      await poll(() => idsOf(again.decoded)).toEqual([1, 2]);
      await again.end();
      await shared.server.restart({ crash: true });
      await database.asAdmin('INSERT INTO t VALUES (3)');
      expect(idsOf(await capture.read({ from: again.decoded.boundaries.at(-1) }))).toEqual([3]);
    });
  });

  test("a table's first change has the key and the nullable columns that it got after the stream began", async () => {
    const { database, capture } = await setUp(
      'CREATE TABLE t (id int PRIMARY KEY, line int NOT NULL, n int NOT NULL); ALTER TABLE t REPLICA IDENTITY FULL',
    );
    const { decoded, started } = follow(capture);
    await started();
    await database.run(
      'ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (id, line), ALTER n DROP NOT NULL',
      'INSERT INTO t VALUES (1, 1, NULL), (1, 2, NULL)',
    );
    await poll(() => idsOf(decoded)).toEqual([1, 1]);
    expect(decoded.shapes).toEqual(await capture.source.describe(capture.tables));
  });

  describe('gaps', () => {
    test('a log that lost confirmed changes, and the mark that vouched for them', async () => {
      const { database, capture } = await setUp();
      const folder = await newFolder();
      const { write } = await openWriter(folder);
      const stream = capture.stream();
      const lengths = [];
      await database.run('INSERT INTO t VALUES (1)');
      for await (const block of stream) {
        await write([block]);
        stream.confirm(block.end!);
        if (lengths.push(folder.readMark(1)) === 3) break;
        await database.run(`INSERT INTO t VALUES (${lengths.length + 1})`);
      }
      await writeFile(folder.pathOf(1), (await readFile(folder.pathOf(1))).fill(0xff, lengths[0], lengths[0] + 4));
      await writeFile(folder.pathOf(1, 'mark'), '');
      const { writer } = await openWriter(folder);
      expect(await capture.read({ from: writer.end }).catch(toProblem)).toMatchObject(gap('past our position'));
    });

    test('a slot that was dropped, or dropped and made again', async () => {
      const { database, capture } = await setUp();
      const { source, readerId, origin } = capture;
      await source.dropReader(readerId);
      expect(await capture.read().catch(toProblem)).toMatchObject(gap('does not exist'));
      expect(await source.verifyReader(readerId, origin).catch(toProblem)).toMatchObject(gap('does not exist'));
      await database.run('INSERT INTO t VALUES (1)');
      await source.createReader(readerId, quiet);
      expect(await capture.read().catch(toProblem)).toMatchObject(gap('past our position'));
    });

    test('another database, or another server', async () => {
      const { capture } = await setUp();
      const { source, readerId, origin } = capture;
      const elsewhere = await TestCapture.open(await shared.createDatabase(TABLE));
      expect(await elsewhere.source.verifyReader(readerId, origin).catch(toProblem)).toMatchObject({ code: 'gap' });
      expect(await elsewhere.source.instance()).not.toBe(await source.instance());
      const from = { ...origin, restart: origin.restart.replace(/(?<=^.{16}).{16}/, '0'.repeat(16)) };
      expect(await capture.read({ from }).catch(toProblem)).toMatchObject(gap('not the PostgreSQL server'));
    });

    test.each([
      ['a table that was recreated', `DROP TABLE t; ${TABLE}`, 'recreated or left'],
      [
        'a table that left and came back',
        'ALTER PUBLICATION $p DROP TABLE t; ALTER PUBLICATION $p ADD TABLE t',
        'or left',
      ],
      ['a publication that was dropped', 'DROP PUBLICATION $p', 'was dropped'],
      ['a publication that lost an operation', `ALTER PUBLICATION $p SET (publish = 'insert')`, 'every operation'],
    ])('%s, while running and at the next start', async (_, sql, cause) => {
      const skip = useFastClock();
      const { database, capture } = await setUp();
      const { ended, started } = follow(capture, false);
      await started();
      await database.asAdmin(sql.replaceAll('$p', `tailrace_${capture.readerId}`));
      skip(11);
      expect(await ended).toMatchObject(gap(cause));
      expect(await capture.read().catch(toProblem)).toMatchObject(gap(cause));
    });

    test("a DBA's publication of all tables that was made again", async () => {
      const database = await shared.createDatabase(TABLE);
      await database.asAdmin('CREATE PUBLICATION p FOR ALL TABLES');
      const capture = await database.capture(['t'], { publication: 'p' });
      for (const sql of ['DROP PUBLICATION p', 'INSERT INTO t VALUES (1)', 'CREATE PUBLICATION p FOR ALL TABLES']) {
        await database.asAdmin(sql);
      }
      expect(await capture.read().catch(toProblem)).toMatchObject({ code: 'gap' });
    });
  });

  describe('warnings', () => {
    test.each([
      ['replica-identity', 'ALTER TABLE t DROP CONSTRAINT t_pkey', TABLE],
      ['table-exists', 'DROP TABLE t', TABLE],
      ['table-exists', 'ALTER TABLE t RENAME TO u', TABLE],
    ])('%s, on the timer, after %s', async (name, change, tables) => {
      const skip = useFastClock();
      const { database, capture } = await setUp(tables);
      const { health, started } = follow(capture);
      await started();
      expect(health).toEqual([{ retainedBytes: expect.any(Number), warnings: [] }]);
      await database.run(change);
      skip(11);
      await poll(() => health.at(-1)!.warnings).toMatchObject([{ name, result: 'warning' }]);
    });
  });

  describe('set-up beside a busy application', () => {
    test('waits for a transaction that wrote to a new table, and says so', async () => {
      const { database, capture } = await setUp(`${TABLE} CREATE TABLE u (id int PRIMARY KEY)`);
      const [open, notify] = [await database.openSession(), vi.fn()];
      const [{ pid }] = await open('BEGIN; INSERT INTO u VALUES (1); SELECT pg_backend_pid() AS pid');
      const adding = capture.register([selection('u')], notify);
      const creating = capture.source.createReader('second', notify);
      await poll(() => new Set(notify.mock.calls.flat())).toEqual(
        new Set([
          `transactions that write to the new tables to end (pid ${pid})`,
          `write transactions on the source to end (pid ${pid})`,
        ]),
      );
      await open('INSERT INTO u VALUES (2); COMMIT');
      await Promise.all([adding, creating]);
      await database.run('INSERT INTO u VALUES (3)');
      expect(idsOf(await capture.read())).toEqual([3]);
    });

    test('never leaves the application queued behind its change of replica identity', async () => {
      const database = await shared.createDatabase('CREATE TABLE t (id int)');
      const [open, notify] = [await database.openSession(), vi.fn()];
      await open('BEGIN; SELECT FROM t');
      const adding = (await TestCapture.open(database)).register(
        [selection({ name: 't', replicaIdentity: 'full' })],
        notify,
      );
      await poll(() => notify.mock.lastCall?.[0]).toContain('REPLICA IDENTITY FULL');
      await database.run('INSERT INTO t VALUES (1); UPDATE t SET id = 2');
      await open('COMMIT');
      await adding;
    });

    test('leaves nothing behind, even with a stream still open', async () => {
      const { database, capture } = await setUp();
      await capture.load();
      await follow(capture).started();
      await capture.source.dropReader(capture.readerId);
      await capture.source.dropCapture();
      expect(await slotOf(database)).toBeUndefined();
      expect(await database.run('TABLE pg_publication')).toEqual([]);
    });
  });

  describe('loads', () => {
    test('a large table is split into ranges that hold each row once', async () => {
      const { capture } = await setUp(`
        CREATE TABLE t (id int PRIMARY KEY, pad char(500) DEFAULT '') WITH (fillfactor = 10);
        INSERT INTO t SELECT generate_series(1, 7000); ANALYZE t`);
      const { rows, parts } = await capture.load();
      expect(parts.map(({ estimatedRows }) => estimatedRows)).toEqual([3500, 3500]);
      expect([rows.t.length, new Set(rows.t.map(({ id }) => id)).size]).toEqual([7000, 7000]);
    });

    test('a truncate waits for the load, which would otherwise see an empty table', async () => {
      const { database, capture } = await setUp(`
        CREATE TABLE t (id int PRIMARY KEY) PARTITION BY LIST (id); CREATE TABLE leaf PARTITION OF t DEFAULT; INSERT INTO t VALUES (1)`);
      const snapshot = await capture.source.snapshot(capture.tables, 1, quiet);
      await expect(database.run('SET LOCAL lock_timeout = 20; TRUNCATE leaf')).rejects.toThrow('lock timeout');
      await database.run('INSERT INTO t VALUES (2)');
      expect((await decodeStream(snapshot.parts[0].read(0))).rows).toEqual([{ id: '1' }]);
      await snapshot.close();
    });

    test('a truncate between the snapshot and its locks makes the load start again', async () => {
      const { database, capture } = await setUp(`${TABLE} INSERT INTO t VALUES (1)`);
      const { execute } = PostgresSession.prototype;
      const spy = vi.spyOn(PostgresSession.prototype, 'execute').mockImplementation(async function (
        this: PostgresSession,
        sql,
      ) {
        if (sql.includes('LIMIT 0')) await database.run('TRUNCATE t');
        return execute.call(this, sql);
      });
      onTestFinished(() => spy.mockRestore());
      expect(await capture.load(1).catch(toProblem)).toMatchObject({ code: 'busy', retried: true });
    });

    test('row security that appears later fails the load, and hides nothing', async () => {
      const { database, capture } = await setUp(`${TABLE} INSERT INTO t VALUES (1)`);
      await database.run('ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY');
      await expect(capture.load()).rejects.toMatchObject({ code: 'prerequisite' });
    });
  });

  test('warns as the slot nears its limit, and past it stops with a gap', async () => {
    const { database, capture } = await setUp();
    const writeSegments = async (count: number) => {
      while (count-- > 0) await database.asAdmin(`SELECT pg_logical_emit_message(false, '', ''), pg_switch_wal()`);
    };
    await database.asAdmin(`ALTER SYSTEM SET max_slot_wal_keep_size = '32MB'`);
    await database.asAdmin('SELECT pg_reload_conf()');
    await writeSegments(3);
    const { health, started, end } = follow(capture, false);
    await started();
    expect(health[0].warnings).toMatchObject([{ name: 'slot-headroom' }]);
    await end();
    const stopped = await capture.source.readerHealth(capture.readerId, capture.origin);
    expect(stopped.warnings).toMatchObject([{ name: 'slot-headroom' }]);
    expect(stopped.retainedBytes).toBeGreaterThan(32 << 20);
    await writeSegments(1);
    await database.asAdmin('CHECKPOINT');
    expect(await capture.read().catch(toProblem)).toMatchObject(gap('invalidated'));
  });
});
