import { chmodSync, existsSync, lstatSync, mkdirSync, rmSync, statSync } from 'node:fs';
import { chmod, mkdtemp, rm, symlink } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import { codeOf } from '@/server/errors';
import { cleanUpAfterDeath } from './lifetime';
import { isRoot } from './unprivileged';

function cacheFolder(): string {
  if (process.env.TAILRACE_PROGRAMS_DIR) return resolve(process.env.TAILRACE_PROGRAMS_DIR);
  // Root's home is closed to the account that runs the servers.
  const parent = isRoot ? '/var/cache' : process.env.XDG_CACHE_HOME || join(homedir(), '.cache');
  return join(parent, 'tailrace-programs');
}

function assertOurs(folder: string): void {
  const { uid, mode } = statSync(folder);
  if ((uid === process.getuid?.() || uid === 0) && (mode & 0o022) === 0) return;
  throw new Error(
    `Other users can write to ${folder}, so no program in it will be run. ` +
      'Remove it, or set TAILRACE_PROGRAMS_DIR to a folder of your own.',
  );
}

/** The folder of a finished installation, if there is one. */
export function cached(name: string): string | undefined {
  const folder = cacheFolder();
  if (!existsSync(folder)) return undefined;
  assertOurs(folder);
  return existsSync(join(folder, name)) ? join(folder, name) : undefined;
}

/**
 * Lets `fill` install into a new folder, then publishes it with one symbolic link. Nobody sees half an installation,
 * the first of several racing installers wins, and the files stay at the path that conda writes into them.
 */
export async function addToCache(name: string, fill: (folder: string) => Promise<void>): Promise<string> {
  const cache = cacheFolder();
  if (mkdirSync(cache, { recursive: true, mode: 0o755 })) chmodSync(cache, 0o755);
  assertOurs(cache);
  const folder = await mkdtemp(join(cache, `${name}.`));
  const keep = cleanUpAfterDeath({ folder });
  const link = join(cache, name);
  try {
    await fill(folder);
    await chmod(folder, 0o755);
    // A link whose folder was deleted would block the name for ever.
    if (lstatSync(link, { throwIfNoEntry: false }) && !existsSync(link)) rmSync(link, { force: true });
    await symlink(basename(folder), link);
  } catch (error) {
    await rm(folder, { recursive: true, force: true });
    if (codeOf(error) !== 'EEXIST' || !existsSync(link)) throw error;
  } finally {
    keep();
  }
  return link;
}
