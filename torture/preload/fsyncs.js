// Preloaded: notes in the folder FSYNC_RECORDS what each fsync made durable. torture/disk.ts reads it.
import { fstatSync, linkSync, lstatSync, readdirSync, renameSync, writeFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';

const records = process.env.FSYNC_RECORDS;
const handle = await open(process.execPath);
const prototype = Object.getPrototypeOf(handle);
await handle.close();

/** In one step, because the process may be killed at any moment. */
function record(kind, inode, value) {
  const draft = join(records, `draft-${process.pid}`);
  writeFileSync(draft, JSON.stringify(value));
  renameSync(draft, join(records, kind, String(inode)));
}

const kept = new Set();

/** The inode of each file in a folder. A second link keeps the file's content, and its inode number from reuse. */
function keepNames(folder) {
  const names = {};
  for (const name of readdirSync(folder)) {
    const stats = lstatSync(join(folder, name), { throwIfNoEntry: false });
    if (!stats?.isFile()) continue;
    try {
      if (!kept.has(stats.ino)) linkSync(join(folder, name), join(records, 'kept', String(stats.ino)));
    } catch (error) {
      if (error.code === 'ENOENT') continue;
      if (error.code !== 'EEXIST') throw error;
    }
    kept.add((names[name] = stats.ino));
  }
  return names;
}

for (const name of ['sync', 'datasync']) {
  const original = prototype[name];
  prototype[name] = async function () {
    const stats = fstatSync(this.fd);
    await original.call(this);
    if (stats.isDirectory()) record('names', stats.ino, keepNames(`/proc/self/fd/${this.fd}`));
    else record('length', stats.ino, stats.size);
  };
}
