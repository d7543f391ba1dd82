import { createReadStream, existsSync } from 'node:fs';
import { readFile, rm, stat, writeFile } from 'node:fs/promises';
import { Archive } from './archive';
import { fileName, numbersIn } from './files';
import { FILE_MODE, KEY_FILE, type LogFolder } from './folder';
import { damaged, encodeChecked, missingFile } from './format';

/** Moves a folder's closed files to its archive and back. Each step can be repeated. */
export class Archiving {
  readonly archive: Archive;

  constructor(readonly folder: LogFolder) {
    this.archive = new Archive(folder.archive!, folder.captureId);
  }

  /** Makes sure that the archive has the file. Its seal goes last, and so vouches for it there too. */
  async copy(number: number): Promise<void> {
    const { folder, archive } = this;
    const [path, name, sealName] = [folder.pathOf(number), fileName(number, 'log'), fileName(number, 'seal')];
    const seal = folder.readSeal(number);
    if (!seal) throw missingFile(folder.pathOf(number, 'seal'));
    const sealBytes = encodeChecked(seal);
    if ((await archive.sizeOf(name)) !== seal.bytes || !(await archive.get(sealName))?.equals(sealBytes)) {
      if (!existsSync(path)) throw missingFile(path);
      if ((await stat(path)).size < seal.bytes) throw damaged(path, 'it is shorter than its seal says');
      await archive.put(name, createReadStream(path, { end: seal.bytes - 1, highWaterMark: 1 << 20 }), seal.bytes);
      await archive.put(sealName, sealBytes, sealBytes.length);
    }
    if (!existsSync(folder.pathOf(number, 'archived')))
      await folder.createWhole(folder.pathOf(number, 'archived'), Buffer.alloc(0));
  }

  /** The key is under the log's password. */
  async copyKey(): Promise<void> {
    const key = await readFile(`${this.folder.path}/${KEY_FILE}`).catch(() => undefined);
    if (key && !(await this.archive.get(KEY_FILE))?.equals(key)) await this.archive.put(KEY_FILE, key, key.length);
  }

  /** Frees the file's disk space. The archive is asked again first, since it may have been changed or emptied. */
  async offload(number: number): Promise<void> {
    if (!existsSync(this.folder.pathOf(number))) return;
    await this.copy(number);
    await rm(this.folder.pathOf(number), { force: true });
  }

  async remove(number: number): Promise<void> {
    for (const kind of ['seal', 'log'] as const) await this.archive.remove(fileName(number, kind));
  }

  /** Makes the folder know every file in the archive, as after the loss of its disk. */
  async restoreSeals(): Promise<void> {
    const { folder, archive } = this;
    await folder.create();
    for (const number of numbersIn(await archive.names(), 'seal')) {
      const sealPath = folder.pathOf(number, 'seal');
      await writeFile(folder.pathOf(number, 'archived'), '', { mode: FILE_MODE });
      if (existsSync(sealPath)) continue;
      const seal = await archive.get(fileName(number, 'seal'));
      if (!seal) continue;
      // A copy of the folder may be from when the file was still open.
      const onDisk = await stat(folder.pathOf(number)).catch(() => undefined);
      if (onDisk && onDisk.size !== (await archive.sizeOf(fileName(number, 'log')))) await rm(folder.pathOf(number));
      await rm(folder.pathOf(number, 'mark'), { force: true });
      await folder.createWhole(sealPath, seal);
    }
  }
}
