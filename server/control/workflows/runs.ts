import { type Actor, authorize } from '@/server/control/actor';
import { audit } from '@/server/control/audit';
import { fromJson, isDuplicate, metadata, toJson, type Workflow, type WorkflowRun } from '@/server/control/metadata';
import { withdrawRun } from '@/server/control/workers/commands';
import { workerKey, workersOf } from '@/server/control/workers/identity';
import { Lease, lockOf } from '@/server/control/workers/lease';
import { TailraceError } from '@/server/errors';
import { type RunState, type RunTrigger, type StepRun, stepsOf } from '@/server/schemas/workflow';
import { configOf, nextRunOf, requireWorkflow } from './stored';

/** A run that starts later than this after its time was missed. */
export const GRACE_MS = 60_000;

/** The right to carry out a workflow's run. */
export function claimWorkflow(name: string): Promise<Lease | undefined> {
  return Lease.claim(lockOf(`workflow ${name}`));
}

export async function activeRun(name: string): Promise<WorkflowRun | null> {
  return (await metadata()).workflowRun.findUnique({ where: { activeName: name } });
}

/** Queues a run for the Listener, and returns its number. */
export async function startRun(actor: Actor, name: string): Promise<number> {
  authorize(actor, 'operator');
  const data = newRun(await requireWorkflow(name), 'hand', new Date());
  const { workflowRun } = await metadata();
  const run = await workflowRun.create({ data: { ...data, actor: actor.name } }).catch((error: unknown) => {
    throw isDuplicate(error) ? alreadyRunning(name) : error;
  });
  await audit(actor, 'run', `workflow ${name}`, { after: { run: run.id } });
  return run.id;
}

export function alreadyRunning(name: string): TailraceError {
  return new TailraceError(
    'already-running',
    `The workflow ${name} is already running, and its runs never overlap.`,
    `Let that run end, or cancel it with \`tailrace workflow cancel ${name}\`.`,
  );
}

/**
 * Queues one run for all that are due, and moves the schedule on. Nothing happens while another run is under way, or if
 * another Listener was first.
 */
export async function queueDueRun(workflow: Workflow, nowMs = Date.now()): Promise<boolean> {
  const { name, nextRunAt } = workflow;
  const data = newRun(workflow, nowMs - nextRunAt!.getTime() > GRACE_MS ? 'catch-up' : 'schedule', nextRunAt!);
  const next = nextRunOf(configOf(workflow));
  const database = await metadata();
  try {
    return await database.$transaction(async (transaction) => {
      const { count } = await transaction.workflow.updateMany({
        where: { name, nextRunAt },
        data: { nextRunAt: next },
      });
      if (count === 1) await transaction.workflowRun.create({ data });
      return count === 1;
    });
  } catch (error) {
    if (isDuplicate(error)) return false;
    throw error;
  }
}

/** What the step in progress has committed stays, and the next run goes on from there. */
export async function cancelRun(actor: Actor, name: string): Promise<number> {
  authorize(actor, 'operator');
  const workflow = await requireWorkflow(name);
  const run = await activeRun(name);
  if (!run)
    throw new TailraceError('not-found', `The workflow ${name} is not running.`, 'Its run may just have ended.');
  const database = await metadata();
  await database.$transaction([
    database.workflowRun.updateMany({ where: { id: run.id, activeName: name }, data: { cancelledBy: actor.name } }),
    // A run that waited for this one would start at once, and undo the cancelling.
    database.workflow.updateMany({
      where: { name, nextRunAt: { lte: new Date() } },
      data: { nextRunAt: nextRunOf(configOf(workflow)) },
    }),
  ]);
  await audit(actor, 'cancel', `workflow ${name}`, { before: { run: run.id } });
  const lease = await claimWorkflow(name);
  await lease?.holding(async () => {
    await stopAbandonedStep(run);
    await endRun(run.id, 'cancelled', fromJson<StepRun[]>(run.steps));
  });
  return run.id;
}

/** A process that died during a run may have left a step going on another host. The caller holds the run's lease. */
export async function stopAbandonedStep(run: WorkflowRun): Promise<void> {
  const step = fromJson<StepRun[]>(run.steps).find(({ state }) => state === 'running');
  const worker = step && (await workersOf()).find((known) => workerKey(known) === workerKey(step));
  if (worker?.mode === 'batch') await withdrawRun(worker);
}

export async function endRun(id: number, state: RunState, steps: StepRun[]): Promise<void> {
  const endedAt = new Date();
  const ended = steps.map((step) =>
    step.state === 'running' || step.state === 'retrying'
      ? { ...step, state: 'cancelled', endedAt: endedAt.toISOString() }
      : step,
  );
  const { workflowRun } = await metadata();
  await workflowRun.updateMany({
    where: { id, activeName: { not: null } },
    data: { state, steps: toJson(ended), endedAt, activeName: null },
  });
}

/** Runs that fall due while it is paused are left out, and do not count as missed. */
export async function setSchedulePaused(actor: Actor, name: string, paused: boolean): Promise<void> {
  authorize(actor, 'operator');
  const row = await requireWorkflow(name);
  if (row.paused === paused) return;
  const { workflow } = await metadata();
  await workflow.update({ where: { name }, data: { paused, nextRunAt: paused ? null : nextRunOf(configOf(row)) } });
  await audit(actor, paused ? 'pause' : 'resume', `workflow ${name}`);
}

function newRun(workflow: Workflow, trigger: RunTrigger, dueAt: Date) {
  const steps = stepsOf(configOf(workflow)).map((step): StepRun => ({
    ...step,
    state: 'pending',
    attempts: 0,
    rows: 0,
  }));
  const { name } = workflow;
  return { workflowName: name, activeName: name, trigger, dueAt, state: 'queued', steps: toJson(steps) };
}
