// Runs a TypeScript file in a checkout that may have nothing installed yet: node scripts/bootstrap.js FILE [ARGS...]
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';

const root = fileURLToPath(new URL('..', import.meta.url));

function stop(message) {
  console.error(message);
  process.exit(1);
}

const packagesIn = (lockFile) => JSON.parse(readFileSync(join(root, lockFile), 'utf8')).packages;

/** npm writes its record of node_modules last, so an interrupted installation has none. */
function dependenciesAreCurrent() {
  const record = 'node_modules/.package-lock.json';
  if (!existsSync(join(root, record))) return false;
  const installed = packagesIn(record);
  return Object.entries(packagesIn('package-lock.json')).every(
    ([path, { version, optional, devOptional }]) =>
      path === '' || (installed[path] ? installed[path].version === version : optional || devOptional),
  );
}

const [major, minor] = process.versions.node.split('.').map(Number);
if (major < 20 || (major === 20 && minor < 19)) stop(`Tailrace needs Node 20.19 or later, not ${process.version}.`);

process.chdir(root);
if (!dependenciesAreCurrent()) {
  console.error('Installing dependencies...');
  // An npm that runs this passes its own settings on, such as --global or --omit.
  const settings = ['--global=false', '--location=project', '--include=dev', '--include=optional'];
  // npm 10 knows no `allowScripts`, and would let Cypress download its binary.
  const skipped = ['--ignore-scripts', '--no-audit', '--no-fund'];
  const { status } = spawnSync('npm', ['ci', ...settings, ...skipped], { stdio: ['ignore', 2, 2] });
  if (status !== 0) stop('"npm ci" failed.');
}

// The file runs in this very process, so signals and exit codes need no passing on.
const { register } = await import('tsx/esm/api');
register();
process.argv.splice(1, 2, join(root, process.argv[2]));
await import(pathToFileURL(process.argv[1]).href);
