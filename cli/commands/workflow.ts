import type { Command } from 'commander';
import { print, say, table, write } from '@/cli/output';
import { stopSignal } from '@/cli/signals';
import { formatCount, formatDuration, plural } from '@/components/format';
import { localActor } from '@/server/control/actor';
import type { RunView, WorkflowView } from '@/server/control/workflows/views';
import { describeProblem } from '@/server/errors';
import type { StepRun } from '@/server/schemas/workflow';

const views = () => import('@/server/control/workflows/views');
const runs = () => import('@/server/control/workflows/runs');

export function addWorkflowCommands(program: Command): void {
  const workflow = program.command('workflow').description('Run and schedule Logger cycles and batch extractions');

  workflow
    .command('list')
    .description("Show each workflow's schedule, next run and last run")
    .action(async (_options, command: Command) => {
      const workflows = await (await views()).listWorkflows(localActor());
      await print(command, { workflows }, () => describeWorkflows(workflows));
    });

  workflow
    .command('run <name>')
    .description('Run a workflow now, in the foreground')
    .option('--detach', 'have the Listener run it, and return at once')
    .action(async (name: string, { detach }: { detach?: boolean }, command: Command) => {
      const id = await (detach ? (await runs()).startRun(localActor(), name) : runHere(name));
      const run = (await (await views()).getRun(localActor(), id))!;
      say(detach ? `Run ${id} is queued for the Listener.` : describeEnd(run));
      await print(command, run);
      if (!detach && run.state !== 'succeeded') process.exitCode = 1;
    });

  workflow
    .command('cancel <name>')
    .description("Cancel a workflow's run. What it has delivered stays")
    .action(async (name: string, _options, command: Command) => {
      const id = await (await runs()).cancelRun(localActor(), name);
      say(`Run ${id} is being cancelled.`);
      await print(command, { id });
    });

  for (const [verb, description] of [
    ['pause', "Suspend a workflow's schedule"],
    ['resume', "Put a workflow's schedule in force again"],
  ]) {
    workflow
      .command(`${verb} <name>`)
      .description(description!)
      .action(async (name: string) => (await runs()).setSchedulePaused(localActor(), name, verb === 'pause'));
  }

  workflow
    .command('history [name]')
    .description('Show the latest runs, of one workflow or of all')
    .option('--export', 'print every run with its steps, as a line of JSON each')
    .action(async (name: string | undefined, options: { export?: boolean }, command: Command) => {
      const { exportRuns, listRuns } = await views();
      const { items } = await listRuns(localActor(), { workflow: name });
      if (name !== undefined && items.length === 0) {
        await (await import('@/server/control/workflows/stored')).requireWorkflow(name);
      }
      if (!options.export) return print(command, { runs: items }, () => describeRuns(items));
      for await (const batch of exportRuns(localActor(), name)) {
        await write(batch.map((run) => `${JSON.stringify(run)}\n`).join(''));
      }
    });
}

async function runHere(name: string): Promise<number> {
  const stop = stopSignal();
  const { runWorkflowHere } = await import('@/workers/scheduler-run');
  return runWorkflowHere(localActor(), name, { stop, onStep: (step) => say(describeStep(step)) });
}

function describeStep({ kind, name, state, rows, error }: StepRun): string {
  const detail = state === 'succeeded' ? `, ${plural(rows, 'row')}` : state === 'retrying' ? `. ${error!.message}` : '';
  return `${kind} ${name}: ${state}${detail}`;
}

function describeEnd({ id, state, durationMs, error }: RunView): string {
  const end = `Run ${id} ${state === 'cancelled' ? 'was cancelled' : state} after ${formatDuration(durationMs ?? 0)}.`;
  return error ? `${end} ${describeProblem(error)}` : end;
}

function describeWorkflows(workflows: WorkflowView[]): string {
  if (workflows.length === 0) return 'There are no workflows. Define them under `workflows` in the config.';
  const rows = workflows.map(({ name, description, paused, nextRuns, lastRun }) => [
    name,
    description ?? 'by hand',
    paused ? 'paused' : (nextRuns[0] ?? '-'),
    lastRun?.state ?? '-',
  ]);
  return table([['NAME', 'SCHEDULE', 'NEXT RUN', 'LAST RUN'], ...rows]);
}

function describeRuns(history: RunView[]): string {
  if (history.length === 0) return 'Nothing has run yet.';
  const rows = history.map((run) => [
    String(run.id),
    run.workflow,
    run.state,
    run.actor ?? run.trigger,
    run.startedAt ?? '-',
    run.durationMs === null ? '-' : formatDuration(run.durationMs),
    formatCount(run.rows),
    run.error?.message.split('\n')[0] ?? '',
  ]);
  return table([['RUN', 'WORKFLOW', 'STATE', 'BY', 'STARTED', 'DURATION', 'ROWS', 'ERROR'], ...rows]);
}
