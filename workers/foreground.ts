import { setTimeout as sleep } from 'node:timers/promises';
import { type Actor, authorize } from '@/server/control/actor';
import { fitsHere, placementOf, wrongHost } from '@/server/control/hosts/placement';
import type { Worker } from '@/server/control/metadata';
import { lookAtSource } from '@/server/control/schema-changes/watcher';
import {
  type KnownWorker,
  requireWorker,
  workerArguments,
  type WorkerId,
  workerKey,
} from '@/server/control/workers/identity';
import { isHeld, Lease, POLL_MS, readWorker } from '@/server/control/workers/lease';
import { TailraceError } from '@/server/errors';
import { RevisionWatch } from './revision-watch';
import { runSchemaWatch } from './schema-watch';
import { Supervisor, type SupervisorOptions } from './supervisor';

/** `apply` holds a Logger's lease for a moment. */
const CLAIM_ATTEMPTS = 5;

export type ForegroundOptions = Omit<SupervisorOptions, 'foreground' | 'request' | 'watch'>;

/** Runs one worker until it ends or is stopped, and throws if it fails. */
export async function runInForeground(
  actor: Actor,
  id: WorkerId,
  untilEnd: boolean,
  options: ForegroundOptions,
): Promise<void> {
  authorize(actor, 'operator');
  const worker = await requireHere(id);
  await lookAtSource(worker.group);
  const lease = await claim(worker);
  const ended = new AbortController();
  const watching = !untilEnd && worker.mode !== 'batch' && runSchemaWatch(ended.signal, () => undefined, worker.group);
  const watch = await new RevisionWatch().start();
  const problem = await new Supervisor(worker, lease, { ...options, watch, foreground: { untilEnd } }).run();
  watch.stop();
  ended.abort();
  await watching;
  if (problem) throw new TailraceError(problem.code, problem.message, problem.fix);
}

/** Throws as `runInForeground` would, for a worker that belongs elsewhere or is running. */
export async function requireRunnable(id: WorkerId): Promise<void> {
  const holder = await readWorker(await requireHere(id));
  if (holder && isHeld(holder)) throw alreadyRunning(id, holder);
}

async function requireHere({ kind, name }: WorkerId): Promise<KnownWorker> {
  const worker = await requireWorker(name, kind);
  const placement = await placementOf(worker);
  if (placement && !fitsHere(placement)) throw await wrongHost(worker, placement);
  return worker;
}

async function claim(worker: WorkerId): Promise<Lease> {
  for (let attempt = 0; attempt < CLAIM_ATTEMPTS; attempt++, await sleep(POLL_MS)) {
    const lease = await Lease.claim(worker);
    if (lease) return lease;
  }
  throw alreadyRunning(worker, await readWorker(worker));
}

export function alreadyRunning(worker: WorkerId, holder: Worker | null): TailraceError {
  const where = holder?.holderId ? `, under process ${holder.holderPid} on ${holder.holderHost}` : '';
  return new TailraceError(
    'already-running',
    `The ${workerKey(worker)} is already running${where}.`,
    `Leave it to run, or stop it first with \`tailrace stop ${workerArguments(worker)}\`.`,
  );
}
