import { requireGroup } from '@/server/control/groups';
import type { KnownWorker } from '@/server/control/workers/identity';
import { TailraceError } from '@/server/errors';
import type { LogPlace } from '@/server/log/files';
import { requireWholeLog, settleLog } from './log-store';
import { isLogHere, peersOf } from './logs';
import type { Placement } from './placement';

/** What a worker that is about to start needs to reach its log, besides its order. */
export async function logAccess(worker: KnownWorker, placement: Placement | undefined): Promise<Partial<LogPlace>> {
  if (!placement || (worker.mode === 'real-time' && !placement.withLog)) return {};
  if (!placement.withLog) return { peers: await peersOf(await requireGroup(worker.group)) };
  const group = await settleLog(worker.group);
  if (!isLogHere(group.row)) throw new TailraceError('busy', `Another host has begun the log of ${worker.group}.`);
  if (worker.kind !== 'logger') return {};
  await requireWholeLog(group);
  // Read while the lease is held, so that a Logger that is held up before it starts cannot overtake its successor.
  return { afterEpoch: (await group.folder.list('epoch')).at(-1) ?? 0 };
}
