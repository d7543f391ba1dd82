import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { PrismaLibSql } from '@prisma/adapter-libsql';
import { PrismaPg } from '@prisma/adapter-pg';
import { bindMigrationAwareSqlAdapterFactory } from '@prisma/driver-adapter-utils';
import * as bindings from '@prisma/schema-engine-wasm/schema_engine_bg';
import { type Provider, schemaFor } from './providers';

// The native schema engine is a download, so we use the WebAssembly one, which has no loader for Node.
const folder = dirname(createRequire(import.meta.url).resolve('@prisma/schema-engine-wasm/schema_engine_bg'));
const { exports } = new WebAssembly.Instance(
  new WebAssembly.Module(readFileSync(join(folder, 'schema_engine_bg.wasm'))),
  { './schema_engine_bg.js': bindings as unknown as WebAssembly.ModuleImports },
);
(bindings as unknown as { __wbg_set_wasm(exports: unknown): void }).__wbg_set_wasm(exports);
(exports.__wbindgen_start as () => void)();

/**
 * The SQL that takes a database from the `previous` schema, or from nothing, to `next`.
 * The engine asks the PostgreSQL server at `postgresUrl` for its version, and changes nothing there.
 */
export async function migrationSql(
  provider: Provider,
  { previous, next }: { previous?: string; next: string },
  postgresUrl?: string,
): Promise<string> {
  const model = (schema: string) => ({
    tag: 'schemaDatamodel' as const,
    files: [{ path: 'schema.prisma', content: schemaFor(provider, schema) }],
  });
  const adapter =
    provider === 'sqlite'
      ? new PrismaLibSql({ url: ':memory:' })
      : new PrismaPg({ connectionString: postgresUrl, idleTimeoutMillis: 1 });
  const engine = await bindings.SchemaEngine.new(
    { datamodels: [['schema.prisma', schemaFor(provider, next)]] },
    () => {},
    bindMigrationAwareSqlAdapterFactory(adapter),
  );
  const { stdout } = await engine.diff({
    from: previous ? model(previous) : { tag: 'empty' },
    to: model(next),
    script: true,
    exitCode: null,
    filters: { externalTables: [], externalEnums: [] },
  });
  // The tables go into our own schema, which the code that applies migrations creates and selects.
  const sql = (stdout ?? '').replace(/^(--.*|CREATE SCHEMA .*)\n/gm, '').replaceAll('"public".', '');
  return `${sql.trim()}\n`;
}
