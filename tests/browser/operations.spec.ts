import { expect, inspect, test } from './fixtures';

test('a DBA runs a batch Logger, looks after its files and rewinds an extraction', async ({
  page,
  postgres,
  tailrace,
}) => {
  await postgres.create('ops', 'CREATE TABLE items (id int PRIMARY KEY)');
  await postgres.create('ops_copy');
  await tailrace.apply({
    connections: { ops: { url: postgres.url('ops', 'cdc') }, 'ops-copy': { url: postgres.url('ops_copy', 'app') } },
    groups: { ops: { connection: 'ops', tables: ['items'], mode: 'batch', encryption: { password: 'open sesame' } } },
    extractions: { 'ops-out': { group: 'ops', target: 'ops-copy', initialLoad: false } },
  });
  await postgres.query('ops', 'INSERT INTO items VALUES (1), (2)');
  const dialog = page.getByRole('dialog');
  const press = async (name: string, result: string | RegExp) => {
    await page.getByRole('button', { name, exact: true }).click();
    await expect(dialog).toContainText(result, { timeout: 30_000 });
    await dialog.getByRole('button', { name: 'Close' }).click();
  };
  const rows = () => postgres.query('ops_copy', 'SELECT id FROM items').catch(() => []);

  await page.goto('/workers/logger/ops/operations');
  await press('Run a cycle', 'Everything committed so far is logged');
  await press('Check files', 'Every log file is sound');
  await press('Rebuild', 'The CDCT lists 1 file');
  await expect(page.getByRole('row', { name: /public\.items 2/ })).toBeVisible();
  await inspect(page, 'logger-operations');

  const download = page.waitForEvent('download');
  await page.getByRole('button', { name: 'Download' }).click();
  await page.getByRole('button', { name: 'Restore…' }).click();
  await dialog.getByLabel('Backup').setInputFiles(await (await download).path());
  await dialog.getByLabel('Password').fill('wrong');
  await dialog.getByRole('button', { name: 'Restore' }).click();
  await expect(dialog).toContainText('The password does not open these log files');
  await dialog.getByLabel('Password').fill('open sesame');
  await dialog.getByRole('button', { name: 'Restore' }).click();
  await expect(dialog).toBeHidden();

  await expect.poll(rows).toHaveLength(2);
  await postgres.query('ops_copy', 'DELETE FROM items');
  await tailrace.run('stop', 'ops-out');
  await page.goto('/workers/extraction/ops-out/restart');
  await press('Recover', /public\.items=\w+/);
  await page.getByLabel('To', { exact: true }).selectOption('oldest');
  await page.getByRole('button', { name: 'Preview' }).click();
  await expect(page.getByText('Delivers 2 logged changes again')).toBeVisible();
  await inspect(page, 'restart-control');
  await page.getByRole('button', { name: 'Move tokens…' }).click();
  await dialog.getByRole('button', { name: 'Move tokens' }).click();
  await expect(page.getByText('Moved the tokens of 1 table')).toBeVisible();
  await page.getByRole('button', { name: 'Start', exact: true }).click();
  await expect.poll(rows).toHaveLength(2);
});
