import { codeOf, messageOf, TailraceError } from '@/server/errors';
import type { Cell, Session } from '@/server/sources/driver/session';
import { connectionString, type Db2Address } from './connection-url';
import { translateError } from './errors';

const FETCH_ROWS = 500;
const [AS_ARRAYS, AS_OBJECTS] = [3, 4];

/** The part of `ibm_db` 4.1 that we use. */
export interface IbmDb {
  Database: new (options: { connectTimeout: number }) => {
    open(connectionString: string): Promise<unknown>;
    queryResult(sql: string): Promise<[Cursor | null, unknown]>;
    close(): Promise<unknown>;
  };
}

interface Cursor {
  fetchN(count: number, options: { fetchMode: number }): Promise<unknown[]>;
  getColumnNamesSync(): string[];
  close(): Promise<unknown>;
}

/** An optional peer, since its install script downloads IBM's client and compiles against it. */
async function loadDriver(): Promise<IbmDb> {
  // The client reads this when it is loaded, and would otherwise convert text to the locale's code page.
  process.env.DB2CODEPAGE = '1208';
  const name = 'ibm_db';
  try {
    return ((await import(/* webpackIgnore: true */ /* @vite-ignore */ name)) as { default: IbmDb }).default;
  } catch (error) {
    const absent = codeOf(error) === 'ERR_MODULE_NOT_FOUND';
    throw new TailraceError(
      'prerequisite',
      absent
        ? 'The Db2 driver, ibm_db, is not installed.'
        : `The Db2 driver, ibm_db, cannot be loaded: ${messageOf(error)}`,
      "Run `npm install ibm_db@4.1` in Tailrace's folder, and allow its install script, which downloads IBM's client.",
    );
  }
}

export async function connectDb2(address: Db2Address, driver?: IbmDb): Promise<Session> {
  const fail = (error: unknown): never => {
    throw translateError(error, address);
  };
  const target = connectionString(address);
  const database = new (driver ?? (await loadDriver())).Database({
    connectTimeout: Math.ceil(address.connectTimeoutSeconds),
  });
  await database.open(target).catch(fail);
  let closing = false;
  let running: Promise<unknown> = Promise.resolve();
  let cursor: Cursor | null = null;
  const run = <Result>(call: () => Promise<Result>) =>
    closing ? fail({ message: 'the connection was closed' }) : (running = call()).catch(fail);

  /** Row by row inside the driver: its block fetch cuts long values, and its `query` prints errors to standard output. */
  async function* fetch(sql: string, fetchMode: number): AsyncGenerator<unknown[]> {
    const opened = await run(async () => (cursor = (await database.queryResult(sql))[0]));
    if (!opened) return;
    try {
      for (let count = FETCH_ROWS; count === FETCH_ROWS;) {
        const rows = await run(() => opened.fetchN(FETCH_ROWS, { fetchMode }));
        count = rows.length;
        if (count > 0) yield rows;
        // If a first fetch fails and takes the columns with it, the driver reports no rows and no error.
        else if (!closing && /^\s*SELECT/.test(sql) && opened.getColumnNamesSync().length === 0) {
          fail({ message: 'a query ended before its first row' });
        }
      }
    } finally {
      if (!closing) await run(() => ((cursor = null), opened.close()));
    }
  }

  return {
    async query<Row>(sql: string) {
      const rows = [];
      for await (const batch of fetch(sql, AS_OBJECTS)) rows.push(...batch);
      return rows as Row[];
    },
    batches: (sql) => fetch(sql, AS_ARRAYS) as AsyncGenerator<Cell[][]>,
    async close() {
      closing = true;
      // The native driver must not lose a handle that a call is still using.
      await running.catch(() => undefined);
      await cursor?.close().catch(() => undefined);
      await database.close().catch(() => undefined);
    },
  };
}
