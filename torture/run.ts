import { Installation } from '@/demo/installation';
import type { Flow } from './flows';
import { Host } from './host';
import { Nemesis, type NemesisOptions } from './nemesis';
import type { Results } from './results';
import { Rig } from './rig';
import { judge, type Sample, sampleProcesses } from './soak';
import { until } from './until';
import { Watch } from './watch';

export interface RunOptions extends NemesisOptions {
  flows: Flow[];
  /** For each source. */
  uowsPerSecond: number;
  /** Ends the faults or the soak early. The run still lets the flows catch up, and audits them. */
  stop: AbortSignal;
  seconds: number;
  /** Instead of striking, it watches memory and handles. */
  soak: boolean;
}

const PRELOAD = new URL('preload/index.js', import.meta.url);
const SOAK_SAMPLES = 360;

/** One whole run, on servers of its own. What it finds goes to `results`. */
export async function torture(options: RunOptions, results: Results): Promise<void> {
  const installation = await Installation.create();
  const rig = new Rig(installation, options.flows, options.seed);
  const env = { NODE_OPTIONS: `--import ${PRELOAD.href}`, TORTURE_ORDERS: rig.orders, FSYNC_RECORDS: rig.disk.records };
  if (!options.soak) Object.assign(installation.env, env);
  const host = new Host(installation, {
    onOutput: (text) => results.logListener(text),
    onDeath: () => results.found('died', 'the Listener', 'It ended by itself. See listener.log.'),
  });
  try {
    await rig.start(options.uowsPerSecond);
    await exercise(rig, host, options, results);
  } catch (error) {
    results.fail(error);
  } finally {
    host.close();
    await Promise.all([rig.stop(), installation.remove()]);
  }
}

async function exercise(rig: Rig, host: Host, options: RunOptions, results: Results): Promise<void> {
  const watch = new Watch(rig, results);
  const nemesis = new Nemesis({ rig, host, flowing: watch.flowing }, options, results);
  const deadlineMs = Date.now() + 1000 * options.seconds;
  const over = () => options.stop.aborted || results.ruined.aborted || Date.now() >= deadlineMs;
  if (!options.soak) nemesis.strikeLoads();
  host.startListener();
  watch.start();
  try {
    if (options.soak) await watch.flowing(rig.flows, Infinity).then(() => soak(host, options.seconds, over, results));
    else await nemesis.run(over);
    for (const workload of rig.workloads.values()) await workload.stop();
    if (!(await watch.flowing(rig.flows, Infinity, 0))) return;
    if (!(await host.stopListener())) results.found('stuck', 'the Listener', 'It did not end at SIGTERM.');
  } finally {
    await watch.stop();
  }
  await watch.audit();
  results.complete = true;
}

async function soak(host: Host, seconds: number, over: () => boolean, results: Results): Promise<void> {
  const series = new Map<string, Sample[]>();
  do {
    const samples = sampleProcesses(host.listener);
    results.log({ event: 'samples', samples });
    for (const sample of samples) series.set(sample.process, [...(series.get(sample.process) ?? []), sample]);
    results.trends = [...series.values()].map(judge);
  } while (!(await until(over, (1000 * seconds) / SOAK_SAMPLES, 250)));
  for (const { process } of results.trends.filter(({ flat }) => !flat))
    results.found('growing', process, 'Its memory or handles grew, or it was restarted.');
}
