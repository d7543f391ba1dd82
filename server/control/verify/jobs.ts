import { type Actor, authorize, hasRole } from '@/server/control/actor';
import { requireApplication } from '@/server/control/applications';
import { audit } from '@/server/control/audit';
import { fromJson, metadata, toJson, type Verification } from '@/server/control/metadata';
import { problemFor } from '@/server/control/metrics/row-free';
import { isHeld, Lease, lockOf, readWorker } from '@/server/control/workers/lease';
import { type Problem, TailraceError, toProblem } from '@/server/errors';
import { type Outcome, unmended, type VerifyProgress } from '@/server/schemas/verification';

const SYNC_MS = 500;
const KEPT_JOBS = 50;

export type JobKind = 'verify' | 'repair' | 'cutover';
export type JobState = 'running' | 'equal' | 'repaired' | 'differs' | 'cut-over' | 'failed' | 'cancelled';

export interface JobContext {
  signal: AbortSignal;
  onProgress: (progress: VerifyProgress) => void;
}

/** A verification or a cutover that has its record, and is the only one of its extraction. */
export interface Job {
  id: number;
  /** Stores how it ended, and then returns or throws that. Must be called, once. */
  run(watcher?: Partial<JobContext>): Promise<Outcome>;
}

export interface JobView {
  id: number;
  kind: JobKind;
  state: JobState;
  actor: string;
  startedAt: string;
  endedAt: string | null;
  progress: VerifyProgress | null;
  outcome: Outcome | null;
  error: Problem | null;
}

const jobLock = (name: string) => lockOf(`verify ${name}`);

export async function beginJob(
  actor: Actor,
  name: string,
  kind: JobKind,
  work: (context: JobContext) => Promise<Outcome>,
): Promise<Job> {
  const lease = await Lease.claim(jobLock(name));
  if (!lease) {
    throw new TailraceError(
      'already-running',
      `${name} is already being verified or cut over.`,
      `Let that end, or cancel it with \`tailrace verify ${name} --cancel\`.`,
    );
  }
  const id = await createRecord(actor, name, kind).catch(async (error: unknown) => {
    await lease.release();
    throw error;
  });
  const { verification } = await metadata();
  const run: Job['run'] = async (watcher = {}) => {
    const cancelled = new AbortController();
    const signal = AbortSignal.any([cancelled.signal, lease.lost, ...(watcher.signal ? [watcher.signal] : [])]);
    let progress: VerifyProgress = { stage: 'starting' };
    const sync = async () => {
      const where = { id, cancelledBy: null };
      if ((await verification.updateMany({ where, data: { progress: toJson(progress) } })).count === 0)
        cancelled.abort();
    };
    const timer = setInterval(() => void sync().catch(() => undefined), SYNC_MS);
    const end = (state: JobState, data: { outcome?: ReturnType<typeof toJson>; problem?: ReturnType<typeof toJson> }) =>
      verification.updateMany({ where: { id }, data: { ...data, state, endedAt: new Date() } });
    try {
      const outcome = await work({
        signal,
        onProgress: (latest) => ((progress = latest), watcher.onProgress?.(latest)),
      });
      await end(stateOf(outcome), { outcome: toJson(outcome) });
      return outcomeFor(actor, outcome);
    } catch (error) {
      await (signal.aborted ? end('cancelled', {}) : end('failed', { problem: toJson(toProblem(error)) }));
      throw signal.aborted ? new TailraceError('cancelled', `The ${kind} of ${name} was cancelled.`) : error;
    } finally {
      clearInterval(timer);
    }
  };
  return { id, run: (watcher) => lease.holding(() => run(watcher)) };
}

/** Runs a job in this process, for a caller that follows it by its record. */
export function inBackground(job: Job): { id: number } {
  void job.run().catch(() => undefined);
  return { id: job.id };
}

export async function cancelJob(actor: Actor, name: string): Promise<void> {
  authorize(actor, 'operator');
  const [newest] = await listJobs(actor, name, 1);
  if (newest?.state !== 'running')
    throw new TailraceError('not-found', `${name} is not being verified.`, 'It may just have ended.');
  if (newest.kind !== 'verify') authorize(actor, 'dba');
  await (await metadata()).verification.updateMany({ where: { id: newest.id }, data: { cancelledBy: actor.name } });
  await audit(actor, `cancel ${newest.kind}`, `extraction ${name}`);
}

/** Newest first. */
export async function listJobs(actor: Actor, name: string, take = KEPT_JOBS): Promise<JobView[]> {
  authorize(actor, 'viewer');
  const { row } = await requireApplication(name);
  // A job ends before it gives up its lock, so one that had no lock before it was read has died.
  const isLocked = async () => {
    const lock = await readWorker(jobLock(name));
    return lock !== null && isHeld(lock);
  };
  const wasLocked = await isLocked();
  const { verification } = await metadata();
  const jobs = await verification.findMany({ where: { applicationId: row.id }, orderBy: { id: 'desc' }, take });
  const isAlive = wasLocked || (await isLocked());
  return jobs.map((job, at) => viewOf(actor, job, isAlive && at === 0));
}

async function createRecord(actor: Actor, name: string, kind: JobKind): Promise<number> {
  const { verification } = await metadata();
  const applicationId = (await requireApplication(name)).row.id;
  const [oldest] = await verification.findMany({
    where: { applicationId },
    orderBy: { id: 'desc' },
    select: { id: true },
    skip: KEPT_JOBS - 1,
    take: 1,
  });
  if (oldest) await verification.deleteMany({ where: { applicationId, id: { lte: oldest.id } } });
  await audit(actor, kind, `extraction ${name}`);
  return (await verification.create({ data: { applicationId, kind, actor: actor.name, state: 'running' } })).id;
}

function stateOf(outcome: Outcome): JobState {
  if (outcome.cutover) return 'cut-over';
  if (unmended(outcome) > 0) return 'differs';
  return outcome.tables.some(({ repaired }) => repaired > 0) ? 'repaired' : 'equal';
}

function outcomeFor(actor: Actor, outcome: Outcome): Outcome {
  if (hasRole(actor, 'dba')) return outcome;
  return { ...outcome, tables: outcome.tables.map(({ samples: _, ...counts }) => counts) };
}

const DIED = new TailraceError(
  'busy',
  'The process that ran it has ended.',
  'Start it again. If the extraction was left stopped, restart that.',
);

function viewOf(actor: Actor, job: Verification, isAlive: boolean): JobView {
  const died = job.state === 'running' && !isAlive;
  const [outcome, problem] = [fromJson<Outcome | null>(job.outcome), fromJson<Problem | null>(job.problem)];
  return {
    id: job.id,
    kind: job.kind as JobKind,
    state: died ? 'failed' : (job.state as JobState),
    actor: job.actor,
    startedAt: job.startedAt.toISOString(),
    endedAt: job.endedAt?.toISOString() ?? null,
    progress: job.state === 'running' && !died ? fromJson<VerifyProgress | null>(job.progress) : null,
    outcome: outcome && outcomeFor(actor, outcome),
    error: died ? toProblem(DIED) : problem && problemFor(actor, problem),
  };
}
