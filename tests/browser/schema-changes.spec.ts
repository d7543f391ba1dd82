import { expect, inspect, test } from './fixtures';

test('a schema change is shown and approved, and a parked row is retried', async ({ page, postgres, emptySite }) => {
  const [{ url, tailrace }] = await Promise.all([
    emptySite(),
    postgres.create(
      'drift',
      `CREATE TABLE orders (id int PRIMARY KEY, note text, fax text); INSERT INTO orders VALUES (1)`,
    ),
    postgres.create('drift_copy'),
  ]);
  const copy = (sql: string) => postgres.query('drift_copy', sql);
  await tailrace.apply({
    connections: { shop: { url: postgres.url('drift') }, warehouse: { url: postgres.url('drift_copy', 'app') } },
    groups: { shop: { connection: 'shop', tables: 'public.*' } },
    extractions: { copy: { group: 'shop', target: 'warehouse', refusedRows: 'park' } },
  });
  await tailrace.wait('copy');
  await copy('ALTER TABLE orders ADD CONSTRAINT small CHECK (id < 9)');
  await postgres.query(
    'drift',
    `ALTER TABLE orders RENAME note TO remark; ALTER TABLE orders DROP fax; INSERT INTO orders VALUES (9, '<b>rush</b>');
     CREATE TABLE refunds (id int PRIMARY KEY); CREATE TABLE clicks (at timestamptz)`,
  );
  await tailrace.wait('copy');

  await page.goto(`${url}/workers/extraction/copy`);
  await page.getByRole('link', { name: 'Review the change' }).click();
  await expect(page.getByRole('row', { name: /public\.orders/ })).toContainText('Renames the column note to remark');
  await expect(page.getByText('public.clicks is not registered')).toBeVisible();
  await inspect(page, 'schema-changes');
  await page.getByRole('button', { name: /^Approve the changes to public\.orders/ }).click();
  await expect(page.getByRole('dialog')).toContainText('Drops the column fax');
  await page.getByRole('dialog').getByRole('button', { name: 'Approve' }).click();
  await expect(page.getByRole('row', { name: /public\.orders/ })).toContainText('Approved');

  await page.goto(`${url}/workers/extraction/copy/parked`);
  await expect(page.getByRole('list', { name: 'Parked rows' })).toContainText('remark = <b>rush</b>');
  await inspect(page, 'parked-rows');
  await copy('ALTER TABLE orders DROP CONSTRAINT small');
  await page.getByRole('button', { name: 'Retry row 1' }).click();
  await expect(page.getByText('No row is parked')).toBeVisible();
  expect(await copy('SELECT * FROM orders WHERE id = 9')).toEqual([{ id: 9, remark: '<b>rush</b>' }]);
});
