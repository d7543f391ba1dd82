import { open } from 'node:fs/promises';
import { codeOf } from '@/server/errors';
import type { LogBytes } from './files';

const CHUNK_BYTES = 2 << 20;

/** Undefined if there is no such file. */
export async function openOnDisk(path: string): Promise<LogBytes | undefined> {
  const file = await open(path, 'r').catch((error) => {
    if (codeOf(error) !== 'ENOENT') throw error;
  });
  if (!file) return undefined;
  return {
    async read(position, length) {
      const buffer = Buffer.allocUnsafeSlow(length);
      let filled = 0;
      while (filled < length) {
        const { bytesRead } = await file.read(buffer, filled, Math.min(length - filled, 1 << 30), position + filled);
        if (bytesRead === 0) break;
        filled += bytesRead;
      }
      return buffer.subarray(0, filled);
    },
    close: () => file.close(),
  };
}

/** A file across a network. The next chunk travels while the reader works on the one before. */
export class DistantBytes implements LogBytes {
  #start = 0;
  #held: Buffer = Buffer.alloc(0);
  /** What follows `#held`. */
  #coming?: Promise<Buffer>;

  constructor(readonly fetch: (position: number, length: number) => Promise<Buffer>) {}

  async read(position: number, length: number, limit: number): Promise<Buffer> {
    const inReach = position >= this.#start && position <= this.#end;
    this.#held = this.#held.subarray(inReach ? position - this.#start : this.#held.length);
    this.#start = position;
    if (!inReach) this.#coming = undefined;
    while (this.#held.length < length) {
      const missing = length - this.#held.length;
      const coming = this.#coming;
      this.#coming = undefined;
      const more = await (coming ?? this.fetch(this.#end, Math.max(missing, this.#chunkBefore(limit))));
      this.#held = this.#held.length > 0 ? Buffer.concat([this.#held, more]) : more;
      if (!coming && more.length < missing) break;
    }
    if (!this.#coming && this.#end < limit) {
      this.#coming = this.fetch(this.#end, this.#chunkBefore(limit));
      // Its failure is for whoever needs it.
      this.#coming.catch(() => undefined);
    }
    return this.#held.subarray(0, length);
  }

  async close(): Promise<void> {}

  get #end(): number {
    return this.#start + this.#held.length;
  }

  #chunkBefore(limit: number): number {
    return Math.min(CHUNK_BYTES, limit - this.#end);
  }
}
