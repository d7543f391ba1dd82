import { setTimeout as sleep } from 'node:timers/promises';
import { qualifiedName, type TableName } from '@/server/changes/table';
import { hasErrno } from '@/server/databases/mysql/errors';
import { quoteTable } from '@/server/databases/mysql/quoting';
import type { MysqlSession, SessionSet } from '@/server/databases/mysql/session';
import { TailraceError } from '@/server/errors';
import type { Notify } from '@/server/sources/source';

/** How long attempts may hold up the application's writes, in turn. Most tables are free within the shortest. */
const ATTEMPTS_MS = [20, 20, 20, 50, 20, 20, 20, 200];
/** On MySQL a READ lock that is only waiting holds nobody up. */
const HARMLESS_WAIT_MS = 1000;
const GIVE_UP_MS = 300_000;
const MAX_SESSIONS = 32;
const [INTERRUPTED, TIMED_OUT, DEADLOCK, READ_ONLY] = [1317, 1205, 1213, 1290];

/** InnoDB locks a table, and so waits for prepared XA transactions, only outside autocommit. */
export const LOCKING_SETTINGS = { autocommit: '0', innodb_table_locks: '1', lock_wait_timeout: '2' };

export interface Locker {
  session: MysqlSession;
  tables: TableName[];
}

/**
 * A session that held one table while it waited for another could deadlock with the application, and the server
 * would roll the application back. So each table gets a session of its own, as far as that is reasonable.
 */
export async function openLockers(sessions: SessionSet, tables: TableName[], lockers: Locker[]): Promise<void> {
  const count = Math.min(tables.length, MAX_SESSIONS);
  for (let at = 0; at < count; at++) {
    // If this process freezes, the server ends the session and its lock.
    const session = await sessions.open({ settings: { ...LOCKING_SETTINGS, wait_timeout: '30' } });
    lockers.push({ session, tables: tables.filter((_, index) => index % count === at) });
  }
}

export async function unlock(lockers: Locker[]): Promise<void> {
  await Promise.all(lockers.map(({ session }) => session.execute('UNLOCK TABLES')));
  await Promise.all(lockers.map(({ session }) => session.execute('ROLLBACK')));
}

/** Returns once no transaction that wrote to the tables is open, and none can write. */
export async function lockAll(sessions: SessionSet, lockers: Locker[], notify: Notify): Promise<void> {
  const startedAt = Date.now();
  const starvation = new Starvation();
  let order = lockers;
  let notifiedAt = startedAt - 8000;
  for (let attempt = 0; ; attempt++) {
    const attemptMs = ATTEMPTS_MS[attempt % ATTEMPTS_MS.length]!;
    const blocked = await attemptLocks(sessions, order, attemptMs, starvation);
    if (!blocked) return;
    await unlock(lockers);
    // A transaction that is stuck on one of our locks took this table earlier, so we take it earlier too.
    order = [blocked, ...order.filter((locker) => locker !== blocked)];
    const waiting = `open transactions that write to ${blocked.tables.map(qualifiedName).join(' or ')}`;
    const elapsedMs = Date.now() - startedAt;
    if (elapsedMs > GIVE_UP_MS) throw new TailraceError('busy', `The load is held up by ${waiting}.`);
    if (Date.now() - notifiedAt >= 10_000) {
      notify(waiting);
      notifiedAt = Date.now();
    }
    // The longer this takes, the less of the time the application waits for us.
    await sleep(attemptMs * Math.min(1 + elapsedMs / 2000, 20));
  }
}

/**
 * MySQL lets writers overtake a READ lock for as long as they overlap, which on a hot table is for ever. A WRITE lock
 * gets its turn, but can roll back a transaction that reads the table and then writes it, so it is a last resort.
 */
class Starvation {
  readonly #longWaits = new Map<Locker, number>();
  /** If WRITE locks fail too, the likely cause is a long transaction, so they grow rare. */
  #writeFailures = 0;
  #nextWriteAt = 0;

  modeOf(locker: Locker): 'READ' | 'WRITE' {
    return (this.#longWaits.get(locker) ?? 0) >= 3 && Date.now() >= this.#nextWriteAt ? 'WRITE' : 'READ';
  }

  noteFailureAsFirst(locker: Locker, mode: string): void {
    if (mode === 'WRITE') this.#nextWriteAt = Date.now() + 1000 * 3 ** this.#writeFailures++;
    else if (locker.session.server.flavor === 'mysql')
      this.#longWaits.set(locker, (this.#longWaits.get(locker) ?? 0) + 1);
  }
}

/** Returns the locker that ran out of time, if any. */
async function attemptLocks(
  sessions: SessionSet,
  order: Locker[],
  attemptMs: number,
  starvation: Starvation,
): Promise<Locker | undefined> {
  const control = await sessions.shared();
  // The way to a distant server is no time spent waiting.
  const sentAt = performance.now();
  await control.execute('DO 0');
  const roundTripMs = performance.now() - sentAt;
  let leftMs = attemptMs;
  for (const locker of order) {
    const mode = starvation.modeOf(locker);
    const isFirst = locker === order[0];
    let waitMs = Math.max(leftMs, ATTEMPTS_MS[0]!);
    if (mode === 'WRITE') waitMs = Math.max(...ATTEMPTS_MS);
    else if (isFirst && control.server.flavor === 'mysql') waitMs = HARMLESS_WAIT_MS;
    const startedAt = performance.now();
    if (!(await tryLock(control, locker, mode, waitMs + roundTripMs))) {
      if (isFirst) starvation.noteFailureAsFirst(locker, mode);
      return locker;
    }
    if (!isFirst) leftMs -= performance.now() - startedAt - roundTripMs;
  }
  return undefined;
}

/** The server's own timeout counts in whole seconds, so `control` cancels the statement. */
async function tryLock(
  control: MysqlSession,
  { session, tables }: Locker,
  mode: string,
  waitMs: number,
): Promise<boolean> {
  let cancelling: Promise<unknown> | undefined;
  const cancel = () => void (cancelling = control.execute(`KILL QUERY ${session.id}`).catch(() => undefined));
  const timer = setTimeout(cancel, waitMs);
  try {
    await session.execute(`LOCK TABLES ${tables.map((table) => `${quoteTable(table)} ${mode}`).join(', ')}`);
    return true;
  } catch (error) {
    if (hasErrno(error, INTERRUPTED, TIMED_OUT, DEADLOCK, READ_ONLY)) return false;
    throw error;
  } finally {
    clearTimeout(timer);
    await cancelling;
  }
}
