// npm runs this when it takes Tailrace from a git URL, and also after `npm ci` in a checkout, which needs no build.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, realpathSync, unlinkSync } from 'node:fs';
import { join, sep } from 'node:path';

const { INIT_CWD, npm_config_global_prefix: prefix = '', _PACOTE_NO_PREPARE_: gitUrl } = process.env;
const root = realpathSync(new URL('..', import.meta.url));
const installed = join(prefix, 'lib', 'node_modules', 'tailrace');

if (gitUrl && existsSync(installed) && realpathSync(installed) === root) {
  // npm passes --global on to its `npm install` in the temporary clone, which puts a link to that clone in place of
  // the folder that the package is about to be unpacked into. `bundleDependencies` in package.json makes npm unpack
  // the package before its dependencies: without it, those that were already in that folder would be lost.
  unlinkSync(installed);
  mkdirSync(installed);
} else if (!`${realpathSync(INIT_CWD ?? root)}${sep}`.startsWith(`${root}${sep}`)) {
  const build = ['scripts/bootstrap.js', 'scripts/build.ts', '--clean'];
  process.exitCode = spawnSync(process.execPath, build, { cwd: root, stdio: ['ignore', 2, 2] }).status ?? 1;
}
