// Writes the SQL that brings each provider from the newest migration's schema to prisma/schema.prisma.
// Usage: npm run migration -- NAME. Giving the newest migration's name rewrites it, which is safe only before a release.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startPostgres } from '@/demo/servers/postgres';
import { migrationSql } from '@/prisma/migration-sql';
import { providers } from '@/prisma/providers';
import { packageRoot } from '@/server/control/home';

const name = process.argv[2] ?? '';
if (!/^[a-z][a-z0-9-]*$/.test(name)) {
  console.error('Give the migration a kebab-case name, as in: npm run migration -- add-alerts');
  process.exit(2);
}

const migrations = join(packageRoot(), 'prisma', 'migrations');
const earlier = readdirSync(migrations).sort();
if (earlier.at(-1)?.slice('0000-'.length) === name) earlier.pop();
const last = earlier.at(-1);
const previous = last && readFileSync(join(migrations, last, 'schema.prisma.txt'), 'utf8');
const next = readFileSync(join(packageRoot(), 'prisma', 'schema.prisma'), 'utf8');
if (previous === next) {
  console.error(`prisma/schema.prisma has not changed since ${last}.`);
  process.exit(2);
}

const folder = join(migrations, `${String(earlier.length + 1).padStart(4, '0')}-${name}`);
const postgres = await startPostgres();
try {
  const files = new Map([['schema.prisma.txt', next]]);
  for (const provider of providers) {
    files.set(`${provider}.sql`, await migrationSql(provider, { previous, next }, postgres.url()));
  }
  mkdirSync(folder, { recursive: true });
  for (const [file, content] of files) writeFileSync(join(folder, file), content);
} finally {
  await postgres.stop();
}
await import('./generate-metadata');
console.error(`Wrote ${folder}`);
