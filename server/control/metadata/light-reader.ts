import { setImmediate } from 'node:timers/promises';
import { clientConfig } from '@/server/databases/postgres/connection-url';

/** A connection for small constant queries that are asked all day, at a fraction of Prisma's cost. */
export interface LightReader {
  /** In `sql`, each table is written `tailrace."Name"`. */
  query(sql: string): Promise<unknown[]>;
  close(): Promise<void>;
}

const TIMEOUT_MS = 10_000;
/** Otherwise connections to a server that has vanished would be kept until TCP gave up on them. */
export const QUERY_TIMEOUT_MS = 60_000;

export async function readPostgresql(url: string): Promise<LightReader> {
  const { default: pg } = await import('pg');
  const limits = { connectionTimeoutMillis: TIMEOUT_MS, query_timeout: QUERY_TIMEOUT_MS };
  const pool = new pg.Pool({ ...limits, ...clientConfig(url), max: 1, allowExitOnIdle: true });
  // The next query connects again.
  pool.on('error', () => undefined);
  // Loops that wake together share one round trip.
  let batch: { queries: string[]; results: Promise<{ rows: unknown[] }[]> } | undefined;
  const send = async () => {
    await setImmediate();
    const { queries } = batch!;
    batch = undefined;
    return [await pool.query<object>(queries.join(';'))].flat();
  };
  return {
    async query(sql) {
      const { queries, results } = (batch ??= { queries: [], results: send() });
      const at = queries.push(sql) - 1;
      return (await results)[at]!.rows;
    },
    close: () => pool.end(),
  };
}

export async function readSqlite(file: string): Promise<LightReader> {
  const { default: Database } = await import('libsql');
  const database = new Database(file, { timeout: TIMEOUT_MS });
  const statements = new Map<string, ReturnType<typeof database.prepare>>();
  return {
    async query(sql) {
      const statement = statements.get(sql) ?? database.prepare(sql.replaceAll('tailrace.', ''));
      // One that has failed is never reset, so it is not kept.
      statements.delete(sql);
      const rows = statement.all([]);
      statements.set(sql, statement);
      return rows;
    },
    async close() {
      statements.clear();
      database.close();
    },
  };
}
