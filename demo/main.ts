// `npm run demo`: `tailrace demo`, after a build if the sources have changed.
import { Command } from 'commander';
import { asDemoCommand } from '@/cli/commands/demo';
import { run } from '@/demo/servers/child';
import { hashInputs, isBuiltFrom } from '@/scripts/build-stamp';
import { root, tool } from '@/scripts/paths';

await asDemoCommand(new Command('npm run demo --'), async (stage) => {
  if (isBuiltFrom(hashInputs())) return;
  stage.say('Building Tailrace, which takes about a minute...');
  await run(tool('tsx'), ['scripts/build.ts'], { cwd: root });
})
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : 2))
  .parseAsync();
