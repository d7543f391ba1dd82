import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Page } from '@playwright/test';
import { CLIENT, startIdentityProvider } from '@/tests/access/identity-provider';
import { expect, inspect, logIn, test } from './fixtures';
import { startSite } from './site';

const PASSWORD = 'a long passphrase';

// The tests are one story on one installation, which starts with no user.
test.describe.configure({ mode: 'serial' });
test.use({ storageState: undefined });

let site: Awaited<ReturnType<typeof startSite>>;
test.beforeAll(async () => void (site = await startSite({ TAILRACE_ADMIN_PASSWORD: undefined })));
test.afterAll(() => site.tailrace.remove());

const press = (page: Page, name: string) => page.getByRole('button', { name, exact: true }).click();
const alertOn = (page: Page) => page.locator('main [role=alert]');

async function fill(page: Page, values: Record<string, string>) {
  for (const [label, value] of Object.entries(values)) await page.getByLabel(label, { exact: true }).fill(value);
}

async function submit(page: Page, name: string) {
  await page.getByRole('dialog').getByRole('button', { name, exact: true }).click();
  await expect(page.getByRole('dialog').getByRole('button', { name, exact: true })).toBeHidden();
}

async function openAsOwner(page: Page, path: string) {
  await logIn(page.request, 'owner', PASSWORD, site.url);
  await page.goto(site.url + path);
}

test('the link that start prints creates the first user, once', async ({ page, request }) => {
  await page.goto(site.url);
  await expect(page.getByText('There is no default password')).toBeVisible();
  await expect(page.getByRole('textbox')).toHaveCount(0);

  const link = /http:\S+#\S+/.exec(site.listener.output.stderr)![0];
  await page.goto(link);
  await fill(page, { 'User name': 'Owner', Password: PASSWORD, 'Repeat it': 'a mistyped passphrase' });
  await press(page, 'Create and log in');
  await expect(alertOn(page)).toHaveText('The two passwords differ.');
  await inspect(page, 'first-user');
  await fill(page, { 'Repeat it': PASSWORD });
  await press(page, 'Create and log in');
  await expect(page.getByRole('button', { name: 'Log out' })).toBeVisible();

  const data = { code: link.split('#')[1], name: 'second', password: PASSWORD };
  expect((await request.post(`${site.url}/api/v1/first-admin`, { data })).status()).toBe(403);
});

test('a login returns to the page that was asked for, and a logout ends the session itself', async ({
  page,
  request,
}) => {
  await page.goto(`${site.url}/account`);
  await fill(page, { 'User name': 'owner', Password: 'not the passphrase' });
  await press(page, 'Log in');
  await expect(alertOn(page)).toHaveText('Wrong user name or password.');
  await fill(page, { Password: PASSWORD });
  await press(page, 'Log in');
  await expect(page.getByRole('heading', { name: 'Your account' })).toBeVisible();
  await inspect(page, 'account');

  await page.goto(`${site.url}/login?next=//elsewhere.test`);
  await expect(page).toHaveURL(`${site.url}/`);
  const cookie = (await page.context().cookies()).map(({ name, value }) => `${name}=${value}`).join('; ');
  const withCopy = async () => (await request.get(`${site.url}/api/v1/account`, { headers: { cookie } })).status();
  expect(await withCopy()).toBe(200);
  await press(page, 'Log out');
  await expect(page.getByRole('heading', { name: 'Log in' })).toBeVisible();
  expect(await withCopy()).toBe(401);
});

test("an Admin's changes to a user hold at once in that user's browser", async ({ page, browser }) => {
  await openAsOwner(page, '/users');
  await press(page, 'Add user');
  await fill(page, { 'User name': 'dana', Password: 'the first passphrase' });
  await inspect(page, 'add-user');
  await submit(page, 'Add');

  const dana = await browser.newPage();
  await logIn(dana.request, 'dana', 'the first passphrase', site.url);
  await dana.goto(`${site.url}/account`);
  await dana.waitForSelector('html[data-ready]');
  await press(dana, 'Change password');
  await fill(dana, { 'Current password': 'the first passphrase', 'New password': PASSWORD, 'Repeat it': PASSWORD });
  await press(dana, 'Change');
  await expect(dana.getByText('Your password is changed')).toBeVisible();
  await dana.goto(`${site.url}/users`);
  await expect(dana.getByRole('heading', { level: 1 })).toHaveText('That page needs the Admin role');
  await inspect(dana, 'no-access');

  await press(page, 'Change role of dana');
  await page.getByLabel('Role', { exact: true }).selectOption('Admin');
  await submit(page, 'Save');
  await dana.goto(`${site.url}/users`);
  await expect(dana.getByRole('heading', { level: 1 })).toHaveText('Users');

  await press(page, 'Disable dana');
  await expect(page.getByRole('row', { name: /dana/ })).toContainText('Disabled');
  await dana.reload();
  await expect(dana.getByRole('heading', { level: 1 })).toHaveText('Log in');
  await inspect(page, 'users');
  await dana.close();
});

