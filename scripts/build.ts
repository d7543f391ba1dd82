import { spawnSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { messageOf } from '@/server/errors';
import { hashInputs, isBuiltFrom, stampBuild } from './build-stamp';
import { bundle } from './bundle';
import { root, tool } from './paths';

const { values: options } = parseArgs({
  options: {
    /** Leaves out the console. */
    server: { type: 'boolean' },
    'if-stale': { type: 'boolean' },
    /** Empties dist/ first, which drops the chunks of older builds. Nothing may be running from it. */
    clean: { type: 'boolean' },
  },
});

function fail(message: string): never {
  console.error(message);
  process.exit(1);
}

function runTool(name: string, ...args: string[]): void {
  const env = { ...process.env, NEXT_TELEMETRY_DISABLED: '1', CHECKPOINT_DISABLE: '1' };
  const { status, error } = spawnSync(tool(name), args, { cwd: root, env, stdio: 'inherit' });
  if (status !== 0) fail(`The build failed in "${name} ${args.join(' ')}". ${error?.message ?? ''}`);
}

const inputs = hashInputs();
if (!options['if-stale'] || !isBuiltFrom(inputs)) {
  if (options.clean) rmSync(join(root, 'dist'), { recursive: true, force: true });
  runTool('tsx', 'scripts/generate-metadata.ts');
  await bundle().catch((error) => fail(messageOf(error)));
  if (!options.server) {
    runTool('next', 'build', '--webpack');
    stampBuild(inputs);
  }
}
