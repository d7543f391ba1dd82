import pg from 'pg';
import { startMysql } from '@/demo/servers/mysql';
import { startPostgres } from '@/demo/servers/postgres';

export type Engine = 'postgres' | 'mysql';
export type Rows = Record<string, unknown>[];

export interface Server {
  halt(options: { crash: boolean }): Promise<void>;
  resume(): Promise<void>;
  stop(): Promise<void>;
}

interface Connection {
  /** Returns the rows of each statement. */
  run(sql: string): Promise<Rows[]>;
  close(): void;
}

/** What the run needs of a database server, whichever it is. */
export interface Database {
  server: Server & { port: number; url(database: string): string };
  connect(database?: string): Promise<Connection>;
  /** Starts a transaction whose reads all see one moment. */
  beginSnapshot: string;
}

export const startDatabase: Record<Engine, () => Promise<Database>> = {
  async postgres() {
    // Frequent checkpoints keep crash recovery short.
    const server = await startPostgres({ settings: { checkpoint_timeout: '30s' } });
    const connect = async (database?: string): Promise<Connection> => {
      const client = new pg.Client({ connectionString: server.url(database), ssl: false });
      // A dropped connection also rejects the query.
      await client.on('error', () => {}).connect();
      return {
        run: async (sql) => [await client.query<Rows[number]>(sql)].flat().map(({ rows }) => rows),
        close: () => void client.end(),
      };
    };
    return { server, connect, beginSnapshot: 'BEGIN ISOLATION LEVEL REPEATABLE READ' };
  },

  async mysql() {
    const server = await startMysql({ settings: { 'local-infile': 'ON' } });
    const connect = async (database?: string): Promise<Connection> => {
      const connection = await server.connect(database);
      return {
        run: async (sql) => ((await connection.query(`DO 0; ${sql}`))[0] as Rows[]).slice(1),
        close: () => connection.destroy(),
      };
    };
    return { server, connect, beginSnapshot: 'START TRANSACTION WITH CONSISTENT SNAPSHOT' };
  },
};

/** A connection that goes past the proxies. It closes at any error, and opens again when it is next used. */
export class Session {
  #connection?: Connection;

  constructor(
    readonly database: Database,
    readonly name?: string,
  ) {}

  async run(...statements: string[]): Promise<Rows[]> {
    try {
      return await (this.#connection ??= await this.database.connect(this.name)).run(statements.join(';'));
    } catch (error) {
      this.close();
      throw error;
    }
  }

  close(): void {
    this.#connection?.close();
    this.#connection = undefined;
  }
}

export async function runOnce(database: Database, name: string | undefined, ...statements: string[]): Promise<Rows[]> {
  const session = new Session(database, name);
  return session.run(...statements).finally(() => session.close());
}
