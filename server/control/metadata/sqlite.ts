import { writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type Database from 'libsql';
import { codeOf, messageOf, TailraceError } from '@/server/errors';
import { PrismaClient } from './generated/sqlite/client';
import { migrate, transactionOptions } from './migrations';
import { isBusy, sqliteAdapter } from './sqlite-adapter';

const LOCK_TIMEOUT_MS = 10_000;

export async function openSqlite(file: string, lockTimeoutMs = LOCK_TIMEOUT_MS): Promise<PrismaClient> {
  try {
    await prepare(file);
  } catch (error) {
    if (error instanceof TailraceError || codeOf(error) === 'ENOSPC') throw error;
    const message = `Cannot open the metadata database ${file}: ${messageOf(error)}`;
    if (isBusy(error)) throw new TailraceError('busy', message, 'End the program that holds it locked.');
    throw new TailraceError(
      'bad-config',
      message,
      'Check that this user can write to the file and its folder. If the file is damaged, restore it from a backup.',
    );
  }
  const adapter = await sqliteAdapter(file, lockTimeoutMs);
  return new PrismaClient({ adapter, transactionOptions, errorFormat: 'minimal' });
}

async function prepare(file: string): Promise<void> {
  createPrivately(file);
  const { default: Database } = await import('libsql');
  const database = new Database(file, { timeout: LOCK_TIMEOUT_MS });
  const names = (sql: string) => database.prepare(sql).pluck().all() as string[];
  try {
    await switchToWal(database);
    // A migration that rebuilds a table must not cascade, and this cannot be set inside a transaction.
    database.exec('PRAGMA foreign_keys = OFF');
    await migrate({
      provider: 'sqlite',
      beginExclusive: 'BEGIN IMMEDIATE',
      applied: async () =>
        names('SELECT name FROM sqlite_schema').includes('_migrations') ? names('SELECT name FROM _migrations') : [],
      run: async (script) => void database.exec(script),
    });
  } finally {
    // The driver keeps the connection, and so its lock, until its statements are garbage collected.
    if (database.inTransaction) database.exec('ROLLBACK');
    database.close();
  }
}

/** Never opens an existing file: closing it would drop the locks that SQLite holds for this process. */
function createPrivately(file: string): void {
  try {
    writeFileSync(file, '', { flag: 'wx', mode: 0o600 });
  } catch (error) {
    if (codeOf(error) !== 'EEXIST') throw error;
  }
}

/** When processes race to switch a new database, SQLite refuses the losers without waiting. */
async function switchToWal(database: Database.Database): Promise<void> {
  const deadline = Date.now() + LOCK_TIMEOUT_MS;
  for (;;) {
    try {
      database.exec('PRAGMA journal_mode = WAL');
      return;
    } catch (error) {
      if (!isBusy(error) || Date.now() > deadline) throw error;
      await sleep(10);
    }
  }
}
