import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { exportConfig } from '@/server/control/config/export';
import { metadata } from '@/server/control/metadata';
import { cancelRun, queueDueRun, setSchedulePaused, startRun } from '@/server/control/workflows/runs';
import { requireWorkflow } from '@/server/control/workflows/stored';
import { getWorkflow, listRuns } from '@/server/control/workflows/views';
import { Caller, skipAhead, useHome } from '@/tests/access/site';
import { admin, applyYaml, DAY, storeFlow } from './fixtures';

useHome();
const NIGHTLY = 'workflows: { nightly: { schedule: "0 2 * * *", steps: [{ logger: shop }, { extraction: copy }] } }';

test('a workflow is applied, exported and pruned like the rest, and its history outlives it', async () => {
  await storeFlow({ mode: 'batch' });
  expect((await applyYaml(NIGHTLY)).changes).toContainEqual({ action: 'create', kind: 'workflow', name: 'nightly' });
  const { workflows } = (await exportConfig(admin)) as { workflows?: object };
  const again = await applyYaml(stringify({ workflows }));
  expect(again.changes.filter(({ kind }) => kind === 'workflow')).toEqual([]);
  const moved = await applyYaml(NIGHTLY.replace('schedule', 'timeZone: Asia/Tokyo, schedule'));
  expect(moved.changes).toContainEqual({ action: 'update', kind: 'workflow', name: 'nightly', detail: 'timeZone' });
  const { nextRuns } = (await getWorkflow(admin, 'nightly'))!;
  expect(nextRuns.map((time) => time.slice(11, 16))).toEqual(Array(5).fill('17:00'));

  const dba = await Caller.as('dba');
  await dba.call('POST /workflows/{name}/run', { name: 'nightly' });
  await dba.call('DELETE /workflows/{name}', { name: 'nightly' });
  const lines = (await dba.call('GET /run-export')).trim().split('\n');
  expect(lines.map(JSON.parse)).toMatchObject([{ workflow: 'nightly', state: 'cancelled', actor: 'dba' }]);
});

test.each([
  ['steps: []', 'has 1 to 200 steps'],
  ['steps: [copy]', 'as in "extraction: NAME"'],
  ['steps: [{ logger: shop, extraction: copy }]', 'has one of the keys'],
  ['steps: [{ publisher: copy }]', 'workflows.w.steps[0]: There is no publisher copy.'],
  ['steps: [{ extraction: copy }]', 'is in continuous mode'],
  ['steps: [{ logger: shop }], schedule: nightly', 'workflows.w.schedule: The schedule cannot be used'],
  ['steps: [{ logger: shop }], timeZone: CEST', 'such as Europe/Berlin'],
])('%s is refused', async (keys, message) => {
  await storeFlow();
  await expect(applyYaml(`workflows: { w: { ${keys} } }`)).rejects.toThrow(message);
});

test('runs never overlap, however many ask at once', async () => {
  await storeFlow({ mode: 'batch' });
  await applyYaml(NIGHTLY);
  const asked = await Promise.allSettled([1, 2, 3].map(() => startRun(admin, 'nightly')));
  expect(asked.map((one) => (one.status === 'rejected' ? one.reason.code : 'started')).sort()).toEqual([
    'already-running',
    'already-running',
    'started',
  ]);

  skipAhead(3 * DAY);
  const due = await requireWorkflow('nightly');
  expect(await queueDueRun(due)).toBe(false);
  expect(await requireWorkflow('nightly')).toEqual(due);
  await (await metadata()).workflowRun.updateMany({ data: { activeName: null, state: 'succeeded' } });
  expect((await Promise.all([queueDueRun(due), queueDueRun(due)])).sort()).toEqual([false, true]);
  expect((await listRuns(admin)).items.map(({ trigger }) => trigger)).toEqual(['catch-up', 'hand']);
  expect((await requireWorkflow('nightly')).nextRunAt!.getTime()).toBeGreaterThan(Date.now());
});

test('neither a cancel nor a resume sets off a run that fell due before it', async () => {
  await storeFlow({ mode: 'batch' });
  await applyYaml(NIGHTLY);
  const nextRunMs = async () => (await requireWorkflow('nightly')).nextRunAt?.getTime();
  await startRun(admin, 'nightly');
  skipAhead(2 * DAY);
  await cancelRun(admin, 'nightly');
  expect(await nextRunMs()).toBeGreaterThan(Date.now());

  await setSchedulePaused(admin, 'nightly', true);
  await applyYaml(NIGHTLY.replace('0 2', '0 3'));
  expect(await nextRunMs()).toBeUndefined();
  skipAhead(2 * DAY);
  await setSchedulePaused(admin, 'nightly', false);
  expect(await nextRunMs()).toBeGreaterThan(Date.now());
});
