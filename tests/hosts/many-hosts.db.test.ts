import { existsSync } from 'node:fs';
import { cp, mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import type { Environment, Installation } from '@/demo/installation';
import { createScratch } from '@/demo/servers/scratch';
import { root } from '@/scripts/paths';
import { firingAlerts } from '@/server/control/alerts/views';
import { searchChanges } from '@/server/control/browse/search';
import { backUpCdct, checkLogFiles, expireLogFiles, rebuildCdct } from '@/server/control/cdct-tools';
import { applyConfig } from '@/server/control/config/apply';
import { requireGroup } from '@/server/control/groups';
import { requireWelcome } from '@/server/control/hosts/join';
import { takeOverLog } from '@/server/control/hosts/log-store';
import { forgetHost, listHosts } from '@/server/control/hosts/views';
import { dumpLog } from '@/server/control/log-dump';
import { switchLogFile } from '@/server/control/logger-commands';
import { closeMetadata, metadata } from '@/server/control/metadata';
import { openPostgresql } from '@/server/control/metadata/postgresql';
import { workerStatuses } from '@/server/control/status';
import { tokensOfPlace } from '@/server/control/tokens/places';
import { readStanding } from '@/server/control/tokens/standing';
import { waitFor } from '@/server/control/wait';
import { stopWorker } from '@/server/control/workers/commands';
import { lockOf, readWorker } from '@/server/control/workers/lease';
import { cancelRun } from '@/server/control/workflows/runs';
import { getRun, listRuns } from '@/server/control/workflows/views';
import { admin, viewer } from '@/tests/automation/fixtures';
import { eventually, install, ORDERS } from '@/tests/e2e/flow';
import { PASSWORD, useServer } from '@/tests/sources/postgres/database';
import { missing } from '@/tests/support/servers';
import { runAnywhere } from '@/workers/run-anywhere';
import { runWorkflowHere } from '@/workers/scheduler-run';

const never = new AbortController().signal;

/** Calls in this process are then those of a command on that host. */
function actAs({ env }: Installation, changes: Environment = {}) {
  vi.unstubAllEnvs();
  for (const [name, value] of Object.entries({ ...env, ...changes }))
    if (name.startsWith('TAILRACE_')) vi.stubEnv(name, value);
}

const statusOf = async (name: string) => (await workerStatuses(admin)).find((worker) => worker.name === name)!;
const runningOn = async (name: string) => {
  const { state, host } = await statusOf(name);
  return state === 'running' ? host : null;
};

const holderOf = async (lock: string) => (await readWorker(lockOf(lock)))?.holderHost;
const lostHosts = async () =>
  (await firingAlerts(viewer)).filter(({ condition }) => condition === 'host-lost').map(({ subject }) => subject);
const runsOf = async (workflow: string) => (await listRuns(admin, { workflow })).items.map(({ state }) => state);
const fallDue = async (name: string) =>
  (await metadata()).workflow.update({ where: { name }, data: { nextRunAt: new Date() } });

async function dumpedIds(): Promise<number[]> {
  const ids: number[] = [];
  for await (const changes of await dumpLog(admin, 'shop', never))
    ids.push(...changes.filter(({ table }) => table === 'public.orders').map(({ after }) => Number(after!.id)));
  return ids;
}

describe.skipIf(missing('postgres-18'))('three hosts, of which alpha and beta share a volume', () => {
  const postgres = useServer();

  test('work together, survive a frozen host, and never begin the log again elsewhere', async () => {
    const [store, source, target] = [
      await postgres.createDatabase(),
      await postgres.createDatabase(ORDERS),
      await postgres.createDatabase(),
    ];
    const volume = await createScratch('volume');
    onTestFinished(() => volume.remove());
    onTestFinished(() => closeMetadata());
    const common = {
      TAILRACE_DATABASE_URL: store.server.url(store.name, 'app', PASSWORD),
      TAILRACE_SECRET_KEY: 'k'.repeat(32),
    };
    const host = (name: string, env = {}) =>
      install({ ...common, TAILRACE_HOST_NAME: name, TAILRACE_HOST_PORT: '0', ...env });
    const shared = { TAILRACE_LOG_DIR: volume.path };
    const [alpha, beta, gamma] = [await host('alpha', shared), await host('beta', shared), await host('gamma')];
    const to = (targetSchema: string, more = {}) => ({ group: 'shop', target: 'warehouse', targetSchema, ...more });
    const apply = (group = {}) =>
      applyConfig(admin, {
        values: {
          connections: {
            shop: { url: source.url },
            warehouse: { url: target.server.url(target.name, 'app', PASSWORD) },
          },
          groups: {
            shop: {
              connection: 'shop',
              tables: ['public.*'],
              fileSwitch: { records: 40 },
              encryption: { password: 'p' },
              ...group,
            },
          },
          extractions: {
            near: to('near'),
            far: to('far', { host: 'gamma' }),
            nightly: to('nightly', { host: 'beta', mode: 'batch' }),
            held: to('held', { host: 'beta', mode: 'batch' }),
          },
          workflows: {
            yearly: { schedule: '0 0 1 1 *', steps: [{ extraction: 'held' }], retries: 100, retryDelaySeconds: 1 },
            'by-hand': { steps: [{ extraction: 'nightly' }] },
            cycle: { schedule: '0 0 1 1 *', steps: [{ logger: 'shop' }] },
          },
          alerts: { stoppedSeconds: 0 },
        },
      });
    const expectDelivered = async (...names: string[]) => {
      const rows = (schema: string) => `SELECT * FROM ${schema}.orders ORDER BY id`;
      for (const name of names) {
        await waitFor(admin, name, { timeoutMs: 60_000 });
        expect(await target.run(rows(name)), name).toEqual(await source.run(rows('public')));
      }
    };
    const inserted: number[] = [];
    const insert = () =>
      source.run(`INSERT INTO orders VALUES (${inserted[inserted.push(inserted.length + 10) - 1]}, 'new', 1)`);

    // The host that applies the config does not thereby get the log.
    actAs(gamma);
    expect((await apply()).checks).toContainEqual(expect.objectContaining({ name: 'host', result: 'warning' }));
    const onAlpha = alpha.start();
    await eventually(() => Promise.all(['shop', 'near'].map(runningOn))).toEqual(['alpha', 'alpha']);
    expect((await statusOf('far')).unplaced!.message).toBe('It is pinned to the host gamma, which is not running.');
    // Its step is tried again and again, so the run stays with alpha.
    await stopWorker(admin, 'held');
    await fallDue('yearly');
    await eventually(async () => (await listRuns(admin)).items[0]?.error?.code).toBe('busy');
    expect(await Promise.all(['workflow yearly', 'monitor'].map(holderOf))).toEqual(['alpha', 'alpha']);
    const [onBeta, onGamma] = [beta.start(), gamma.start()];
    await insert();
    await expectDelivered('near', 'far');
    await eventually(() => listHosts(viewer)).toMatchObject([
      { name: 'alpha', state: 'running', logs: ['shop'], sharesLogsWith: ['beta'] },
      { name: 'beta', state: 'running', logs: ['shop'], workers: [] },
      { name: 'gamma', state: 'running', logs: [], workers: [{ kind: 'extraction', name: 'far' }] },
    ]);

    // Every tool works on a host that has no log file.
    expect(await switchLogFile(admin, 'shop')).toBe(1);
    expect(await dumpedIds()).toEqual(inserted);
    expect((await searchChanges(admin, 'shop', { key: '10' })).changes).toHaveLength(1);
    expect(await tokensOfPlace(await readStanding('far'), { logFile: 1 })).toHaveProperty('sequence');
    expect(await rebuildCdct(admin, 'shop')).toBeGreaterThan(0);
    expect((await backUpCdct(admin, 'shop')).key).toHaveProperty('sealed');
    expect((await expireLogFiles(admin, 'shop')).expired.files).toBe(0);
    let rows = 0;
    await runAnywhere(
      admin,
      { kind: 'extraction', name: 'nightly' },
      { stop: never, onRetry() {}, onActivity: (activity) => (rows = activity.rows) },
    );
    expect([rows, await target.run('SELECT count(*)::int FROM nightly.orders')]).toEqual([4, [{ count: 4 }]]);
    await expect(apply({ host: 'gamma' })).rejects.toThrow('the log files of shop are on the host alpha or beta');
    await expect(forgetHost(admin, 'beta')).rejects.toThrow('is running');

    // Every host sees a schedule fall due, and one runs it.
    await fallDue('cycle');
    await eventually(() => runsOf('cycle')).toEqual(['succeeded']);

    // Cancelling a run stops its step on another host.
    const blocker = await target.openSession();
    const nightlyIsBlocked = async () => {
      const sql = `SELECT FROM pg_locks WHERE NOT granted AND relation = 'nightly.orders'::regclass`;
      await eventually(() => target.run(sql)).not.toHaveLength(0);
    };
    await blocker('BEGIN; LOCK nightly.orders');
    await insert();
    const byHand = runWorkflowHere(admin, 'by-hand', { stop: never });
    await nightlyIsBlocked();
    await cancelRun(admin, 'by-hand');
    expect((await getRun(admin, await byHand))!.state).toBe('cancelled');
    expect(await statusOf('nightly')).toMatchObject({ host: null, paused: false });
    await blocker('COMMIT');

    // A whole host freezes under load, and wakes once its work has moved.
    let writing = true;
    const load = (async () => {
      for (; writing; await sleep(20)) await insert();
    })();
    await sleep(200);
    const frozen = [onAlpha.pid, ...onAlpha.workers().values()];
    const signal = (name: NodeJS.Signals, pids = frozen) => pids.forEach((pid) => process.kill(pid, name));
    signal('SIGSTOP');
    const frozenMs = Date.now();
    try {
      // Meanwhile, hosts that do not belong are refused.
      actAs(gamma, { TAILRACE_HOST_NAME: 'delta', TAILRACE_SECRET_KEY: 'x'.repeat(32) });
      await expect(requireWelcome()).rejects.toThrow('another secret key than the host alpha');
      actAs(gamma, { TAILRACE_HOST_NAME: 'beta' });
      await expect(requireWelcome()).rejects.toThrow(`Another host is named beta: process ${onBeta.pid}`);
      actAs(gamma);
      const describeBeta = async (data: object) => (await metadata()).host.update({ where: { name: 'beta' }, data });
      const { protocol } = (await listHosts(viewer))[1]!;
      await describeBeta({ protocol: 99, version: '9.0.0' });
      await expect(requireWelcome()).rejects.toThrow('beta runs Tailrace 9.0.0 (protocol 99)');
      await describeBeta({ protocol });
      const migrations = join(gamma.scratch.path, 'prisma', 'migrations');
      await cp(join(root, 'prisma', 'migrations'), migrations, { recursive: true });
      await mkdir(join(migrations, '9999-later'));
      await writeFile(join(migrations, '9999-later', 'postgresql.sql'), 'CREATE TABLE later ()');
      actAs(gamma, { TAILRACE_PACKAGE_ROOT: gamma.scratch.path });
      await expect(openPostgresql(common.TAILRACE_DATABASE_URL)).rejects.toThrow(
        /a Listener runs on .*beta \(Tailrace 9/,
      );
      actAs(gamma);

      await eventually(async () => (await statusOf('shop')).host).toBe('beta');
      await eventually(async () => (await statusOf('near')).host).toMatch(/beta|gamma/);
      await eventually(() => holderOf('workflow yearly')).toMatch(/beta|gamma/);
      await eventually(lostHosts).toEqual(['host alpha']);
      expect(Date.now() - frozenMs).toBeLessThan(15_000);
      await (await metadata()).worker.updateMany({ where: { name: 'held' }, data: { paused: false } });
      await eventually(() => Promise.all(['shop', 'near'].map(runningOn))).not.toContain(null);
      expect((await listHosts(viewer))[0]!.state).toBe('lost');
      // The workers first, so that no supervisor stops them before they try to write.
      signal('SIGCONT', frozen.slice(1));
      await sleep(700);
    } finally {
      signal('SIGCONT', frozen.slice(0, 1));
      writing = false;
      await load;
    }
    await eventually(() => onAlpha.workers().size).toBe(0);
    await expectDelivered('near', 'far');
    expect(await dumpedIds()).toEqual(inserted);
    expect(await checkLogFiles(admin, 'shop')).toEqual([]);
    expect(await runningOn('shop')).toBe('beta');
    await eventually(() => runsOf('yearly')).toEqual(['succeeded']);
    expect(await runsOf('cycle')).toEqual(['succeeded']);
    await eventually(lostHosts).toEqual([]);

    // A run that its Listener's end cuts short does not pass for done.
    await blocker('BEGIN; LOCK nightly.orders');
    const cutShort = runAnywhere(admin, { kind: 'extraction', name: 'nightly' }, { stop: never, onRetry() {} }).then(
      () => 'done',
      (error: Error) => error.message,
    );
    await nightlyIsBlocked();

    // Without the volume, the Logger waits and every tool says where the files are.
    for (const listener of [onAlpha, onBeta]) expect((await listener.stop()).code).toBe(0);
    expect(await cutShort).toContain('beta, which is not running');
    await blocker('COMMIT');
    await insert();
    const where = 'the log files of shop are on the host alpha or beta';
    expect((await statusOf('shop')).unplaced!.message).toContain(where);
    await expect(dumpedIds()).rejects.toThrow(new RegExp(where, 'i'));
    expect(await gamma.attempt('logger', 'run', 'shop')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('runs only on the host alpha or beta'),
    });
    await expect(takeOverLog(admin, 'shop', false)).rejects.toMatchObject({ code: 'gap' });
    const { folder } = await requireGroup('shop');
    expect([existsSync(folder.pathOf(1)), onGamma.output.stderr]).toEqual([
      false,
      expect.not.stringContaining('logger shop:'),
    ]);

    await cp(join(volume.path, folder.captureId), folder.path, { recursive: true });
    await takeOverLog(admin, 'shop', false);
    await expectDelivered('near', 'far');
    expect([await runningOn('shop'), await dumpedIds()]).toEqual(['gamma', inserted]);
    await forgetHost(admin, 'alpha');
    expect(await gamma.run('hosts')).toMatch(
      /^NAME.*\nbeta +stopped.*\ngamma +running.*shop +logger shop, extraction far/,
    );
  });
});
