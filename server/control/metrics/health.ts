import { readHostLeases } from '@/server/control/hosts/roster';
import { isHeld, readWorker } from '@/server/control/workers/lease';
import { MONITOR_LEASE } from './monitor';

export interface Readiness {
  ready: boolean;
  metadata: boolean;
  listener: boolean;
}

/** For anyone, so it names nothing. A failed worker leaves it ready: the console is needed most then. */
export async function readiness(): Promise<Readiness> {
  try {
    const lease = await readWorker(MONITOR_LEASE);
    // While the monitor moves from a dead host, the others are ready.
    const listener = (lease !== null && isHeld(lease)) || (await readHostLeases()).some(isHeld);
    return { ready: listener, metadata: true, listener };
  } catch {
    return { ready: false, metadata: false, listener: false };
  }
}
