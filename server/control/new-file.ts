import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { open, rename, rm, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { messageOf, TailraceError } from '@/server/errors';

/** Writes a file for its owner alone. It appears whole and durable, or not at all. */
export async function writeNewFile(file: string, content: string | AsyncIterable<string>): Promise<void> {
  if (existsSync(file)) throw new TailraceError('bad-config', `${file} exists already.`, 'Name a new file.');
  const draft = `${file}.${randomUUID()}.tmp`;
  const handle = await open(draft, 'wx', 0o600).catch((error: unknown) => {
    const message = `Cannot write ${file}: ${messageOf(error).split(',')[0]}.`;
    throw new TailraceError('bad-config', message, 'Name a file in a folder that this user can write to.');
  });
  try {
    await writeFile(handle, content);
    await handle.sync();
    await rename(draft, file);
  } finally {
    await handle.close();
    await rm(draft, { force: true });
  }
  const folder = await open(dirname(file), 'r');
  await folder.sync().finally(() => folder.close());
}
