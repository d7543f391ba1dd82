import { setTimeout as sleep } from 'node:timers/promises';
import { type Check, check } from '@/server/checks';
import type { PostgresSession } from '@/server/databases/postgres/session';
import { TailraceError } from '@/server/errors';
import type { Notify } from '@/server/sources/source';
import { parseLsn } from './positions';

export const FAILOVER_SLOTS_FROM = 170000;
const POLL_MS = 50;
const POLLS_BEFORE_NOTICE = 20;

interface Standbys {
  version: number;
  connected: number;
  /** How many of them are copying logical slots. */
  syncing: number;
  slots: { name: string; active: boolean; flushedLsn: string | null }[];
  /** The slots of `synchronized_standby_slots`. The server sends us nothing before they have it. */
  awaited: string[];
}

/** Uses only what the server shows to every role. */
export function readStandbys(session: PostgresSession): Promise<Standbys> {
  return session.queryOne<Standbys>(`
    SELECT current_setting('server_version_num')::int AS version,
      (SELECT count(*) FROM pg_stat_replication JOIN pg_stat_activity USING (pid) WHERE datid IS NULL)::int AS connected,
      (SELECT count(*) FROM pg_stat_activity WHERE application_name LIKE '%slotsync worker')::int AS syncing,
      (SELECT coalesce(json_agg(json_build_object('name', slot_name, 'active', active, 'flushedLsn', restart_lsn)), '[]')
       FROM pg_replication_slots WHERE slot_type = 'physical') AS slots,
      ARRAY(SELECT (regexp_matches(lower(current_setting('synchronized_standby_slots', true)), '\\w+', 'g'))[1]) AS awaited`);
}

export function checkFailover(standbys: Standbys): Check {
  const alone = standbys.connected === 0 && standbys.slots.length === 0 && standbys.awaited.length === 0;
  if (alone) return check('failover', 'The server has no standby to fail over to.', false);
  const fault = failoverFault(standbys);
  return check('failover', 'A standby keeps a copy of the replication slots.', fault && { ...fault, warning: true });
}

function failoverFault({ version, syncing, slots, awaited }: Standbys) {
  const reload = 'so after a failover every target must be loaded again';
  if (version < FAILOVER_SLOTS_FROM) {
    return {
      message: `Before PostgreSQL 17 a standby keeps no copy of the replication slot, ${reload}.`,
      fix: 'Upgrade to PostgreSQL 17 or later, or have the failover manager keep logical slots.',
    };
  }
  const away = awaited.find((name) => !slots.some((slot) => slot.name === name && slot.active));
  if (away) {
    return {
      message: `Capture waits for the standby slot ${away}, which no standby is using.`,
      fix: 'Start that standby, or take its slot out of synchronized_standby_slots.',
    };
  }
  if (awaited.length === 0) {
    const names = slots.map(({ name }) => name).join(', ') || 'SLOT';
    return {
      message: `Capture can get ahead of the standbys, ${reload}.`,
      fix:
        'Name the physical slot (primary_slot_name) of each standby that may be promoted: ALTER SYSTEM SET ' +
        `synchronized_standby_slots = '${names}'; SELECT pg_reload_conf();`,
    };
  }
  if (syncing >= awaited.length) return undefined;
  return {
    message: `A standby is not copying the replication slots, ${reload}.`,
    fix: 'On each standby, set sync_replication_slots = on and hot_standby_feedback = on, and put a dbname in primary_conninfo.',
  };
}

/** A load must not get ahead of the standbys either: after a failover, other commits would reuse its positions. */
export async function awaitStandbys(session: PostgresSession, lsn: bigint, notify: Notify): Promise<void> {
  for (let poll = 0; ; poll++) {
    const { slots, awaited } = await readStandbys(session);
    const behind = awaited.filter(
      (name) => parseLsn(slots.find((slot) => slot.name === name)?.flushedLsn ?? '0/0') < lsn,
    );
    if (behind.length === 0) return;
    if (poll >= POLLS_BEFORE_NOTICE) notify(`the standby on the slot ${behind.join(', ')} to catch up`);
    await sleep(POLL_MS);
  }
}

/** A failover can move the host name before the promotion ends, so this is worth trying again. */
export async function requirePrimary(session: PostgresSession): Promise<void> {
  const { standby } = await session.queryOne<{ standby: boolean }>('SELECT pg_is_in_recovery() AS standby');
  if (!standby) return;
  throw new TailraceError(
    'connection-failed',
    `The server at ${session.address} is a standby.`,
    'Promote it, or point the connection URL at the primary.',
  );
}
