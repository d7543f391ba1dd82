import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { toProblem } from '@/server/errors';
import { type Decoded, decodeStream } from '@/tests/support/blocks';
import { missing, type PostgresServer, type PostgresVersion, startPostgres } from '@/tests/support/servers';
import { TestCapture } from '../contract-adapter';
import { RandomWriter, Replica } from '../contract-workload';
import { createRoles, selection, TestDatabase, TRUSTING } from './database';

async function set(server: PostgresServer, ...settings: string[]) {
  for (const setting of settings) await server.query('postgres', `ALTER SYSTEM SET ${setting}`);
  await server.query('postgres', 'SELECT pg_reload_conf()');
}

async function startPair(version: PostgresVersion) {
  const primary = await startPostgres({ version, hba: TRUSTING });
  onTestFinished(() => primary.stop());
  await createRoles(primary);
  const database = await TestDatabase.create(primary);
  await database.createTable('a');
  const standby = await primary.startStandby('second', { hba: TRUSTING });
  onTestFinished(() => standby.stop());
  const capture = await database.capture(['a']);
  const successor = new TestDatabase(standby, database.name);
  const moved = Object.assign(await TestCapture.open(successor, { captureId: capture.readerId }), {
    tables: capture.tables,
  });

  const failoverCheck = async () =>
    (await capture.source.check([selection('a')], 0)).find(({ name }) => name === 'failover')!;
  const poll = <Value>(read: () => Promise<Value>) => expect.poll(read, { timeout: 60_000 });
  async function syncSlots() {
    await set(standby, 'hot_standby_feedback = on', 'sync_replication_slots = on');
    const synced = 'SELECT 1 FROM pg_replication_slots WHERE synced AND NOT temporary';
    await poll(() => standby.query('postgres', synced)).toHaveLength(1);
  }
  async function failOver() {
    await primary.halt({ crash: true });
    await standby.resume();
    await standby.query('postgres', 'SELECT pg_promote()');
  }
  return { primary, standby, database, successor, capture, moved, failoverCheck, poll, syncSlots, failOver };
}

const idsOf = ({ changes }: Decoded) => changes.map(({ after }) => after!.id);

for (const version of [17, 18] as const) {
  describe.skipIf(missing(`postgres-${version}`))(`PostgreSQL ${version} with a standby`, () => {
    test('follows the checks to readiness, then a promotion under load, with no loss and no duplicate', async () => {
      const { primary, standby, database, successor, capture, moved, failoverCheck, poll, ...pair } =
        await startPair(version);
      const unready = await failoverCheck();
      expect(unready).toMatchObject({ result: 'warning', message: expect.stringContaining('ahead of the standbys') });
      await set(primary, /ALTER SYSTEM SET (.*?);/.exec(unready.fix!)![1]);
      await poll(failoverCheck).toMatchObject({ fix: expect.stringContaining('sync_replication_slots') });
      await pair.syncSlots();
      await poll(failoverCheck).toMatchObject({ result: 'passed' });

      const writer = new RandomWriter(await database.connect(), ['a'], 1);
      while (writer.transactions < 20) await writer.transact();
      const early = await capture.read();
      const from = early.boundaries.at(-1)!;
      expect(await decodeStream(moved.stream({ from })).catch(toProblem)).toMatchObject({
        message: expect.stringContaining('is a standby'),
        retried: true,
      });

      // The standby misses the primary's last commits, so neither the stream nor a load may show them.
      const replica = new Replica().apply(early.changes);
      const stream = capture.stream({ from });
      const reading = (async () => {
        for await (const block of stream) if (early.add(block) && block.end) stream.confirm(block.end);
      })().catch(toProblem);
      const seen = early.changes.length;
      while (writer.transactions < 60) await writer.transact();
      await standby.halt();
      while (writer.transactions < 70) await writer.transact();
      await poll(failoverCheck).toMatchObject({
        message: expect.stringContaining('waits for the standby slot second'),
      });
      const notify = vi.fn();
      const loading = capture.source.snapshot(capture.tables, 1, notify).catch(toProblem);
      await poll(async () => notify.mock.lastCall).toEqual(['the standby on the slot second to catch up']);
      await pair.failOver();
      expect(await reading).toMatchObject({ code: 'connection-failed' });
      expect(await loading).toMatchObject({ retried: true });

      await moved.source.verifyReader(capture.readerId, capture.origin);
      const next = new RandomWriter(await successor.connect(), ['a'], 2);
      while (next.transactions < 20) await next.transact();
      const late = await moved.read({ from: early.boundaries.at(-1) });
      expect(late.changes.slice(-next.committed.length)).toEqual(next.committed);
      replica.apply(early.changes.slice(seen)).apply(late.changes);
      expect(replica.rows).toEqual(new Replica((await moved.load()).rows).rows);
    });
  });
}

describe.skipIf(missing('postgres-18'))('a standby that was promoted while behind', () => {
  test('is a gap, even once its WAL has passed our position', async () => {
    const { standby, database, successor, capture, moved, syncSlots, failOver } = await startPair(18);
    await syncSlots();
    await standby.halt();
    await database.run('INSERT INTO a VALUES (1)');
    const { boundaries } = await capture.read();
    await failOver();
    await successor.run('SELECT pg_catalog.pg_logical_emit_message(true, $$x$$, repeat($$x$$, 100000))');
    await successor.run('INSERT INTO a VALUES (2)');
    await expect(moved.read({ from: boundaries.at(-1) })).rejects.toMatchObject({
      code: 'gap',
      message: expect.stringContaining('promoted while behind'),
    });
    expect(idsOf(await moved.read({ from: capture.origin }))).toEqual(['2']);
  });
});

describe.skipIf(missing('postgres-16'))('PostgreSQL 16 with a standby', () => {
  test('warns at set-up, and a promotion is a gap', async () => {
    const { capture, moved, failoverCheck, failOver, successor, poll } = await startPair(16);
    expect(await failoverCheck()).toMatchObject({ result: 'warning', message: expect.stringContaining('17') });
    expect(await moved.source.check([selection('a')], 1)).toContainEqual(
      expect.objectContaining({ name: 'primary', result: 'failed' }),
    );
    await poll(() => successor.asAdmin('SELECT 1 FROM pg_publication_rel')).toHaveLength(1);
    await failOver();
    await expect(moved.source.verifyReader(capture.readerId, capture.origin)).rejects.toMatchObject({ code: 'gap' });
    await expect(moved.read({ from: capture.origin })).rejects.toMatchObject({ code: 'gap' });
  });
});
