import { expect, inspect, test } from './fixtures';

test('a DBA maps a table while trying it on real changes, and imports another', async ({
  page,
  postgres,
  tailrace,
}) => {
  await postgres.create(
    'mapped',
    `CREATE TABLE people (id int PRIMARY KEY, email text, card varchar(20), country char(2), price numeric(12,2));
     CREATE TABLE notes (id int PRIMARY KEY, body text); INSERT INTO notes VALUES (1, 'private')`,
  );
  await postgres.create('mapped_copy');
  await tailrace.apply({
    connections: {
      mapped: { url: postgres.url('mapped') },
      'mapped-copy': { url: postgres.url('mapped_copy', 'app') },
    },
    groups: { mapped: { connection: 'mapped', tables: [{ name: 'people', replicaIdentity: 'full' }] } },
    extractions: { 'mapped-out': { group: 'mapped', target: 'mapped-copy' } },
  });
  await postgres.query(
    'mapped',
    "INSERT INTO people VALUES (1, 'ann@example.com', '4111111111111234', 'DE', 10), (2, 'bob@example.com', NULL, 'FR', 5)",
  );
  await tailrace.wait('mapped-out');
  const rows = (sql: string) => postgres.query('mapped_copy', sql).catch(() => []);
  const save = async () => {
    await page.getByRole('button', { name: 'Review and save' }).click();
    await page.getByRole('dialog').getByRole('button', { name: 'Save' }).click();
    await expect(page.getByRole('region', { name: 'Mappings' })).toBeVisible({ timeout: 30_000 });
  };

  await page.goto('/workers/extraction/mapped-out/mappings');
  await page.getByRole('link', { name: 'public.people' }).click();
  await page.getByLabel('Row filter').fill('country = 1');
  await expect(page.getByText('= mixes text and a number')).toBeVisible();
  await page.getByLabel('Row filter').fill("country = 'DE'");
  await page.getByLabel('Target name').fill('clients');
  await page.getByLabel('Mask of email').selectOption('hash');
  await page.getByLabel('Mask of card').selectOption('partial');
  await page.getByLabel('Mask key').fill('a key that nobody sees again');
  await page.getByRole('button', { name: 'Add a column' }).click();
  await page.getByLabel('Name of computed column 1').fill('gross');
  await page.getByLabel('Expression of computed column 1').fill('round(price * 1.19, 2)');
  await page.getByRole('button', { name: 'Try it on real changes' }).click();
  await expect(page.getByRole('row', { name: 'gross 11.90' })).toBeVisible();
  await expect(page.getByText('Tried on 2 logged changes: the filter leaves out 1.')).toBeVisible();
  await expect(page.getByRole('main')).not.toContainText(/@example|41111/);
  await inspect(page, 'mapping-editor');
  await save();
  await expect
    .poll(() => rows('SELECT card, gross FROM clients'), { timeout: 30_000 })
    .toEqual([{ card: '************1234', gross: '11.90' }]);

  await page.getByRole('button', { name: 'Import a table…' }).click();
  await page.getByRole('button', { name: 'Map it' }).click();
  await page.getByLabel('Mask of body').selectOption('redact');
  await save();
  await expect.poll(() => rows('SELECT body FROM notes'), { timeout: 30_000 }).toEqual([{ body: '****' }]);
  await inspect(page, 'mappings');
  expect(await tailrace.run('export')).toContain('maskKey: ${MAPPED_OUT_MASKKEY}');

  await page.getByRole('link', { name: 'public.notes' }).click();
  await page.getByRole('link', { name: 'Edit it' }).click();
  await page.getByRole('button', { name: 'Split a column' }).click();
  await page.getByLabel('Copybook', { exact: true }).fill('       01 NOTE-REC.\n          05 TOPIC PIC X(7).');
  await page.getByRole('button', { name: 'Run the row test' }).click();
  await expect(page.getByText('The map delivers id, TOPIC.')).toBeVisible();
  await inspect(page, 'map-with-data-map');
});
