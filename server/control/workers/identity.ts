import { notFound } from '@/server/control/groups';
import { metadata } from '@/server/control/metadata';
import type { WorkerKind } from '@/server/schemas/activity';

export interface WorkerId {
  kind: WorkerKind;
  /** The group's name for a Logger, and else the application's. */
  name: string;
}

export interface KnownWorker extends WorkerId {
  group: string;
  mode: string;
  /** Its group's. */
  revision: number;
  /** False while `apply` has yet to give it a place in the source's log. */
  ready: boolean;
}

export const workerKey = ({ kind, name }: { kind: string; name: string }) => `${kind} ${name}`;

/** What names it to `tailrace stop` and `tailrace restart`. */
export const workerArguments = ({ kind, name }: WorkerId) => (kind === 'logger' ? `${name} --logger` : name);

/** Each Logger, followed by the applications of its group. */
export async function workersOf(groupName?: string): Promise<KnownWorker[]> {
  const groups = await (
    await metadata()
  ).group.findMany({
    where: { name: groupName },
    orderBy: { name: 'asc' },
    select: {
      name: true,
      mode: true,
      revision: true,
      origin: true,
      applications: { select: { name: true, kind: true, mode: true, origin: true }, orderBy: { name: 'asc' } },
    },
  });
  return groups.flatMap(({ name: group, mode, revision, origin, applications }): KnownWorker[] => [
    { kind: 'logger', name: group, group, mode, revision, ready: origin !== null },
    ...applications.map(({ kind, origin: own, ...application }) => {
      const ready = (application.mode === 'real-time' ? own : origin) !== null;
      return { ...application, kind: kind as WorkerKind, group, revision, ready };
    }),
  ]);
}

/** Without a kind, an application is preferred to a group of the same name. */
export async function requireWorker(name: string, kind?: WorkerKind): Promise<KnownWorker> {
  const workers = (await workersOf()).filter((worker) => (kind ?? worker.kind) === worker.kind);
  const named = workers.filter((worker) => worker.name === name);
  const found = named.find((worker) => worker.kind !== 'logger') ?? named[0];
  if (found) return found;
  throw notFound(kind === 'logger' ? 'group' : (kind ?? 'extraction, publisher or group'), name, workers);
}
