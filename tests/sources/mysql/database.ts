import { afterAll, beforeAll, onTestFinished } from 'vitest';
import type { MysqlOptions } from '@/demo/servers/mysql';
import type { SourceSpec, TableSelection } from '@/server/sources/source';
import { newId, type SourceDatabase, sqlOf, type Step, TestCapture } from '@/tests/sources/contract-adapter';
import { type MysqlServer, startMysql } from '@/tests/support/servers';

export const PASSWORD = 'secret';

/** `cdc` has the grants of docs/mysql.md, on every test database. */
export async function createUser(server: MysqlServer): Promise<void> {
  await server.query(
    '',
    `CREATE USER cdc IDENTIFIED BY '${PASSWORD}'; GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO cdc;
     GRANT SELECT, LOCK TABLES ON \`t%\`.* TO cdc`,
  );
}

/** One server for the enclosing `describe`. */
export function useServer(options: MysqlOptions = {}) {
  const shared = {
    server: undefined as unknown as MysqlServer,
    createDatabase: (sql?: string) => TestDatabase.create(shared.server, sql),
  };
  beforeAll(async () => {
    shared.server = await startMysql(options);
    await createUser(shared.server);
  });
  afterAll(() => shared.server?.stop());
  return shared;
}

/** A server for one test. */
export async function ownServer(options: MysqlOptions = {}): Promise<MysqlServer> {
  const server = await startMysql(options);
  onTestFinished(() => server.stop());
  return server;
}

export type Row = Record<string, unknown>;

export class TestDatabase implements SourceDatabase {
  #session?: Promise<(sql: string) => Promise<Row[]>>;

  constructor(
    readonly server: MysqlServer,
    readonly schema: string,
  ) {}

  static async create(server: MysqlServer, sql?: string): Promise<TestDatabase> {
    const database = new TestDatabase(server, newId());
    await server.query('', `CREATE DATABASE ${database.schema} CHARACTER SET utf8mb4`);
    if (sql) await database.run(sql);
    return database;
  }

  get url(): string {
    return this.server.url(this.schema, 'cdc', PASSWORD);
  }

  /** A session of the application's. It returns the last statement's rows. */
  async openSession() {
    const connection = await this.server.connect(this.schema);
    onTestFinished(() => connection.destroy());
    return async (sql: string) => [(await connection.query(`DO 0; ${sql}`))[0]].flat().at(-1) as unknown as Row[];
  }

  /** Runs statements on one lasting session of the application's. */
  async run(sql: string): Promise<Row[]> {
    return (await (this.#session ??= this.openSession()))(sql);
  }

  /** Sets a global variable until the test ends. */
  async setGlobal(name: string, value: string | number): Promise<void> {
    const [{ old }] = await this.server.query<Row>('', `SELECT @@GLOBAL.${name} AS old`);
    await this.server.query('', `SET GLOBAL ${name} = ?`, [value]);
    onTestFinished(async () => void (await this.server.query('', `SET GLOBAL ${name} = ?`, [old])));
  }

  table(table: string | Partial<TableSelection>): TableSelection {
    return { schema: this.schema, name: '', ...(typeof table === 'string' ? { name: table } : table) };
  }

  async capture(tables: (string | Partial<TableSelection>)[], options?: Partial<SourceSpec>): Promise<TestCapture> {
    return (await TestCapture.open(this, options)).register(tables.map((table) => this.table(table)));
  }

  async createTable(name: string): Promise<void> {
    await this.run(`CREATE TABLE ${name} (id integer PRIMARY KEY, name varchar(200), amount decimal(12,2))`);
  }

  async connect() {
    const session = await this.openSession();
    await session('SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED');
    return (step: Step) => session(sqlOf(step, (name) => `\`${name}\``));
  }

  async loseLog(): Promise<void> {
    await this.dropConnections();
    await this.run('FLUSH BINARY LOGS');
    // A file stays while a dying connection reads it, or while MariaDB may need it for recovery.
    for (let logs; (logs = await this.run('SHOW BINARY LOGS')).length > 1;) {
      await this.run(`PURGE BINARY LOGS TO '${logs.at(-1)!.Log_name}'`);
    }
  }

  async dropConnections(): Promise<void> {
    for (const { Id, User } of await this.run('SHOW PROCESSLIST')) {
      if (User === 'cdc') await this.run(`KILL ${Id}`).catch(() => {});
    }
  }
}
