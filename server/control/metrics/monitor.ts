import { localActor } from '@/server/control/actor';
import { findTrouble } from '@/server/control/alerts/conditions';
import { forgetOldAlerts, readFiring, reconcileAlerts } from '@/server/control/alerts/firing';
import { readAlertsConfig } from '@/server/control/alerts/settings';
import { metadata, type WorkerSample } from '@/server/control/metadata';
import { giveUpIfStalled } from '@/server/control/source-log';
import { workerStatuses } from '@/server/control/status';
import { workerKey, workersOf } from '@/server/control/workers/identity';
import { lockOf } from '@/server/control/workers/lease';
import { addSamples, floorTo, SAMPLE_SECONDS, thinSamples } from './history';
import { Gauges, type WorkerReading } from './readings';
import { thinTokenHistory } from './thin-tokens';

/** One Listener holds this lease, and monitors for all. */
export const MONITOR_LEASE = lockOf('monitor');

/** A worker is not given up before it has been seen down for about a round. */
const STARTING_MS = 0.9 * SAMPLE_SECONDS * 1000;

/** Samples every worker's figures, and fires and resolves alerts. */
export class Monitor {
  readonly gauges = new Gauges();
  #lastMs?: number;

  /** Returns a line about each alert that fired or resolved. */
  async round(nowMs = Date.now()): Promise<string[]> {
    // Read first, so that an alert that the scheduler fires meanwhile is not judged by older readings.
    const firing = await readFiring();
    const readings = await this.gauges.read(nowMs);
    const seconds = this.#lastMs === undefined ? undefined : Math.max(1, (nowMs - this.#lastMs) / 1000);
    this.#lastMs = nowMs;
    const news = await reconcileAlerts(firing, findTrouble(readings, await readAlertsConfig(), firing));
    const at = new Date(floorTo(nowMs, SAMPLE_SECONDS) - SAMPLE_SECONDS * 1000);
    await addSamples(readings.workers.map((worker) => sampleOf(worker, at, seconds)));
    for (const worker of readings.workers) {
      if (await this.#giveUp(worker, nowMs))
        news.push(`${workerKey(worker)}: given up, to keep to the source log budget.`);
    }
    return news;
  }

  /** This loses changes, so it acts only on figures of this moment, and never on a worker that is just starting. */
  async #giveUp(worker: WorkerReading, nowMs: number): Promise<boolean> {
    const { expendable, source, sourceBudgetBytes, downSinceMs } = worker;
    if (!expendable || source === 'unknown' || (source?.retainedBytes ?? 0) < sourceBudgetBytes) return false;
    if (downSinceMs !== undefined && nowMs - downSinceMs < STARTING_MS) return false;
    const health = await this.gauges.probes.ask(worker, worker.group);
    const status = (await workerStatuses(localActor())).find((other) => workerKey(other) === workerKey(worker));
    if (!status || (status.state === 'starting' && !status.error)) return false;
    return giveUpIfStalled(status, health?.retainedBytes ?? 0);
  }
}

/** Keeps the metadata bounded. Audit records, run history and tokens that a person moved are left alone. */
export async function thinMetadata(nowMs = Date.now(), stop?: AbortSignal): Promise<void> {
  await thinSamples(nowMs);
  await thinTokenHistory(nowMs, stop);
  await forgetOldAlerts(nowMs);
  const { workerLogLine } = await metadata();
  const logged = await workerLogLine.groupBy({ by: ['kind', 'name'] });
  const known = new Set((await workersOf()).map(workerKey));
  for (const removed of logged.filter((worker) => !known.has(workerKey(worker)))) {
    await workerLogLine.deleteMany({ where: removed });
  }
}

function sampleOf(worker: WorkerReading, at: Date, seconds: number | undefined): WorkerSample {
  const source = worker.source === 'unknown' ? undefined : worker.source;
  return {
    kind: worker.kind,
    name: worker.name,
    at,
    seconds: SAMPLE_SECONDS,
    rowsPerSecond: seconds ? worker.newRows / seconds : worker.rowsPerSecond,
    lagMs: worker.lagMs,
    retainedBytes: source?.retainedBytes ?? null,
    expiresInMs: source?.expiresInMs ?? worker.unread?.expiresInMs ?? null,
    diskBytes: worker.diskBytes ?? null,
  };
}
