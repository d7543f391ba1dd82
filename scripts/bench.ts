import { spawnSync } from 'node:child_process';
import { tool } from './paths';

const build = spawnSync(tool('tsx'), ['scripts/build.ts', '--server'], { stdio: ['ignore', 2, 2] });
if (build.status !== 0) process.exit(1);
process.exitCode =
  spawnSync(tool('tsx'), ['bench/main.ts', ...process.argv.slice(2)], { stdio: 'inherit' }).status ?? 1;
