import { TailraceError } from '@/server/errors';
import { TLS_FIX } from './tls';

export const GRANT_FIX = 'Run `tailrace plan` to see the missing grant.';

/** `address` is the host and the port. */
export function unreachable(product: string, address: string, cause: string): TailraceError {
  return new TailraceError(
    'connection-failed',
    `The connection to ${product} at ${address} failed: ${cause}`,
    'Check that the server runs, and the host and port in the connection URL.',
  );
}

export function unverified(address: string, cause: string, fix = TLS_FIX): TailraceError {
  return new TailraceError('login-refused', `No verified TLS connection to ${address}: ${cause}`, fix);
}
