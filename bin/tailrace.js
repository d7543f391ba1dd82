#!/usr/bin/env node
import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

const cli = new URL('../dist/cli.js', import.meta.url);

if (existsSync(cli)) {
  await import(cli.href);
} else {
  const root = fileURLToPath(new URL('..', import.meta.url));
  console.error(`Tailrace is not built yet.\nFix: run "npm ci && npm run build" in ${root}`);
  process.exitCode = 1;
}
