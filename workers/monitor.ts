import { sendNotices } from '@/server/control/alerts/outbox';
import { poll } from '@/server/control/metadata';
import { SAMPLE_SECONDS } from '@/server/control/metrics/history';
import { Monitor, MONITOR_LEASE, thinMetadata } from '@/server/control/metrics/monitor';
import { RENEW_MS } from '@/server/control/workers/heartbeat';
import { Lease } from '@/server/control/workers/lease';
import { nextBeat } from './beat';
import { FaultNotice } from './fault-notice';

const ROUND_MS = SAMPLE_SECONDS * 1000;
const THINNING_MS = 15 * 60_000;
/** So that the round before has raised its alerts. */
const SENDING_OFFSET_MS = 1000;
const UNSENT = 'SELECT id FROM tailrace."AlertNotice" WHERE "dueAt" IS NOT NULL LIMIT 1';

/** Keeps the metric history, raises and sends alerts, and thins the metadata, until `stop`. */
export async function runMonitor(stop: AbortSignal, say: (message: string) => void): Promise<void> {
  const claiming = newFault(say);
  for (let takesOver = false; !stop.aborted; takesOver = true) {
    const lease = await claiming.of(Lease.claim(MONITOR_LEASE));
    if (lease) await lease.holding(() => monitorUnder(lease, takesOver, stop, say));
    else await nextBeat(RENEW_MS, stop);
  }
}

async function monitorUnder(lease: Lease, takesOver: boolean, stop: AbortSignal, say: (message: string) => void) {
  const end = AbortSignal.any([stop, lease.lost]);
  const monitor = new Monitor();
  const round = async () => (await monitor.round()).forEach((line) => say(line));
  const send = async () => (await poll(UNSENT)).length > 0 && sendNotices(Date.now(), end);
  // Each has a loop of its own, so that a slow mail server or a long thinning delays no alert.
  const every = async (periodMs: number, offsetMs: number, work: () => Promise<unknown>) => {
    const fault = newFault(say);
    while (await nextBeat(periodMs, end, offsetMs)) await fault.of(lease.ifHeld(work));
  };
  // Nothing has been checked since its last holder fell silent. A Listener that is just starting lets its workers start.
  if (takesOver) await newFault(say).of(round());
  await Promise.all([
    every(ROUND_MS, 0, round),
    every(ROUND_MS, SENDING_OFFSET_MS, send),
    every(THINNING_MS, ROUND_MS / 2, () => thinMetadata(Date.now(), end)),
  ]);
  await monitor.gauges.probes.close();
}

const newFault = (say: (message: string) => void) => new FaultNotice('Monitoring is held up', say);
