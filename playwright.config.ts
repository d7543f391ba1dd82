import { defineConfig } from '@playwright/test';
import { findProgram } from './demo/servers/programs';

export default defineConfig({
  testDir: 'tests/browser',
  tsconfig: 'tsconfig.json',
  globalSetup: './tests/browser/global-setup.ts',
  // The specs share one installation.
  workers: 1,
  forbidOnly: process.env.CI === 'true',
  timeout: 90_000,
  expect: { timeout: 30_000 },
  reporter: 'list',
  use: {
    viewport: { width: 1280, height: 800 },
    actionTimeout: 30_000,
    timezoneId: 'UTC',
    contextOptions: { reducedMotion: 'reduce' },
    screenshot: 'only-on-failure',
    launchOptions: {
      executablePath: process.env.TAILRACE_CHROMIUM ?? findProgram('chromium'),
      args: ['--disable-background-networking'],
    },
  },
});
