import { isDeepStrictEqual } from 'node:util';
import { check } from '@/server/checks';
import { type Actor, authorize } from '@/server/control/actor';
import { audit } from '@/server/control/audit';
import {
  type Change,
  changeBetween,
  failedCheck,
  type SectionPlan,
  type SubjectCheck,
} from '@/server/control/config/changes';
import { badConfig, byName, type Definitions } from '@/server/control/config/definitions';
import { type ConfigDocument, parseConfig } from '@/server/control/config/document';
import { sourceSpecOf } from '@/server/control/groups';
import { metadata, toJson, type Workflow } from '@/server/control/metadata';
import { TailraceError } from '@/server/errors';
import { named } from '@/server/schemas/common';
import { connectionKind, isSqlTarget } from '@/server/schemas/connection-kind';
import { type Step, STEP_KINDS, stepsOf, type WorkflowConfig, workflowConfig } from '@/server/schemas/workflow';
import { usingSource } from '@/server/sources';
import { activeRun, cancelRun } from './runs';
import { checkSchedule, longestGapWithMissMs } from './schedule';
import { configOf, nextRunOf, requireWorkflow, scheduleOf } from './stored';

export interface WorkflowContext {
  /** As they will be once the document is applied. */
  all: Definitions;
  declared: Definitions;
  prune: boolean;
}

/** The `workflows` section of a config. */
export async function planWorkflows(
  actor: Actor,
  document: ConfigDocument,
  context: WorkflowContext,
): Promise<SectionPlan> {
  const written = (document.values as { workflows?: Record<string, object> }).workflows;
  const declared = new Map(Object.entries(parseConfig(named(workflowConfig), written, ['workflows'])));
  const stored = byName(await (await metadata()).workflow.findMany());
  const leftovers = [...stored.values()].filter(({ name }) => !declared.has(name));
  const kept = context.prune ? [] : leftovers.map((row) => [row.name, configOf(row)] as const);

  for (const [name, config] of declared) checkWorkflow(name, config, context.all);
  for (const [name, config] of kept) {
    for (const [at, step] of stepsOf(config).entries()) {
      if (context.declared.applications.has(step.name) && step.kind !== 'logger')
        checkStep(name, at, step, context.all);
    }
  }
  const changed = [...declared].flatMap(([name, config]) =>
    changeBetween('workflow', name, stored.has(name) ? configOf(stored.get(name)!) : undefined, config),
  );
  const action = context.prune ? 'remove' : 'keep';
  return {
    changes: [...changed, ...leftovers.map(({ name }): Change => ({ action, kind: 'workflow', name }))],
    checks: await checkRetention(new Map([...kept, ...declared]), new Set(declared.keys()), context),
    async apply() {
      for (const { name } of changed) await store(actor, name, written![name]!, stored.get(name));
      if (context.prune) for (const { name } of leftovers) await removeWorkflow(actor, name);
    },
  };
}

export async function exportWorkflows(): Promise<{ workflows?: Record<string, object> }> {
  const rows = await (await metadata()).workflow.findMany({ orderBy: { name: 'asc' } });
  if (rows.length === 0) return {};
  return { workflows: Object.fromEntries(rows.map(({ name, config }) => [name, config as object])) };
}

/** A run in progress is cancelled. Its history stays. */
export async function removeWorkflow(actor: Actor, name: string): Promise<void> {
  authorize(actor, 'dba');
  const { config } = await requireWorkflow(name);
  if (await activeRun(name)) await cancelRun(actor, name);
  await (await metadata()).workflow.deleteMany({ where: { name } });
  await audit(actor, 'remove', `workflow ${name}`, { before: config as object });
}

async function store(actor: Actor, name: string, written: object, before: Workflow | undefined): Promise<void> {
  const config = workflowConfig.parse(written);
  const rescheduled = !before || !isDeepStrictEqual(scheduleOf(configOf(before)), scheduleOf(config));
  const data = { config: toJson(written), ...(rescheduled && !before?.paused && { nextRunAt: nextRunOf(config) }) };
  await (await metadata()).workflow.upsert({ where: { name }, create: { name, ...data }, update: data });
  const change = { before: before?.config as object | undefined, after: written };
  await audit(actor, before ? 'update' : 'create', `workflow ${name}`, change);
}

