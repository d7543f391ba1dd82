import { mkdir, readFile, symlink } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { request } from '@playwright/test';
import { expect, onTestFinished, test } from 'vitest';
import { Child, run } from '@/demo/servers/child';
import { createScratch } from '@/demo/servers/scratch';
import { root } from '@/scripts/paths';
import { expectOrdersToArrive, factsOf } from './demo-run';

/** Unpacks the present build as npm would install it. It can reach only the dependencies that it declares. */
async function installPackage(folder: string): Promise<string> {
  const packed = await run('npm', ['pack', '--ignore-scripts', '--silent', '--pack-destination', folder], {
    cwd: root,
  });
  const home = join(folder, 'node_modules', 'tailrace');
  await mkdir(home, { recursive: true });
  const files = await run('tar', ['-xvzf', join(folder, packed.trim()), '--strip-components=1', '-C', home]);
  expect(files).not.toMatch(/^package\/(tests\/|\.next\/cache\/|\.env|.*secret\.key|tailrace\.yaml)/m);

  const { bin, dependencies } = JSON.parse(await readFile(join(home, 'package.json'), 'utf8'));
  for (const name of Object.keys(dependencies)) {
    const link = join(folder, 'node_modules', name);
    await mkdir(dirname(link), { recursive: true });
    await symlink(join(root, 'node_modules', name), link);
  }
  return join(home, bin.tailrace);
}

test('the package, away from the checkout, runs the demo and lets its admin log in', async () => {
  const scratch = await createScratch('package');
  onTestFinished(() => scratch.remove());
  const tailrace = await installPackage(scratch.path);
  const demo = new Child(tailrace, ['demo'], { cwd: scratch.path, env: { ...process.env, NODE_PATH: undefined } });
  onTestFinished(async () => void (await demo.stop('SIGINT')));
  const fact = await factsOf(demo);
  await expectOrdersToArrive(fact);

  const browser = await request.newContext({ baseURL: fact('Console') });
  onTestFinished(() => browser.dispose());
  expect((await browser.get('/api/v1/workers')).status()).toBe(401);
  const { csrfToken } = await (await browser.get('/api/auth/csrf')).json();
  const form = { csrfToken, username: fact('User'), password: fact('Password'), json: 'true' };
  await browser.post('/api/auth/callback/credentials', { form });

  const page = await (await browser.get('/extractions')).text();
  expect(page).toContain('to-warehouse');
  const assets = new Set(page.match(/\/_next\/static\/[^"\\]+/g));
  expect(assets.size).toBeGreaterThan(2);
  for (const asset of assets) expect((await browser.get(asset)).status(), asset).toBe(200);
});
