import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { statfs } from 'node:fs/promises';
import { hostname } from 'node:os';
import { join, resolve } from 'node:path';
import manifest from '@/package.json';
import { createOnce, homeFolder } from '@/server/control/home';
import { messageOf, TailraceError } from '@/server/errors';
import { PROTOCOL, type Release } from '@/server/peers/protocol';
import { name } from '@/server/schemas/common';

const STORE_FILE = '.store';

/** SQLite serves one host, which runs every worker and has every log file. */
export const hasManyHosts = () => !!process.env.TAILRACE_DATABASE_URL;

export function hostName(): string {
  const given = process.env.TAILRACE_HOST_NAME?.trim();
  const issue = given && name.safeParse(given).error?.issues[0];
  if (issue) throw new TailraceError('bad-config', `TAILRACE_HOST_NAME is ${given}.`, `${issue.message}.`);
  return given || hostname();
}

export function thisRelease(): Release {
  return { name: hostName(), version: manifest.version, protocol: PROTOCOL };
}

/** The folder that holds a folder for each group's log. */
export function logRoot(): string {
  const given = process.env.TAILRACE_LOG_DIR?.trim();
  if (!given) return join(homeFolder(), 'logs');
  // Only with many hosts is the folder's id checked, so a command that lacked the setting would see an empty log.
  if (!hasManyHosts()) {
    const fix = 'With SQLite, mount or link the other disk as the folder `logs` in the home folder.';
    throw new TailraceError('bad-config', 'TAILRACE_LOG_DIR needs TAILRACE_DATABASE_URL.', fix);
  }
  try {
    mkdirSync(given, { recursive: true, mode: 0o700 });
  } catch (error) {
    const fix = 'Set TAILRACE_LOG_DIR to a folder that this user can write to.';
    throw new TailraceError('bad-config', `Cannot create the log folder ${given}: ${messageOf(error)}`, fix);
  }
  return resolve(given);
}

/** Hosts that find the same id in their log folders share a volume. It is read each time, as volumes come and go. */
export function logStoreId(): string {
  const root = logRoot();
  const file = join(root, STORE_FILE);
  if (!existsSync(file)) {
    mkdirSync(root, { recursive: true, mode: 0o700 });
    createOnce(file, `${randomUUID()}\n`);
  }
  return readFileSync(file, 'utf8').trim();
}

/** The disk of the log files. */
export async function readDisk(): Promise<{ freeBytes: number; totalBytes: number }> {
  const root = logRoot();
  const { bsize, blocks, bfree, bavail } = await statfs(existsSync(root) ? root : homeFolder());
  // As `df` counts: blocks that are reserved for root are no part of the size.
  return { freeBytes: bavail * bsize, totalBytes: (blocks - bfree + bavail) * bsize };
}
