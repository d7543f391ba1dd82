import type { Socket } from 'node:net';
import type { Client, ClientConfig } from 'pg';
import { EXPIRY_MS } from '@/server/control/workers/heartbeat';
import { clientConfig } from '@/server/databases/postgres/connection-url';
import { codeOf, messageOf, TailraceError } from '@/server/errors';
import { UPGRADE_FIX } from '@/server/peers/protocol';
import { PrismaClient } from './generated/postgresql/client';
import type { Metadata } from './index';
import { QUERY_TIMEOUT_MS } from './light-reader';
import { link, setClock } from './link';
import { migrate, transactionOptions } from './migrations';

/** A schema of our own keeps the tables out of `public.*` when the database is also a source or a target. */
const SCHEMA = 'tailrace';
const POOL_SIZE = 4;
/** Longer than the Listener's slowest regular round, or each would log in again. */
const IDLE_MS = 90_000;

export async function openPostgresql(url: string): Promise<Metadata> {
  let config: ClientConfig;
  try {
    config = { connectionTimeoutMillis: 10_000, ...clientConfig(url) };
    await prepare(config);
  } catch (error) {
    throw explain(error);
  }
  // Packages are imported late, because a bundler would move a static import to the start of every command.
  const { PrismaPg } = await import('@prisma/adapter-pg');
  const pool = { max: POOL_SIZE, idleTimeoutMillis: IDLE_MS, allowExitOnIdle: true, query_timeout: QUERY_TIMEOUT_MS };
  const adapter = new PrismaPg({ ...config, ...pool }, { schema: SCHEMA });
  return new PrismaClient({ adapter, transactionOptions, errorFormat: 'minimal' }) as unknown as Metadata;
}

async function prepare(config: ClientConfig): Promise<void> {
  const { default: pg } = await import('pg');
  const client = new pg.Client(config);
  // The running query reports the same error.
  client.on('error', () => {});
  try {
    await client.connect();
    link.localAddress = (client.connection.stream as Socket).localAddress;
    await setClock(async (sql) => (await client.query<object>(sql)).rows);
    await migrate({
      provider: 'postgresql',
      // CREATE SCHEMA IF NOT EXISTS would need the CREATE privilege even where a DBA has made the schema.
      beginExclusive: `
        BEGIN ISOLATION LEVEL READ COMMITTED;
        SELECT pg_advisory_xact_lock(hashtext('tailrace migrations'));
        DO $$ BEGIN
          IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = '${SCHEMA}') THEN CREATE SCHEMA ${SCHEMA}; END IF;
        END $$;
        SET LOCAL search_path = ${SCHEMA}`,
      applied: () => appliedMigrations(client),
      beforeUpgrade: () => requireNoListeners(client),
      run: async (script) => void (await client.query(script)),
    });
  } finally {
    await client.end();
  }
}

async function appliedMigrations(client: Client): Promise<string[]> {
  const table = await client.query(`SELECT FROM pg_tables WHERE schemaname = $1 AND tablename = '_migrations'`, [
    SCHEMA,
  ]);
  if (table.rowCount === 0) return [];
  const { rows } = await client.query<{ name: string }>(`SELECT name FROM ${SCHEMA}._migrations`);
  return rows.map(({ name }) => name);
}

/** They are of an older release, which would misread the new schema. */
async function requireNoListeners(client: Client): Promise<void> {
  const { rows } = await client.query<{ name: string; version: string }>(`
    SELECT h.name, h.version FROM "Host" h JOIN "Worker" w ON w.kind = 'lock' AND w.name = 'host ' || h.name
    WHERE w."holderId" IS NOT NULL
      AND extract(epoch FROM clock_timestamp()) - extract(epoch FROM w."heartbeatAt") < ${EXPIRY_MS / 1000}
    ORDER BY h.name`);
  if (rows.length === 0) return;
  const hosts = rows.map(({ name, version }) => `${name} (Tailrace ${version})`).join(', ');
  throw new TailraceError('unsupported', `This release must upgrade it, but a Listener runs on ${hosts}.`, UPGRADE_FIX);
}

function explain(error: unknown): TailraceError {
  const message = `Cannot use the metadata database in TAILRACE_DATABASE_URL: ${messageOf(error)}`;
  if (error instanceof TailraceError) return new TailraceError(error.code, message, error.fix);
  const code = codeOf(error) ?? '';
  if (code.startsWith('28')) return new TailraceError('login-refused', message, 'Check its user and password.');
  if (code === '3D000') return new TailraceError('bad-config', message, 'Create that database, or name another.');
  if (code === '42501' || code === '3F000') {
    return new TailraceError(
      'prerequisite',
      message,
      `Make its user the owner of the database, or run there: CREATE SCHEMA ${SCHEMA} AUTHORIZATION <user>`,
    );
  }
  return new TailraceError('connection-failed', message, 'Check that the server runs, and its host, port and TLS.');
}
