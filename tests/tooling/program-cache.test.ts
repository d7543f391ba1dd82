import { chmod, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { beforeEach, expect, test, vi } from 'vitest';
import { addToCache, cached } from '@/demo/servers/program-cache';
import { createScratch } from '@/demo/servers/scratch';

let cache;

beforeEach(async () => {
  const scratch = await createScratch('cache');
  cache = scratch.path;
  vi.stubEnv('TAILRACE_PROGRAMS_DIR', cache);
  return () => scratch.remove();
});

const install = (text) => addToCache('tool', (folder) => writeFile(join(folder, 'file'), text));

test('racing installers end up sharing one installation', async () => {
  const folders = await Promise.all(['a', 'b', 'c', 'd'].map(install));
  expect(new Set(folders)).toEqual(new Set([cached('tool')]));
  expect(await readdir(cache)).toHaveLength(2);
});

test('an installation is invisible until it is finished, and a failed one leaves nothing', async () => {
  const failing = addToCache('tool', async () => {
    throw new Error(`found ${cached('tool')}`);
  });
  await expect(failing).rejects.toThrow('found undefined');
  expect(await readdir(cache)).toEqual([]);
});

test('an installation whose files were deleted is made again', async () => {
  await install('old');
  const folder = (await readdir(cache)).find((name) => name !== 'tool');
  await rm(join(cache, folder), { recursive: true });
  expect(cached('tool')).toBeUndefined();
  expect(await readFile(join(await install('new'), 'file'), 'utf8')).toBe('new');
});

test('a cache that other users can write to is refused', async () => {
  await chmod(cache, 0o777);
  expect(() => cached('tool')).toThrow('Other users can write');
  await expect(install('a')).rejects.toThrow('Other users can write');
});
