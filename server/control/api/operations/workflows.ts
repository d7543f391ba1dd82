import { cursor, operation, text, whole } from '@/server/control/api/operation';
import { JSON_LINES, jsonLines } from '@/server/control/api/responses';
import { applyConfig } from '@/server/control/config/apply';
import { removeWorkflow } from '@/server/control/workflows/plan';
import { cancelRun, setSchedulePaused, startRun } from '@/server/control/workflows/runs';
import {
  exportRuns,
  getRun,
  getWorkflow,
  listRuns,
  listWorkflows,
  previewSchedule,
} from '@/server/control/workflows/views';
import { name } from '@/server/schemas/common';
import { timeZone, workflowConfig } from '@/server/schemas/workflow';

const ofWorkflow = text.optional().describe("Only this workflow's runs");

export const workflowOperations = {
  'GET /workflows': operation({
    summary: 'Each workflow with its schedule, next run and last run',
    role: 'viewer',
    run: async (actor) => ({ workflows: await listWorkflows(actor) }),
  }),
  'GET /workflows/{name}': operation({
    summary: 'One workflow, with its next five runs',
    role: 'viewer',
    input: { name: text },
    run: (actor, { name }) => getWorkflow(actor, name),
  }),
  'PUT /workflows/{name}': operation({
    summary: 'Create or replace a workflow',
    role: 'dba',
    input: { name, config: workflowConfig },
    async run(actor, { name, config }) {
      await applyConfig(actor, { values: { workflows: { [name]: config } } });
      return getWorkflow(actor, name);
    },
  }),
  'DELETE /workflows/{name}': operation({
    summary: 'Remove a workflow. A run in progress is cancelled, and its history stays',
    role: 'dba',
    input: { name: text },
    run: (actor, { name }) => removeWorkflow(actor, name),
  }),
  'POST /workflows/{name}/run': operation({
    summary: 'Queue a run, unless one is under way',
    role: 'operator',
    input: { name: text },
    run: async (actor, { name }) => ({ id: await startRun(actor, name) }),
  }),
  'POST /workflows/{name}/cancel': operation({
    summary: 'Cancel the run in progress',
    role: 'operator',
    input: { name: text },
    run: async (actor, { name }) => ({ id: await cancelRun(actor, name) }),
  }),
  'POST /workflows/{name}/pause': operation({
    summary: 'Suspend the schedule',
    role: 'operator',
    input: { name: text },
    run: (actor, { name }) => setSchedulePaused(actor, name, true),
  }),
  'POST /workflows/{name}/resume': operation({
    summary: 'Put the schedule in force again',
    role: 'operator',
    input: { name: text },
    run: (actor, { name }) => setSchedulePaused(actor, name, false),
  }),
  'GET /schedule-preview': operation({
    summary: 'A cron expression in plain words, with its next five runs',
    role: 'viewer',
    input: { schedule: text.max(200), timeZone: timeZone.default('UTC') },
    run: (actor, schedule) => previewSchedule(actor, schedule),
  }),
  'GET /runs': operation({
    summary: 'Run history, newest first',
    role: 'viewer',
    input: { workflow: ofWorkflow, ...cursor },
    run: (actor, input) => listRuns(actor, input),
  }),
  'GET /runs/{id}': operation({
    summary: 'One run with its steps, counts and tokens',
    role: 'viewer',
    input: { id: whole },
    run: (actor, { id }) => getRun(actor, id),
  }),
  'GET /run-export': operation({
    summary: 'The whole run history, as a line of JSON per run',
    role: 'viewer',
    input: { workflow: ofWorkflow },
    produces: JSON_LINES,
    run: (actor, { workflow }) => jsonLines('workflow-runs.jsonl', exportRuns(actor, workflow)),
  }),
};
