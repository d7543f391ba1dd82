import { setTimeout as sleep } from 'node:timers/promises';
import type { Direction, Proxy } from '@/torture/proxy';
import type { Rig } from '@/torture/rig';
import { until } from '@/torture/until';
import { striking } from './fault';

const proxies = (rig: Rig) => rig.proxies;

/** Returns whether any data came. If none did, the proxy lets everything pass again. */
async function holdUp(proxy: Proxy, ...directions: Direction[]): Promise<boolean> {
  proxy.hold(...directions);
  const hit = await until(() => proxy.holding, 3000);
  if (!hit) proxy.release();
  return hit;
}

/** Starts holding at some message of an exchange, which would otherwise always be its first. */
async function holdUpLater(proxy: Proxy, direction: Direction, skipped: number): Promise<boolean> {
  for (; skipped > 0 && (await holdUp(proxy, direction)); skipped--) proxy.release();
  return holdUp(proxy, direction);
}

export const networkFaults = {
  cut: striking(50, proxies, async ({ proxy }) => proxy.cut() > 0),

  stall: striking(60, proxies, async ({ proxy }, _, random) => {
    if (!(await holdUp(proxy, 'requests', 'replies'))) return false;
    await sleep(random.between(300, 3000));
    proxy.release();
    return true;
  }),

  /** The server has done what it was asked, which may be a commit, and its client never hears of it. */
  'lost-reply': striking(
    60,
    proxies,
    async ({ proxy }, _, random) => (await holdUpLater(proxy, 'replies', random.below(12))) && proxy.cut() > 0,
  ),

  /** A request, which may be a commit, arrives after its client has given up and started again. */
  'late-request': striking(60, proxies, async ({ proxy }, _, random) => {
    if (!(await holdUpLater(proxy, 'requests', random.below(12)))) return false;
    const deliver = proxy.cutClients();
    await sleep(random.between(300, 3000));
    deliver();
    return true;
  }),
};
