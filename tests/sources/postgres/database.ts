import pg from 'pg';
import { afterAll, beforeAll, onTestFinished } from 'vitest';
import type { PostgresOptions } from '@/demo/servers/postgres';
import type { SourceSpec, TableSelection } from '@/server/sources/source';
import { type PostgresServer, startPostgres } from '@/tests/support/servers';
import { newId, type SourceDatabase, sqlOf, type Step, TestCapture } from '../contract-adapter';

export const PASSWORD = 'secret';

/** `app` owns the tables. `cdc` has the grants of docs/postgresql.md. */
export async function createRoles(server: PostgresServer): Promise<void> {
  await server.query(
    'postgres',
    `CREATE ROLE app LOGIN PASSWORD '${PASSWORD}'; CREATE ROLE cdc LOGIN REPLICATION PASSWORD '${PASSWORD}' IN ROLE app`,
  );
}

/** Password checks are the slowest part of these tests, and tests/sources/postgres/connection.db.test.ts has them. */
export const TRUSTING = ['host all all 127.0.0.1/32 trust'];

/** One server for the enclosing `describe`. */
export function useServer(options: PostgresOptions = {}) {
  const shared = {
    server: undefined as unknown as PostgresServer,
    createDatabase: (sql?: string) => TestDatabase.create(shared.server, sql),
  };
  beforeAll(async () => {
    shared.server = await startPostgres({ hba: TRUSTING, ...options });
    await createRoles(shared.server);
  });
  afterAll(() => shared.server?.stop());
  return shared;
}

export const selection = (table: string | Partial<TableSelection>): TableSelection => ({
  schema: 'public',
  name: '',
  ...(typeof table === 'string' ? { name: table } : table),
});

export class TestDatabase implements SourceDatabase {
  readonly schema = 'public';
  #session?: Promise<(sql: string) => Promise<pg.QueryResultRow[]>>;

  constructor(
    readonly server: PostgresServer,
    readonly name: string,
  ) {}

  static async create(server: PostgresServer, sql?: string, clauses = ''): Promise<TestDatabase> {
    const database = new TestDatabase(server, newId());
    await server.query('postgres', `CREATE DATABASE ${database.name} OWNER app STRATEGY file_copy ${clauses}`);
    await database.asAdmin(`GRANT CREATE ON DATABASE ${database.name} TO cdc`);
    if (sql) await database.run(sql);
    return database;
  }

  get url(): string {
    return this.server.url(this.name, 'cdc', PASSWORD);
  }

  /** A session of the application's. It returns the last statement's rows. */
  async openSession() {
    const client = new pg.Client({ connectionString: this.server.url(this.name, 'app', PASSWORD) });
    client.on('error', () => {});
    await client.connect();
    onTestFinished(() => client.end());
    return async (sql: string) => [await client.query(sql)].flat().at(-1)!.rows;
  }

  /** Runs each text as one transaction of the application's, and returns the last rows. */
  async run(...transactions: string[]) {
    const session = await (this.#session ??= this.openSession());
    let rows: pg.QueryResultRow[] = [];
    for (const sql of transactions) rows = await session(sql);
    return rows;
  }

  asAdmin(sql: string) {
    return this.server.query(this.name, sql);
  }

  async capture(tables: (string | Partial<TableSelection>)[], options?: Partial<SourceSpec>): Promise<TestCapture> {
    return (await TestCapture.open(this, options)).register(tables.map(selection));
  }

  async createTable(name: string): Promise<void> {
    await this.run(`CREATE TABLE ${name} (id integer PRIMARY KEY, name varchar(200), amount decimal(12,2));
                    ALTER TABLE ${name} REPLICA IDENTITY FULL`);
  }

  async connect() {
    const session = await this.openSession();
    return (step: Step) => session(sqlOf(step));
  }

  async loseLog(readerId: string): Promise<void> {
    await this.asAdmin(`SELECT pg_replication_slot_advance('tailrace_${readerId}', pg_current_wal_lsn())`);
  }

  async dropConnections(): Promise<void> {
    await this.asAdmin(
      `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'cdc' AND datname = current_database()`,
    );
  }
}
