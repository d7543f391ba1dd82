import { qualifiedName } from '@/server/changes/table';
import type { Problem } from '@/server/errors';
import type { Activity, WorkerKind, WorkerState } from '@/server/schemas/activity';
import { type Actor, authorize } from './actor';
import { archiveLock } from './archive';
import { readPlacements, whyUnplaced } from './hosts/placement';
import { readHosts } from './hosts/roster';
import { fromJson, metadata, type Worker } from './metadata';
import { problemFor } from './metrics/row-free';
import { condenseFullNote } from './registrations';
import { type Decision, readDecisions } from './schema-changes/decisions';
import { type KnownWorker, workerKey, workersOf } from './workers/identity';
import { isHeld } from './workers/lease';

interface Note {
  message: string;
  fix: string;
}

export interface WorkerStatus {
  kind: WorkerKind;
  name: string;
  state: WorkerState;
  /** Where it runs. Null while nothing supervises it. */
  host: string | null;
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
  /** What it leaves undone on purpose, why no host takes it, and why its archive fails. */
  notes: Note[];
  /** What it leaves to a person while it runs on. */
  decisions?: Decision[];
  /** Two of those notes. */
  unplaced?: Note;
  archiveFault?: Note;
}

/** Each Logger, followed by the applications of its group. */
export async function workerStatuses(actor: Actor): Promise<WorkerStatus[]> {
  authorize(actor, 'viewer');
  const rows = new Map((await (await metadata()).worker.findMany()).map((row) => [workerKey(row), row]));
  const skipped = await (await metadata()).registration.findMany({ where: { status: 'active', condense: 'full' } });
  const workers = await workersOf();
  const isAway = (worker: KnownWorker, row = rows.get(workerKey(worker))) =>
    worker.mode !== 'batch' && !row?.paused && !(row && isHeld(row));
  const placements = workers.some((worker) => isAway(worker)) ? await readPlacements() : undefined;
  const hosts = placements?.size ? await readHosts() : [];
  const decisionsOf = await readDecisions();
  return workers.map((worker) => {
    const tables = skipped.filter(({ groupName }) => worker.kind === 'logger' && groupName === worker.name);
    const notes = tables.map(({ schemaName: schema, tableName: name }) =>
      condenseFullNote(qualifiedName({ schema, name })),
    );
    const placement = isAway(worker) ? placements?.get(workerKey(worker)) : undefined;
    const unplaced = placement && whyUnplaced(placement, hosts);
    const problem = worker.kind === 'logger' && rows.get(workerKey(archiveLock(worker.name)))?.problem;
    const archiveFault = problem ? archiveNote(fromJson<Problem>(problem)) : undefined;
    notes.push(...[unplaced, archiveFault].filter((note) => note !== undefined));
    const status = statusOf(actor, worker, rows.get(workerKey(worker)));
    const decisions = worker.kind === 'logger' ? undefined : decisionsOf(worker.name, status.activity);
    return { ...status, decisions, notes, unplaced, archiveFault };
  });
}

function archiveNote({ message, fix = '' }: Problem): Note {
  return { message: `Log files are not being archived, and stay on disk. ${message}`, fix };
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
    host: row && isHeld(row) ? row.holderHost : null,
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
