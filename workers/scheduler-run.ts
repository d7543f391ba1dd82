import { type Actor, authorize } from '@/server/control/actor';
import { fromJson, metadata, toJson, type WorkflowRun } from '@/server/control/metadata';
import type { Lease } from '@/server/control/workers/lease';
import {
  activeRun,
  alreadyRunning,
  claimWorkflow,
  endRun,
  startRun,
  stopAbandonedStep,
} from '@/server/control/workflows/runs';
import { configOf, requireWorkflow } from '@/server/control/workflows/stored';
import { type ErrorCode, toProblem } from '@/server/errors';
import type { RunState, StepRun, WorkflowConfig } from '@/server/schemas/workflow';
import { pause } from './beat';
import { type StepContext, stepRunners } from './scheduler-steps';

/** How often a run stores its progress and looks whether it was cancelled. */
const SYNC_MS = 500;
/** Besides the faults that any worker retries: another workflow may be running the same step. */
const ALSO_RETRIED: ErrorCode[] = ['already-running', 'timeout'];

export interface RunOptions {
  /** Leaves the run unfinished, for the next Listener to take up. */
  stop: AbortSignal;
  onStep?(step: StepRun): void;
}

/**
 * Carries out the workflow's unfinished run, from its first unfinished step, under a lease that the caller holds.
 * Returns how it ended, or nothing if it has not.
 */
export async function carryOutRun(name: string, lease: Lease, options: RunOptions): Promise<RunState | undefined> {
  const run = await activeRun(name);
  if (!run) return undefined;
  await stopAbandonedStep(run);
  const { workflow, workflowRun } = await metadata();
  const steps = fromJson<StepRun[]>(run.steps);
  const row = await workflow.findUnique({ where: { name } });
  if (!row || run.cancelledBy !== null) return end(run, 'cancelled', steps);

  const cancelled = new AbortController();
  const stop = AbortSignal.any([options.stop, lease.lost, cancelled.signal]);
  const where = { id: run.id, activeName: name };
  const sync = async () => {
    await workflowRun.updateMany({ where, data: { steps: toJson(steps) } });
    if ((await workflowRun.findFirst({ where }))?.cancelledBy !== null) cancelled.abort();
  };
  await workflowRun.updateMany({ where, data: { state: 'running', startedAt: run.startedAt ?? new Date() } });
  const timer = setInterval(() => void sync().catch(() => undefined), SYNC_MS);
  const context: StepContext = {
    actor: { name: run.actor ?? 'scheduler', role: 'operator' },
    stop,
    caughtUp: new Set(),
  };
  try {
    for (const step of steps.filter(({ state }) => state !== 'succeeded')) {
      if (!stop.aborted) await runStep(step, configOf(row), context, options);
      if (step.state !== 'succeeded') break;
    }
  } finally {
    clearInterval(timer);
  }

  if (lease.lost.aborted) return undefined;
  if (steps.every(({ state }) => state === 'succeeded')) return end(run, 'succeeded', steps);
  if (steps.some(({ state }) => state === 'failed')) return end(run, 'failed', steps);
  if (cancelled.signal.aborted) return end(run, 'cancelled', steps);
  await workflowRun.updateMany({ where, data: { state: 'queued', steps: toJson(steps) } });
  return undefined;
}

/** Runs a workflow in this process, and returns the run's number. `stop` cancels it. */
export async function runWorkflowHere(actor: Actor, name: string, options: RunOptions): Promise<number> {
  authorize(actor, 'operator');
  await requireWorkflow(name);
  const lease = await claimWorkflow(name);
  if (!lease) throw alreadyRunning(name);
  const cancelUnfinished = async () => {
    const run = await activeRun(name);
    if (!run || lease.lost.aborted) return;
    await (await metadata()).workflowRun.update({ where: { id: run.id }, data: { cancelledBy: actor.name } });
    await end(run, 'cancelled', fromJson<StepRun[]>(run.steps));
  };
  try {
    // A run that nobody is carrying out gives way, since this one does all of its work.
    await cancelUnfinished();
    const id = await startRun(actor, name);
    if (!(await carryOutRun(name, lease, options))) await cancelUnfinished();
    return id;
  } finally {
    await lease.release();
  }
}

async function end(run: WorkflowRun, state: RunState, steps: StepRun[]): Promise<RunState> {
  await endRun(run.id, state, steps);
  return state;
}

async function runStep(
  step: StepRun,
  { retries, retryDelaySeconds }: WorkflowConfig,
  context: StepContext,
  options: RunOptions,
): Promise<void> {
  const { stop } = context;
  const become = (state: StepRun['state']) => {
    step.state = state;
    if (state === 'succeeded' || state === 'failed') step.endedAt = new Date().toISOString();
    options.onStep?.(step);
  };
  step.startedAt ??= new Date().toISOString();
  for (let failures = 0; !stop.aborted; failures++) {
    step.attempts++;
    become('running');
    const problem = await stepRunners[step.kind](step, context).then(() => undefined, toProblem);
    if (stop.aborted) return;
    if (!problem) return become('succeeded');
    const { retried, ...error } = problem;
    step.error = error;
    if (failures >= retries || !(retried || ALSO_RETRIED.includes(error.code))) return become('failed');
    become('retrying');
    await pause(retryDelaySeconds * 1000, stop);
  }
}
