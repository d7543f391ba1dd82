import type { KnownHost } from '@/server/control/hosts/roster';
import { hostName } from '@/server/control/hosts/this-host';
import type { Alert } from '@/server/control/metadata';
import type { Readings, WorkerReading, WorkflowReading } from '@/server/control/metrics/readings';
import { withoutRowData } from '@/server/control/metrics/row-free';
import { workerArguments, workerKey } from '@/server/control/workers/identity';
import { isInTouch } from '@/server/control/workers/lease';
import type { AlertLimits, Condition } from '@/server/schemas/alerts';
import { formatBytes, formatDuration } from '@/server/schemas/figures';
import { alertKey, type Finding } from './firing';

/** An alert resolves only this far inside its limit, so that a figure near the limit does not make it flap. */
const MARGIN = 0.8;
const HOUR_MS = 3_600_000;

/** `unknown` leaves an alert as it is, firing or not. */
type Verdict = Pick<Finding, 'message' | 'fix'> | 'unknown' | false;

interface Judging {
  limits: AlertLimits;
  nowMs: number;
  /** The alert, if this condition is firing for this subject. */
  alert: Alert | undefined;
}

type Rules<Reading> = Partial<Record<Condition, (reading: Reading, judging: Judging) => Verdict>>;

/** Every condition that holds. */
export function findTrouble(readings: Readings, limits: AlertLimits, firing: Map<string, Alert>): Finding[] {
  function judge<Reading>(rules: Rules<Reading>, subject: string, reading: Reading): Finding[] {
    return (Object.keys(rules) as Condition[]).flatMap((condition) => {
      const alert = firing.get(alertKey({ condition, subject }));
      const verdict = rules[condition]!(reading, { limits, nowMs: readings.nowMs, alert });
      const held = verdict === 'unknown' ? alert : verdict;
      return held ? [{ condition, subject, message: held.message, fix: held.fix }] : [];
    });
  }
  return [
    ...readings.workers.flatMap((worker) => judge(workerRules, workerKey(worker), worker)),
    ...readings.workflows.flatMap((workflow) => judge(workflowRules, `workflow ${workflow.name}`, workflow)),
    ...judge(diskRules, `host ${hostName()}`, readings.disk),
    ...readings.otherHosts.flatMap((host) =>
      judge(host.state === 'running' ? diskRules : hostRules, `host ${host.name}`, host),
    ),
  ];
}

/** The scheduler fires this one, since a run may catch up before the next look at the conditions. */
export function missedRun(workflow: string, dueAt: Date): Finding {
  return {
    condition: 'run-missed',
    subject: `workflow ${workflow}`,
    message: `The workflow ${workflow} missed its run of ${dueAt.toISOString().replace(/T(.*)\..*/, ' $1 UTC')}.`,
    fix: 'It runs once as soon as it can. Either no Listener was running, or the run before it had not ended.',
  };
}

const above = (value: number, limit: number, { alert }: Judging) => value > limit * (alert ? MARGIN : 1);
const below = (value: number, limit: number, { alert }: Judging) => value < limit / (alert ? MARGIN : 1);

