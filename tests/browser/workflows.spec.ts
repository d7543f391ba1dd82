import { expect, inspect, test } from './fixtures';

test('a workflow is made, run, paused and removed in the browser', async ({ page, postgres, tailrace }) => {
  await postgres.create('mart');
  await tailrace.apply({
    connections: { mart: { url: postgres.url('mart', 'app') } },
    extractions: { 'to-mart': { group: 'shop', target: 'mart', mode: 'batch', tables: ['public.customers'] } },
  });
  await page.goto('/workflows');
  await inspect(page, 'workflows-empty');

  await page.getByRole('button', { name: 'New workflow' }).click();
  await page.getByLabel('Name').fill('nightly');
  await page.getByLabel('Step 1', { exact: true }).selectOption('Extraction: to-mart');
  await page.getByRole('button', { name: 'Add step' }).click();
  await page.getByLabel('Step 2', { exact: true }).selectOption('Logger cycle: shop');
  await page.getByRole('button', { name: 'Move step 2 up' }).click();
  await page.getByLabel('Runs', { exact: true }).selectOption('Every night');
  await page.getByLabel('Cron expression').fill('61 2 * * *');
  await expect(page.getByRole('dialog').getByRole('status')).toContainText('The schedule cannot be used');
  await page.getByLabel('Cron expression').fill('30 2 1 * *');
  await page.getByLabel('Time zone').fill('Europe/Berlin');
  await expect(page.getByRole('dialog').getByRole('status')).toContainText(
    'At 02:30, on day 1 of the month (Europe/Berlin)',
  );
  await inspect(page, 'workflow-editor');
  await page.getByRole('button', { name: 'Create' }).click();

  await page.getByRole('button', { name: 'Run now' }).click();
  await expect(page.getByRole('region', { name: 'Runs' })).toContainText('Succeeded');
  const count = 'SELECT count(*) FROM customers';
  expect(await postgres.query('mart', count)).toEqual(await postgres.query('shop', count));
  await expect(page.getByRole('list', { name: 'Next runs' }).getByRole('listitem')).toHaveCount(5);
  await inspect(page, 'workflow');
  await page.getByRole('button', { name: 'Pause schedule' }).click();
  await expect(page.getByRole('button', { name: 'Resume schedule' })).toBeVisible();

  await page.getByRole('link', { name: /^Run \d+$/ }).click();
  await expect(page.getByRole('region', { name: 'Steps' }).getByRole('row')).toHaveText([
    /Step/,
    /shop.*Succeeded/,
    /to-mart.*Succeeded/,
  ]);
  await inspect(page, 'workflow-run');
  await page.goto('/workflows');
  await expect(page.getByRole('region', { name: 'Workflows' })).toContainText('Paused');
  await inspect(page, 'workflows');

  await page.getByRole('link', { name: 'nightly' }).click();
  await page.getByRole('button', { name: 'Remove' }).click();
  await page.getByRole('dialog').getByRole('button', { name: 'Remove' }).click();
  await expect(page.getByText('No workflows yet')).toBeVisible();
  const history = await page.request.get((await page.getByRole('link', { name: 'Export' }).getAttribute('href'))!);
  expect(JSON.parse(await history.text())).toMatchObject({ workflow: 'nightly', state: 'succeeded', actor: 'admin' });
  const headers = { 'X-Tailrace-Console': '1' };
  for (const path of ['extractions/to-mart', 'connections/mart']) {
    await expect(await page.request.delete(`/api/v1/${path}`, { headers })).toBeOK();
  }
});
