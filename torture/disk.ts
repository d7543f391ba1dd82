import fs from 'node:fs';
import { join, relative } from 'node:path';
import type { Random } from './random';

type RecordKind = 'length' | 'names' | 'kept' | 'taken';

/**
 * What would be on the disk if the power failed now. preload/fsyncs.js keeps its records, by inode: a file's `length`
 * and a folder's `names` at their last fsync, and a link in `kept` to each file that has had a durable name.
 */
export class Disk {
  constructor(readonly records: string) {
    for (const kind of ['length', 'names', 'kept', 'taken']) fs.mkdirSync(join(records, kind), { recursive: true });
  }

  /** Removes a file as a consumer does, and durably. */
  take(path: string): void {
    const taken = this.#pathOf('taken', fs.statSync(path).ino);
    fs.renameSync(path, taken);
    fs.truncateSync(taken);
  }

  /** Drops what was not fsynced under `root`, where nothing may be writing. Returns what it did to which files. */
  losePower(root: string, random: Random): string[] {
    if (!fs.existsSync(root)) return [];
    const folders = [root, ...inside(root, (stats) => stats.isDirectory())];
    // A journal may have stored the names in time, and still not the data.
    const done = random.oneIn(3) ? [] : this.#undoNames(root, folders);
    for (const path of inside(root, (stats) => stats.isFile())) {
      const { ino, size } = fs.statSync(path);
      const synced = this.#read<number>('length', ino) ?? 0;
      if (size > synced) done.push(`${tear(path, synced, size, random)} ${relative(root, path)}`);
    }
    this.#settle(folders);
    return done;
  }

  /** A rename is atomic: it is durable once either of its folders was fsynced. */
  #undoNames(root: string, folders: string[]): string[] {
    const durable = new Map<number, string>();
    for (const folder of folders) {
      const names = this.#read<Record<string, number>>('names', fs.statSync(folder).ino) ?? {};
      for (const [name, inode] of Object.entries(names)) durable.set(inode, join(folder, name));
    }
    const done: string[] = [];
    const present = new Set<number>();
    for (const path of inside(root, (stats) => stats.isFile())) {
      const { ino } = fs.statSync(path);
      if (durable.has(ino) ? durable.get(ino) === path : this.#has('kept', ino)) {
        present.add(ino);
        continue;
      }
      fs.rmSync(path);
      done.push(`removed ${relative(root, path)}`);
    }
    for (const [inode, path] of durable) {
      if (present.has(inode) || this.#has('taken', inode) || fs.existsSync(path)) continue;
      fs.linkSync(this.#pathOf('kept', inode), path);
      done.push(`restored ${relative(root, path)}`);
    }
    return done;
  }

  /** Whatever has come through a power loss is durable. */
  #settle(folders: string[]): void {
    for (const folder of folders) {
      const names: Record<string, number> = {};
      for (const name of fs.readdirSync(folder)) {
        const stats = fs.statSync(join(folder, name));
        if (!stats.isFile()) continue;
        names[name] = stats.ino;
        if (!this.#has('kept', stats.ino)) fs.linkSync(join(folder, name), this.#pathOf('kept', stats.ino));
        fs.writeFileSync(this.#pathOf('length', stats.ino), String(stats.size));
      }
      fs.writeFileSync(this.#pathOf('names', fs.statSync(folder).ino), JSON.stringify(names));
    }
  }

  #has(kind: RecordKind, inode: number): boolean {
    return fs.existsSync(this.#pathOf(kind, inode));
  }

  #read<Value>(kind: RecordKind, inode: number): Value | undefined {
    return this.#has(kind, inode)
      ? (JSON.parse(fs.readFileSync(this.#pathOf(kind, inode), 'utf8')) as Value)
      : undefined;
  }

  #pathOf(kind: RecordKind, inode: number): string {
    return join(this.records, kind, String(inode));
  }
}

export function inside(root: string, wanted: (stats: fs.Stats) => boolean): string[] {
  const paths = fs.readdirSync(root, { recursive: true, encoding: 'utf8' }).map((path) => join(root, path));
  return paths.sort().filter((path) => wanted(fs.statSync(path)));
}

/** An unsynced tail may be gone, cut anywhere, or there with a hole where a page was not written. */
function tear(path: string, synced: number, size: number, random: Random): string {
  const how = random.pick(['dropped the tail of', 'cut the tail of', 'zeroed part of']);
  const at = how === 'dropped the tail of' ? synced : random.between(synced, size - 1);
  if (how !== 'zeroed part of') fs.truncateSync(path, at);
  else fs.writeFileSync(path, fs.readFileSync(path).fill(0, at, random.between(at + 1, size)));
  return how;
}
