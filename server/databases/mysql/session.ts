import type { Socket } from 'node:net';
import { Readable } from 'node:stream';
import mysql, { type Connection, type ConnectionOptions, type QueryOptions, type ResultSetHeader } from 'mysql2';
import { SessionSetOf } from '@/server/databases/session-set';
import type { TailraceError } from '@/server/errors';
import { connectionOptions } from './connection-url';
import { translateError } from './errors';

export type Flavor = 'mysql' | 'mariadb';

export interface ServerInfo {
  flavor: Flavor;
  /** 80402 for 8.4.2. */
  version: number;
  /** Whether table and database names ignore case. */
  foldsNames: boolean;
}

const YEAR_SECONDS = '31536000';

/** SQL expressions. Whatever the server's defaults are, values travel unchanged and no timeout or limit ends us. */
function pinnedSettings({ flavor, version }: ServerInfo): Record<string, string> {
  return {
    time_zone: "'+00:00'",
    sql_mode: "'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION'",
    autocommit: '1',
    completion_type: '0',
    sql_select_limit: '18446744073709551615',
    sql_big_selects: '1',
    sql_safe_updates: '0',
    sql_auto_is_null: '0',
    sql_quote_show_create: '1',
    lc_messages: "'en_US'",
    wait_timeout: YEAR_SECONDS,
    // The server hangs up on a reader that pauses for longer than this.
    net_write_timeout: YEAR_SECONDS,
    ...(flavor === 'mariadb'
      ? { max_statement_time: '0', idle_transaction_timeout: '0' }
      : { max_execution_time: '0' }),
    ...(flavor === 'mysql' && version >= 80003 && { information_schema_stats_expiry: '0' }),
    ...(flavor === 'mysql' && version >= 80030 && { show_gipk_in_create_table_and_information_schema: '1' }),
  };
}

const CLOSE_TIMEOUT_MS = 1000;

export interface SessionOptions {
  /** Session variables, as SQL expressions. */
  settings?: Record<string, string>;
  /** Options for `mysql2`, such as `multipleStatements`. */
  driver?: ConnectionOptions;
}

/** One connection, whose every failure is a `TailraceError`. Statements from several callers take turns. */
export class MysqlSession {
  readonly address: string;
  /** The URL's database. */
  readonly database: string | undefined;
  server!: ServerInfo;
  readonly #connection: Connection;
  #lost?: TailraceError;
  readonly #pending = new Set<(error: TailraceError) => void>();

  constructor(
    url: string,
    readonly options: SessionOptions = {},
  ) {
    const config = connectionOptions(url);
    this.address = `${config.host}:${config.port}`;
    this.database = config.database;
    this.#connection = mysql.createConnection({
      ...config,
      charset: 'utf8mb4_general_ci',
      supportBigNumbers: true,
      dateStrings: true,
      jsonStrings: true,
      trace: false,
      ...options.driver,
    });
    this.#connection.on('error', (error) => this.#lose(error));
    this.#connection.on('end', () => this.#lose(new Error('the server closed it')));
  }

  async connect(): Promise<this> {
    try {
      // The greeting's version can be a proxy's.
      const row = await this.queryOne<{ version: string; folds: number }>(
        'SELECT VERSION() AS version, @@lower_case_table_names AS folds LIMIT 1',
      );
      const [major = 0, minor = 0, patch = 0] = row.version.split('.').map((part) => parseInt(part));
      this.server = {
        flavor: /mariadb/i.test(row.version) ? 'mariadb' : 'mysql',
        version: major * 10_000 + minor * 100 + patch,
        foldsNames: row.folds !== 0,
      };
      const settings = Object.entries({ ...pinnedSettings(this.server), ...this.options.settings });
      await this.execute(`SET NAMES utf8mb4, ${settings.map(([name, value]) => `${name} = ${value}`).join(', ')}`);
      return this;
    } catch (error) {
      this.destroy();
      throw error;
    }
  }

  get lost(): boolean {
    return this.#lost !== undefined;
  }

  /** What `KILL` takes. */
  get id(): number {
    return this.#connection.threadId;
  }

  /** An internal of `mysql2`, which is why its version is pinned. */
  get socket(): Socket {
    return (this.#connection as Connection & { stream: Socket }).stream;
  }

  translate(error: unknown): TailraceError {
    return translateError(error, this.address);
  }

  /** Each `?` takes a parameter. Integers beyond 2^53, decimals, dates and JSON come back as text. */
  query<Row>(sql: string, parameters?: unknown[]): Promise<Row[]> {
    return this.#send({ sql, values: parameters });
  }

  async queryOne<Row>(sql: string, parameters?: unknown[]): Promise<Row> {
    return (await this.query<Row>(sql, parameters))[0]!;
  }

  /** Returns how many rows the statement matched. */
  async execute(sql: string, parameters?: unknown[]): Promise<number> {
    return (await this.run(sql, parameters)).affectedRows;
  }

  /** Like `execute`, with the count of warnings as well. */
  run(sql: string, parameters?: unknown[]): Promise<ResultSetHeader> {
    return this.#send({ sql, values: parameters });
  }

  /**
   * Runs a `LOAD DATA LOCAL INFILE`, in chunks of under 16 MB. If `data` throws, the server has taken the rows up to
   * there as the whole file, so run it inside a transaction.
   */
  async loadData(sql: string, data: Iterable<Buffer> | AsyncIterable<Buffer>): Promise<ResultSetHeader> {
    let failure: Error | undefined;
    const file = Readable.from(data, { highWaterMark: 1 }).on('error', (error) => (failure = error));
    try {
      return await this.#send({ sql, infileStreamFactory: () => file });
    } catch (error) {
      throw failure ?? error;
    } finally {
      file.destroy();
    }
  }

  /** Says goodbye if the session is idle, and otherwise cuts short what it runs. */
  async close(): Promise<void> {
    if (!this.#lost && this.#pending.size === 0) {
      this.#lose(new Error('it was closed'));
      const timer = setTimeout(() => this.socket.destroy(), CLOSE_TIMEOUT_MS);
      await new Promise((resolve) => {
        this.socket.once('close', resolve);
        this.#connection.end(() => this.socket.end());
      });
      clearTimeout(timer);
    }
    this.destroy();
  }

  destroy(): void {
    this.#lose(new Error('it was closed'));
    this.#connection.destroy();
    this.socket.destroy();
  }

  #lose(cause: unknown): void {
    this.#lost ??= this.translate(cause);
    for (const reject of this.#pending) reject(this.#lost);
    this.#pending.clear();
  }

  #send<Result>(options: QueryOptions): Promise<Result> {
    return new Promise((resolve, reject) => {
      if (this.#lost) return reject(this.#lost);
      this.#pending.add(reject);
      this.#connection.query(options, (error, result) => {
        this.#pending.delete(reject);
        if (error?.fatal) this.#lose(error);
        if (error) reject(this.translate(error));
        else resolve(result as Result);
      });
    });
  }
}

export class SessionSet extends SessionSetOf<MysqlSession, SessionOptions> {
  protected create(options: SessionOptions): MysqlSession {
    return new MysqlSession(this.url, options);
  }
}

/** The same for two connections exactly when they reach the same server, whose databases are our schemas. */
export async function instanceOf(session: MysqlSession): Promise<string> {
  const identity = session.server.flavor === 'mysql' ? '@@server_uuid' : '@@server_id, @@hostname, @@port, @@datadir';
  return (await session.queryOne<{ id: string }>(`SELECT CONCAT_WS(' ', 'mysql', ${identity}) AS id`)).id;
}
