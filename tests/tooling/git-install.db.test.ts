import { copyFile, mkdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { run } from '@/demo/servers/child';
import { createScratch } from '@/demo/servers/scratch';
import { root } from '@/scripts/paths';

/** In place of the build, which takes minutes. */
const BUILD = `import { mkdirSync, writeFileSync } from 'node:fs';
mkdirSync('dist');
writeFileSync('dist/cli.js', 'console.log("built")');`;

test('a global installation from a git URL outlives the clone that npm built it in', async () => {
  const { name, version, type, bin, files, scripts, bundleDependencies } = JSON.parse(
    await readFile(join(root, 'package.json'), 'utf8'),
  );
  // scripts/prepare.js says why.
  expect(bundleDependencies.length).toBeGreaterThan(0);

  const [repository, prefix] = [await createScratch('repository'), await createScratch('prefix')];
  onTestFinished(async () => void (await Promise.all([repository.remove(), prefix.remove()])));
  for (const folder of ['bin', 'scripts']) await mkdir(join(repository.path, folder));
  for (const file of [bin.tailrace, 'scripts/prepare.js'])
    await copyFile(join(root, file), join(repository.path, file));
  await repository.write('scripts/bootstrap.js', BUILD);
  const manifest = { name, version, type, bin, files, scripts: { prepare: scripts.prepare } };
  await repository.write('package.json', JSON.stringify(manifest));
  const author = ['-c', 'user.name=test', '-c', 'user.email=test@example.com'];
  for (const args of [['init'], ['add', '.'], [...author, 'commit', '--no-gpg-sign', '--message=test']])
    await run('git', args, { cwd: repository.path });

  const settings = ['--global', '--offline', `--prefix=${prefix.path}`, `--cache=${join(prefix.path, 'cache')}`];
  await run('npm', ['install', ...settings, `git+file://${repository.path}`], { cwd: prefix.path });
  expect(await run(join(prefix.path, 'bin', 'tailrace'), [])).toContain('built');
});
