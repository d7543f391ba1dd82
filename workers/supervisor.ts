import { logAccess } from '@/server/control/hosts/log-access';
import { isLogHere } from '@/server/control/hosts/logs';
import { fitsHere, type Placement, placementOf } from '@/server/control/hosts/placement';
import { handBackRequest } from '@/server/control/workers/commands';
import { type KnownWorker, workersOf } from '@/server/control/workers/identity';
import { type Lease, readWorker } from '@/server/control/workers/lease';
import { type Order, readOrder } from '@/server/control/workers/orders';
import { Recorder } from '@/server/control/workers/recorder';
import { type Problem, toProblem } from '@/server/errors';
import type { Activity } from '@/server/schemas/activity';
import { Alarm } from './alarm';
import type { RevisionWatch } from './revision-watch';
import { startWorker } from './worker-process';

const FIRST_BACK_OFF_MS = 250;
const LONGEST_BACK_OFF_MS = 30_000;
/** A worker that ran for this long starts its back-off afresh. */
const STEADY_MS = 10_000;
/** A run that is meant to end tries again only when something is briefly in its way, and only so often. */
const FINITE_RUN_RETRIES = 5;
/**
 * How often in a row it takes the log or the target back. Under its lease, a fence is most likely a predecessor's that
 * came late. One that keeps coming is another installation's.
 */
const FENCED_RETRIES = 2;
const METADATA_RETRY_MS = 1000;
const RETENTION_MS = 60_000;

export interface SupervisorOptions {
  /** In the foreground, a worker runs even if it is paused or in batch mode. */
  foreground?: { untilEnd: boolean };
  /** For one run that was asked for: the worker's count of starts at that time. Any later start ends it. */
  request?: number;
  watch: RevisionWatch;
  stop: AbortSignal;
  onActivity?(activity: Activity): void;
  onRetry(problem: Problem, delayMs: number): void;
}

interface Assignment extends Order {
  revision: number;
  placement?: Placement;
}