function checkWorkflow(name: string, config: WorkflowConfig, all: Definitions): void {
  for (const [at, step] of stepsOf(config).entries()) checkStep(name, at, step, all);
  const schedule = scheduleOf(config);
  try {
    if (schedule) checkSchedule(schedule);
  } catch (error) {
    throw error instanceof TailraceError ? badConfig(['workflows', name, 'schedule'], error.message, error.fix) : error;
  }
}

function checkStep(workflow: string, at: number, { kind, name }: Step, all: Definitions): void {
  const { groups, applications, connections } = all;
  const { names, batchOnly } = STEP_KINDS[kind];
  const path = ['workflows', workflow, 'steps', at];
  const candidates = [...(names === 'group' ? groups : applications).values()].filter(
    (candidate) => !('kind' in candidate) || candidate.kind === names,
  );
  const found = candidates.find((candidate) => candidate.name === name);
  if (!found) {
    const others = candidates.length > 0 ? `, or use one of ${candidates.map((other) => other.name).join(', ')}` : '';
    throw badConfig(path, `There is no ${names} ${name}.`, `Define it under ${names}s${others}.`);
  }
  if (kind === 'verify' && !isSqlTarget(connectionKind(connections.get(applications.get(name)!.config.target)!.url)))
    throw badConfig(path, `The extraction ${name} writes files, so it has no rows to verify.`, 'Take the step out.');
  if (!batchOnly || found.config.mode === 'batch') return;
  throw badConfig(
    path,
    `The ${names} ${name} is in ${found.config.mode} mode, so it runs all the time.`,
    'Give it `mode: batch`, or take it out of the workflow.',
  );
}

/** A Logger in batch mode reads only when a workflow cycles it, and some sources drop their log by age. */
async function checkRetention(
  workflows: Map<string, WorkflowConfig>,
  declaredNames: Set<string>,
  { all, declared }: WorkflowContext,
): Promise<SubjectCheck[]> {
  const groupOf = ({ kind, name }: Step) =>
    kind === 'logger' ? name : kind !== 'verify' && all.applications.get(name)?.config.group;
  const checks: SubjectCheck[] = [];
  for (const { name: group, config } of all.groups.values()) {
    const cycling = [...workflows].filter(
      ([, workflow]) => workflow.schedule && stepsOf(workflow).some((step) => groupOf(step) === group),
    );
    const touched = declared.groups.has(group) || cycling.some(([name]) => declaredNames.has(name));
    if (config.mode !== 'batch' || cycling.length === 0 || !touched) continue;

    const [best] = cycling
      .map(([name, workflow]) => ({ name, gapMs: longestGapWithMissMs(scheduleOf(workflow)!) }))
      .sort((a, b) => a.gapMs - b.gapMs);
    // The question needs no reader, and a new group has none yet.
    const spec = sourceSpecOf(config, all.connections.get(config.connection)!.url, '');
    const found = await usingSource(spec, async (source) => source.logRetentionMs?.()).then(
      (retentionMs) => retentionCheck(group, best!.gapMs, retentionMs),
      (error: unknown) => failedCheck(error, 'log-retention'),
    );
    checks.push({ subject: `workflow ${best!.name}`, ...found });
  }
  return checks;
}

function retentionCheck(group: string, gapMs: number, retentionMs = Infinity) {
  const hours = (ms: number) => `${Number((ms / 3_600_000).toFixed(2))} h`;
  return check(
    'log-retention',
    `The source of ${group} keeps its log through a missed run.`,
    gapMs >= retentionMs && {
      message: `One missed run would leave the Logger of ${group} idle for up to ${hours(gapMs)}, and its source keeps its log for only ${hours(retentionMs)}. Changes would be lost.`,
      fix: `Run it more often, add a frequent workflow with the step \`logger: ${group}\`, or have the source keep its log longer.`,
    },
  );
}
