import { describe } from 'vitest';
import { sourceContract } from '../contract';
import { liveContract } from '../live/live';
import { liveDb2 } from '../live/db2';
import { modelAdapter } from '../models/harness';
import { db2Site } from '../models/sites';

describe.each([
  ['luw', 'before-images'],
  ['zos', 'delete-insert'],
  ['ibmi', 'before-images'],
] as const)('a model of Db2 (%s, %s) as a source', (platform, style) => {
  sourceContract(modelAdapter((seed) => db2Site(seed, platform, style)));
});

liveContract('DB2', liveDb2, ['truncate', 'add-column']);
