import { expect, inspect, test } from './fixtures';

const COPYBOOK = `000100 01  ACCOUNT.
000200     05  HOLDER           PIC X(6).
000300     05  BALANCE          PIC S9(5)V99 COMP-3.
000400     05  CARD-COUNT       PIC 9.
000500     05  CARD             PIC 9(4) COMP
000600                          OCCURS 2 DEPENDING ON CARD-COUNT.
`;
const RECORDS = [
  'c18481404040 0012345d f1 04d20000',
  'c79981838540 0000100c f2 00010002',
  'c1938195 4040 00ab100c f0 00000000',
];

test('a copybook is tried on data, and a field that does not fit it is named', async ({ page }) => {
  await page.goto('/data-maps');
  await page.getByLabel('Copybook', { exact: true }).fill('01 R.\n05 A PIC Q.');
  await expect(page.getByText('line 2: the picture Q is not valid')).toBeVisible();

  const file = (name: string, buffer: Buffer) => ({ name, mimeType: 'application/octet-stream', buffer });
  await page.getByLabel('Open a copybook').setInputFiles(file('account.cpy', Buffer.from(COPYBOOK)));
  await page
    .getByLabel('Open data')
    .setInputFiles(file('accounts.dat', Buffer.from(RECORDS.join('').replaceAll(' ', ''), 'hex')));
  await expect(page.getByRole('row', { name: 'BALANCE' })).toContainText('-123.45');
  await expect(page.getByText('Record 3, field BALANCE, offset 6')).toBeVisible();
  await page.getByRole('button', { name: 'Next record' }).click();
  await expect(page.getByRole('row', { name: 'HOLDER' })).toContainText('Grace');
  await inspect(page, 'data-maps');

  await page.getByLabel('A field with bad data').selectOption('null');
  await expect(page.getByText('Record 3, field BALANCE')).toBeHidden();
  await page.getByText('As YAML').click();
  await expect(page.locator('pre')).toContainText('invalid: "null"');
});
