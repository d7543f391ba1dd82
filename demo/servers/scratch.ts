import { chown, mkdtemp, realpath, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { cleanUpAfterDeath } from './lifetime';
import { serverCanReach, type Account } from './unprivileged';

export interface Scratch {
  path: string;
  /** Writes a file that only the folder's owner can read, and returns its path. */
  write(name: string, content: string | Buffer): Promise<string>;
  remove(): Promise<void>;
}

/** A new private folder, which goes when this process does at the latest. */
export async function createScratch(label: string, owner?: Account): Promise<Scratch> {
  const preferred = await realpath(tmpdir());
  const parent = owner && !serverCanReach(preferred) ? '/tmp' : preferred;
  const path = await mkdtemp(join(parent, `tailrace-${label}-`));
  const release = cleanUpAfterDeath({ folder: path });
  if (owner) await chown(path, owner.uid, owner.gid);
  return {
    path,
    async write(name, content) {
      const file = join(path, name);
      await writeFile(file, content, { mode: 0o600 });
      if (owner) await chown(file, owner.uid, owner.gid);
      return file;
    },
    async remove() {
      await rm(path, { recursive: true, force: true, maxRetries: 5 });
      release();
    },
  };
}
