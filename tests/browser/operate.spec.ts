import { expect, inspect, screenshot, test } from './fixtures';

test('the overview draws the flow, and leads to each worker’s charts and log', async ({ page }) => {
  await page.goto('/');
  const flow = page.getByRole('region', { name: 'Group shop', exact: true });
  await expect(flow.getByRole('group', { name: 'Source shop' })).toContainText('2 tables');
  await expect(flow.getByRole('group', { name: 'Extraction to-warehouse' })).toContainText('Running');
  await inspect(page, 'overview');

  await flow.getByRole('link', { name: 'Logger' }).click();
  await expect(page.getByRole('figure')).toHaveText([
    /Rate/,
    /Lag/,
    /Source log retained/,
    /Disk used.*Peak [\d.]+ kB/,
  ]);
  await expect(page.getByRole('region', { name: 'Log lines' })).toContainText('Running.');
  await inspect(page, 'logger');
  await page.getByRole('link', { name: '7d' }).click();
  await expect(page.getByRole('link', { name: '7d' })).toHaveAttribute('aria-current');
});

test('the overview says when it is no longer live, and recovers', async ({ page }) => {
  await page.goto('/');
  await page.route('**/api/v1/flows', (route) => route.abort());
  await expect(page.getByText('The server cannot be reached')).toBeVisible();
  await page.unrouteAll();
  await expect(page.getByText('Live', { exact: true })).toBeVisible();
});

for (const [path, text] of Object.entries({
  groups: '2 tables',
  extractions: 'to-warehouse',
  publishers: 'to Kafka',
  registrations: 'public.customers',
  'cdct?group=shop': 'Timeline',
  'cdct/shop/1': 'public.orders',
  'tokens?application=to-warehouse': 'Load',
  'workers/logger/gone': 'There is nothing at this address',
})) {
  test(`/${path} is right and accessible`, async ({ page }) => {
    await page.goto(`/${path}`);
    await expect(page.getByRole('main')).toContainText(text);
    await inspect(page, path.split('?')[0]!.replaceAll('/', '-'));
  });
}

test('changes show before and after, keep markup as text, and tell what was not logged', async ({ page }) => {
  await page.goto('/changes?group=shop&table=customers&key=1');
  const name = page.getByRole('row', { name: /^name/ }).first();
  await expect(name.getByRole('cell')).toHaveText(['not logged', "Zoë <b>O'Brien</b>"]);

  await page.getByLabel('Table').fill('orders');
  await page.getByLabel('Key').fill('6');
  await page.keyboard.press('Enter');
  await expect(
    page
      .getByRole('row', { name: /^status/ })
      .first()
      .getByRole('cell'),
  ).toHaveText(['placed', 'paid']);

  await page.getByLabel('To', { exact: true }).fill('2001-01-01');
  await page.keyboard.press('Enter');
  await expect(page.getByText('No change matches')).toBeVisible();
  await page.getByLabel('To', { exact: true }).fill('yesterday');
  await page.keyboard.press('Enter');
  await expect(page.getByRole('main').getByRole('alert')).toContainText('“yesterday” is not a time');
});

test('a failed extraction shows its cause, and a reload mends it', async ({ page, postgres }) => {
  await postgres.create('mirror');
  const config = {
    connections: { mirror: { url: postgres.url('mirror', 'app') } },
    groups: { drift: { connection: 'shop', tables: ['public.customers'] } },
    extractions: { 'to-mirror': { group: 'drift', target: 'mirror' } },
  };
  const post = (path, data) => page.request.post(`/api/v1/${path}`, { data, headers: { 'X-Tailrace-Console': '1' } });
  await expect(await post('config/apply', { config })).toBeOK();
  await expect(await post('workers/to-mirror/wait', {})).toBeOK();
  await postgres.query('mirror', 'DELETE FROM customers WHERE id = 4');
  await postgres.query('shop', "UPDATE customers SET name = 'Four' WHERE id = 4");

  await page.goto('/workers/extraction/to-mirror');
  await expect(page.getByRole('main').getByRole('alert')).toContainText(/to-mirror has failed.*\(id\)=\(4\)/s);
  await inspect(page, 'extraction-failed');
  await page.getByRole('button', { name: 'Reload…' }).click();
  await page.getByRole('textbox', { name: 'Tables' }).fill('customers');
  await page.getByRole('button', { name: 'Reload', exact: true }).click();
  await expect(page.getByRole('button', { name: 'Check delivery' })).toBeVisible();
  expect(await postgres.query('mirror', 'SELECT name FROM customers WHERE id = 4')).toEqual([{ name: 'Four' }]);

  const confirm = async (path, verb, name) => {
    await page.goto(`/workers/${path}/settings`);
    await page.getByRole('button', { name: `${verb}…` }).click();
    await page.getByLabel(`Type ${name} to confirm`).fill(name);
    await page.keyboard.press('Enter');
    await expect(page.getByRole('dialog')).toBeHidden();
  };
  const slots = async () =>
    (await postgres.query('shop', "SELECT slot_name FROM pg_replication_slots WHERE database = 'shop'"))
      .map((slot) => slot.slot_name)
      .sort();
  await confirm('extraction/to-mirror', 'Remove', 'to-mirror');
  const before = await slots();
  await confirm('logger/drift', 'Cold start', 'drift');
  expect(await slots()).toHaveLength(before.length);
  expect(await slots()).not.toEqual(before);
  await confirm('logger/drift', 'Remove', 'drift');
  expect(await slots()).toHaveLength(before.length - 1);
});

test('the theme is kept, and no page is wider than a phone', async ({ page }) => {
  await page.goto('/');
  await page.getByRole('button', { name: 'Dark theme' }).click();
  await page.setViewportSize({ width: 390, height: 800 });
  for (const path of ['', 'workers/extraction/to-warehouse', 'changes?group=shop&key=6', 'setup', 'connections']) {
    await page.goto(`/${path}`);
    await expect(page.locator('html')).toHaveAttribute('data-theme', 'dark');
    await screenshot(page, `phone-${path.split(/[/?]/)[0]}`);
    expect(await page.evaluate(() => document.documentElement.scrollWidth), path).toBe(390);
  }
});
