import { createHash } from 'node:crypto';
import { constants, existsSync } from 'node:fs';
import { access, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { deliveredName, type TableName } from '@/server/changes/table';
import { type Check, check } from '@/server/checks';
import { TailraceError } from '@/server/errors';

export const MANIFESTS = '_manifests';
const NUMBER_DIGITS = 10;
/** Leaves room for a number and an extension within the usual limit of 255. */
const NAME_BYTES = 200;
/** What some file system or consumer would not take as part of a name. */
const UNSAFE = /^[_\s]|[\p{Cc}"%*./:<>?\\|]|\s$/gu;

/** The application's own folder, under the connection's. */
export function applicationFolder(url: string, application: string): string {
  try {
    if (/^file:\/[^?#]*$/i.test(url.trim())) return join(fileURLToPath(url.trim()), application);
  } catch {
    // It names a host, which is what a relative path looks like.
  }
  throw new TailraceError(
    'bad-config',
    `${url} is not the URL of a folder.`,
    'Write an absolute path after file://, as in file:///data/out. Percent-encode % ? and #.',
  );
}

/** `schema.table`, as a name that differs for each table and leads nowhere else. */
export function tableFolder(table: TableName): string {
  const { schema, name } = deliveredName(table);
  const escape = (character: string) => Buffer.from(character).toString('hex').toUpperCase().replace(/../g, '%$&');
  const whole = [schema, name].map((part) => part.replace(UNSAFE, escape)).join('.');
  if (Buffer.byteLength(whole) <= NAME_BYTES) return whole;
  return `${[...whole].slice(0, 40).join('')}~${createHash('sha256').update(whole).digest('hex').slice(0, 16)}`;
}

const digits = (number: number) => String(number).padStart(NUMBER_DIGITS, '0');

export function dataPath(table: TableName, number: number, extension: string): string {
  const folder = tableFolder(table);
  return `${folder}/${folder}.${digits(number)}.${extension}`;
}

export function manifestPath(number: number): string {
  return `${MANIFESTS}/${digits(number)}.json`;
}

/** The number in the path of a data file or a manifest, or 0. */
export function numberOf(path: string): number {
  return Number(new RegExp(`(\\d{${NUMBER_DIGITS}})\\.[a-z]+$`).exec(path)?.[1] ?? 0);
}

export async function checkWritable(folder: string): Promise<Check> {
  let nearest = folder;
  while (!existsSync(nearest)) nearest = dirname(nearest);
  const isFolder = (await stat(nearest)).isDirectory();
  const writable = await access(nearest, constants.W_OK | constants.X_OK).then(
    () => isFolder,
    () => false,
  );
  return check(
    'folder-writable',
    `Tailrace can write to ${folder}.`,
    !writable && {
      message: `Tailrace cannot write to ${folder}: ${nearest} is ${isFolder ? 'not writable' : 'not a folder'}.`,
      fix: 'Give the user that runs Tailrace a folder that it can write to, or correct the connection URL.',
    },
  );
}
