import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const needServers = 'tests/**/*.db.test.ts';

export default defineConfig({
  resolve: { alias: [{ find: /^@\//, replacement: fileURLToPath(new URL('.', import.meta.url)) }] },
  test: {
    // Each test keeps several processes busy, or waits for them. Three fill two cores.
    maxWorkers: 3,
    testTimeout: 120_000,
    hookTimeout: 120_000,
    globalSetup: 'tests/support/global-setup.ts',
    projects: [
      { extends: true, test: { name: 'unit', include: ['tests/**/*.test.ts'], exclude: [needServers] } },
      { extends: true, test: { name: 'integration', include: [needServers] } },
    ],
  },
});
