import { setTimeout as sleep } from 'node:timers/promises';
import { check } from '@/server/checks';
import { hasSqlState } from '@/server/databases/postgres/errors';
import type { PostgresSession, SessionSet } from '@/server/databases/postgres/session';
import { gap } from '@/server/sources/gap';
import type { Notify, SourceHealth } from '@/server/sources/source';
import { checkFailover, readStandbys, requirePrimary } from './failover';
import { formatLsn, parseLsn, type RestartToken } from './positions';
import { describeProcesses } from './publication';

export const OBJECT_IN_USE = '55006';

export interface Slot {
  activePid: number | null;
  confirmedLsn: string | null;
  lost: boolean;
  retainedBytes: number | null;
  headroomBytes: number | null;
}

export function slotName(readerId: string): string {
  return `tailrace_${readerId}`;
}

export async function readSlot(session: PostgresSession, name: string): Promise<Slot | undefined> {
  const [slot] = await session.query<Slot>(
    `SELECT active_pid AS "activePid", confirmed_flush_lsn AS "confirmedLsn",
            wal_status IS NOT DISTINCT FROM 'lost' OR to_jsonb(s) ->> 'invalidation_reason' IS NOT NULL AS lost,
            CASE WHEN NOT pg_is_in_recovery() THEN (pg_current_wal_lsn() - restart_lsn)::float8 END AS "retainedBytes",
            safe_wal_size::float8 AS "headroomBytes"
     FROM pg_replication_slots s WHERE slot_name = $1 AND database = current_database()`,
    [name],
  );
  return slot;
}

export async function slotHealth(session: PostgresSession, name: string): Promise<SourceHealth> {
  const slot = await readSlot(session, name);
  const retainedBytes = slot?.retainedBytes ?? undefined;
  const headroomBytes = slot?.lost ? 0 : (slot?.headroomBytes ?? undefined);
  const nearLimit = (headroomBytes ?? Infinity) < (retainedBytes ?? 1);
  const checks = [
    check(
      'slot-headroom',
      'The slot is within its limit.',
      nearLimit && {
        warning: true,
        message:
          'The slot has used over half of max_slot_wal_keep_size. At the limit, the server drops WAL that we need.',
        fix: 'Let capture catch up, end long transactions on the source, or raise max_slot_wal_keep_size.',
      },
    ),
    checkFailover(await readStandbys(session)),
  ];
  return { retainedBytes, headroomBytes, warnings: checks.filter(({ result }) => result !== 'passed') };
}

/** The server makes this wait for every running write transaction, so it says which those are. */
export async function createSlot(
  sessions: SessionSet,
  replication: PostgresSession,
  clause: string,
  notify: Notify,
): Promise<{ lsn: bigint; snapshotName: string }> {
  const explain = async () => {
    const writers = await (
      await sessions.shared()
    ).query<{ pid: number | null }>(
      `SELECT pid FROM pg_stat_activity WHERE backend_xid IS NOT NULL UNION SELECT NULL FROM pg_prepared_xacts`,
    );
    if (writers.length > 0) notify(`write transactions on the source to end (${describeProcesses(writers)})`);
  };
  const timer = setInterval(() => void explain().catch(() => undefined), 1000);
  try {
    const row = await replication.queryOne<{ consistent_point: string; snapshot_name: string }>(
      `CREATE_REPLICATION_SLOT ${clause}`,
    );
    return { lsn: parseLsn(row.consistent_point), snapshotName: row.snapshot_name };
  } finally {
    clearInterval(timer);
  }
}

export async function dropSlot(session: PostgresSession, name: string): Promise<void> {
  for (let attempt = 0; ; attempt++) {
    const slot = await readSlot(session, name);
    if (!slot) return;
    try {
      await session.execute('SELECT pg_drop_replication_slot($1)', [name]);
    } catch (error) {
      if (!hasSqlState(error, OBJECT_IN_USE) || attempt === 50) throw error;
      await evictHolder(session, slot);
      await sleep(100);
    }
  }
}

/** After a broken link, our old server process keeps the slot until it times out. Only our own role's is ended. */
export async function evictHolder(session: PostgresSession, { activePid }: Slot): Promise<void> {
  await session.execute(
    'SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid = $1 AND usename = session_user',
    [activePid],
  );
}

export function requireSlot(name: string, slot: Slot | undefined): asserts slot is Slot {
  if (!slot) throw gap(`The replication slot ${name} does not exist.`);
  if (slot.lost) throw gap(`The server has invalidated the replication slot ${name} and removed WAL that it needs.`);
}

/** The server would silently start at a later position than the one asked for. */
export function requireSlotCovers(name: string, slot: Slot | undefined, lsn: bigint): void {
  requireSlot(name, slot);
  if (slot.confirmedLsn && parseLsn(slot.confirmedLsn) > lsn) {
    throw gap(`The replication slot ${name} is at ${slot.confirmedLsn}, past our position ${formatLsn(lsn)}.`);
  }
}

/** Refuses another server, and a restored or promoted one that lacks WAL that we have read. */
export async function requireSameHistory(replication: PostgresSession, server: RestartToken, ours: RestartToken) {
  if (server.systemId !== ours.systemId) throw gap('This is not the PostgreSQL server that capture began on.');
  await requirePrimary(replication);
  let sharedUpTo = server.timeline === ours.timeline ? server.lsn : 0n;
  if (server.timeline > ours.timeline) {
    const { content } = await replication.queryOne<{ content: string }>(`TIMELINE_HISTORY ${server.timeline}`);
    const fork = content.split('\n').find((line) => parseInt(line) === ours.timeline);
    if (fork) sharedUpTo = parseLsn(fork.split('\t')[1]!);
  }
  if (sharedUpTo < ours.lsn) {
    throw gap(
      `The server lacks WAL that was already read, up to ${formatLsn(ours.lsn)} on timeline ${ours.timeline}: ` +
        'it was restored, or promoted while behind.',
    );
  }
}
