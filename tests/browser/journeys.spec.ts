import type { Page } from '@playwright/test';
import { journeys, type Step } from '@/cypress/journeys';
import { prepareWorld, valueOf } from '@/cypress/world';
import { expect, inspect, test } from './fixtures';
import type { Databases } from './site';

async function follow(step: Step, page: Page, site: string, postgres: Databases) {
  const scope = page.locator('dialog[open], main:not(:has(dialog[open]))');
  const field = (label: string) => scope.getByLabel(label, { exact: true });
  if ('visit' in step) return page.goto(site + step.visit);
  if ('click' in step) {
    const text = new RegExp(`^\\s*${step.click.replace(/[.*+?^${}()|[\]\\]/g, '\\$&')}\\s*$`);
    return scope.locator('a, button').filter({ hasText: text }).first().click();
  }
  if ('fill' in step) return field(step.fill).fill(step.with);
  if ('select' in step) return field(step.select).selectOption({ label: step.option });
  if ('tick' in step) return field(step.tick).check();
  if ('untick' in step) return field(step.untick).uncheck();
  if ('see' in step) return expect(page.locator('main')).toContainText(step.see);
  if ('sql' in step) return postgres.query(step.in, step.sql, 'superuser');
  if ('query' in step)
    return expect.poll(() => valueOf(postgres, step.in, step.query), { intervals: [100] }).toBe(step.gives);
  return inspect(page, step.look);
}

test('the main journeys, on an empty install', async ({ page, postgres, emptySite }) => {
  test.slow();
  const [{ url }, logins] = await Promise.all([emptySite(), prepareWorld(postgres)]);
  await page.context().clearCookies();
  for (const [name, steps] of Object.entries(journeys)) {
    await test.step(name, async () => {
      for (const step of steps(logins)) await test.step(JSON.stringify(step), () => follow(step, page, url, postgres));
    });
  }
});
