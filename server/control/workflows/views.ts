import { problemFor } from '@/server/control/metrics/row-free';
import { type Actor, authorize } from '@/server/control/actor';
import { fromJson, metadata, type Workflow, type WorkflowRun } from '@/server/control/metadata';
import { compareNames } from '@/server/control/views/names';
import { type Cursor, type Slice, sliceOf } from '@/server/control/views/paging';
import { workersOf } from '@/server/control/workers/identity';
import {
  type RunState,
  type RunTrigger,
  type Step,
  STEP_KINDS,
  stepKinds,
  type StepRun,
  stepsOf,
  workerOfStep,
  type WorkflowConfig,
} from '@/server/schemas/workflow';
import { checkSchedule, describeSchedule, nextRuns, type Schedule } from './schedule';
import { configOf, scheduleOf } from './stored';

const SHOWN_RUNS = 5;
const EXPORT_BATCH = 500;

export interface RunView {
  id: number;
  workflow: string;
  state: RunState;
  trigger: RunTrigger;
  /** Who started it by hand. */
  actor: string | null;
  cancelledBy: string | null;
  dueAt: string;
  startedAt: string | null;
  endedAt: string | null;
  /** So far, while it runs. */
  durationMs: number | null;
  /** Delivered by its extractions and publishers, or logged if it has none. */
  rows: number;
  error: StepRun['error'] | null;
  steps: StepRun[];
}

export interface WorkflowView extends Omit<WorkflowConfig, 'steps' | 'schedule'> {
  name: string;
  steps: Step[];
  schedule: string | null;
  /** The schedule in plain words. */
  description: string | null;
  paused: boolean;
  /** The first may be past: it is then waiting for a Listener, or for the run before it. */
  nextRuns: string[];
  lastRun: RunView | null;
}

export async function listWorkflows(actor: Actor): Promise<WorkflowView[]> {
  authorize(actor, 'viewer');
  const rows = await (await metadata()).workflow.findMany();
  return Promise.all(rows.sort((a, b) => compareNames(a.name, b.name)).map((row) => viewOf(actor, row, 1)));
}

export async function getWorkflow(actor: Actor, name: string): Promise<WorkflowView | null> {
  authorize(actor, 'viewer');
  const row = await (await metadata()).workflow.findUnique({ where: { name } });
  return row && viewOf(actor, row, SHOWN_RUNS);
}

export function previewSchedule(actor: Actor, schedule: Schedule): { description: string; nextRuns: string[] } {
  authorize(actor, 'viewer');
  checkSchedule(schedule);
  const times = nextRuns(schedule, SHOWN_RUNS);
  return { description: describeSchedule(schedule), nextRuns: times.map((time) => time.toISOString()) };
}

/** Every step that a workflow could have. */
export async function possibleSteps(actor: Actor): Promise<Step[]> {
  authorize(actor, 'viewer');
  const workers = await workersOf();
  const where = { target: { kind: 'file' } };
  const writeFiles = await (await metadata()).application.findMany({ where, select: { name: true } });
  return stepKinds.flatMap((kind) =>
    workers
      .filter((worker) => worker.kind === workerOfStep({ kind, name: worker.name }).kind)
      .filter(({ mode }) => !STEP_KINDS[kind].batchOnly || mode === 'batch')
      .filter(({ name }) => kind !== 'verify' || !writeFiles.some((other) => other.name === name))
      .map(({ name }) => ({ kind, name })),
  );
}

/** Newest first, of one workflow or of all, removed ones included. */
export async function listRuns(
  actor: Actor,
  { workflow, ...cursor }: Cursor & { workflow?: string } = {},
): Promise<Slice<RunView>> {
  authorize(actor, 'viewer');
  const { workflowRun } = await metadata();
  const slice = await sliceOf(
    cursor,
    (id, order, take) => workflowRun.findMany({ where: { workflowName: workflow, id }, orderBy: { id: order }, take }),
    ({ id }) => id,
  );
  return { ...slice, items: slice.items.map((run) => runViewOf(actor, run)) };
}

export async function getRun(actor: Actor, id: number): Promise<RunView | null> {
  authorize(actor, 'viewer');
  const run = await (await metadata()).workflowRun.findUnique({ where: { id } });
  return run && runViewOf(actor, run);
}

/** The whole history, oldest first. */
export function exportRuns(actor: Actor, workflow?: string): AsyncIterable<RunView[]> {
  authorize(actor, 'viewer');
  return (async function* () {
    const { workflowRun } = await metadata();
    for (let after = 0; ;) {
      const where = { workflowName: workflow, id: { gt: after } };
      const runs = await workflowRun.findMany({ where, orderBy: { id: 'asc' }, take: EXPORT_BATCH });
      if (runs.length === 0) return;
      yield runs.map((run) => runViewOf(actor, run));
      after = runs.at(-1)!.id;
    }
  })();
}

async function viewOf(actor: Actor, row: Workflow, shownRuns: number): Promise<WorkflowView> {
  const config = configOf(row);
  const schedule = scheduleOf(config);
  const { workflowRun } = await metadata();
  const last = await workflowRun.findFirst({ where: { workflowName: row.name }, orderBy: { id: 'desc' } });
  const later = schedule && row.nextRunAt && shownRuns > 1 ? nextRuns(schedule, shownRuns) : [];
  const times = row.nextRunAt ? [row.nextRunAt, ...later.filter((time) => time > row.nextRunAt!)] : [];
  return {
    ...config,
    name: row.name,
    steps: stepsOf(config),
    schedule: schedule?.schedule ?? null,
    description: schedule ? describeSchedule(schedule) : null,
    paused: row.paused,
    nextRuns: times.slice(0, shownRuns).map((time) => time.toISOString()),
    lastRun: last && runViewOf(actor, last),
  };
}

function runViewOf(actor: Actor, run: WorkflowRun): RunView {
  const steps = fromJson<StepRun[]>(run.steps).map((step) => ({
    ...step,
    error: step.error && problemFor(actor, step.error),
  }));
  const delivering = steps.filter(({ kind }) => kind === 'extraction' || kind === 'publisher');
  return {
    id: run.id,
    workflow: run.workflowName,
    state: run.state as RunState,
    trigger: run.trigger as RunTrigger,
    actor: run.actor,
    cancelledBy: run.state === 'succeeded' ? null : run.cancelledBy,
    dueAt: run.dueAt.toISOString(),
    startedAt: run.startedAt?.toISOString() ?? null,
    endedAt: run.endedAt?.toISOString() ?? null,
    durationMs: run.startedAt && (run.endedAt ?? new Date()).getTime() - run.startedAt.getTime(),
    rows: (delivering.length > 0 ? delivering : steps).reduce((sum, { rows }) => sum + rows, 0),
    error: steps.find(({ state }) => state === 'failed' || state === 'retrying')?.error ?? null,
    steps,
  };
}
