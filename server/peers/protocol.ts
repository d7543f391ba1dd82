import type { Problem } from '@/server/errors';
import { TailraceError } from '@/server/errors';

/*
 * A call is `POST /NAME` with its arguments as a JSON array. The answer is bytes, or an `Answer` as JSON, before which
 * a slow call sends spaces. Both ends prove in the TLS 1.3 handshake that they hold the installation's key.
 */

/** Raised when hosts of two releases could misread each other's calls, log files or metadata. */
export const PROTOCOL = 1;
export const GREETING_HEADER = 'tailrace-host';
export const BYTES_TYPE = 'application/octet-stream';
export const KEEP_ALIVE_MS = 3000;
export const SILENCE_MS = 8000;
/** The hash that Node ties a pre-shared key to is SHA-256. */
export const TLS_OPTIONS = { minVersion: 'TLSv1.3', ciphers: 'TLS_AES_128_GCM_SHA256' } as const;

export interface Release {
  name: string;
  version: string;
  protocol: number;
}

/** Who calls, and which log folder they expect to find. */
export interface Greeting extends Release {
  logStore: string;
}

/** Hosts that serve the same log folder, and what it takes to call them. */
export interface Peers {
  hosts: { name: string; address: string }[];
  greeting: Greeting;
  /** As hex. */
  key: string;
}

export interface Answer {
  value?: unknown;
  problem?: Problem;
}

export const UPGRADE_FIX = 'Stop the Listeners on all hosts, install the same release on each, then start them again.';

export function requireCompatible(one: Release, other: Release): void {
  if (one.protocol === other.protocol) return;
  const describe = ({ name, version, protocol }: Release) => `${name} runs Tailrace ${version} (protocol ${protocol})`;
  const message = `The host ${describe(one)} and ${describe(other)}, and these cannot work together.`;
  throw new TailraceError('unsupported', message, UPGRADE_FIX);
}
