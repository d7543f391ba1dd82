import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { eventually, ORDERS, useFlows } from '@/tests/e2e/flow';
import { missing, startPostgres } from '@/tests/support/servers';

describe.skipIf(missing('postgres-18'))('with TAILRACE_DATABASE_URL', () => {
  const createFlow = useFlows();

  test('the main job runs, and its workers go on while that database is down or hangs', async () => {
    const store = await startPostgres();
    onTestFinished(() => store.stop());
    await store.query('postgres', `CREATE ROLE keeper LOGIN PASSWORD 'kept'`);
    await store.query('postgres', 'CREATE DATABASE store OWNER keeper');
    const flow = await createFlow(ORDERS, { TAILRACE_DATABASE_URL: store.url('store', 'keeper', 'kept') });
    const { tailrace, source, target } = flow;
    const delivers = async (id: number) => {
      await source.run(`INSERT INTO orders VALUES (${id}, 'new', 1)`);
      await eventually(() => target.run(`SELECT id FROM orders WHERE id = ${id}`)).toEqual([{ id }]);
    };

    await flow.apply({ fileSwitch: { records: 1 } });
    const listener = tailrace.start();
    await tailrace.wait('copy');
    const workers = listener.workers();
    expect([...workers.keys()].sort()).toEqual(['extraction copy', 'logger shop']);
    expect(existsSync(join(tailrace.home, 'metadata.db'))).toBe(false);

    await store.halt({ crash: true });
    for (const id of [10, 11, 12]) await delivers(id);
    const status = await tailrace.attempt('status');
    expect(status).toMatchObject({ code: 1, stderr: expect.stringContaining('Cannot use the metadata database') });
    expect(status.stderr).not.toContain('kept');
    await delivers(13);
    await store.resume();

    // Every statement of Tailrace's now waits without an answer.
    const blocker = store.query(
      'store',
      'LOCK tailrace."Worker", tailrace."LogFile", tailrace."Group"; SELECT pg_sleep(100)',
    );
    const waiting = `SELECT 1 FROM pg_stat_activity WHERE usename = 'keeper' AND wait_event_type = 'Lock' LIMIT 1`;
    await eventually(() => store.query('postgres', waiting)).toHaveLength(1);
    for (const id of [14, 15]) await delivers(id);
    const cancelled = expect(blocker).rejects.toThrow('canceling');
    await store.query('postgres', `SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'PgSleep'`);
    await cancelled;

    await tailrace.wait('copy');
    await flow.expectSame('orders');
    expect(listener.workers()).toEqual(workers);
    await eventually(() => store.query('store', 'SELECT sum(changes)::int FROM tailrace."LogFile"')).toEqual([
      { sum: 6 },
    ]);
    expect((await listener.stop()).code).toBe(0);
  });
});
