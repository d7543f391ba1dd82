import { archiveLock, tendArchive } from '@/server/control/archive';
import { isLogHere } from '@/server/control/hosts/logs';
import { DbNull, fromJson, metadata } from '@/server/control/metadata';
import { isHeld, readWorker } from '@/server/control/workers/lease';
import { Alarm } from './alarm';
import { FaultNotice } from './fault-notice';
import type { RevisionWatch } from './revision-watch';

const POLL_MS = 5000;
/** Files grow old also while none is closed. */
const TENDING_MS = 10 * 60_000;

/** Keeps the archive of each group whose log is on this host, until `stop`. Without one, it only waits for a change. */
export async function runArchiver(watch: RevisionWatch, stop: AbortSignal, say: (message: string) => void) {
  const alarm = new Alarm();
  const tendedMs = new Map<string, number>();
  const faults = new Map<string, FaultNotice>();
  const running = new Map<string, Promise<void>>();
  let groups: string[] | undefined;
  const unwatch = watch.onChange(() => ((groups = undefined), tendedMs.clear(), alarm.ring()));
  stop.addEventListener('abort', alarm.ring);

  const tend = async (name: string) => {
    if (Date.now() - (tendedMs.get(name) ?? 0) < TENDING_MS && !(await hasWaitingFile(name))) return;
    const lock = await readWorker(archiveLock(name));
    if (lock && isHeld(lock)) return;
    tendedMs.set(name, Date.now());
    await tendArchive(name, stop).catch((error: unknown) => {
      tendedMs.delete(name);
      throw error;
    });
  };
  const faultOf = (name: string) =>
    faults.get(name) ?? faults.set(name, new FaultNotice(`archive of ${name}`, say)).get(name)!;

  while (!stop.aborted) {
    if (!groups) {
      // A change while they are read leaves `groups` undefined again.
      const reading: string[] = (groups = []);
      await archivedGroups().then(
        (names) => reading.push(...names),
        () => (groups = undefined),
      );
    }
    // Each by itself, so that one store's outage holds up no other.
    for (const name of groups ?? [])
      if (!running.has(name))
        running.set(
          name,
          faultOf(name)
            .of(tend(name))
            .finally(() => running.delete(name)),
        );
    await alarm.wait(groups?.length === 0 ? undefined : POLL_MS);
  }
  await Promise.all(running.values());
  unwatch();
}

async function archivedGroups(): Promise<string[]> {
  const { group, worker } = await metadata();
  const rows = await group.findMany({ select: { name: true, config: true, logStore: true } });
  const archived = rows.filter(({ config }) => fromJson<{ archive?: object }>(config).archive);
  // The last fault of an archive that has left the config.
  const { kind, name: startsWith } = archiveLock('');
  const notIn = archived.map(({ name }) => archiveLock(name).name);
  const where = { kind, name: { startsWith, notIn }, problem: { not: DbNull } };
  if (await worker.count({ where })) await worker.updateMany({ where, data: { problem: DbNull } });
  return archived.filter(isLogHere).map(({ name }) => name);
}

async function hasWaitingFile(name: string): Promise<boolean> {
  const { group, logFile } = await metadata();
  const { archivedThrough } = await group.findUniqueOrThrow({ where: { name }, select: { archivedThrough: true } });
  const where = { groupName: name, number: { gt: archivedThrough }, closedAt: { not: null } };
  return (await logFile.findFirst({ where, select: { number: true } })) !== null;
}
