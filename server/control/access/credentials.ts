import { createHash, randomBytes } from 'node:crypto';

/** 256 random bits, fit for a URL or a header. */
export function newCredential(): string {
  return randomBytes(32).toString('base64url');
}

/** What is stored of a credential. Being random, it needs no slow hash. */
export function digestOf(credential: string): string {
  return createHash('sha256').update(credential).digest('base64url');
}
