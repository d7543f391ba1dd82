import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('..', import.meta.url));

/** The executable that a dependency installs under this name. */
export const tool = (name: string) => join(root, 'node_modules', '.bin', name);
