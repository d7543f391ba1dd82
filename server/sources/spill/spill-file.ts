import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import { closeSync, mkdtempSync, openSync, readSync, rmSync, writeSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { deserialize, serialize } from 'node:v8';
import { codeOf, messageOf, TailraceError } from '@/server/errors';

const CIPHER = 'aes-256-gcm';

interface Chunk {
  offset: number;
  length: number;
  nonce: Buffer;
  tag: Buffer;
}

/**
 * A stack of chunks on disk. They are encrypted with a key that only this object has, and the file loses its name
 * before anything is written to it, so the system takes the space back however the process ends.
 */
export class SpillFile<Item> {
  readonly #key = randomBytes(32);
  readonly #chunks: Chunk[] = [];
  #descriptor?: number;

  push(items: Item[]): void {
    const nonce = randomBytes(12);
    const cipher = createCipheriv(CIPHER, this.#key, nonce);
    const bytes = cipher.update(serialize(items));
    cipher.final();
    const last = this.#chunks.at(-1);
    const offset = last ? last.offset + last.length : 0;
    try {
      this.#descriptor ??= openNameless();
      for (let done = 0; done < bytes.length;) {
        done += writeSync(this.#descriptor, bytes, done, bytes.length - done, offset + done);
      }
    } catch (error) {
      throw new TailraceError(
        codeOf(error) === 'ENOSPC' ? 'disk-full' : 'prerequisite',
        `Cannot set rows aside in ${tmpdir()}: ${messageOf(error)}`,
        'Set TMPDIR to a folder with room for the largest transaction or load.',
      );
    }
    this.#chunks.push({ offset, length: bytes.length, nonce, tag: cipher.getAuthTag() });
  }

  pop(): Item[] | undefined {
    const chunk = this.#chunks.pop();
    return chunk && this.#read(chunk);
  }

  /** Oldest first. */
  *chunks(): Generator<Item[]> {
    for (const chunk of this.#chunks) yield this.#read(chunk);
  }

  close(): void {
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
    this.#descriptor = undefined;
  }

  #read({ offset, length, nonce, tag }: Chunk): Item[] {
    if (this.#descriptor === undefined) throw new Error('A spill file was read after it was closed.');
    const bytes = Buffer.allocUnsafe(length);
    readSync(this.#descriptor, bytes, 0, length, offset);
    const decipher = createDecipheriv(CIPHER, this.#key, nonce).setAuthTag(tag);
    const plain = decipher.update(bytes);
    decipher.final();
    return deserialize(plain) as Item[];
  }
}

function openNameless(): number {
  const folder = mkdtempSync(join(tmpdir(), 'tailrace-spill-'));
  try {
    return openSync(join(folder, 'rows'), 'wx+', 0o600);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
