import { accessSync, constants } from 'node:fs';
import { rm } from 'node:fs/promises';
import { delimiter, isAbsolute, join } from 'node:path';
import { run } from './child';
import { addToCache, cached } from './program-cache';
import { isRoot } from './unprivileged';

export interface Program {
  /** The main executable's path, if the program is here. */
  find(): string | undefined;
  install(): Promise<void>;
  /** What a person types to get it. */
  installCommand: string;
}

function isExecutable(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/** Every executable called `name` on the PATH, and then in `otherFolders`. */
export function executables(name: string, otherFolders: string[] = []): string[] {
  const folders = [...(process.env.PATH ?? '').split(delimiter).filter(isAbsolute), ...otherFolders];
  return folders.map((folder) => join(folder, name)).filter(isExecutable);
}

interface CondaRecipe {
  name: string;
  packages: string[];
  executable: string;
  /** Finds the machine's own copy, which comes first. By default, on the PATH. */
  findOwn?: () => string | undefined;
}

export function condaProgram({ name, packages, executable, findOwn }: CondaRecipe): Program {
  return {
    installCommand: `npm run programs -- ${name} (needs micromamba on the PATH)`,
    find() {
      const own = findOwn ? findOwn() : executables(executable)[0];
      if (own) return own;
      const folder = cached(name);
      return folder && join(folder, 'env', 'bin', executable);
    },
    async install() {
      const [micromamba] = executables('micromamba');
      if (!micromamba) throw new Error('micromamba is not on the PATH.');
      await addToCache(name, async (folder) => {
        const downloads = join(folder, 'downloads');
        const create = ['create', '--yes', '--quiet', '--root-prefix', downloads, '--prefix', join(folder, 'env')];
        const from = ['--override-channels', '--channel', 'conda-forge'];
        // The server's account must be able to read the files, whatever our umask.
        await run('/bin/sh', ['-c', 'umask 022 && exec "$@"', 'sh', micromamba, ...create, ...from, ...packages]);
        await rm(downloads, { recursive: true, force: true });
      });
    },
  };
}

interface AptRecipe {
  packages: string[];
  find: () => string | undefined;
}

export function aptProgram({ packages, find }: AptRecipe): Program {
  return {
    installCommand: `sudo apt-get install ${packages.join(' ')}`,
    find,
    async install() {
      const [apt] = executables('apt-get');
      if (!apt || !isRoot) throw new Error('It comes from apt-get, run as root.');
      const env = { ...process.env, DEBIAN_FRONTEND: 'noninteractive' };
      await run(apt, ['update'], { env });
      await run(apt, ['install', '--yes', '--no-install-recommends', ...packages], { env });
    },
  };
}
