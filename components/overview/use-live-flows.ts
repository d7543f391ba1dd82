import { useEffect, useState } from 'react';
import { api, ApiError } from '@/components/api';
import type { WorkerStatus } from '@/server/control/status';
import type { Flow } from '@/server/control/views/overview';

const POLL_MS = 1000;
const ANSWER_TIMEOUT_MS = 5000;
export const KEPT_SAMPLES = 60;

/** Each worker's latest rates, oldest first, by `workerKey`. */
export type Rates = Record<string, number[]>;

interface LiveFlows {
  flows: Flow[];
  rates: Rates;
  /** Why the figures are old. */
  fault?: 'unreachable' | 'failing';
}

export function workerKey({ kind, name }: WorkerStatus): string {
  return `${kind}/${name}`;
}

export function workersOf({ logger, deliveries }: Flow): WorkerStatus[] {
  return [logger, ...deliveries.map(({ worker }) => worker)];
}

function withSample(flows: Flow[], earlier: Rates): LiveFlows {
  const series = flows.flatMap(workersOf).map((worker) => {
    const key = workerKey(worker);
    return [key, [...(earlier[key] ?? []), worker.rowsPerSecond].slice(-KEPT_SAMPLES)] as const;
  });
  return { flows, rates: Object.fromEntries(series) };
}

async function fetchFlows(): Promise<Flow[] | NonNullable<LiveFlows['fault']>> {
  try {
    return (await api('GET /flows', {}, AbortSignal.timeout(ANSWER_TIMEOUT_MS))).flows;
  } catch (error) {
    return error instanceof ApiError && error.code !== 'connection-failed' ? 'failing' : 'unreachable';
  }
}

/** Polls while the tab is in view, one request at a time. */
export function useLiveFlows(initial: Flow[]): LiveFlows {
  const [live, setLive] = useState(() => withSample(initial, {}));
  useEffect(() => {
    let busy = false;
    // A sparkline does not join samples across a gap.
    let missedPolls = false;
    const poll = async () => {
      missedPolls ||= document.hidden;
      if (busy || document.hidden) return;
      busy = true;
      const answer = await fetchFlows();
      const afterGap = missedPolls;
      missedPolls = typeof answer === 'string';
      busy = false;
      setLive((last) =>
        typeof answer === 'string' ? { ...last, fault: answer } : withSample(answer, afterGap ? {} : last.rates),
      );
    };
    const tick = () => void poll();
    const timer = setInterval(tick, POLL_MS);
    document.addEventListener('visibilitychange', tick);
    return () => {
      clearInterval(timer);
      document.removeEventListener('visibilitychange', tick);
    };
  }, []);
  return live;
}
