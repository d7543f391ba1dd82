import { createCipheriv, createDecipheriv, randomBytes, scrypt } from 'node:crypto';
import { TailraceError } from '@/server/errors';

export type KeyBits = 128 | 192 | 256;

/** What reading or writing an encrypted log takes. Each file's own key is derived from it. */
export interface LogKey {
  /** As hex. */
  secret: string;
  /** Files before this one were written before encryption was turned on. */
  firstFile: number;
}

/** A `LogKey` under a password: safe to store and to back up. */
export interface LockedKey {
  firstFile: number;
  scrypt: { N: number; r: number; p: number; salt: string };
  sealed: string;
}

const TAG_BYTES = 16;
export const NONCE_BYTES = 12;
const SCRYPT_COST = { N: 1 << 15, r: 8, p: 1 };

/** AES-GCM. The result is the ciphertext, then the tag. A key must never see the same nonce twice. */
export function encrypt(key: Buffer, nonce: Buffer, plain: Buffer): Buffer[] {
  const cipher = createCipheriv(cipherFor(key), key, nonce);
  const ciphertext = cipher.update(plain);
  cipher.final();
  return [ciphertext, cipher.getAuthTag()];
}

/** Undefined if the key is wrong or the bytes were altered. */
export function decrypt(key: Buffer, nonce: Buffer, sealed: Buffer): Buffer | undefined {
  try {
    const decipher = createDecipheriv(cipherFor(key), key, nonce, { authTagLength: TAG_BYTES });
    const plain = decipher.setAuthTag(sealed.subarray(-TAG_BYTES)).update(sealed.subarray(0, -TAG_BYTES));
    decipher.final();
    return plain;
  } catch {
    return undefined;
  }
}

const cipherFor = (key: Buffer) => `aes-${(key.length * 8) as KeyBits}-gcm` as const;

export function newLogKey(firstFile: number): LogKey {
  return { secret: randomBytes(32).toString('hex'), firstFile };
}

export async function lockKey({ secret, firstFile }: LogKey, password: string): Promise<LockedKey> {
  const cost = { ...SCRYPT_COST, salt: randomBytes(16).toString('hex') };
  const sealed = encrypt(await stretch(password, cost), nonceFor(firstFile), Buffer.from(secret, 'hex'));
  return { firstFile, scrypt: cost, sealed: Buffer.concat(sealed).toString('hex') };
}

export async function unlockKey({ firstFile, scrypt: cost, sealed }: LockedKey, password: string): Promise<LogKey> {
  const secret = decrypt(await stretch(password, cost), nonceFor(firstFile), Buffer.from(sealed, 'hex'));
  if (secret) return { secret: secret.toString('hex'), firstFile };
  throw new TailraceError(
    'login-refused',
    'The password does not open these log files.',
    'Give the password that they were encrypted under.',
  );
}

/** The salt makes each wrapping key new, so the nonce is free to vouch for `firstFile`. */
function nonceFor(firstFile: number): Buffer {
  const nonce = Buffer.alloc(NONCE_BYTES);
  nonce.writeUIntBE(firstFile, 0, 6);
  return nonce;
}

function stretch(password: string, { salt, ...cost }: LockedKey['scrypt']): Promise<Buffer> {
  return new Promise((resolve, reject) =>
    scrypt(password.normalize(), salt, 32, { ...cost, maxmem: 256 << 20 }, (error, key) =>
      error ? reject(error) : resolve(key),
    ),
  );
}
