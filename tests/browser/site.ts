import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { type Environment, Installation } from '@/demo/installation';
import { freePort } from '@/demo/servers/free-port';
import { startPostgres } from '@/demo/servers/postgres';

export const ADMIN_PASSWORD = 'correct horse battery';
const DATABASE_PASSWORD = 'not-for-the-browser';

/** `app` owns the tables and writes to targets. `cdc` reads the log. */
const ROLES = `
  CREATE ROLE app LOGIN PASSWORD '${DATABASE_PASSWORD}';
  CREATE ROLE cdc LOGIN REPLICATION PASSWORD '${DATABASE_PASSWORD}' IN ROLE app`;

/** The PostgreSQL server that all the specs share. */
export class Databases {
  readonly password = DATABASE_PASSWORD;

  constructor(readonly superuserUrl: string) {}

  url(database: string, user: 'cdc' | 'app' | 'superuser' = 'cdc'): string {
    const url = new URL(this.superuserUrl);
    url.pathname = database;
    if (user !== 'superuser') Object.assign(url, { username: user, password: DATABASE_PASSWORD });
    return url.href;
  }

  /** Returns the last statement's rows. */
  async query(database: string, sql: string, user: 'app' | 'superuser' = 'app') {
    const client = new pg.Client(this.url(database, user));
    await client.connect();
    try {
      return [await client.query(sql)].flat().at(-1)!.rows;
    } finally {
      await client.end();
    }
  }

  async create(database: string, sql?: string): Promise<void> {
    await this.query('postgres', `CREATE DATABASE ${database} OWNER app STRATEGY file_copy`, 'superuser');
    await this.query('postgres', `GRANT CREATE ON DATABASE ${database} TO cdc`, 'superuser');
    if (sql) await this.query(database, sql);
  }
}

export async function startDatabases() {
  const server = await startPostgres({ settings: { max_replication_slots: '40', max_wal_senders: '40' } });
  await server.query('postgres', ROLES);
  return { server, postgres: new Databases(server.url('postgres')) };
}

/** A new, empty installation with `tailrace start` running. `tailrace.remove()` ends it. */
export async function startSite(env: Environment = {}) {
  const tailrace = await Installation.create({ TAILRACE_ADMIN_PASSWORD: ADMIN_PASSWORD, ...env });
  const port = await freePort();
  const listener = tailrace.spawn(['start', '--port', String(port)]);
  let ended = false;
  void listener.ended.then(() => (ended = true));
  while (!listener.output.stderr.includes('The Listener is running')) {
    if (ended) throw new Error(`tailrace start has ended.\n${listener.output.stderr}`);
    await sleep(50);
  }
  return { url: `http://127.0.0.1:${port}`, tailrace, listener };
}
