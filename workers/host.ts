import { setTimeout as sleep } from 'node:timers/promises';
import { joinHosts, refreshHost, requireWelcome } from '@/server/control/hosts/join';
import { hasManyHosts } from '@/server/control/hosts/this-host';
import { RENEW_MS } from '@/server/control/workers/heartbeat';

const REFRESH_MS = 60_000;

/** Joins the installation, or throws why it may not. The host is listed as running until `leave`. */
export async function startHost(say: (message: string) => void): Promise<{ leave(): Promise<void> }> {
  if (hasManyHosts()) await requireWelcome();
  const served = hasManyHosts() ? await (await import('./host-server')).serveOtherHosts() : undefined;
  let lease = await joinHosts(served?.address);
  if (served) say(`Other hosts reach this one at ${served.address}`);

  const leaving = new AbortController();
  const stay = async () => {
    const isListed = () => lease?.lost.aborted === false;
    const options = { signal: leaving.signal, ref: false };
    for (let refreshedMs = Date.now(); await sleep(RENEW_MS, true, options).catch(() => false);) {
      if (!isListed()) {
        await lease?.release();
        lease = await joinHosts(served?.address).catch(() => undefined);
      } else if (Date.now() - refreshedMs >= REFRESH_MS) {
        refreshedMs = Date.now();
        await refreshHost().catch(() => undefined);
      }
    }
  };
  const staying = stay();
  return {
    async leave() {
      leaving.abort();
      await staying;
      await lease?.release();
      served?.close();
    },
  };
}
