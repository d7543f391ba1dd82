// Retakes docs/images from the demo. Needs a build, Chromium and Kafka: npx tsx scripts/screenshots.ts
import { join } from 'node:path';
import { chromium, type Page } from '@playwright/test';
import { kafkaEvents } from '@/demo/kafka-events';
import { postgresShop } from '@/demo/postgres-shop';
import { runTailrace } from '@/demo/run-tailrace';
import { freePort } from '@/demo/servers/free-port';
import { getProgram } from '@/demo/servers/programs';
import { Stage } from '@/demo/stage';
import { root } from './paths';

/** Long enough for the overview's sparklines to fill. */
const WATCH_MS = 30_000;

async function photograph(page: Page): Promise<void> {
  const click = (name: string) => page.locator('a, button').filter({ hasText: name }).first().click();
  const shoot = async (name: string) => {
    await page.mouse.move(0, 0);
    await page.screenshot({ path: join(root, 'docs', 'images', `${name}.png`), animations: 'disabled' });
  };

  await page.getByText('3 of 3').waitFor();
  await page.waitForTimeout(WATCH_MS);
  await page.reload();
  await page.waitForTimeout(WATCH_MS);
  await shoot('overview');

  await click('Registrations');
  await click('public.orders');
  await click('New map');
  await page.getByLabel('Map name').fill('billing');
  await page.getByLabel('client_address', { exact: true }).uncheck();
  for (const label of ['Before image of status', 'Change indicator of status', 'DTL__CAPXTIMESTAMP'])
    await page.getByLabel(label).check();
  await shoot('extraction-map');

  await click('Publishers');
  await click('to-kafka');
  await page.getByRole('navigation', { name: 'to-kafka' }).getByText('Settings').click();
  await page.getByText('Avro schema').first().waitFor();
  await shoot('publisher');
}

const stage = new Stage();
try {
  const [shop, events] = [await postgresShop(stage), await kafkaEvents(stage)];
  shop.config.groups = { shop: { connection: 'shop', tables: [{ name: 'public.*', replicaIdentity: 'full' }] } };
  const { Console: baseURL, Password: password } = await runTailrace(stage, [shop, events], await freePort());
  const executablePath = process.env.TAILRACE_CHROMIUM ?? (await getProgram('chromium'));
  const browser = await chromium.launch({ executablePath, args: ['--disable-background-networking'] });
  stage.onStop(() => browser.close());
  const page = await browser.newPage({ baseURL, viewport: { width: 1280, height: 760 } });
  await page.goto('/login');
  await page.waitForSelector('html[data-ready]');
  await page.getByLabel('User name').fill('admin');
  await page.getByLabel('Password').fill(password!);
  await page.keyboard.press('Enter');
  await Promise.race([photograph(page), stage.broken]);
} finally {
  await stage.stop();
}
