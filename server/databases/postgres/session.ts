import { Socket, type SocketConstructorOpts } from 'node:net';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import pg from 'pg';
import { from as copyFrom } from 'pg-copy-streams';
import { SessionSetOf } from '@/server/databases/session-set';
import type { TailraceError } from '@/server/errors';
import { clientConfig } from './connection-url';
import { translateError } from './errors';
import { quoteText } from './quoting';

/** Whatever the server's or the role's defaults are, values travel in their canonical form and no timeout ends us. */
const PINNED_SETTINGS = {
  DateStyle: 'ISO, YMD',
  IntervalStyle: 'postgres',
  TimeZone: 'UTC',
  extra_float_digits: '3',
  bytea_output: 'hex',
  lc_monetary: 'C',
  xmloption: 'content',
  array_nulls: 'on',
  standard_conforming_strings: 'on',
  quote_all_identifiers: 'off',
  default_transaction_isolation: 'read committed',
  // Raises an error where a policy would otherwise hide rows.
  row_security: 'off',
  statement_timeout: '0',
  lock_timeout: '0',
  transaction_timeout: '0',
  idle_session_timeout: '0',
  idle_in_transaction_session_timeout: '0',
  // So that the server frees our locks and slots when this host vanishes.
  tcp_keepalives_idle: '30',
  tcp_keepalives_interval: '10',
  jit: 'off',
};

const CLOSE_TIMEOUT_MS = 1000;

export interface SessionOptions {
  replication?: boolean;
  settings?: Record<string, string>;
}

/** One connection, whose every failure is a `TailraceError`. `pg` parses results, so users' rows never go through `query`. */
export class PostgresSession {
  readonly address: string;
  readonly #client: pg.Client;
  #lost?: TailraceError;
  /** Catalogue queries from several callers take turns. */
  #turn: Promise<unknown> = Promise.resolve();

  constructor(
    url: string,
    readonly options: SessionOptions = {},
  ) {
    const config = clientConfig(url);
    this.address = `${config.host}:${config.port}`;
    this.#client = new pg.Client({
      ...config,
      ...(options.replication && { replication: 'database' }),
      // With no read buffer, a paused socket leaves data to gather in the kernel.
      stream: () => new Socket({ readableHighWaterMark: 1 } as SocketConstructorOpts),
    });
    this.#client.on('error', (error) => (this.#lost ??= this.translate(error)));
    this.#client.on('end', () => (this.#lost ??= this.translate(new Error('it was closed'))));
  }

  async connect(): Promise<this> {
    const settings = Object.entries({ ...PINNED_SETTINGS, ...this.options.settings });
    try {
      await this.#client.connect();
      // The join leaves out settings that this server's version lacks.
      await this.#client.query(
        `SELECT pg_catalog.set_config(name, wanted, false) FROM pg_catalog.pg_settings JOIN
         (VALUES ${settings.map((pair) => `(${pair.map(quoteText).join(', ')})`).join(', ')}) s(name, wanted) USING (name)`,
      );
      return this;
    } catch (error) {
      await this.close();
      throw this.translate(error);
    }
  }

  get lost(): boolean {
    return this.#lost !== undefined;
  }

  /** An internal of `pg`, which is why its version is pinned. */
  get socket(): Socket {
    return this.#client.connection.stream as Socket;
  }

  translate(error: unknown): TailraceError {
    return translateError(error, this.address);
  }

  async query<Row>(sql: string, parameters?: unknown[]): Promise<Row[]> {
    return (await this.#run(() => this.#client.query(sql, parameters))).rows as Row[];
  }

  async queryOne<Row>(sql: string, parameters?: unknown[]): Promise<Row> {
    return (await this.query<Row>(sql, parameters))[0]!;
  }

  /** Returns how many rows the statement touched. */
  async execute(sql: string, parameters?: unknown[]): Promise<number> {
    return (await this.#run(() => this.#client.query(sql, parameters))).rowCount ?? 0;
  }

  /** Runs a `COPY ... FROM STDIN` and returns how many rows it took. */
  copyIn(sql: string, data: Iterable<Buffer> | AsyncIterable<Buffer>): Promise<number> {
    return this.#run(async () => {
      const sink = this.#client.query(copyFrom(sql));
      await pipeline(Readable.from(data, { highWaterMark: 1 }), sink);
      return sink.rowCount;
    });
  }

  async close(): Promise<void> {
    this.#lost ??= this.translate(new Error('it was closed'));
    const timer = setTimeout(() => this.socket.destroy(), CLOSE_TIMEOUT_MS);
    await this.#client.end();
    clearTimeout(timer);
  }

  #run<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = this.#turn.then(async () => {
      if (this.#lost) throw this.#lost;
      try {
        return await work();
      } catch (error) {
        throw this.translate(error);
      }
    });
    this.#turn = result.catch(() => undefined);
    return result;
  }
}

export class SessionSet extends SessionSetOf<PostgresSession, SessionOptions> {
  protected create(options: SessionOptions): PostgresSession {
    return new PostgresSession(this.url, options);
  }
}

/** The same for two connections exactly when they reach the same database of the same running server. */
export async function instanceOf(session: PostgresSession): Promise<string> {
  const sql = `SELECT concat_ws(' ', 'postgres', pg_postmaster_start_time(), current_database()) AS instance`;
  return (await session.queryOne<{ instance: string }>(sql)).instance;
}
