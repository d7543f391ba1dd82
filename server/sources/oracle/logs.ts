import type { ServerFacts } from '@/server/databases/oracle/catalog';
import { TailraceError } from '@/server/errors';
import type { Session, Sessions } from '@/server/sources/driver/session';
import { SESSION_SETTINGS, SESSION_ZONE } from '@/server/databases/oracle/types';
import { gap } from '@/server/sources/gap';
import { type Scn, selectScn, valueOf } from './positions';

export const RAC_REFUSAL = {
  message: 'This database has several redo threads. Oracle RAC is not supported.',
  fix: 'Capture from a single-instance database.',
};

export interface RedoLog {
  thread: number;
  sequence: number;
  file: string;
  first: Scn;
  /** The first SCN after it. The current log has none. */
  next: Scn | null;
}

export async function prepareSession(session: Session): Promise<Session> {
  try {
    await session.query(SESSION_SETTINGS);
    await session.query(SESSION_ZONE);
    return session;
  } catch (error) {
    await session.close();
    throw error;
  }
}

/** Logs belong to the whole container database, and are mined from its root. */
export async function openRoot(sessions: Sessions, server: ServerFacts): Promise<Session> {
  const session = await sessions.open();
  if (server.containerId <= 1) return session;
  await session.query('ALTER SESSION SET CONTAINER = CDB$ROOT').catch(async (error) => {
    await session.close();
    throw error;
  });
  return prepareSession(session);
}

/** One copy of each log that ends at `from` or later, in order. */
export async function listLogs(root: Session, server: ServerFacts, from: Scn): Promise<RedoLog[]> {
  const values = { low: String(valueOf(from)) };
  // In this order, a log that is archived and reused meanwhile is in at least one list.
  const online = await root.query<RedoLog>(
    `SELECT l.thread# AS "thread", l.sequence# AS "sequence", f.member AS "file", ${selectScn('l.first_change#')} AS "first",
            CASE WHEN l.status <> 'CURRENT' THEN ${selectScn('l.next_change#')} END AS "next"
     FROM v$log l JOIN v$logfile f ON f.group# = l.group#
     WHERE l.status IN ('CURRENT', 'ACTIVE', 'INACTIVE') AND f.status IS NULL
       AND (l.status = 'CURRENT' OR l.next_change# >= TO_NUMBER(:low))`,
    values,
  );
  const archived = await root.query<RedoLog>(
    `SELECT thread# AS "thread", sequence# AS "sequence", name AS "file", ${selectScn('first_change#')} AS "first",
            ${selectScn('next_change#')} AS "next"
     FROM v$archived_log
     WHERE name IS NOT NULL AND status = 'A' AND standby_dest = 'NO' AND resetlogs_change# = TO_NUMBER(:incarnation)
       AND next_change# >= TO_NUMBER(:low)
     ORDER BY dest_id DESC`,
    { ...values, incarnation: server.incarnation },
  );
  const all = [...online, ...archived];
  if (all.some(({ thread }) => thread !== all[0]!.thread)) {
    throw new TailraceError('unsupported', RAC_REFUSAL.message, RAC_REFUSAL.fix);
  }
  return [...new Map(all.map((log) => [log.sequence, log])).values()].sort((a, b) => a.sequence - b.sequence);
}

/**
 * Up to `count` unbroken logs from the one that holds `from`. LogMiner would pass over a missing one in silence.
 * The log that ends just there comes too, since a row can be written across the switch.
 */
export function chooseLogs(logs: RedoLog[], from: Scn, count: number, lastSequence?: number): RedoLog[] {
  const start = logs.findIndex(({ next }) => next === null || next > from);
  const holder = logs[start];
  const before = holder && logs[start - 1]?.sequence === holder.sequence - 1 ? [logs[start - 1]!] : [];
  // SCNs jump between two logs when the instance restarts.
  const follows = before.length > 0 || (lastSequence !== undefined && holder?.sequence === lastSequence + 1);
  if (!holder || (holder.first > from && !follows)) {
    throw gap(`Oracle no longer has the redo log that holds SCN ${valueOf(from)}. Restore it with RMAN if you can.`);
  }
  return [...before, ...logs.slice(start, start + count).filter((log, at) => log.sequence === holder.sequence + at)];
}

export async function requireLog(sessions: Sessions, server: ServerFacts, from: Scn): Promise<void> {
  const root = await openRoot(sessions, server);
  try {
    chooseLogs(await listLogs(root, server, from), from, 1);
  } finally {
    await root.close();
  }
}
