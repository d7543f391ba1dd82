import { readdir, readFile, stat } from 'node:fs/promises';
import { basename, join, posix, sep } from 'node:path';
import { codeOf, messageOf, TailraceError } from '@/server/errors';
import { MAX_IMPORT_BYTES, MAX_IMPORT_FILES, mayHoldSettings } from '@/server/schemas/import';
import type { InputFile } from './settings-file';

/** Enough for `installation/instance/config`. */
const MAX_DEPTH = 4;
const MAX_ENTRIES = 200_000;

/** The files that are named, and those in the folders that may hold settings. For the command line only. */
export async function readImportPaths(paths: string[]): Promise<InputFile[]> {
  const files: InputFile[] = [];
  let [bytes, entries] = [0, 0];
  const tooMuch = (what: string) =>
    new TailraceError(
      'bad-config',
      `There is too much to import: ${what}.`,
      'Copy the configuration files to a folder of their own.',
    );

  const read = async (path: string, name: string, size: number) => {
    if ((bytes += size) > MAX_IMPORT_BYTES) throw tooMuch(`${name} takes it past ${MAX_IMPORT_BYTES >> 20} MB`);
    if (files.length === MAX_IMPORT_FILES) throw tooMuch(`over ${MAX_IMPORT_FILES} files`);
    files.push({ name, text: await readFile(path, 'utf8') });
  };
  const walk = async (folder: string, prefix: string, depth: number): Promise<void> => {
    for (const entry of await readdir(folder, { withFileTypes: true })) {
      if (++entries > MAX_ENTRIES) throw tooMuch(`over ${MAX_ENTRIES} files`);
      const [path, name] = [join(folder, entry.name), posix.join(prefix, entry.name)];
      if (entry.isDirectory()) {
        if (depth < MAX_DEPTH && !entry.name.startsWith('.')) await walk(path, name, depth + 1);
      } else if (mayHoldSettings(name)) {
        const facts = await stat(path);
        if (facts.isFile()) await read(path, name, facts.size);
      }
    }
  };

  try {
    for (const path of paths) {
      const facts = await stat(path);
      // Two folders may both be called `config`, and must not become one Publisher.
      if (facts.isDirectory())
        await walk(path, paths.length > 1 ? path.replaceAll(sep, '/').replace(/^[./]+/, '') : '', 0);
      else if (facts.isFile()) await read(path, basename(path), facts.size);
    }
  } catch (error) {
    if (error instanceof TailraceError || !codeOf(error)) throw error;
    throw new TailraceError(
      'bad-config',
      `Cannot read the files: ${messageOf(error)}`,
      "Give the folder that holds PowerExchange's configuration files.",
    );
  }
  return files;
}
