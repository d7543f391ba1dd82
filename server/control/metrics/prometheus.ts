import { Counter, Gauge, Registry } from 'prom-client';
import { type Actor, authorize } from '@/server/control/actor';
import { readDisk } from '@/server/control/hosts/this-host';
import { readFiring } from '@/server/control/alerts/firing';
import { workerStatuses } from '@/server/control/status';
import { readiness } from './health';
import { latestSamples } from './history';
import { readWorkflows } from './readings';

export const PROMETHEUS_TYPE = 'text/plain; version=0.0.4; charset=utf-8';

type Series = [labels: Record<string, string>, value: number | boolean | null | undefined];

/** The whole installation's figures, in Prometheus's text format. A figure that is not known is left out. */
export async function prometheusMetrics(actor: Actor): Promise<string> {
  authorize(actor, 'viewer');
  const registry = new Registry();
  const add = (name: string, help: string, series: Series[]) => {
    const labelNames = Object.keys(series[0]?.[0] ?? {});
    const options = { name: `tailrace_${name}`, help, labelNames, registers: [registry] };
    const known = series.filter(([, value]) => value != null);
    if (known.length === 0) return;
    const metric = name.endsWith('_total') ? new Counter(options) : new Gauge(options);
    for (const [labels, value] of known) metric.inc(labels, Number(value));
  };
  const seconds = (ms: number | null | undefined) => (ms == null ? null : ms / 1000);
  const byWorker =
    <Item extends { kind: string; name: string }>(items: Item[]) =>
    (of: (item: Item) => Series[1]) =>
      items.map((item): Series => [{ kind: item.kind, name: item.name }, of(item)]);

  const statuses = await workerStatuses(actor);
  const worker = byWorker(statuses);
  add(
    'worker_up',
    'Whether the worker is loading or running.',
    statuses.map(({ kind, name, mode, state }) => [{ kind, name, mode }, state === 'running' || state === 'loading']),
  );
  add(
    'worker_failed',
    'Whether it has stopped on an error.',
    worker(({ state }) => state === 'failed'),
  );
  add(
    'worker_lag_seconds',
    'From commit at the source to durable here.',
    worker(({ lagMs }) => seconds(lagMs)),
  );
  add(
    'worker_rows_total',
    'Changes and loaded rows since it started.',
    worker(({ activity }) => activity?.rows ?? 0),
  );
  add(
    'worker_restarts_total',
    'New starts after passing faults.',
    worker(({ restarts }) => restarts),
  );

  const sample = byWorker(await latestSamples());
  add(
    'source_log_retained_bytes',
    'Log that the source keeps for the worker.',
    sample((one) => one.retainedBytes),
  );
  add(
    'log_expiry_seconds',
    'Until log that the worker needs is dropped.',
    sample((one) => seconds(one.expiresInMs)),
  );
  add(
    'log_files_bytes',
    "The size of the Logger's files.",
    sample((one) => one.diskBytes),
  );

  const workflows = await readWorkflows();
  const workflow = (of: (one: (typeof workflows)[number]) => Series[1]) =>
    workflows.map((one): Series => [{ name: one.name }, of(one)]);
  add(
    'workflow_failed',
    'Whether its last run failed.',
    workflow((one) => one.lastEnded?.failed ?? false),
  );
  add(
    'workflow_duration_seconds',
    'How long its last run took.',
    workflow((one) => seconds(one.lastEnded?.durationMs)),
  );
  add(
    'workflow_last_success_timestamp_seconds',
    'When a run last succeeded.',
    workflow((one) => seconds(one.lastSuccessAt?.getTime())),
  );
  add(
    'workflow_next_run_timestamp_seconds',
    'When it is next due.',
    workflow((one) => seconds(one.nextRunAt?.getTime())),
  );

  const alerts = [...(await readFiring()).values()];
  add(
    'alert_firing',
    'One for each alert that is firing.',
    alerts.map(({ condition, subject }) => [{ condition, subject }, 1]),
  );
  const { freeBytes, totalBytes } = await readDisk();
  add('disk_free_bytes', 'Free space on the disk of the log files.', [[{}, freeBytes]]);
  add('disk_size_bytes', 'The size of that disk.', [[{}, totalBytes]]);
  add('listener_up', 'Whether a Listener is running.', [[{}, (await readiness()).listener]]);
  return registry.metrics();
}
