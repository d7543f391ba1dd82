// Generates the Prisma client of each provider into server/control/metadata/generated.
import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { providers, schemaFor } from '@/prisma/providers';
import { packageRoot } from '@/server/control/home';

const root = packageRoot();
const prisma = createRequire(import.meta.url).resolve('prisma/build/index.js');
const schema = readFileSync(join(root, 'prisma/schema.prisma'), 'utf8').replace(
  /(output\s*=\s*)"(.*)"/,
  (_, setting: string, output: string) => setting + JSON.stringify(join(root, 'prisma', output)),
);
// Generating needs no schema engine, but Prisma downloads one unless this names an executable.
const env = { ...process.env, PRISMA_SCHEMA_ENGINE_BINARY: process.execPath, CHECKPOINT_DISABLE: '1' };

const scratch = mkdtempSync(join(tmpdir(), 'tailrace-prisma-'));
try {
  await Promise.all(
    providers.map((provider) => {
      const file = join(scratch, `${provider}.prisma`);
      writeFileSync(file, schemaFor(provider, schema));
      return promisify(execFile)(process.execPath, [prisma, 'generate', '--schema', file], { cwd: root, env });
    }),
  );
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
