import * as z from 'zod';
import { testChannel } from '@/server/control/alerts/outbox';
import { editAlerts } from '@/server/control/alerts/settings';
import { alertSettings, firingAlerts, resolvedAlerts } from '@/server/control/alerts/views';
import { cursor, operation, text } from '@/server/control/api/operation';
import { readiness } from '@/server/control/metrics/health';
import { METRIC_RANGES, workerSeries } from '@/server/control/metrics/history';
import { PROMETHEUS_TYPE, prometheusMetrics } from '@/server/control/metrics/prometheus';
import { workerLog } from '@/server/control/metrics/worker-log';
import { requireWorker } from '@/server/control/workers/identity';
import { TailraceError } from '@/server/errors';
import { alertLimits, channelConfig } from '@/server/schemas/alerts';
import { name } from '@/server/schemas/common';
import { worker } from './workers';

export const monitoringOperations = {
  'GET /workers/{name}/series': operation({
    summary: "A worker's rate, lag, retained source log and disk use over time",
    role: 'viewer',
    input: { ...worker, range: z.enum(METRIC_RANGES).default('1h') },
    run: async (actor, { name, kind, range }) => workerSeries(actor, await requireWorker(name, kind), range),
  }),
  'GET /workers/{name}/log': operation({
    summary: "A worker's log, newest first",
    role: 'viewer',
    input: { ...worker, ...cursor },
    run: async (actor, { name, kind, ...place }) => workerLog(actor, await requireWorker(name, kind), place),
  }),
  'GET /alerts': operation({
    summary: 'The alerts that are firing',
    role: 'viewer',
    run: async (actor) => ({ alerts: await firingAlerts(actor) }),
  }),
  'GET /alerts/resolved': operation({
    summary: 'Resolved alerts, newest first',
    role: 'viewer',
    input: cursor,
    run: (actor, place) => resolvedAlerts(actor, place),
  }),
  'GET /alerts/settings': operation({
    summary: 'The limits at which alerts fire, and their channels',
    role: 'viewer',
    run: (actor) => alertSettings(actor),
  }),
  'PUT /alerts/limits': operation({
    summary: 'Replace the limits at which alerts fire',
    role: 'admin',
    input: alertLimits.shape,
    run: (actor, limits) => editAlerts(actor, ({ channels }) => ({ ...limits, channels })),
  }),
  'PUT /alerts/channels/{name}': operation({
    summary: 'Create or replace a channel. A ${NAME} from its settings keeps the stored secret',
    role: 'admin',
    input: { name, config: channelConfig },
    run: (actor, { name, config }) =>
      editAlerts(actor, (alerts) => ({ ...alerts, channels: { ...alerts.channels, [name]: config } })),
  }),
  'DELETE /alerts/channels/{name}': operation({
    summary: 'Remove a channel',
    role: 'admin',
    input: { name: text },
    run: (actor, { name }) =>
      editAlerts(actor, ({ channels = {}, ...limits }) => {
        if (!Object.hasOwn(channels, name)) throw new TailraceError('not-found', `There is no alert channel ${name}.`);
        return { ...limits, channels: Object.fromEntries(Object.entries(channels).filter(([key]) => key !== name)) };
      }),
  }),
  'POST /alerts/channels/{name}/test': operation({
    summary: 'Send a test message to a channel',
    role: 'operator',
    input: { name: text },
    run: (actor, { name }) => testChannel(actor, name),
  }),
  'GET /metrics': operation({
    summary: 'Metrics for Prometheus',
    role: 'viewer',
    produces: 'text/plain',
    run: async (actor) =>
      new Response(await prometheusMetrics(actor), { headers: { 'Content-Type': PROMETHEUS_TYPE } }),
  }),
  'GET /health/live': operation({
    summary: 'Answers as long as the console does',
    role: 'anyone',
    run: () => ({ live: true }),
  }),
  'GET /health/ready': operation({
    summary: 'Status 200 while the metadata database answers and a Listener runs, and else 503',
    role: 'anyone',
    produces: 'application/json',
    async run() {
      const state = await readiness();
      return Response.json(state, { status: state.ready ? 200 : 503 });
    },
  }),
};
