import { randomUUID } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { link, mkdir, open, readdir, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { codeOf, TailraceError } from '@/server/errors';
import type { ArchiveConfig } from '@/server/schemas/log-settings';
import { Archive } from './archive';
import { DistantBytes, openOnDisk } from './bytes';
import { failpoint } from '@/server/failpoints';
import type { LockedKey, LogKey } from './encryption';
import { type Extent, type FileKind, filePath, type LogBytes, type LogFiles, type LogPlace, numbersIn } from './files';
import { FolderWatch } from './folder-watch';
import { decodeChecked, encodeChecked, type LogFileEntry, missingFile } from './format';

export type { LogPlace };

export const FILE_MODE = 0o600;
export const KEY_FILE = 'key';
const OLDEST_FILE = 'oldest';

/** One group's log files, and the small files beside them. docs/log-format.md explains each kind. */
export class LogFolder implements LogFiles {
  constructor(
    readonly path: string,
    readonly captureId: string,
    readonly key?: LogKey,
    readonly archive?: ArchiveConfig,
  ) {}

  static at({ path, captureId, key, archive }: LogPlace): LogFolder {
    return new LogFolder(path, captureId, key, archive);
  }

  pathOf(number: number, kind: FileKind = 'log'): string {
    return filePath(this.path, number, kind);
  }

  async list(kind: FileKind = 'log'): Promise<number[]> {
    return numbersIn(await this.names(), kind, kind === 'log' ? 'archived' : kind);
  }

  /** The number of the oldest log file. Retention notes it, so that a seek need not list a large folder. */
  async oldest(): Promise<number | undefined> {
    const noted = this.#readNote<number>(OLDEST_FILE) ?? 1;
    return this.#has(noted) && !this.#has(noted - 1) ? noted : (await this.list())[0];
  }

  async newest(files: 'closed' | 'open'): Promise<number> {
    return numbersIn(await this.names(), 'seal', files === 'open' ? 'log' : 'seal').at(-1) ?? 0;
  }

  /** The order matters: a file is sealed before the next is made, and sealing removes its mark. */
  extentOf(number: number): Extent {
    const followed = existsSync(this.pathOf(number + 1));
    const mark = this.readMark(number);
    const seal = this.readSeal(number);
    return { present: this.#has(number), bytes: seal?.bytes ?? mark, sealed: seal !== undefined, followed };
  }

  async open(number: number): Promise<LogBytes> {
    const onDisk = await openOnDisk(this.pathOf(number));
    if (onDisk) return onDisk;
    if (!this.archive || !this.#has(number)) throw missingFile(this.pathOf(number));
    const archive = new Archive(this.archive, this.captureId);
    return new DistantBytes((position, length) => archive.readLog(number, position, length));
  }

  watch(signal: AbortSignal): FolderWatch {
    return new FolderWatch(this, signal);
  }

  /** Deletes the oldest log file. It needs no free space. */
  async expire(number: number): Promise<void> {
    for (const kind of ['log', 'archived', 'seal'] as const) await rm(this.pathOf(number, kind), { force: true });
    await writeFile(join(this.path, OLDEST_FILE), encodeChecked(number + 1), { mode: FILE_MODE }).catch(
      () => undefined,
    );
  }

  /** Undefined if the log is not encrypted, or if the key's file is lost or damaged. */
  readLockedKey(): LockedKey | undefined {
    return this.#readNote(KEY_FILE);
  }

  async writeLockedKey(key: LockedKey): Promise<void> {
    await this.create();
    const draft = join(this.path, `${KEY_FILE}.new`);
    await syncPath(draft, 'w', encodeChecked(key));
    await rename(draft, join(this.path, KEY_FILE));
    await syncPath(this.path, 'r');
  }

  readSeal(number: number): LogFileEntry | undefined {
    const path = this.pathOf(number, 'seal');
    const bytes = readIfPresent(path);
    const entry = bytes && decodeChecked<LogFileEntry>(bytes);
    if (!bytes || entry?.number === number) return entry;
    throw new TailraceError(
      'damaged-log',
      `${path} is damaged.`,
      'Run `tailrace cdct rebuild GROUP`, which writes it again.',
    );
  }

  /** How much of an open file is fsynced and ends at a boundary. 0 if that is not known. */
  readMark(number: number): number {
    // A read that overlaps the writer's update fails its checksum.
    for (let attempt = 0; attempt < 3; attempt++) {
      const bytes = readIfPresent(this.pathOf(number, 'mark'));
      const mark = bytes?.length ? decodeChecked<number>(bytes) : 0;
      if (mark !== undefined) return mark;
    }
    return 0;
  }

  /** The first seal stands. Returns false if another writer's was there before. */
  async seal(entry: LogFileEntry): Promise<boolean> {
    const won = await this.createWhole(this.pathOf(entry.number, 'seal'), encodeChecked(entry));
    for (const kind of ['mark', 'switch'] as const) await rm(this.pathOf(entry.number, kind), { force: true });
    return won;
  }

  /** Creates a file durably with all its content or not at all. Returns false if it exists. */
  async createWhole(path: string, content: Buffer): Promise<boolean> {
    const temporary = join(this.path, `${randomUUID()}.tmp`);
    try {
      await syncPath(temporary, 'wx', content);
      await link(temporary, path);
      failpoint('log-linked');
    } catch (error) {
      if (codeOf(error) === 'EEXIST') return false;
      throw error;
    } finally {
      await rm(temporary, { force: true });
    }
    await syncPath(this.path, 'r');
    return true;
  }

  /**
   * Makes the caller the one writer, unless an epoch later than `after` has been taken. The returned function throws
   * once another has taken over.
   */
  async takeEpoch(after = Infinity): Promise<() => void> {
    await this.create();
    const names = await this.names();
    const older = numbersIn(names, 'epoch');
    const epoch = (older.at(-1) ?? 0) + 1;
    if (epoch > after + 1) throw fenced();
    const [ours, next] = [this.pathOf(epoch, 'epoch'), this.pathOf(epoch + 1, 'epoch')];
    if (!(await this.createWhole(ours, Buffer.alloc(0))) || (await this.list('epoch')).at(-1) !== epoch) throw fenced();
    // Oldest first, so that an overtaken writer always finds either its successor's file or its own gone.
    for (const number of older) await rm(this.pathOf(number, 'epoch'), { force: true });
    for (const name of names) if (name.endsWith('.tmp')) await rm(join(this.path, name), { force: true });
    return () => {
      if (existsSync(next) || !existsSync(ours)) throw fenced();
    };
  }

  names(): Promise<string[]> {
    return readdir(this.path).catch((error) => (codeOf(error) === 'ENOENT' ? [] : Promise.reject(error as Error)));
  }

  async create(): Promise<void> {
    const created = await mkdir(this.path, { recursive: true, mode: 0o700 });
    if (created) await Promise.all([dirname(this.path), dirname(created)].map((parent) => syncPath(parent, 'r')));
  }

  #has(number: number): boolean {
    return existsSync(this.pathOf(number)) || existsSync(this.pathOf(number, 'archived'));
  }

  #readNote<Value>(name: string): Value | undefined {
    const bytes = readIfPresent(join(this.path, name));
    return bytes && decodeChecked<Value>(bytes);
  }
}

export function fenced(): TailraceError {
  return new TailraceError(
    'fenced',
    'Another Logger has taken over these log files.',
    'Run one Logger for each group.',
  );
}

function readIfPresent(path: string): Buffer | undefined {
  try {
    return existsSync(path) ? readFileSync(path) : undefined;
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return undefined;
    throw error;
  }
}

async function syncPath(path: string, flags: string, content?: Buffer): Promise<void> {
  const file = await open(path, flags, FILE_MODE);
  try {
    if (content) await file.writeFile(content);
    await file.sync();
  } finally {
    await file.close();
  }
}
