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
}

export const workerKey = ({ kind, name }: { kind: string; name: string }) => `${kind} ${name}`;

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
      applications: { select: { name: true, kind: true, mode: true }, orderBy: { name: 'asc' } },
    },
  });
  return groups.flatMap(({ name: group, mode, revision, applications }): KnownWorker[] => [
    { kind: 'logger', name: group, group, mode, revision },
    ...applications.map((application) => ({ ...application, kind: application.kind as WorkerKind, group, revision })),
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
