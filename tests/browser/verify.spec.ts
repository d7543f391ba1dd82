import { expect, inspect, test } from './fixtures';

test('a DBA finds differences, repairs them and cuts over', async ({ page, postgres, tailrace }) => {
  const items = 'CREATE TABLE items (id serial PRIMARY KEY, name text, price numeric(8,2));';
  await postgres.create(
    'proof',
    `${items} INSERT INTO items (name, price) SELECT 'item ' || n, n FROM generate_series(1, 1200) n;
     CREATE INDEX items_by_name ON items (name); CREATE TABLE tags (tag text PRIMARY KEY)`,
  );
  await postgres.create('proof_copy', items);
  await tailrace.apply({
    connections: { proof: { url: postgres.url('proof') }, 'proof-copy': { url: postgres.url('proof_copy', 'app') } },
    groups: { proof: { connection: 'proof', tables: ['public.*'] } },
    extractions: { 'proof-out': { group: 'proof', target: 'proof-copy' } },
  });
  await tailrace.wait('proof-out');
  await postgres.query('proof_copy', 'DELETE FROM items WHERE id = 7; UPDATE items SET price = 0 WHERE id = 31');
  const start = async (button: string, result: RegExp) => {
    await page.getByRole('button', { name: button, exact: true }).click();
    if (button === 'Cut over') {
      await page.getByLabel('Quiet seconds').fill('1');
      await inspect(page, 'cutover-dialog');
    }
    await page
      .getByRole('dialog')
      .getByRole('button', { name: /^Start/ })
      .click();
    await expect(page.getByRole('status').filter({ hasText: result })).toBeVisible({ timeout: 30_000 });
  };

  await page.goto('/workers/extraction/proof-out');
  await page.getByRole('link', { name: 'Verify' }).click();
  await expect(page.getByText('Not verified yet')).toBeVisible();
  await start('Verify', /1,200 rows .* 2 differences\./);
  await expect(page.getByRole('row', { name: /Different \(id\)=\(31\) price/ })).toBeVisible();
  await inspect(page, 'verify');
  await start('Repair', /2 differences, all repaired/);
  await start('Cut over', /Applications may now write to the target/);
  await expect(page.getByRole('row', { name: /items_id_seq 1201/ })).toBeVisible();
  await expect(page.getByRole('row', { name: /Index public\.items\.items_by_name/ })).toBeVisible();
  await inspect(page, 'cutover');
});
