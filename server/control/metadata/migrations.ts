import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Provider } from '@/prisma/providers';
import { packageRoot } from '@/server/control/home';
import { TailraceError } from '@/server/errors';

/** Longer than a wait for SQLite's write lock, and long enough to apply thousands of tables at once. */
export const transactionOptions = { maxWait: 60_000, timeout: 120_000 };

export interface MigrationConnection {
  provider: Provider;
  /** Begins a transaction that waits for any other process that is migrating. */
  beginExclusive: string;
  /** The migrations that `_migrations` lists; none if that table is missing. */
  applied(): Promise<string[]>;
  run(script: string): Promise<void>;
  /** Throws if the schema may not be changed now. */
  beforeUpgrade?(): Promise<void>;
}

const folder = () => join(packageRoot(), 'prisma', 'migrations');

export function knownMigrations(): string[] {
  return readdirSync(folder())
    .filter((name) => /^\d{4}-[a-z0-9-]+$/.test(name))
    .sort();
}

/** Applies all missing migrations or none. The caller closes the connection, which undoes a failed attempt. */
export async function migrate(connection: MigrationConnection): Promise<void> {
  const known = knownMigrations();
  // Nearly every start finds nothing to do, and takes no lock.
  if (missing(known, await connection.applied()).length === 0) return;

  await connection.run(connection.beginExclusive);
  await connection.run('CREATE TABLE IF NOT EXISTS _migrations (name TEXT PRIMARY KEY)');
  const applied = await connection.applied();
  if (applied.length > 0 && missing(known, applied).length > 0) await connection.beforeUpgrade?.();
  for (const name of missing(known, applied)) {
    await connection.run(readFileSync(join(folder(), name, `${connection.provider}.sql`), 'utf8'));
    await connection.run(`INSERT INTO _migrations (name) VALUES ('${name}')`);
  }
  await connection.run('COMMIT');
}

function missing(known: string[], applied: string[]): string[] {
  const unknown = applied.filter((name) => !known.includes(name));
  if (unknown.length > 0) {
    throw new TailraceError(
      'unsupported',
      `The metadata database is from a newer release of Tailrace: it has the migration ${unknown.sort().join(', ')}.`,
      'Upgrade Tailrace on this host, or restore the metadata database from before the upgrade.',
    );
  }
  return known.filter((name) => !applied.includes(name));
}
