import { setTimeout as sleep } from 'node:timers/promises';
import { sendNotices } from '@/server/control/alerts/outbox';
import { SAMPLE_SECONDS } from '@/server/control/metrics/history';
import { Monitor, MONITOR_LEASE, thinMetadata } from '@/server/control/metrics/monitor';
import { RENEW_MS } from '@/server/control/workers/heartbeat';
import { Lease } from '@/server/control/workers/lease';
import { messageOf } from '@/server/errors';

const ROUND_MS = SAMPLE_SECONDS * 1000;
const THINNING_MS = 15 * 60_000;

/** Keeps the metric history, raises and sends alerts, and thins the metadata, until `stop`. */
export async function runMonitor(stop: AbortSignal, say: (message: string) => void): Promise<void> {
  let lastFault: string | undefined;
  const fault = (error: unknown) => {
    if (lastFault !== messageOf(error)) say(`Monitoring is held up: ${(lastFault = messageOf(error))}`);
  };
  while (!stop.aborted) {
    const lease = await Lease.claim(MONITOR_LEASE).catch(fault);
    if (!lease) {
      await nextBeat(RENEW_MS, stop);
      continue;
    }
    const end = AbortSignal.any([stop, lease.lost]);
    const monitor = new Monitor();
    // Each has a loop of its own, so that a slow mail server or a long thinning delays no alert.
    const every = async (periodMs: number, offsetMs: number, work: () => Promise<unknown>) => {
      while (await nextBeat(periodMs, end, offsetMs)) await work().catch(fault);
    };
    await Promise.all([
      every(ROUND_MS, 0, async () => (await monitor.round()).forEach((line) => say(line))),
      every(ROUND_MS, 500, () => sendNotices(Date.now(), end)),
      every(THINNING_MS, ROUND_MS / 2, () => thinMetadata(Date.now(), end)),
    ]);
    await monitor.gauges.probes.close();
    await lease.release();
  }
}

/** Waits for the clock's next multiple of the period. Returns false on `stop`. */
function nextBeat(periodMs: number, stop: AbortSignal, offsetMs = 0): Promise<boolean> {
  // A timer may fire a moment early, which would put a sample in the span before.
  const delayMs = periodMs - ((Date.now() - offsetMs) % periodMs) + 20;
  return sleep(delayMs, true, { signal: stop }).catch(() => false);
}
