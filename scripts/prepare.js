// npm runs this when it takes Tailrace from a git URL, and also after `npm ci` in a checkout, which needs no build.
import { spawnSync } from 'node:child_process';
import { realpathSync } from 'node:fs';
import { sep } from 'node:path';

const { INIT_CWD, npm_config_global: global, _PACOTE_NO_PREPARE_: gitUrl } = process.env;
const root = realpathSync(new URL('..', import.meta.url));

if (gitUrl && global === 'true') {
  // npm passes --global on to the build's own installation, which leaves a link to a clone that it then deletes.
  console.error('npm cannot build a git URL and install it globally in one step.');
  console.error('Fix: npm install -g "./$(npm pack --silent git+URL)"');
  process.exitCode = 1;
} else if (!`${realpathSync(INIT_CWD ?? root)}${sep}`.startsWith(`${root}${sep}`)) {
  const build = ['scripts/bootstrap.js', 'scripts/build.ts', '--clean'];
  process.exitCode = spawnSync(process.execPath, build, { cwd: root, stdio: ['ignore', 2, 2] }).status ?? 1;
}
