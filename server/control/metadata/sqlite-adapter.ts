import { pathToFileURL } from 'node:url';
import type { PrismaLibSql } from '@prisma/adapter-libsql';
import { codeOf } from '@/server/errors';

type Client = ReturnType<PrismaLibSql['createClient']>;
type Transaction = Awaited<ReturnType<Client['transaction']>>;
type Statement = Parameters<Transaction['execute']>[0];

export async function sqliteAdapter(file: string, lockTimeoutMs: number): Promise<PrismaLibSql> {
  // Packages are imported late, because a bundler would move a static import to the start of every command.
  const { PrismaLibSql } = await import('@prisma/adapter-libsql');
  const adapter = new PrismaLibSql({ url: pathToFileURL(file).href, timeout: lockTimeoutMs, intMode: 'bigint' });
  const createClient = adapter.createClient.bind(adapter);
  adapter.createClient = (config) => onOneConnection(createClient(config));
  return adapter;
}

export function isBusy(error: unknown): boolean {
  return codeOf(error)?.startsWith('SQLITE_BUSY') ?? false;
}

/**
 * libsql gives each transaction a new connection, and leaves its two files and 200 KB to the garbage collector.
 * The adapter runs nothing else during a transaction, so one connection can serve them all.
 */
function onOneConnection(client: Client): Client {
  const executeOnce = client.execute.bind(client);
  const execute = async (statement: Statement) => {
    try {
      return await executeOnce(statement);
    } catch (error) {
      // libsql never resets a statement that timed out, and SQLite would commit no later write beside it.
      if (isBusy(error)) await Promise.resolve(client.reconnect());
      throw error;
    }
  };

  const transaction = async () => {
    // A deferred transaction that reads first fails at once if another process writes meanwhile.
    await execute('BEGIN IMMEDIATE');
    // After some faults SQLite rolls back by itself, and later statements would then commit one by one.
    let fault: Error | undefined;
    const run = async (statement: Statement) => {
      if (fault) throw fault;
      return execute(statement).catch((error: Error) => {
        fault = error;
        throw error;
      });
    };
    const rollback = async () => void (await execute('ROLLBACK').catch(() => {}));
    const commit = async () => {
      await run('COMMIT').catch(async (error: unknown) => {
        await rollback();
        throw error;
      });
    };
    return { execute: run, commit, rollback } satisfies Partial<Transaction>;
  };
  return Object.assign(client, { execute, transaction });
}
