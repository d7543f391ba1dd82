import { randomUUID } from 'node:crypto';
import { closeSync, existsSync, fsyncSync, linkSync, mkdirSync, openSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { codeOf, messageOf, TailraceError } from '@/server/errors';

/** The folder that holds all state, as an absolute path. It is created for its owner alone. */
export function homeFolder(): string {
  const folder = resolve(process.env.TAILRACE_HOME || join(homedir(), '.tailrace'));
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
  } catch (error) {
    throw new TailraceError(
      'bad-config',
      `Cannot create the home folder ${folder}: ${messageOf(error)}`,
      'Set TAILRACE_HOME to a folder that this user can write to.',
    );
  }
  return folder;
}

/** A link appears whole and never replaces a file, so racing processes all end up with the winner's text. */
export function createOnce(file: string, text: string): void {
  const draft = `${file}.${randomUUID()}`;
  try {
    writeFileSync(draft, text, { mode: 0o600, flush: true });
    linkSync(draft, file);
  } catch (error) {
    if (codeOf(error) !== 'EEXIST') throw error;
  } finally {
    rmSync(draft, { force: true });
  }
  if (process.platform === 'win32') return;
  const folder = openSync(dirname(file), 'r');
  try {
    fsyncSync(folder);
  } finally {
    closeSync(folder);
  }
}

/** The folder of Tailrace's own package.json. */
export function packageRoot(): string {
  // Next's bundles have the build machine's path in `import.meta.url`, so the console is told instead.
  if (process.env.TAILRACE_PACKAGE_ROOT) return process.env.TAILRACE_PACKAGE_ROOT;
  for (let folder = dirname(fileURLToPath(import.meta.url)); folder !== dirname(folder); folder = dirname(folder)) {
    if (existsSync(join(folder, 'prisma', 'schema.prisma'))) return folder;
  }
  throw new TailraceError('not-found', 'This installation lacks its prisma folder.', 'Install Tailrace again.');
}

/** The build writes this file last, so an interrupted one has none. */
export function isConsoleBuilt(): boolean {
  return existsSync(join(packageRoot(), '.next', 'tailrace-inputs'));
}
