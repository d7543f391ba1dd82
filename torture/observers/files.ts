import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { manifestPath } from '@/server/targets/files/location';
import type { FileEntry } from '@/server/targets/files/manifest';
import type { Table } from '@/torture/bank';
import { type Checker, Violation } from '@/torture/checker';
import { type Disk, inside } from '@/torture/disk';
import { showMessage } from './message';
import type { Observer } from './observer';

/** Files are left for this many manifests, so that a crash has the time to harm them. */
const MANIFESTS_LEFT = 10;

const sha256 = (bytes: Buffer) => createHash('sha256').update(bytes).digest('hex');

type Seen = Pick<FileEntry, 'path' | 'sha256'>;

/** A consumer that goes by manifests, each of which is a read, and later removes what it has read. */
export class FilesObserver implements Observer {
  /** For each manifest that is still there, itself and its files. */
  readonly #left: Seen[][] = [];
  #number = 0;

  constructor(
    readonly folder: string,
    readonly disk: Disk,
  ) {}

  async read(checker: Checker): Promise<void> {
    for (let path; existsSync(join(this.folder, (path = manifestPath(this.#number + 1)))); this.#number++) {
      const bytes = readFileSync(join(this.folder, path));
      const { previous, files } = parse<{ previous: Seen | null; files: FileEntry[] }>(path, bytes.toString());
      if (previous?.sha256 !== this.#left.at(-1)?.[0]!.sha256)
        throw new Violation('wrong', `${path} does not follow the manifest that was read before it.`);
      for (const file of files) {
        const table = file.table.split('.')[1] as Table;
        for (const line of this.#contentOf(file).toString().split('\n').filter(Boolean))
          showMessage(checker, table, parse(file.path, line), false);
      }
      checker.endRead();
      this.#left.push([{ path, sha256: sha256(bytes) }, ...files]);
      if (this.#left.length > MANIFESTS_LEFT) this.#take(this.#left.shift()!);
    }
  }

  async audit(last: number, checker: Checker): Promise<void> {
    await this.read(checker);
    checker.finish(last);
    this.#take(this.#left.splice(0).flat());
    const paths = inside(this.folder, (stats) => stats.isFile()).map((path) => relative(this.folder, path));
    const stray = paths.find((path) => !path.startsWith('.'));
    if (stray) throw new Violation('doubled', `${stray} appeared again, or without a manifest.`);
  }

  close(): void {}

  #take(files: Seen[]): void {
    for (const file of files) {
      this.#contentOf(file);
      this.disk.take(join(this.folder, file.path));
    }
  }

  #contentOf(file: Seen): Buffer {
    const path = join(this.folder, file.path);
    if (!existsSync(path)) throw new Violation('lost', `${file.path} is missing.`);
    const bytes = readFileSync(path);
    if (sha256(bytes) !== file.sha256) throw new Violation('wrong', `${file.path} has not the content that it had.`);
    return bytes;
  }
}

function parse<Value>(path: string, text: string): Value {
  try {
    return JSON.parse(text) as Value;
  } catch {
    throw new Violation('torn', `${path} is not whole.`);
  }
}