test('an API token is shown once, and works until it is revoked', async ({ page, request }) => {
  await openAsOwner(page, '/api-tokens');
  await press(page, 'Create token');
  await fill(page, { Name: 'Prometheus' });
  await submit(page, 'Create');
  const token = await page
    .getByRole('dialog')
    .getByText(/^tailrace_/)
    .innerText();
  await inspect(page, 'new-token');
  await press(page, 'Done');
  const call = async () =>
    (await request.get(`${site.url}/api/v1/workers`, { headers: { authorization: `Bearer ${token}` } })).status();
  expect(await call()).toBe(200);
  await page.goto(`${site.url}/api-tokens`);
  expect(await page.content()).not.toContain(token);
  await inspect(page, 'api-tokens');

  await press(page, 'Revoke Prometheus');
  await submit(page, 'Revoke');
  expect(await call()).toBe(401);

  await page.goto(`${site.url}/api-reference?search=users`);
  await page.getByText('Add a user').click();
  await expect(page.getByText('viewer | operator | dba | admin').first()).toBeVisible();
  await inspect(page, 'api-reference');
});

test('single sign-on gives each user the role of their groups at a real provider', async ({ page, browser }) => {
  const groups = { sam: ['staff', 'data'], guest: ['staff'], owner: ['data'] };
  const provider = await startIdentityProvider(`${site.url}/api/auth/callback/sso`, groups);
  const visitor = await browser.newPage();
  const signOn = async (account: string) => {
    await visitor.context().clearCookies();
    await visitor.goto(`${site.url}/account`);
    await visitor.waitForSelector('html[data-ready]');
    await press(visitor, 'Continue with single sign-on');
    await fill(visitor, { Account: account });
    await press(visitor, 'Sign in');
  };
  try {
    await openAsOwner(page, '/settings');
    await press(page, 'Set up single sign-on');
    await fill(page, {
      Issuer: `${provider.issuer}/mistyped`,
      'Client ID': CLIENT.clientId,
      'Client secret': CLIENT.clientSecret,
      'DBA groups': 'data\n',
    });
    await press(page, 'Check and save');
    await expect(alertOn(page)).toContainText('is no OpenID configuration');
    await inspect(page, 'single-sign-on');
    await fill(page, { Issuer: `${provider.issuer}/` });
    await submit(page, 'Check and save');

    await signOn('sam');
    await expect(visitor.getByRole('main')).toContainText(/sam.*DBA.*Single sign-on/);

    // The stored secret is kept for the same client, and goes to no other.
    await press(page, 'Edit single sign-on');
    expect(await page.content()).not.toContain(CLIENT.clientSecret);
    await fill(page, { Issuer: provider.issuer.replace('127.0.0.1', 'localhost') });
    await press(page, 'Check and save');
    await expect(alertOn(page)).toContainText('needs its secret');
    await fill(page, { Issuer: provider.issuer, 'Operator groups': 'ops' });
    await submit(page, 'Check and save');
    expect((await visitor.request.get(`${site.url}/api/v1/account`)).status()).toBe(401);

    groups.sam = ['ops'];
    await signOn('sam');
    await expect(visitor.getByRole('main')).toContainText(/sam.*Operator/);
    await signOn('owner');
    await expect(alertOn(visitor)).toContainText('Another account here has your user name');
    await signOn('guest');
    await expect(alertOn(visitor)).toContainText('You are in no group that has a role');
    await inspect(visitor, 'login');

    await visitor.goto(`${site.url}/api/auth/callback/sso?code=old&state=old`);
    await expect(alertOn(visitor)).toContainText('Single sign-on did not finish');
    expect(site.listener.output.stderr).not.toContain(CLIENT.clientSecret);
  } finally {
    await visitor.close();
    provider.stop();
  }
});

test('the audit log shows a change to the settings, and exports it', async ({ page }) => {
  const folder = join(site.tailrace.scratch.path, 'exports');
  await openAsOwner(page, '/settings');
  await press(page, 'Edit folders');
  await fill(page, { 'For file targets': ` ${folder} \n\n` });
  await submit(page, 'Save');
  await expect(page.getByRole('definition').getByText(folder)).toBeVisible();
  await inspect(page, 'settings');

  await page.goto(`${site.url}/audit`);
  await expect(page.getByRole('row', { name: /role: viewer.*admin/ })).toContainText('user dana');
  await inspect(page, 'audit');
  await page.getByRole('link', { name: 'setting allowed folders' }).click();
  await expect(page.getByRole('row')).toHaveCount(2);
  const [download] = await Promise.all([
    page.waitForEvent('download'),
    page.getByRole('link', { name: 'JSON lines' }).click(),
  ]);
  expect(JSON.parse(await readFile(await download.path(), 'utf8'))).toMatchObject({
    actor: 'owner',
    before: { targets: [] },
    after: { targets: [folder] },
  });
});
