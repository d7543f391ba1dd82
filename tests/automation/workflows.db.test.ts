import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { freePort } from '@/demo/servers/free-port';
import { firingAlerts } from '@/server/control/alerts/views';
import { applyConfig } from '@/server/control/config/apply';
import { closeMetadata, metadata } from '@/server/control/metadata';
import { Monitor } from '@/server/control/metrics/monitor';
import { workerLog } from '@/server/control/metrics/worker-log';
import { stopWorker } from '@/server/control/workers/commands';
import { Lease } from '@/server/control/workers/lease';
import { cancelRun, startRun } from '@/server/control/workflows/runs';
import { getRun, listRuns } from '@/server/control/workflows/views';
import { eventually, type Flow, useFlows } from '@/tests/e2e/flow';
import { missing } from '@/tests/support/servers';
import { runWorkflowHere } from '@/workers/scheduler-run';
import { admin, DAY, MINUTE, viewer } from './fixtures';
import { startWebhook } from './receivers';

const STEPS = [{ logger: 'shop' }, { extraction: 'copy' }];
const never = new AbortController().signal;

describe.skipIf(missing('postgres-18'))('workflows on PostgreSQL', () => {
  const createFlow = useFlows();

  /** The batch extraction `copy` in the workflow `nightly`. This process shares the CLI's home folder. */
  async function setUp(workflow: object = {}, group: object = { mode: 'batch' }, alerts: object = {}): Promise<Flow> {
    const flow = await createFlow();
    vi.stubEnv('TAILRACE_HOME', flow.tailrace.home);
    onTestFinished(() => closeMetadata().then(() => void vi.unstubAllEnvs()));
    const values = {
      ...flow.config(group, { mode: 'batch' }),
      workflows: { nightly: { steps: STEPS, ...workflow } },
      alerts: { diskFreePercent: 0.0001, ...alerts },
    };
    await applyConfig(admin, { values });
    return flow;
  }
  const runHere = async () => (await getRun(admin, await runWorkflowHere(admin, 'nightly', { stop: never })))!;
  const firing = async () => (await firingAlerts(viewer)).map(({ condition }) => condition);

  test('a run delivers what was committed before it, and keeps its counts, tokens and error', async () => {
    const flow = await setUp();
    const first = JSON.parse(await flow.tailrace.run('workflow', 'run', 'nightly', '--json'));
    expect(first).toMatchObject({ state: 'succeeded', trigger: 'hand', rows: 3 });

    await flow.source.run(`INSERT INTO orders VALUES (4, 'new', 4)`, 'DELETE FROM orders WHERE id = 1');
    const second = await runHere();
    await flow.expectSame('orders');
    expect(second.steps).toMatchObject([
      { kind: 'logger', state: 'succeeded', rows: 2, attempts: 1, firstToken: first.steps[0].lastToken },
      { kind: 'extraction', state: 'succeeded', rows: 2, lastToken: second.steps[0]!.lastToken },
    ]);
    expect(second.steps[1]!.firstToken! < second.steps[1]!.lastToken!).toBe(true);
    const log = await workerLog(viewer, { kind: 'extraction', name: 'copy' });
    expect(log.items.map(({ message }) => message)).toContain('Loaded public.orders.');

    await flow.target.run('ALTER TABLE orders ADD CONSTRAINT small CHECK (id < 1000)');
    await flow.source.run(`INSERT INTO orders VALUES (424242, 'new', 4)`);
    expect(await flow.tailrace.attempt('workflow', 'run', 'nightly')).toMatchObject({ code: 1 });
    const [failed] = (await listRuns(admin)).items;
    expect(failed).toMatchObject({ state: 'failed', error: { code: 'change-refused' }, steps: [{}, { attempts: 1 }] });
    expect(failed!.error!.message).toContain('424242');
    const monitor = new Monitor();
    onTestFinished(() => monitor.gauges.probes.close());
    await monitor.round();
    expect(await firing()).toEqual(['run-failed']);
    expect(JSON.stringify([await firingAlerts(admin), await listRuns(viewer)])).not.toContain('424242');

    await flow.target.run('ALTER TABLE orders DROP CONSTRAINT small');
    // Each step outwaits a process that has its worker, and ends without doing the step's work.
    const others = [
      await Lease.claim({ kind: 'logger', name: 'shop' }),
      await Lease.claim({ kind: 'extraction', name: 'copy' }),
    ];
    const running = runHere();
    for (const [at, lease] of others.entries()) {
      await eventually(async () => (await listRuns(admin)).items[0]!.steps[at]!.state).toBe('running');
      await sleep(1000);
      await lease!.release();
    }
    expect(await running).toMatchObject({ state: 'succeeded', rows: 1, steps: [{ attempts: 1 }, { attempts: 1 }] });
    await monitor.round();
    expect(await firing()).toEqual([]);
  });

  test('a Listener that returns runs a missed schedule once, with an alert, and then on time', async () => {
    const hook = await startWebhook();
    onTestFinished(hook.stop);
    const keys = { steps: [{ extraction: 'copy' }], schedule: '0 0 1 1 *' };
    const flow = await setUp(keys, {}, { channels: { chat: { webhook: hook.url } } });
    const { workflow } = await metadata();
    await workflow.updateMany({ data: { nextRunAt: new Date(Date.now() - 800 * DAY) } });
    const port = await freePort();
    const listener = flow.tailrace.spawn(['start', '--no-console', '--metrics-port', String(port)]);
    const history = async () => (await listRuns(admin)).items.map(({ trigger, state }) => `${trigger} ${state}`);
    await eventually(history).toEqual(['catch-up succeeded']);

    // The Logger runs all the time, and its open file must be switched for the batch to see this.
    await flow.source.run(`UPDATE orders SET name = 'changed'`);
    await workflow.updateMany({ data: { nextRunAt: new Date() } });
    await eventually(history).toEqual(['schedule succeeded', 'catch-up succeeded']);
    await flow.expectSame('orders');

    await eventually(hook.heard).toEqual([
      'firing run-missed workflow nightly',
      'resolved run-missed workflow nightly',
    ]);
    expect((await fetch(`http://127.0.0.1:${port}/health/ready`)).status).toBe(200);
    const metrics = await (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
    expect(metrics).toContain('tailrace_workflow_failed{name="nightly"} 0');
    expect(metrics).toMatch(/^tailrace_log_files_bytes\{kind="logger",name="shop"\} \d+$/m);
    expect((await listener.stop()).code).toBe(0);
  });

  test('a run is retried, outlives its Listener, and can be cancelled', async () => {
    const flow = await setUp({ retries: 100, retryDelaySeconds: 1 });
    const failing = async () => {
      await stopWorker(admin, 'copy');
      const id = await startRun(admin, 'nightly');
      await eventually(async () => (await getRun(admin, id))!.steps[1]!.attempts).toBeGreaterThan(1);
      return () => getRun(admin, id);
    };
    const killed = flow.tailrace.start();
    const first = await failing();
    expect((await first())!.steps[1]!.error!.message).toBe('The extraction copy has been stopped by a person.');
    await expect(runHere()).rejects.toMatchObject({ code: 'already-running' });
    await killed.stop('SIGKILL');
    await (await metadata()).worker.updateMany({ data: { paused: false } });
    flow.tailrace.start();
    await eventually(first).toMatchObject({ state: 'succeeded', rows: 3, steps: [{ attempts: 1 }, {}] });
    await flow.expectSame('orders');

    const second = await failing();
    await cancelRun({ name: 'otto', role: 'operator' }, 'nightly');
    const steps = [{ state: 'succeeded' }, { state: 'cancelled' }];
    await eventually(second).toMatchObject({ state: 'cancelled', cancelledBy: 'otto', steps });
  });

  test('log that piles up behind a resting Logger is measured at the source', async () => {
    const flow = await setUp({}, { mode: 'batch', sourceLog: { gigabytes: 0.002 } });
    await flow.source.run(`INSERT INTO orders SELECT n, repeat('x', 200), 0 FROM generate_series(10, 20000) n`);
    const monitor = new Monitor();
    await monitor.round();
    await monitor.gauges.probes.settle();
    await monitor.round(Date.now() + MINUTE / 2);
    expect(await firingAlerts(viewer)).toMatchObject([{ condition: 'source-log-retained', subject: 'logger shop' }]);
    const slots = () => flow.source.asAdmin('SELECT FROM pg_replication_slots WHERE database = current_database()');
    expect(await slots()).toHaveLength(1);

    const group = { mode: 'batch', sourceLog: { gigabytes: 0.002, whenReached: 'give-up' } };
    await applyConfig(admin, { values: flow.config(group, { mode: 'batch' }) });
    expect(await monitor.round(Date.now() + MINUTE / 2)).toEqual([expect.stringContaining('given up')]);
    expect(await slots()).toHaveLength(0);
  });
});
