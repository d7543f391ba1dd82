import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from './paths';

const inputFolders = ['app', 'cli', 'components', 'demo', 'prisma', 'public', 'scripts', 'server', 'workers'];
const generatedFolder = join(root, 'server/control/metadata/generated');
const outputs = [generatedFolder, join(root, 'dist/cli.js'), join(root, '.next/BUILD_ID')];
// `next build` empties this folder first, so an interrupted build leaves no stamp.
const stampFile = join(root, '.next/tailrace-inputs');

/** A hash of everything that a build reads. */
export function hashInputs(): string {
  const configs = readdirSync(root).filter((name) => /\.(json|m?js|ts)$/.test(name) && name !== 'next-env.d.ts');
  const sources = inputFolders
    .filter((folder) => existsSync(join(root, folder)))
    .flatMap((folder) =>
      readdirSync(join(root, folder), { recursive: true, encoding: 'utf8' }).map((name) => join(folder, name)),
    );
  const hash = createHash('sha256');
  for (const name of [...configs, ...sources].sort()) {
    const file = join(root, name);
    if (!file.startsWith(generatedFolder) && statSync(file).isFile())
      hash.update(`${name}\0`).update(readFileSync(file));
  }
  return hash.digest('hex');
}

export function isBuiltFrom(inputs: string): boolean {
  return [...outputs, stampFile].every(existsSync) && readFileSync(stampFile, 'utf8') === inputs;
}

export function stampBuild(inputs: string): void {
  writeFileSync(stampFile, inputs);
}
