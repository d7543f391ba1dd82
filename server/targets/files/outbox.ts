import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { appendFile, mkdir, open, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { codeOf, TailraceError } from '@/server/errors';
import { failpoint } from '@/server/failpoints';
import { decodeChecked, encodeChecked } from '@/server/log/format';

export const STATE_FOLDER = '.tailrace';
const RECORD = 'state';
const NEXT_RECORD = 'state.next';
const SYNCS_AT_ONCE = 16;

interface Stored<Content> {
  content: Content;
  /** The files of the last commit, in groups that must appear in order. */
  due: string[][];
}

/**
 * Makes files appear exactly once, together with a record of the writer's choosing.
 *
 * Files are staged in a hidden folder. A commit replaces the record there, naming them, and then moves them out. A
 * move cannot happen twice, so the next writer finishes those that are left, whatever consumers have removed.
 * Each writer renames that folder to a name of its own, which makes every later step of an older writer fail.
 */
export class Outbox<Content> {
  readonly #staging: string;

  private constructor(readonly folder: string) {
    this.#staging = join(folder, STATE_FOLDER, randomUUID());
  }

  /** The last commit's record, without disturbing its writer. */
  static async peek<Content>(folder: string): Promise<Content | undefined> {
    const staging = await findStaging(folder);
    return staging ? (await readRecord<Content>(staging))?.content : undefined;
  }

  /** Fences out the previous writer, finishes its last commit and discards the rest of its work. */
  static async take<Content>(folder: string): Promise<{ outbox: Outbox<Content>; content?: Content }> {
    const outbox = new Outbox<Content>(folder);
    const staging = outbox.#staging;
    await rename((await findStaging(folder)) ?? (await createStaging(folder)), staging);
    // First, so that a commit that was under way has either happened or now fails.
    await rm(join(staging, NEXT_RECORD), { force: true });
    const stored = await readRecord<Content>(staging);
    await syncAll([staging, dirname(staging)]);
    const staged = new Set(await readdir(staging));
    for (const paths of stored?.due ?? []) await outbox.#publish(paths.filter((path) => staged.has(basename(path))));
    for (const name of staged) if (name !== RECORD) await rm(join(staging, name), { force: true });
    return { outbox, content: stored?.content };
  }

  /** True once another writer has taken over, or the hidden folder was removed. */
  get lost(): boolean {
    return !existsSync(this.#staging);
  }

  /** `path` is where the file will appear, relative to the folder. Its last part must be unique. */
  append(path: string, bytes: Buffer): Promise<void> {
    return appendFile(this.#staged(path), bytes);
  }

  async commit(content: Content, ...due: string[][]): Promise<void> {
    const [staging, next] = [this.#staging, join(this.#staging, NEXT_RECORD)];
    await writeFile(next, encodeChecked({ content, due } satisfies Stored<Content>));
    failpoint('files-written');
    await syncAll([...due.flat().map((path) => this.#staged(path)), next, staging]);
    failpoint('files-staged');
    await rename(next, join(staging, RECORD));
    failpoint('files-renamed');
    await syncAll([staging]);
    failpoint('files-committed');
    for (const paths of due) await this.#publish(paths);
  }

  async #publish(paths: string[]): Promise<void> {
    if (paths.length === 0) return;
    for (const path of paths) {
      await move(this.#staged(path), join(this.folder, path));
      failpoint('files-moved');
    }
    const folders = new Set(paths.map((path) => dirname(join(this.folder, path))));
    // A consumer may have removed one already.
    await Promise.all([...folders].map((folder) => syncAll([folder]).catch(ignoreMissing)));
    await syncAll([this.folder, this.#staging]);
  }

  #staged(path: string): string {
    return join(this.#staging, basename(path));
  }
}

async function findStaging(folder: string): Promise<string | undefined> {
  const names = await readdir(join(folder, STATE_FOLDER)).catch(ignoreMissing);
  const name = names?.find((candidate) => /^[\da-f-]{36}$/.test(candidate));
  return name && join(folder, STATE_FOLDER, name);
}

/** It is made aside and moved into place, which fails for all but one of several first writers. */
async function createStaging(folder: string): Promise<string> {
  const name = randomUUID();
  const aside = join(folder, `.${name}`);
  await mkdir(join(aside, name), { recursive: true });
  await rename(aside, join(folder, STATE_FOLDER)).finally(() => rm(aside, { recursive: true, force: true }));
  await syncAll([folder, dirname(folder)]);
  return join(folder, STATE_FOLDER, name);
}

async function readRecord<Content>(staging: string): Promise<Stored<Content> | undefined> {
  const path = join(staging, RECORD);
  const bytes = await readFile(path).catch((error) =>
    existsSync(staging) ? ignoreMissing(error) : Promise.reject(error as Error),
  );
  const stored = bytes && decodeChecked<Stored<Content>>(bytes);
  if (!bytes || stored) return stored;
  throw new TailraceError(
    'gap',
    `${path}, which holds the restart tokens, is damaged.`,
    `Restore it from a backup. Or remove ${dirname(staging)} and set \`overwrite: true\` to deliver everything again.`,
  );
}

/** Tries again if a consumer removes the empty folder just before the move. */
async function move(from: string, to: string): Promise<void> {
  for (;;) {
    try {
      await mkdir(dirname(to), { recursive: true });
      return await rename(from, to);
    } catch (error) {
      if (codeOf(error) !== 'ENOENT' || !existsSync(from)) throw error;
    }
  }
}

async function syncAll(paths: string[]): Promise<void> {
  const sync = async (path: string) => {
    const file = await open(path, 'r');
    await file.sync().finally(() => file.close());
  };
  for (let at = 0; at < paths.length; at += SYNCS_AT_ONCE)
    await Promise.all(paths.slice(at, at + SYNCS_AT_ONCE).map(sync));
}

export function ignoreMissing(error: unknown): undefined {
  if (codeOf(error) === 'ENOENT') return undefined;
  throw error;
}
