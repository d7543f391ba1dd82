import { readFile } from 'node:fs/promises';
import { parse } from 'yaml';
import { expect, inspect, screenshot, test } from './fixtures';

const DEPOT = `
  CREATE TABLE crates (id integer PRIMARY KEY, label text, weight integer);
  CREATE TABLE pallets (id integer PRIMARY KEY)`;

const button = (page, name) => page.getByRole('button', { name, exact: true });

async function save(page, submit = 'Save') {
  await page.getByRole('dialog').getByRole('button', { name: submit, exact: true }).click();
  await expect(page.getByRole('dialog')).toBeHidden();
}

test('a config is pasted, edited in forms and exported, and no password reaches the page', async ({
  page,
  postgres,
}) => {
  await postgres.create('depot', DEPOT);
  await postgres.create('yard');
  await page.goto('/config');
  const editor = page.getByLabel('tailrace.yaml');
  const faulty = 'groups: { depot: { connection: nowhere, tables: ["*"] } }';
  const chooser = page.getByLabel('Open a file');
  await page.waitForSelector('html[data-ready]');
  await chooser.setInputFiles({ name: 'tailrace.yaml', mimeType: 'text/yaml', buffer: Buffer.from(faulty) });
  await expect(editor).toHaveValue(faulty);
  // Or the browser would ignore the same file once it is corrected.
  await expect(chooser).toHaveValue('');
  await button(page, 'Plan').click();
  await expect(page.getByRole('dialog')).toContainText('There is no connection nowhere');
  await expect(button(page, 'Apply')).toBeDisabled();
  await page.keyboard.press('Escape');
  await expect(button(page, 'Plan')).toBeFocused();
  await editor.fill(`
connections:
  depot: { url: "${postgres.url('depot')}" }
  yard: { url: "${postgres.url('yard', 'app')}" }
groups:
  depot: { connection: depot, tables: ["public.*"], mode: batch, encryption: { password: "${postgres.password}" } }
extractions:
  to-yard: { group: depot, target: yard, mode: batch }`);
  await button(page, 'Plan').click();
  await expect(page.getByRole('list', { name: 'Planned changes' })).toContainText(
    'depot/public.crates, depot/public.pallets',
  );
  await inspect(page, 'config-plan');
  await save(page, 'Apply');
  await expect(editor).toHaveValue(/cdc:\$\{DEPOT_PASSWORD\}/);
  await inspect(page, 'config');

  await page.goto('/workers/logger/depot/settings');
  expect(await page.content()).not.toContain(postgres.password);
  await page.getByRole('group', { name: 'File switch' }).getByLabel('Minutes').fill('5');
  await inspect(page, 'group-settings');
  await button(page, 'Review and save').click();
  await save(page);
  await expect(page.getByText('Saved.')).toBeVisible();

  await page.goto('/registrations?group=depot');
  await page.getByRole('link', { name: 'public.crates' }).click();
  await button(page, 'Edit…').click();
  await page.getByLabel('weight').uncheck();
  await inspect(page, 'registration-edit');
  await button(page, 'Review and save').click();
  await save(page);
  await expect(page.getByText('2 chosen')).toBeVisible();
  await inspect(page, 'registration');

  await page.goto('/registrations?group=depot');
  await page.getByRole('link', { name: 'public.pallets' }).click();
  await button(page, 'Remove…').click();
  await save(page, 'Remove');
  await expect(page.getByRole('row', { name: /pallets/ })).toContainText('History');

  await page.goto('/workers/extraction/to-yard/settings');
  await page.getByLabel('Target schema').fill('stock');
  await expect(page.getByRole('region', { name: 'Preview' })).toContainText(
    /CREATE TABLE "stock"."crates" \(\s*"id" integer,\s*"label" text,\s*PRIMARY/,
  );
  await page.getByText('More settings').click();
  await inspect(page, 'extraction-settings');
  await button(page, 'Review and save').click();
  await save(page);

  await page.goto('/config');
  const [download] = await Promise.all([
    page.waitForEvent('download'),
    page.getByRole('link', { name: 'Export' }).click(),
  ]);
  const text = await readFile(await download.path(), 'utf8');
  expect(text).not.toContain(postgres.password);
  const exported = parse(text);
  expect(exported.groups.depot).toEqual({
    connection: 'depot',
    mode: 'batch',
    tables: ['public.*', { name: 'public.crates', columns: ['id', 'label'] }],
    exclude: ['public.pallets'],
    encryption: { password: '${DEPOT_ENCRYPTION_PASSWORD}' },
    fileSwitch: { minutes: 5 },
  });
  expect(exported.extractions['to-yard']).toEqual({
    group: 'depot',
    target: 'yard',
    mode: 'batch',
    targetSchema: 'stock',
  });
});

test('a connection is tested before it is saved, and its password can change', async ({ page, postgres }) => {
  const awkward = ' p@ss/w:rd#?%é ';
  await postgres.query('postgres', `CREATE ROLE clerk LOGIN PASSWORD '${awkward}'`, 'superuser');
  await page.goto('/connections');
  await button(page, 'New connection').click();
  for (const kind of ['Oracle', 'SQL Server', 'Db2']) {
    await page.getByRole('radio', { name: kind }).check();
    await expect(page.getByText(`The ${kind} source has not yet run against a live server`)).toBeVisible();
  }
  await screenshot(page, 'new-connection');
  await page.getByRole('radio', { name: 'PostgreSQL' }).check();
  await page.getByLabel('Host').fill(` ${new URL(postgres.superuserUrl).host} `);
  await page.getByLabel('Database').fill('postgres');
  await page.getByLabel('User').fill('clerk');
  await page.getByLabel('Password').fill(awkward);
  await page.getByLabel('Connection name').fill('desk');
  await save(page, 'Test and save');

  await postgres.query('postgres', "ALTER ROLE clerk PASSWORD 'rotated'", 'superuser');
  await button(page, 'Test desk').click();
  await expect(page.getByRole('dialog')).toContainText('password authentication failed');
  await page.keyboard.press('Escape');
  await button(page, 'Edit desk').click();
  await page.getByLabel('Password').fill('rotated');
  await save(page, 'Test and save');
  await button(page, 'Test desk').click();
  await expect(page.getByText('Connected')).toBeVisible();
  await expect(button(page, 'Remove shop')).toBeDisabled();
  await inspect(page, 'connections');

  await button(page, 'Remove desk').click();
  await save(page, 'Remove');
  await expect(page.getByRole('row', { name: /^desk/ })).toBeHidden();
});

test('the table picker searches 5,000 tables, and chooses all that it finds', async ({ page }) => {
  const tables = Array.from({ length: 5000 }, (_, at) => `sales.t${at}`);
  await page.route('**/api/v1/connections/shop/tables', (route) => route.fulfill({ json: { tables } }));
  await page.goto('/registrations/new?group=shop');
  await button(page, 'Select all').click();
  await page.getByLabel('Search tables').fill('T49 sales');
  await button(page, 'Clear 111 found').click();
  await expect(page.getByText('4,889 of 5,000 tables chosen')).toBeVisible();
  await page.getByLabel('sales.t4988').scrollIntoViewIfNeeded();
  await expect(page.getByLabel('sales.t4999')).not.toBeChecked();
});
