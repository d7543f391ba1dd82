import { setTimeout as sleep } from 'node:timers/promises';
import { SchemaWatcher } from '@/server/control/schema-changes/watcher';
import { readRevisions } from '@/server/control/workers/revisions';
import { messageOf } from '@/server/errors';

const INTERVAL_MS = 10_000;
/** With thousands of tables a look is slow, and looks are spaced out to keep them to this share of the time. */
const TIME_SHARE = 0.02;
const LONGEST_PAUSE_MS = 300_000;

/** Watches the catalogue of every group's source, or of one, until `stop`. A slow source holds up no other. */
export async function runSchemaWatch(stop: AbortSignal, say: (message: string) => void, only?: string): Promise<void> {
  const watched = new Map<string, { watcher: SchemaWatcher; dueAtMs: number; fault?: string }>();
  const look = async (group: string, revision: number) => {
    const entry = watched.get(group) ?? { watcher: new SchemaWatcher(group), dueAtMs: 0 };
    if (entry.dueAtMs > Date.now()) return;
    watched.set(group, Object.assign(entry, { dueAtMs: Infinity }));
    const startedMs = Date.now();
    const fault = await entry.watcher.look(revision).then(() => undefined, messageOf);
    if (fault !== undefined && fault !== entry.fault && !stop.aborted)
      say(`The tables of ${group} cannot be watched: ${fault}`);
    Object.assign(entry, {
      fault,
      dueAtMs: startedMs + Math.min((Date.now() - startedMs) / TIME_SHARE, LONGEST_PAUSE_MS),
    });
  };
  const looks = new Set<Promise<void>>();
  while (await sleep(INTERVAL_MS, true, { signal: stop }).catch(() => false)) {
    for (const [group, revision] of await readRevisions().catch(() => [])) {
      if (group !== (only ?? group)) continue;
      const looking = look(group, revision).finally(() => looks.delete(looking));
      looks.add(looking);
    }
  }
  // One that waits for the source must not hold up a shutdown for long.
  await Promise.race([Promise.all(looks), sleep(INTERVAL_MS, undefined, { ref: false })]);
}
