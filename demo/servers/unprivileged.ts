import { execFileSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { dirname } from 'node:path';

export interface Account {
  uid: number;
  gid: number;
}

export const isRoot = process.getuid?.() === 0;

let nobody: Account | undefined;

/** Who runs a server: `nobody` when we are root, which PostgreSQL refuses to be. Undefined means ourselves. */
export function serverAccount(): Account | undefined {
  if (!isRoot) return undefined;
  const id = (flag: string) => Number(execFileSync('id', [flag, 'nobody'], { encoding: 'utf8' }));
  return (nobody ??= { uid: id('-u'), gid: id('-g') });
}

/** Whether the server's account may enter `folder` and every folder above it. */
export function serverCanReach(folder: string): boolean {
  if (!isRoot) return true;
  const parent = dirname(folder);
  return (statSync(folder).mode & 0o001) !== 0 && (parent === folder || serverCanReach(parent));
}
