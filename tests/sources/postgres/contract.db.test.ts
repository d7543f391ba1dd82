import { describe } from 'vitest';
import { missing, postgresVersions } from '@/tests/support/servers';
import { sourceContract } from '../contract';
import { useServer } from './database';

for (const version of postgresVersions) {
  describe.skipIf(missing(`postgres-${version}`))(`PostgreSQL ${version} as a source`, () => {
    sourceContract(useServer({ version }));
  });
}
