import { setTimeout as sleep } from 'node:timers/promises';
import { qualifiedName, type TableName } from '@/server/changes/table';
import { hasErrno } from '@/server/databases/mysql/errors';
import { quoteTable } from '@/server/databases/mysql/quoting';
import type { MysqlSession, SessionSet } from '@/server/databases/mysql/session';
import { TailraceError } from '@/server/errors';
import type { Notify } from '@/server/sources/source';

/** How long one attempt may hold up the application's writes while it waits for the other tables. */
const ATTEMPT_MS = 200;
const MAX_PAUSE_MS = 5000;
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
}

/** Returns once no transaction that wrote to the tables is open, and none can write. */
export async function lockAll(sessions: SessionSet, lockers: Locker[], notify: Notify): Promise<void> {
  const startedAt = Date.now();
  const failures = new Map<Locker, number>();
  let order = lockers;
  for (let attempt = 1; ; attempt++) {
    const blocked = await attemptLocks(sessions, order, failures);
    if (!blocked) return;
    await unlock(lockers);
    // A transaction that is stuck on one of our locks took this table earlier, so we take it earlier too.
    order = [blocked, ...order.filter((locker) => locker !== blocked)];
    failures.set(blocked, (failures.get(blocked) ?? 0) + 1);
    const waiting = `open transactions that write to ${blocked.tables.map(qualifiedName).join(' or ')}`;
    if (Date.now() - startedAt > GIVE_UP_MS) throw new TailraceError('busy', `The load is held up by ${waiting}.`);
    if (attempt % 10 === 3) notify(`Waiting for ${waiting}.`);
    await sleep(Math.min(MAX_PAUSE_MS, ATTEMPT_MS * 1.3 ** (attempt - 1)));
  }
}

/** Returns the locker that ran out of time, if any. */
async function attemptLocks(
  sessions: SessionSet,
  order: Locker[],
  failures: Map<Locker, number>,
): Promise<Locker | undefined> {
  const control = await sessions.shared();
  let leftMs = ATTEMPT_MS;
  for (const locker of order) {
    const { session, tables } = locker;
    // MySQL lets writers overtake a READ lock for as long as they overlap. A WRITE lock gets its turn.
    const mode = session.server.flavor === 'mysql' && (failures.get(locker) ?? 0) % 3 === 2 ? 'WRITE' : 'READ';
    // The way to a distant server is no time spent waiting.
    const sentAt = performance.now();
    await session.execute('DO 0');
    const startedAt = performance.now();
    const roundTripMs = startedAt - sentAt;
    let cancelling: Promise<unknown> | undefined;
    const cancel = () => (cancelling = control.execute(`KILL QUERY ${session.id}`).catch(() => undefined));
    const timer = setTimeout(() => void cancel(), Math.max(leftMs, ATTEMPT_MS / 10) + roundTripMs);
    try {
      await session.execute(`LOCK TABLES ${tables.map((table) => `${quoteTable(table)} ${mode}`).join(', ')}`);
    } catch (error) {
      if (hasErrno(error, INTERRUPTED, TIMED_OUT, DEADLOCK, READ_ONLY)) return locker;
      throw error;
    } finally {
      clearTimeout(timer);
      await cancelling;
    }
    leftMs -= performance.now() - startedAt - roundTripMs;
  }
  return undefined;
}
