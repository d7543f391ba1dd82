import { setTimeout as sleep } from 'node:timers/promises';
import { type Actor, authorize } from '@/server/control/actor';
import { requireWorker, type WorkerId, workerKey } from '@/server/control/workers/identity';
import { Lease, POLL_MS, readWorker } from '@/server/control/workers/lease';
import { TailraceError } from '@/server/errors';
import { RevisionWatch } from './revision-watch';
import { Supervisor, type SupervisorOptions } from './supervisor';

/** `apply` holds a Logger's lease for a moment. */
const CLAIM_ATTEMPTS = 5;

/** Runs one worker until it ends or is stopped, and throws if it fails. */
export async function runInForeground(
  actor: Actor,
  { kind, name }: WorkerId,
  untilEnd: boolean,
  options: Omit<SupervisorOptions, 'foreground' | 'watch'>,
): Promise<void> {
  authorize(actor, 'operator');
  const worker = await requireWorker(name, kind);
  const lease = await claim(worker);
  const watch = await new RevisionWatch().start();
  const problem = await new Supervisor(worker, lease, { ...options, watch, foreground: { untilEnd } }).run();
  watch.stop();
  if (problem) throw new TailraceError(problem.code, problem.message, problem.fix);
}

async function claim(worker: WorkerId): Promise<Lease> {
  for (let attempt = 0; attempt < CLAIM_ATTEMPTS; attempt++, await sleep(POLL_MS)) {
    const lease = await Lease.claim(worker);
    if (lease) return lease;
  }
  const holder = await readWorker(worker);
  throw new TailraceError(
    'already-running',
    `The ${workerKey(worker)} is already running, under process ${holder?.holderPid} on ${holder?.holderHost}.`,
    `Leave it to run, or stop it first with \`tailrace stop ${worker.name}${worker.kind === 'logger' ? ' --logger' : ''}\`.`,
  );
}
