import * as z from 'zod';
import { operation, text } from '@/server/control/api/operation';
import { workerStatuses } from '@/server/control/status';
import { listFlows } from '@/server/control/views/overview';
import { waitFor } from '@/server/control/wait';
import { reloadTables } from '@/server/control/tokens/reload';
import { restartWorker, stopWorker } from '@/server/control/workers/commands';

/** The input that names a worker. */
export const worker = {
  name: text,
  kind: z
    .enum(['logger', 'extraction', 'publisher'])
    .optional()
    .describe('Needed only where a group and an application share a name'),
};

export const workerOperations = {
  'GET /workers': operation({
    summary: "Each worker's state, rate, lag and last error",
    role: 'viewer',
    run: async (actor) => ({ workers: await workerStatuses(actor) }),
  }),
  'GET /flows': operation({
    summary: 'Each group with its source, Logger and targets',
    role: 'viewer',
    run: async (actor) => ({ flows: await listFlows(actor) }),
  }),
  'POST /workers/{name}/stop': operation({
    summary: 'Stop a worker, and keep it stopped',
    role: 'operator',
    input: worker,
    run: (actor, { name, kind }) => stopWorker(actor, name, kind),
  }),
  'POST /workers/{name}/restart': operation({
    summary: 'Start a worker afresh, whether it is running, stopped or failed',
    role: 'operator',
    input: worker,
    run: (actor, { name, kind }) => restartWorker(actor, name, kind),
  }),
  'POST /workers/{name}/wait': operation({
    summary: 'Wait until everything committed so far has reached the target',
    role: 'viewer',
    input: { name: text, timeoutSeconds: z.number().min(0).max(600).default(60) },
    async run(actor, { name, timeoutSeconds }) {
      await waitFor(actor, name, { timeoutMs: timeoutSeconds * 1000 });
      return { name, caughtUp: true };
    },
  }),
  'POST /applications/{name}/reload': operation({
    summary: 'Load tables again, replacing their rows in the target',
    role: 'dba',
    input: { name: text, tables: z.array(text).default([]).describe('Names or patterns. Without any, all tables') },
    run: async (actor, { name, tables }) => ({ tables: await reloadTables(actor, name, tables) }),
  }),
};