const workerRules: Rules<WorkerReading> = {
  'worker-stopped'(worker, { limits, nowMs, alert }) {
    const { mode, state, downSinceMs, paused, problem } = worker;
    if (mode === 'batch' || downSinceMs === undefined) return false;
    if (state !== 'failed' && !alert && nowMs - downSinceMs < limits.stoppedSeconds * 1000) return false;
    const label = `The ${workerKey(worker)}`;
    const restart = `Start it with \`tailrace restart ${workerArguments(worker)}\`.`;
    if (paused) return { message: `${label} was stopped by a person.`, fix: restart };
    const { unplaced } = worker;
    if (unplaced) return { message: `${label} is not running. ${unplaced.message}`, fix: unplaced.fix };
    if (!problem) return { message: `${label} is not running.`, fix: restart };
    const { message, fix } = withoutRowData(problem);
    return { message: `${label} ${state === 'failed' ? 'has failed' : 'keeps failing'}. ${message}`, fix };
  },

  // A worker that is starting has yet to count its parked rows.
  'decision-needed': ({ decisions, state }) => decisions?.[0] ?? (state === 'starting' && 'unknown'),

  'archive-failing': ({ archiveFault }) => archiveFault ?? false,

  lag(worker, judging) {
    if (worker.mode === 'batch') return false;
    if (worker.lagMs === null) return 'unknown';
    return (
      above(worker.lagMs, judging.limits.lagSeconds * 1000, judging) && {
        message: `The ${workerKey(worker)} is ${formatDuration(worker.lagMs)} behind its source.`,
        fix: "See the worker's page for its rate and for what it is waiting for.",
      }
    );
  },

  'source-log-retained'(worker, judging) {
    if (worker.source === 'unknown') return 'unknown';
    const bytes = worker.source?.retainedBytes ?? 0;
    return (
      above(bytes, worker.sourceBudgetBytes, judging) && {
        message: `The source keeps ${formatBytes(bytes)} of its log for the ${workerKey(worker)}, against a budget of ${formatBytes(worker.sourceBudgetBytes)}.`,
        fix: "Get it running and caught up before the source's disk fills, or raise the group's sourceLog.gigabytes.",
      }
    );
  },

  'source-log-expiring'(worker, judging) {
    if (worker.source === 'unknown') return 'unknown';
    const { expiresInMs = Infinity, headroomBytes = Infinity, retainedBytes = 0 } = worker.source ?? {};
    const when = below(expiresInMs, judging.limits.expiryHours * HOUR_MS, judging)
      ? `in ${formatDuration(Math.max(0, expiresInMs))}`
      : below(headroomBytes, retainedBytes, judging) && `after ${formatBytes(Math.max(0, headroomBytes))} more`;
    return (
      when !== false && {
        message: `The source drops log that the ${workerKey(worker)} still needs ${when}.`,
        fix: 'Get it running and caught up, or have the source keep more of its log. Otherwise its tables need a reload.',
      }
    );
  },

  'log-expiring'(worker, judging) {
    const { expiresInMs = Infinity, sizeShare = 0 } = worker.unread ?? {};
    const when = below(expiresInMs, judging.limits.expiryHours * HOUR_MS, judging)
      ? `in ${formatDuration(Math.max(0, expiresInMs))}`
      : above(sizeShare, 0.75, judging) && `soon: they take ${Math.round(sizeShare * 100)}% of the size limit`;
    return (
      when !== false && {
        message: `Retention deletes log files that the ${workerKey(worker)} has not read ${when}.`,
        fix: "Run it, or raise the group's retention. Otherwise its tables need a reload.",
      }
    );
  },
};

const workflowRules: Rules<WorkflowReading> = {
  'run-failed'({ name, lastEnded }) {
    const step = lastEnded?.steps.find(({ state }) => state === 'failed');
    if (!step) return false;
    const { message, fix } = withoutRowData(step.error!);
    return {
      message: `Run ${lastEnded!.id} of the workflow ${name} failed at the ${workerKey(step)}. ${message}`,
      fix,
    };
  },

  'run-missed'({ lastSuccessAt }, { alert }) {
    return alert && lastSuccessAt && lastSuccessAt >= alert.firedAt ? false : 'unknown';
  },
};

const hostRules: Rules<KnownHost> = {
  'host-lost'({ name, state, seenAt }, { limits, nowMs }) {
    if (!isInTouch()) return 'unknown';
    return (
      state === 'lost' &&
      nowMs - seenAt!.getTime() > limits.stoppedSeconds * 1000 && {
        message: `The Listener on ${name} has fallen silent.`,
        fix: `Start it again. If the host is gone for good, run \`tailrace hosts forget ${name}\`.`,
      }
    );
  },
};

const diskRules: Rules<Readings['disk']> = {
  'low-disk'({ freeBytes, totalBytes }, judging) {
    const percent = (100 * freeBytes) / totalBytes;
    return (
      below(percent, judging.limits.diskFreePercent, judging) && {
        message: `The disk that holds the log files has ${formatBytes(freeBytes)} free, ${Math.floor(percent)}% of its size.`,
        fix: "Free some space, or shorten the groups' retention. On a full disk, capture pauses and source log piles up.",
      }
    );
  },
};
