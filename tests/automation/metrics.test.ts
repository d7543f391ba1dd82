import { expect, test } from 'vitest';
import { metadata } from '@/server/control/metadata';
import { floorTo, storeSamples, workerSeries } from '@/server/control/metrics/history';
import { Monitor, thinMetadata } from '@/server/control/metrics/monitor';
import { KEPT_LINES, workerLog, WorkerLogWriter } from '@/server/control/metrics/worker-log';
import { Caller, useHome } from '@/tests/access/site';
import { admin, DAY, HOUR, MINUTE, setWorker, storeFlow, viewer } from './fixtures';

useHome();
const copy = { kind: 'extraction', name: 'copy' } as const;
const now = floorTo(Date.now(), 4 * 3600);

test('the rate counts every row between two samples, also across a new start', async () => {
  await storeFlow();
  const monitor = new Monitor();
  for (const [at, rows] of [1000, 1500, 1500, 200].entries()) {
    await setWorker('extraction', 'copy', { activity: { rows, lagMs: at } });
    await monitor.round(now + at * 10_000);
  }
  const series = await workerSeries(viewer, copy, '15m', now + 30_000);
  expect(series.rowsPerSecond.slice(-5)).toEqual([null, 0, 50, 0, 20]);
  expect(series.lagMs.slice(-2)).toEqual([2, 3]);
  expect(series.atMs.at(-1)).toBe(now + 20_000);
  expect(new Set(series.retainedBytes)).toEqual(new Set([null]));
});

test('old samples are merged, keeping the mean rate and the worst lag', async () => {
  await storeFlow();
  const sample = (atMs: number, at: number) => ({
    ...copy,
    at: new Date(atMs),
    seconds: 10,
    rowsPerSecond: at % 2 ? 10 : 30,
    lagMs: at === 7 ? 9000 : 1,
    retainedBytes: null,
    expiresInMs: null,
    diskBytes: null,
  });
  for (const startMs of [now - 40 * DAY, now - 2 * DAY, now - 3 * HOUR, now - HOUR]) {
    await storeSamples(Array.from({ length: 360 }, (_, at) => sample(startMs + at * 10_000, at)));
  }
  const before = await workerSeries(viewer, copy, '7d', now);
  await thinMetadata(now);
  await thinMetadata(now);
  const counts = await (await metadata()).workerSample.groupBy({ by: ['seconds'], _count: true });
  expect(Object.fromEntries(counts.map(({ seconds, _count }) => [seconds, _count]))).toEqual({
    10: 360,
    120: 30,
    3600: 1,
  });
  expect(await workerSeries(viewer, copy, '7d', now)).toEqual(before);
  expect(before.rowsPerSecond.filter(Boolean)).toEqual([20, 20, 20]);
  expect(before.lagMs.filter(Boolean)).toEqual([9000, 9000, 9000]);
});

test("token history is thinned, but for a person's entries and each newest one", async () => {
  await storeFlow();
  const { tokenHistory } = await metadata();
  const entry = (ageMs: number, more = {}) => ({
    applicationName: 'copy',
    sequence: String(ageMs),
    restart: '',
    reason: 'commit',
    at: new Date(now - ageMs),
    ...more,
  });
  const burst = (ageMs: number, count: number) => Array.from({ length: count }, (_, at) => entry(ageMs - at * 5000));
  await tokenHistory.createMany({
    data: [
      entry(900 * DAY, { tableName: 'public.orders' }),
      entry(800 * DAY, { tableName: 'public.orders' }),
      entry(700 * DAY, { actor: 'dana' }),
      entry(700 * DAY - 1, { actor: 'dana' }),
      ...burst(3 * DAY, 1440),
      ...burst(2 * HOUR, 120),
      ...burst(10 * MINUTE, 50),
    ],
  });
  await thinMetadata(now);
  const left = await tokenHistory.findMany({ orderBy: { id: 'asc' } });
  expect(left.slice(0, 3)).toMatchObject([{ sequence: String(800 * DAY) }, { actor: 'dana' }, { actor: 'dana' }]);
  expect(left).toHaveLength(3 + 2 + 10 + 50);

  await thinMetadata(now + 1000 * DAY);
  expect((await tokenHistory.findMany({ orderBy: { id: 'asc' } })).slice(3)).toEqual([left.at(-1)]);
});

test('a log says each thing once, stays bounded, and hides row data from a Viewer', async () => {
  await storeFlow();
  let write = async () => {};
  const log = new WorkerLogWriter(copy, (next) => (write = next));
  log.starting();
  for (const rows of [1, 2])
    log.report({ type: 'activity', activity: { state: 'running', rows, rowsPerSecond: 0, lagMs: 0 } });
  log.ended('failed', {
    code: 'change-refused',
    message: 'The key (alice) exists.',
    fix: 'Delete alice.',
    retried: false,
  });
  await write();
  const lines = async (actor: typeof admin) => (await workerLog(actor, copy)).items;
  expect((await lines(admin)).map(({ level, message }) => `${level} ${message}`)).toEqual([
    'error The key (alice) exists.',
    'info Running.',
    'info Starting.',
  ]);
  expect(JSON.stringify(await lines(viewer))).not.toContain('alice');

  for (let line = 0; line < KEPT_LINES + 10; line++) log.starting();
  await write();
  const { workerLogLine, application } = await metadata();
  expect(await workerLogLine.count()).toBe(KEPT_LINES);
  await application.deleteMany();
  await thinMetadata();
  expect(await workerLogLine.count()).toBe(0);
});

test('Prometheus needs a token, and health does not', async () => {
  await storeFlow();
  await setWorker('logger', 'shop', {
    activity: { rows: 7, lagMs: 1500, source: { retainedBytes: 4096, warnings: [] } },
  });
  await new Monitor().round();
  const scraper = await (await Caller.as('viewer')).withToken();
  const { text, headers } = await scraper.attempt('GET /metrics');
  expect(headers.get('content-type')).toContain('version=0.0.4');
  expect(text.split('\n')).toEqual(
    expect.arrayContaining([
      'tailrace_worker_up{kind="logger",name="shop",mode="continuous"} 1',
      'tailrace_worker_lag_seconds{kind="logger",name="shop"} 1.5',
      '# TYPE tailrace_worker_rows_total counter',
      'tailrace_worker_rows_total{kind="logger",name="shop"} 7',
      'tailrace_source_log_retained_bytes{kind="logger",name="shop"} 4096',
      'tailrace_listener_up 0',
    ]),
  );
  const nobody = new Caller();
  expect(await nobody.status('GET /metrics')).toBe(401);
  expect(await nobody.status('GET /health/live')).toBe(200);
  expect(await nobody.attempt('GET /health/ready')).toMatchObject({
    status: 503,
    body: { metadata: true, listener: false },
  });
});
