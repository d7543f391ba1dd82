import { join } from 'node:path';
import AxeBuilder from '@axe-core/playwright';
import { type APIRequestContext, test as base, expect, type Page } from '@playwright/test';
import { type Environment, Installation } from '@/demo/installation';
import { ADMIN_PASSWORD, Databases, startSite } from './site';

export { ADMIN_PASSWORD, expect };

const shared = () => JSON.parse(process.env.BROWSER_TEST_SITE!) as { url: string; home: string; postgres: string };

/** Logs in without the form. A page's `request` shares its cookies. */
export async function logIn(request: APIRequestContext, username = 'admin', password = ADMIN_PASSWORD, url = '') {
  const { csrfToken } = await (await request.get(`${url}/api/auth/csrf`)).json();
  const form = { csrfToken, username, password, json: 'true' };
  await expect(await request.post(`${url}/api/auth/callback/credentials`, { form })).toBeOK();
}

interface Fixtures {
  /** The CLI, on the shared installation. */
  tailrace: Installation;
  /** Starts an empty installation for this test alone, and logs the page in to it. */
  emptySite: (env?: Environment) => ReturnType<typeof startSite>;
}

/** `page` is logged in as admin, unless `test.use({ storageState: undefined })`. A script error fails the test. */
export const test = base.extend<Fixtures, { postgres: Databases; adminState: object }>({
  postgres: [({}, use) => use(new Databases(shared().postgres)), { scope: 'worker' }],
  adminState: [
    async ({ playwright }, use) => {
      const request = await playwright.request.newContext({ baseURL: shared().url });
      await logIn(request);
      await use(await request.storageState());
    },
    { scope: 'worker' },
  ],
  baseURL: ({}, use) => use(shared().url),
  storageState: ({ adminState }, use) => use(adminState as never),
  async page({ page }, use) {
    const errors: string[] = [];
    page.on('pageerror', (error) => errors.push(`${page.url()}: ${error.message}`));
    // A click before React has taken over the page would be lost.
    const goto = page.goto.bind(page);
    page.goto = async (...args) => {
      const response = await goto(...args);
      if (response?.headers()['content-type']?.startsWith('text/html')) await page.waitForSelector('html[data-ready]');
      return response;
    };
    await use(page);
    expect(errors).toEqual([]);
  },
  async tailrace({}, use) {
    const tailrace = await Installation.create({ TAILRACE_HOME: shared().home });
    await use(tailrace);
    await tailrace.remove();
  },
  async emptySite({ page }, use) {
    const started: Installation[] = [];
    await use(async (env) => {
      const site = await startSite(env);
      started.push(site.tailrace);
      await logIn(page.request, 'admin', ADMIN_PASSWORD, site.url);
      return site;
    });
    await Promise.all(started.map((tailrace) => tailrace.remove()));
  },
});

/** Runs axe on what the page shows: every rule in the light theme, and contrast in the dark one. */
export async function expectAccessible(page: Page): Promise<void> {
  for (const colorScheme of ['dark', 'light'] as const) {
    await page.emulateMedia({ colorScheme });
    const axe = new AxeBuilder({ page }).setLegacyMode().options({ resultTypes: ['violations'] });
    const { violations } = await (colorScheme === 'dark' ? axe.withRules('color-contrast') : axe).analyze();
    const found = violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
    expect(found, `${page.url()} in the ${colorScheme} theme`).toEqual([]);
  }
}

/** With SCREENSHOTS=FOLDER, saves NAME.png and NAME-dark.png there, to be looked at. */
export async function screenshot(page: Page, name: string): Promise<void> {
  if (!process.env.SCREENSHOTS) return;
  for (const colorScheme of ['dark', 'light'] as const) {
    await page.emulateMedia({ colorScheme });
    const path = join(process.env.SCREENSHOTS, `${name}${colorScheme === 'dark' ? '-dark' : ''}.png`);
    await page.screenshot({ path, fullPage: true, caret: 'initial' });
  }
}

/** Both of the above. */
export async function inspect(page: Page, name: string): Promise<void> {
  await screenshot(page, name);
  await expectAccessible(page);
}