/** Sources and log files do not know whose they are, so the commands in their fixes say NAME and GROUP. */
function withNames(problem: Problem | undefined, { kind, name, group }: KnownWorker): Problem | undefined {
  const fill = (_: string, command: string, word: string) =>
    command + (word === 'GROUP' ? group : kind === 'logger' ? word : name);
  return problem && { ...problem, fix: problem.fix?.replace(/(`tailrace [a-z -]+ )(NAME|GROUP)\b/g, fill) };
}

/** Runs one worker under its lease: again after a passing fault, and afresh when its config changes. */
export class Supervisor {
  /** The revision of its group that it last acted on. */
  revision = 0;
  readonly #worker: KnownWorker;
  readonly #lease: Lease;
  readonly #options: SupervisorOptions;
  readonly #recorder: Recorder;
  readonly #stop: AbortSignal;
  readonly #alarm = new Alarm();
  #firstStarts?: number;
  #restarts = 0;
  #timesFenced = 0;
  #finished = false;

  constructor(worker: KnownWorker, lease: Lease, options: SupervisorOptions) {
    this.#worker = worker;
    this.#lease = lease;
    this.#options = options;
    this.#recorder = new Recorder(worker, lease);
    this.#stop = AbortSignal.any([options.stop, lease.lost]);
  }

  /** Ends when the worker has finished, is no longer wanted or needs a person. Then it gives the lease back. */
  async run(): Promise<Problem | undefined> {
    const unwatch = this.#options.watch.onChange(this.#alarm.ring);
    this.#stop.addEventListener('abort', this.#alarm.ring);
    const retention = setInterval(this.#recorder.expireLogFiles, RETENTION_MS);
    const problem = await this.#runWithBackOff();
    clearInterval(retention);
    unwatch();
    this.#stop.removeEventListener('abort', this.#alarm.ring);
    this.#recorder.ended(problem ? 'failed' : 'stopped', problem);
    await this.#recorder.close();
    const { request } = this.#options;
    if (request !== undefined && !problem && !this.#finished && !this.#lease.lost.aborted)
      await handBackRequest(this.#worker, request).catch(() => undefined);
    await this.#lease.release();
    return problem;
  }

  async #runWithBackOff(): Promise<Problem | undefined> {
    const { foreground } = this.#options;
    const finite = foreground && (foreground.untilEnd || this.#worker.mode === 'batch');
    for (let failures = 0; ; failures++) {
      const startedMs = Date.now();
      const problem = withNames(await this.#runUntilFault().catch(toProblem), this.#worker);
      this.#timesFenced = problem?.code === 'fenced' ? this.#timesFenced + 1 : 0;
      if (problem && this.#timesFenced > 0 && !finite) problem.retried = this.#timesFenced <= FENCED_RETRIES;
      if (!problem?.retried || (finite && (problem.code !== 'busy' || failures >= FINITE_RUN_RETRIES))) return problem;
      if (this.#stop.aborted) return undefined;
      if (Date.now() - startedMs > STEADY_MS) failures = 0;
      const delayMs = Math.min(FIRST_BACK_OFF_MS * 2 ** failures, LONGEST_BACK_OFF_MS);
      this.#restarts++;
      if (problem.code === 'disk-full') this.#recorder.expireLogFiles();
      this.#recorder.ended('starting', problem);
      this.#options.onRetry(problem, delayMs);
      const dueMs = Date.now() + delayMs;
      while (Date.now() < dueMs && !this.#stop.aborted && !this.#revised()) await this.#alarm.wait(dueMs - Date.now());
    }
  }

  async #runUntilFault(): Promise<Problem | undefined> {
    for (let assignment = await this.#assignment(); assignment && !this.#stop.aborted;) {
      const { spec, placement } = assignment;
      const log = { ...spec.log, ...(await logAccess(this.#worker, placement)) };
      if (!(await this.#lease.verify())) return undefined;
      this.#recorder.starting(assignment.revision, this.#restarts);
      const record = this.#recorder.recording(assignment);
      const child = startWorker(this.#worker, { ...spec, log }, (report) => {
        record(report);
        if (report.type === 'activity') this.#options.onActivity?.(report.activity);
      });
      const outcome = await this.#follow(assignment, child.ended);
      const problem = await child.stop();
      if (this.#stop.aborted) return problem;
      if (outcome === 'ended') {
        this.#finished = !problem;
        // It has reached one of the user's limits.
        if (!problem && !this.#options.foreground) this.#recorder.pause();
        return problem;
      }
      assignment = outcome;
    }
    return undefined;
  }

  /** Waits for the process to end, or for an assignment that it does not meet. */
  async #follow(current: Assignment, ended: Promise<unknown>): Promise<Assignment | 'ended' | undefined> {
    let running = true;
    void ended.then(() => ((running = false), this.#alarm.ring()));
    for (
      let unread = false;
      running && !this.#stop.aborted;
      await this.#alarm.wait(unread ? METADATA_RETRY_MS : undefined)
    ) {
      if (!unread && !this.#revised()) continue;
      try {
        const next = await this.#assignment();
        if (next?.digest !== current.digest) return next;
        this.#recorder.adopted(next.revision);
        unread = false;
      } catch {
        unread = true;
      }
    }
    return 'ended';
  }

  #revised(): boolean {
    return (this.#options.watch.revisionOf(this.#worker.group) ?? Infinity) > this.revision;
  }

  /** Undefined if the worker should not run. The revision is read first, so the order is at least as new. */
  async #assignment(): Promise<Assignment | undefined> {
    const { foreground, request = Infinity } = this.#options;
    const { kind, name, group } = this.#worker;
    const worker = (await workersOf(group)).find((known) => known.kind === kind && known.name === name);
    const row = await readWorker(this.#worker);
    if (!worker || !row || !(foreground ?? worker.ready)) return undefined;
    this.revision = worker.revision;
    if (row.starts > request) return undefined;
    this.#firstStarts ??= row.starts;
    if (foreground ? row.paused && row.starts > this.#firstStarts : row.paused || worker.mode === 'batch')
      return undefined;
    const placement = await placementOf(worker);
    if (!fitsHere(placement)) return undefined;
    const order = await readOrder(worker, foreground?.untilEnd ?? false);
    const logStore = placement && worker.mode !== 'real-time' && !isLogHere(placement) ? placement.logStore : 'here';
    return { ...order, digest: `${row.starts} ${logStore} ${order.digest}`, revision: worker.revision, placement };
  }
}
