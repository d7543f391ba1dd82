import { ESLint } from 'eslint';
import typescript from 'typescript-eslint';
import { expect, test } from 'vitest';

// The files do not exist, so they have no types.
const eslint = new ESLint({ overrideConfig: typescript.configs.disableTypeChecked });

async function isBanned(filePath, code) {
  const [{ messages, fatalErrorCount }] = await eslint.lintText(code, { filePath });
  expect(fatalErrorCount).toBe(0);
  return messages.some(({ ruleId }) => ruleId.startsWith('no-restricted-'));
}

test.each([
  ['server/changes/a.ts', `import '@/server/errors';`],
  ['server/changes/a.ts', `import '../errors';`],
  ['server/log/a.ts', `import type { Actor } from '@/server/control/actor';`],
  ['server/log/a.ts', `await import('@/server/control/metadata');`],
  ['server/log/a.ts', `import 'next/server';`],
  ['server/log/a.ts', `import 'react';`],
  ['server/control/a.ts', `import '@/workers/logger';`],
  ['workers/a.ts', `import '@prisma/client';`],
  ['app/a.ts', `import '@/server/control/metadata/generated/sqlite/client';`],
  ['server/schemas/a.ts', `import { join } from 'node:path';`],
  ['server/schemas/a.ts', `import { Block } from '@/server/changes/block';`],
])('%s may not %s', async (file, code) => {
  expect(await isBanned(file, code)).toBe(true);
});

test.each([
  ['server/changes/a.ts', `import './table';`],
  ['server/control/a.ts', `import '@prisma/client';`],
  ['workers/a.ts', `import '@/server/control/actor';`],
  ['server/schemas/a.ts', `import type { Block } from '@/server/changes/block';`],
  ['server/schemas/a.ts', `import '@/server/changes/table'; import '@/server/errors'; import 'zod';`],
])('%s may %s', async (file, code) => {
  expect(await isBanned(file, code)).toBe(false);
});
