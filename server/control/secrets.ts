import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { TailraceError } from '@/server/errors';
import { createOnce, homeFolder } from './home';

const CIPHER = 'aes-256-gcm';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
const MIN_KEY_CHARACTERS = 32;
const FORMAT = 'v1.';

/** Encrypts a secret with the installation's key, for storing in the metadata database. */
export function sealSecret(secret: string): string {
  const nonce = randomBytes(NONCE_BYTES);
  const cipher = createCipheriv(CIPHER, deriveKey('secrets', { create: true }), nonce);
  const sealed = Buffer.concat([nonce, cipher.update(secret, 'utf8'), cipher.final(), cipher.getAuthTag()]);
  return FORMAT + sealed.toString('base64url');
}

export function openSecret(sealed: string): string {
  const key = deriveKey('secrets', { create: false });
  const bytes = Buffer.from(sealed.slice(FORMAT.length), 'base64url');
  try {
    const decipher = createDecipheriv(CIPHER, key, bytes.subarray(0, NONCE_BYTES), { authTagLength: TAG_BYTES });
    decipher.setAuthTag(bytes.subarray(-TAG_BYTES));
    return Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]).toString();
  } catch {
    throw unusableKey(`A stored secret is damaged, or was encrypted with another key than the one in ${keyPlace()}.`);
  }
}

/** Encrypts the console's session cookies. */
export function sessionSecret(): string {
  return deriveKey('sessions', { create: true }).toString('base64url');
}

/** The pre-shared key of the TLS between hosts, as hex. */
export function peerKey(): string {
  return deriveKey('hosts', { create: true }).toString('hex');
}

/** Equal on two hosts if their keys are. Safe to store. */
export function keyDigest(): string {
  return deriveKey('digest', { create: true }).toString('hex', 0, 8);
}

function deriveKey(purpose: string, { create }: { create: boolean }): Buffer {
  return Buffer.from(hkdfSync('sha256', secretKey({ create }), 'tailrace', purpose, 32));
}

export function secretKey({ create }: { create: boolean }): string {
  const key = (process.env.TAILRACE_SECRET_KEY || readKeyFile(create)).trim();
  if (key.length < MIN_KEY_CHARACTERS) {
    throw new TailraceError(
      'bad-config',
      `The key in ${keyPlace()} is shorter than ${MIN_KEY_CHARACTERS} characters.`,
      'Use the key of this installation. For a new one, use the output of: openssl rand -base64 32',
    );
  }
  return key;
}

function readKeyFile(create: boolean): string {
  const file = keyFile();
  if (!existsSync(file)) {
    if (!create) throw unusableKey(`Stored secrets cannot be read, because the key file ${file} is missing.`);
    createOnce(file, `${randomBytes(32).toString('base64')}\n`);
  }
  return readFileSync(file, 'utf8');
}

export function keyFile(): string {
  return join(homeFolder(), 'secret.key');
}

function keyPlace(): string {
  return process.env.TAILRACE_SECRET_KEY ? 'TAILRACE_SECRET_KEY' : keyFile();
}

function unusableKey(message: string): TailraceError {
  return new TailraceError(
    'bad-config',
    message,
    'Restore secret.key from the home folder that stored the secret, or set TAILRACE_SECRET_KEY to its contents.',
  );
}
