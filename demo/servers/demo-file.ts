import { join } from 'node:path';
import { packageRoot } from '@/server/control/home';

/** A file under demo/ that the bundles leave where it is. `files` in package.json must list it. */
export const demoFile = (path: string) => join(packageRoot(), 'demo', path);
