import { type Actor, authorize } from '@/server/control/actor';
import { metadata } from '@/server/control/metadata';
import { type WorkerStatus, workerStatuses } from '@/server/control/status';
import { type ConnectionView, connectionView } from './connection';
import { compareNames } from './names';

export interface Delivery {
  worker: WorkerStatus;
  target: ConnectionView;
}

/** A registration group: its source, its Logger, and the applications that deliver its changes. */
export interface Flow {
  group: string;
  source: ConnectionView;
  activeTables: number;
  logger: WorkerStatus;
  log: { files: number; bytes: number };
  deliveries: Delivery[];
}

export async function listFlows(actor: Actor): Promise<Flow[]> {
  authorize(actor, 'viewer');
  const database = await metadata();
  const [groups, logs, statuses] = await Promise.all([
    database.group.findMany({
      select: {
        name: true,
        connection: connectionView,
        applications: { select: { name: true, kind: true, target: connectionView } },
        _count: { select: { registrations: { where: { status: 'active' } } } },
      },
    }),
    database.logFile.groupBy({ by: ['groupName'], _count: true, _sum: { bytes: true } }),
    workerStatuses(actor),
  ]);
  const workers = new Map(statuses.map((status) => [`${status.kind}/${status.name}`, status]));
  const byName = (a: { name: string }, b: { name: string }) => compareNames(a.name, b.name);

  // Something added or removed between the reads above has no worker, and is left to the next call.
  return groups.sort(byName).flatMap((group) => {
    const logger = workers.get(`logger/${group.name}`);
    if (!logger) return [];
    const log = logs.find(({ groupName }) => groupName === group.name);
    return {
      group: group.name,
      source: group.connection,
      activeTables: group._count.registrations,
      logger,
      log: { files: log?._count ?? 0, bytes: Number(log?._sum.bytes ?? 0) },
      deliveries: group.applications.sort(byName).flatMap(({ name, kind, target }) => {
        const worker = workers.get(`${kind}/${name}`);
        return worker ? { worker, target } : [];
      }),
    };
  });
}
