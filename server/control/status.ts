import { qualifiedName } from '@/server/changes/table';
import type { Problem } from '@/server/errors';
import type { Activity, WorkerKind, WorkerState } from '@/server/schemas/activity';
import { type Actor, authorize } from './actor';
import { fromJson, metadata, type Worker } from './metadata';
import { problemFor } from './metrics/row-free';
import { condenseFullNote } from './registrations';
import { type KnownWorker, workerKey, workersOf } from './workers/identity';
import { isHeld } from './workers/lease';

export interface WorkerStatus {
  kind: WorkerKind;
  name: string;
  state: WorkerState;
  /** Null unless it is running. */
  lagMs: number | null;
  rowsPerSecond: number;
  /** With any state but `failed`, the worker tries again by itself. */
  error: string | null;
  fix: string | null;
  restarts: number;
  mode: string;
  /** A person has stopped it. */
  paused: boolean;
  activity: Activity | null;
  /** What it leaves undone on purpose. */
  notes: { message: string; fix: string }[];
}

export async function workerStatuses(actor: Actor): Promise<WorkerStatus[]> {
  authorize(actor, 'viewer');
  const rows = new Map((await (await metadata()).worker.findMany()).map((row) => [workerKey(row), row]));
  const skipped = await (await metadata()).registration.findMany({ where: { status: 'active', condense: 'full' } });
  return (await workersOf()).map((worker) => {
    const tables = skipped.filter(({ groupName }) => worker.kind === 'logger' && groupName === worker.name);
    const notes = tables.map(({ schemaName: schema, tableName: name }) =>
      condenseFullNote(qualifiedName({ schema, name })),
    );
    return { ...statusOf(actor, worker, rows.get(workerKey(worker))), notes };
  });
}

function statusOf(
  actor: Actor,
  { kind, name, mode }: KnownWorker,
  row: Worker | undefined,
): Omit<WorkerStatus, 'notes'> {
  // A killed supervisor leaves its last state behind.
  const state = row && (row.state === 'failed' || isHeld(row)) ? (row.state as WorkerState) : 'stopped';
  const activity = fromJson<Activity | null>(row?.activity ?? null);
  const problem = row?.problem ? problemFor(actor, fromJson<Problem>(row.problem)) : null;
  return {
    kind,
    name,
    state,
    lagMs: state === 'running' ? (activity?.lagMs ?? 0) : null,
    rowsPerSecond: state === 'running' || state === 'loading' ? (activity?.rowsPerSecond ?? 0) : 0,
    error: problem?.message ?? null,
    fix: problem?.fix ?? null,
    restarts: row?.restarts ?? 0,
    mode,
    paused: row?.paused ?? false,
    activity,
  };
}
