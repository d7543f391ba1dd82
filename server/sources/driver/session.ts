import { TailraceError, toProblem } from '@/server/errors';

export type Cell = string | number | boolean | Buffer | null;
export type Values = Record<string, string | number | Buffer>;

/** All that a source asks of its driver: one connection, which runs one statement at a time and throws our errors. */
export interface Session {
  /** Rows by column name. */
  query<Row>(sql: string, values?: Values): Promise<Row[]>;
  /** Rows as arrays, fetched no faster than they are taken. After leaving the loop early, only `close` may follow. */
  batches(sql: string, values?: Values): AsyncIterable<Cell[][]>;
  /** Also cuts short what is running. It never throws. */
  close(): Promise<void>;
}

export type Connect = () => Promise<Session>;

export const closed = () => new TailraceError('connection-failed', 'The connection to the source was closed.');

/** The sessions of one source. Its own statements take turns on a shared one, which is reopened after a failure. */
export class Sessions {
  readonly #connect: Connect;
  readonly #open = new Set<Session>();
  #shared?: Session;
  #turn: Promise<unknown> = Promise.resolve();
  #closed = false;

  constructor(connect: Connect) {
    this.#connect = connect;
  }

  async open(): Promise<Session> {
    if (this.#closed) throw closed();
    const inner = await this.#connect();
    const session: Session = {
      query: (sql, values) => inner.query(sql, values),
      batches: (sql, values) => inner.batches(sql, values),
      close: async () => void (this.#open.delete(session) && (await inner.close())),
    };
    this.#open.add(session);
    if (!this.#closed) return session;
    await session.close();
    throw closed();
  }

  query<Row>(sql: string, values?: Values): Promise<Row[]> {
    return this.#share((session) => session.query<Row>(sql, values));
  }

  async queryOne<Row>(sql: string, values?: Values): Promise<Row | undefined> {
    return (await this.query<Row>(sql, values))[0];
  }

  /** Every row of a statement that limits its own size, as arrays. */
  page(sql: string, values?: Values): Promise<Cell[][]> {
    return this.#share(async (session) => {
      const batches = [];
      for await (const rows of session.batches(sql, values)) batches.push(rows);
      return batches.length === 1 ? batches[0]! : batches.flat();
    });
  }

  /** A statement of any size, on a session of its own. */
  async *scan(sql: string, values?: Values): AsyncGenerator<Cell[][]> {
    const session = await this.open();
    try {
      yield* session.batches(sql, values);
    } finally {
      await session.close();
    }
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all([...this.#open].map((session) => session.close()));
  }

  #share<Result>(work: (session: Session) => Promise<Result>): Promise<Result> {
    const result = this.#turn.then(async () => {
      if (this.#closed) throw closed();
      const session = (this.#shared ??= await this.open());
      try {
        return await work(session);
      } catch (error) {
        if (toProblem(error).code === 'connection-failed') {
          this.#shared = undefined;
          await session.close();
        }
        throw error;
      }
    });
    this.#turn = result.catch(() => undefined);
    return result;
  }
}

/** The server's words if it refuses the statement for want of a grant or an object. */
export async function refusalOf(statement: Promise<unknown>): Promise<string | undefined> {
  try {
    await statement;
    return undefined;
  } catch (error) {
    if (error instanceof TailraceError && error.code === 'prerequisite') return error.message;
    throw error;
  }
}

/** Undefined if the server refuses the statement. */
export async function unlessRefused<Result>(statement: Promise<Result>): Promise<Result | undefined> {
  return (await refusalOf(statement)) ? undefined : statement;
}

export const quoteText = (text: string) => `'${text.replaceAll("'", "''")}'`;
export const quoteName = (name: string) => `"${name.replaceAll('"', '""')}"`;
export const quoteTable = ({ schema, name }: { schema: string; name: string }) =>
  `${quoteName(schema)}.${quoteName(name)}`;
