import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { OWN_TABLE_PREFIX } from '@/server/changes/table';
import { TailraceError } from '@/server/errors';
import type { ApplicationState, TargetSpec } from '@/server/targets/target';
import type { StoredState } from './dialect';

/** One row per application: its restart tokens, and the epoch of the only writer that may change them. */
export const STATE_TABLE = `${OWN_TABLE_PREFIX}applications`;

export const STATE_COLUMNS = 'application_id, epoch, position, restart_token, tables';

export interface StateRow {
  application_id: string;
  epoch: string | number;
  position: string | null;
  restart_token: string;
  tables: string;
}

export function parseState({ application_id, epoch, position, restart_token, tables }: StateRow): StoredState {
  const stored = { applicationId: application_id, epoch: String(epoch) };
  if (position === null) return { ...stored, state: undefined };
  const checkpoint = { position, restart: restart_token };
  return { ...stored, state: { checkpoint, tables: JSON.parse(tables) as ApplicationState['tables'] } };
}

/** Names the lock that a writer's connections hold, by which a newer writer finds them. */
export function lockDigest(stateTable: string, { application }: TargetSpec): Buffer {
  return createHash('sha256').update(`${stateTable} ${application}`).digest();
}

export function fenced({ application }: TargetSpec): TailraceError {
  const message = `A newer writer of ${application} has taken over the target.`;
  return new TailraceError('fenced', message, 'Run each extraction in one place only.');
}

const EVICTION_WAIT_MS = 30_000;

/** Repeats `attempt`, which ends the older writer's connections, until it says that none is left. */
export async function evict({ application }: TargetSpec, attempt: () => Promise<boolean>): Promise<void> {
  for (const deadline = Date.now() + EVICTION_WAIT_MS; Date.now() < deadline; await sleep(20)) {
    if (await attempt()) return;
  }
  throw new TailraceError(
    'busy',
    `An older writer of ${application} still holds its fence in the target.`,
    'It may be rolling back a large transaction. If it runs as another database user, stop it.',
  );
}
