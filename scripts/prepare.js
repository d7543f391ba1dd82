// npm runs this when it installs Tailrace from a git URL, and also after `npm ci` in a checkout, which needs no build.
import { spawnSync } from 'node:child_process';
import { realpathSync } from 'node:fs';
import { sep } from 'node:path';

const root = realpathSync(new URL('..', import.meta.url));
const calledFrom = realpathSync(process.env.INIT_CWD ?? root);

if (!`${calledFrom}${sep}`.startsWith(`${root}${sep}`)) {
  // Under `npm install --global`, the build's own tools would be installed globally too.
  const env = { ...process.env, npm_config_global: 'false', npm_config_location: 'project' };
  const build = ['scripts/bootstrap.js', 'scripts/build.ts', '--clean'];
  process.exitCode = spawnSync(process.execPath, build, { cwd: root, env, stdio: ['ignore', 2, 2] }).status ?? 1;
}
