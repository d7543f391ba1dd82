import { existsSync, lstatSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, relative, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseUrl } from '@/server/databases/url';
import { TailraceError } from '@/server/errors';
import type { AllowedFolders } from '@/server/schemas/access';

const FILE_PARAMETERS = ['sslrootcert', 'sslcert', 'sslkey'];

/** A place on this host that a connection URL names. */
export interface NamedPath {
  /** The list that must allow it. */
  list: keyof AllowedFolders;
  path: string;
}

export function pathsNamedBy(text: string): NamedPath[] {
  const url = parseUrl(text);
  if (url.protocol === 'file:') return [{ list: 'targets', path: folderOf(url) }];
  return [...url.searchParams]
    .filter(([name, path]) => FILE_PARAMETERS.includes(name) && path && `${name}=${path}` !== 'sslrootcert=system')
    .map(([, path]) => ({ list: 'certificates', path }));
}

/** Where an application's file target writes: its own folder, and wherever a link directly inside that leads. */
export function pathsWrittenBy(application: string, url: string): NamedPath[] {
  const folder = join(folderOf(parseUrl(url)), application);
  const entries =
    existsSync(folder) && statSync(folder).isDirectory() ? readdirSync(folder, { withFileTypes: true }) : [];
  const links = entries.filter((entry) => entry.isSymbolicLink()).map(({ name }) => join(folder, name));
  return [folder, ...links].map((path) => ({ list: 'targets', path }));
}

function folderOf(url: URL): string {
  try {
    return fileURLToPath(url);
  } catch {
    throw new TailraceError('bad-config', 'The file URL is not valid.', 'Write it as file:///absolute/folder.');
  }
}

/** Where a path leads once every link is followed, though its end need not exist yet. Undefined if that is in doubt. */
export function destinationOf(path: string): string | undefined {
  if (!isAbsolute(path) || path.split(/[\\/]/).includes('..')) return undefined;
  try {
    // For a link to nowhere, `realpath` throws.
    if (lstatSync(path, { throwIfNoEntry: false })) return realpathSync.native(path);
  } catch {
    return undefined;
  }
  const parent = dirname(path) === path ? undefined : destinationOf(dirname(path));
  return parent && join(parent, basename(path));
}

/** Both are destinations. A folder is within itself. */
export function isWithin(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way.split(sep)[0] !== '..' && !isAbsolute(way);
}
