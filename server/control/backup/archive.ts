import { createReadStream } from 'node:fs';
import { createInterface } from 'node:readline';
import { gunzipSync, gzipSync } from 'node:zlib';
import * as z from 'zod';
import { codeOf, messageOf, TailraceError } from '@/server/errors';
import { decrypt, encrypt, lockKey, newLogKey, NONCE_BYTES, unlockKey } from '@/server/log/encryption';
import type { Row } from './tables';

/*
 * A backup is text. Its first line is JSON, with a new key locked under the password. Each further line is one part:
 * JSON, compressed, encrypted with its number as the nonce, and in Base64. So no part can be lost or moved unnoticed.
 */
export type Part =
  | { kind: 'head'; version: string; createdAt: string; migrations: string[]; secretKey: string }
  | { kind: 'rows'; table: string; rows: Row[] }
  | { kind: 'end' };

const FORMAT = 'tailrace-backup-1';
const FIRST_LINE = z.object({
  format: z.literal(FORMAT),
  key: z.object({
    firstFile: z.literal(0),
    scrypt: z.object({ N: z.literal(1 << 15), r: z.literal(8), p: z.literal(1), salt: z.string() }),
    sealed: z.string(),
  }),
});
const FIRST_LINE_BYTES = 1024;

function nonceOf(number: number): Buffer {
  const nonce = Buffer.alloc(NONCE_BYTES);
  nonce.writeUInt32BE(number);
  return nonce;
}

export async function* archiveLines(parts: AsyncIterable<Part>, password: string): AsyncGenerator<string> {
  const key = newLogKey(0);
  yield `${JSON.stringify({ format: FORMAT, key: await lockKey(key, password) })}\n`;
  let number = 0;
  for await (const part of parts) {
    const sealed = encrypt(Buffer.from(key.secret, 'hex'), nonceOf(number++), gzipSync(JSON.stringify(part)));
    yield `${Buffer.concat(sealed).toString('base64')}\n`;
  }
}

/** Throws unless the file is whole, but only on reaching the fault. */
export async function* readArchive(file: string, password: string): AsyncGenerator<Part> {
  const refuse = (cause: string, fix: string) => new TailraceError('bad-config', `${file} ${cause}.`, fix);
  const locked = await lockedKeyOf(file);
  if (!locked) throw refuse('is not a Tailrace backup', 'Name a file that `tailrace backup` wrote.');
  const { secret } = await unlockKey(locked, password).catch(() => {
    throw refuse('does not open with this password', 'Give the password that it was written under.');
  });
  const input = createReadStream(file);
  try {
    let number = -1;
    for await (const line of createInterface({ input, crlfDelay: Infinity })) {
      if (number++ < 0) continue;
      const plain = decrypt(Buffer.from(secret, 'hex'), nonceOf(number - 1), Buffer.from(line, 'base64'));
      if (!plain) break;
      const part = JSON.parse(gunzipSync(plain).toString()) as Part;
      yield part;
      if (part.kind === 'end') return;
    }
  } finally {
    input.destroy();
  }
  throw refuse('is damaged or cut short', 'Use another copy of it.');
}

async function lockedKeyOf(file: string) {
  try {
    const start = Buffer.concat(await createReadStream(file, { end: FIRST_LINE_BYTES }).toArray());
    return FIRST_LINE.parse(JSON.parse(start.toString().split('\n')[0]!.trim())).key;
  } catch (error) {
    if (!codeOf(error)) return undefined;
    throw new TailraceError('bad-config', `Cannot read the backup: ${messageOf(error)}`, 'Check its path.');
  }
}
