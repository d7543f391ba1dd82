import type { Actor } from '@/server/control/actor';
import { metadata } from '@/server/control/metadata';
import { type WorkerStatus, workerStatuses } from '@/server/control/status';
import { type ConnectionView, connectionView } from './connection';

export interface WorkerView {
  worker: WorkerStatus;
  group: string;
  /** A Logger's source, or an application's target. */
  connection: ConnectionView;
}

export async function findWorker(actor: Actor, kind: string, name: string): Promise<WorkerView | null> {
  const worker = (await workerStatuses(actor)).find((status) => status.kind === kind && status.name === name);
  if (!worker) return null;
  const { group, application } = await metadata();
  if (kind === 'logger') {
    const row = await group.findUnique({ where: { name }, select: { connection: connectionView } });
    return row && { worker, group: name, connection: row.connection };
  }
  const row = await application.findUnique({ where: { name }, select: { groupName: true, target: connectionView } });
  return row && { worker, group: row.groupName, connection: row.target };
}
