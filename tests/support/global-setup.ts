import { join } from 'node:path';
import { createScratch } from '@/demo/servers/scratch';
import { printSkips } from '@/scripts/skipped-suites';

/** Names the skipped suites at the end of a bare Vitest run. `npm test` brings its own file, and names them itself. */
export default async function setUp() {
  if (process.env.TAILRACE_SKIPS_FILE) return;
  const scratch = await createScratch('skips');
  const file = (process.env.TAILRACE_SKIPS_FILE = join(scratch.path, 'skips'));
  return async () => {
    printSkips(file);
    await scratch.remove();
  };
}
