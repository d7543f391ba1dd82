import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { expect, inspect, test } from './fixtures';

const SAMPLES = resolve('../shared/samples/powerexchange');

test('a file that is not UTF-8 is refused by name', async ({ page }) => {
  await page.goto('/import');
  const buffer = Buffer.from('DBID=SHOP\r\nDB_TYPE=PGS\r\n', 'utf16le');
  await page.getByLabel('Choose files').setInputFiles({ name: 'pwxccl.cfg', mimeType: 'text/plain', buffer });
  await expect(page.getByText('pwxccl.cfg is not UTF-8 text.')).toBeVisible();
});

test("a real installation's folder gives the same config as the CLI", async ({ page, tailrace }) => {
  test.skip(!existsSync(SAMPLES), 'The PowerExchange samples are absent.');
  await page.goto('/import');
  await page.getByLabel('Choose a folder').setInputFiles(SAMPLES);
  await expect(page.getByRole('region', { name: 'Not supported' })).toContainText('SEQUENCE_TOKEN');
  await inspect(page, 'import');
  const [download] = await Promise.all([
    page.waitForEvent('download'),
    page.getByRole('link', { name: 'Download' }).click(),
  ]);
  expect(await readFile(await download.path(), 'utf8')).toBe(await tailrace.run('import', SAMPLES));
});
