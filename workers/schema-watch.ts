import { setTimeout as sleep } from 'node:timers/promises';
import { SchemaWatcher } from '@/server/control/schema-changes/watcher';
import { readRevisions } from '@/server/control/workers/revisions';
import { pause } from './beat';
import { FaultNotice } from './fault-notice';

const INTERVAL_MS = 10_000;
/** With thousands of tables a look is slow, and looks are spaced out to keep them to this share of the time. */
const TIME_SHARE = 0.02;
const LONGEST_PAUSE_MS = 300_000;

/** Watches the catalogue of every group's source, or of one, until `stop`. A slow source holds up no other. */
export async function runSchemaWatch(stop: AbortSignal, say: (message: string) => void, only?: string): Promise<void> {
  const watched = new Map<string, { watcher: SchemaWatcher; fault: FaultNotice; dueAtMs: number }>();
  const look = async (group: string, revision: number) => {
    const entry = watched.get(group) ?? {
      watcher: new SchemaWatcher(group),
      fault: new FaultNotice(`The tables of ${group} cannot be watched`, (message) => stop.aborted || say(message)),
      dueAtMs: 0,
    };
    if (entry.dueAtMs > Date.now()) return;
    watched.set(group, Object.assign(entry, { dueAtMs: Infinity }));
    const startedMs = Date.now();
    await entry.fault.of(entry.watcher.look(revision));
    entry.dueAtMs = startedMs + Math.min((Date.now() - startedMs) / TIME_SHARE, LONGEST_PAUSE_MS);
  };
  const pending = new Set<Promise<void>>();
  const track = (work: Promise<void>) => {
    pending.add(work);
    void work.then(() => pending.delete(work));
  };
  const forget = (group: string) => {
    track(watched.get(group)!.watcher.close());
    watched.delete(group);
  };
  while (await pause(INTERVAL_MS, stop)) {
    const revisions = await readRevisions().catch(() => undefined);
    if (!revisions) continue;
    for (const group of watched.keys()) if (!revisions.has(group)) forget(group);
    for (const [group, revision] of revisions) if (group === (only ?? group)) track(look(group, revision));
  }
  for (const group of watched.keys()) forget(group);
  // One that waits for the source must not hold up a shutdown for long.
  await Promise.race([Promise.all(pending), sleep(INTERVAL_MS, undefined, { ref: false })]);
}
