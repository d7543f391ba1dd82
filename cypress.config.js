import { setTimeout as sleep } from 'node:timers/promises';
import { defineConfig } from 'cypress';
import { prepareWorld, valueOf } from './cypress/world';
import { startDatabases, startSite } from './tests/browser/site';

const WAIT_MS = 30_000;

export default defineConfig({
  viewportWidth: 1280,
  viewportHeight: 800,
  defaultCommandTimeout: WAIT_MS,
  screenshotsFolder: 'test-results/cypress',
  e2e: {
    supportFile: false,
    // Each journey goes on from the one before, with its login.
    testIsolation: false,
    // What this starts ends with Cypress's process.
    async setupNodeEvents(on, config) {
      const [{ postgres }, { url }] = await Promise.all([startDatabases(), startSite()]);
      const logins = await prepareWorld(postgres);
      on('task', {
        logins: () => logins,
        sql: (step) => postgres.query(step.in, step.sql, 'superuser'),
        async query(step) {
          for (const deadline = Date.now() + WAIT_MS; ; await sleep(100)) {
            const value = await valueOf(postgres, step.in, step.query);
            if (value === step.gives || Date.now() > deadline) return value;
          }
        },
      });
      return { ...config, baseUrl: url };
    },
  },
});
