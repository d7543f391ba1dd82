import { setTimeout as sleep } from 'node:timers/promises';
import type { Direction } from '@/torture/proxy';
import type { Random } from '@/torture/random';
import type { Rig } from '@/torture/rig';
import { until } from '@/torture/until';
import { type Hit, striking } from './fault';

const proxies = (rig: Rig) => rig.proxies;

/** The requests whose loss or delay matters most: as SQL, or by the key of Kafka's EndTxn and InitProducerId. */
const REQUESTS = { commit: /COMMIT|^.{4}\0\x1a/s, fence: /epoch \+ 1|^.{4}\0\x16/s };
const PATIENCE_MS = 8000;
const RECOVERY_MS = 20_000;

/** Holds up a request to a target or its reply, or else whatever comes next. If nothing does, it lets go. */
async function holdUp(
  { proxy, role }: Rig['proxies'][number],
  direction: Direction,
  random: Random,
): Promise<Hit | false> {
  const moment = role === 'target' || role === 'broker' ? random.pick(['commit', 'fence', 'any'] as const) : 'any';
  // Only a writer that starts again sends a fence.
  if (moment === 'fence') proxy.cut();
  if (moment === 'any') proxy.hold(direction);
  else proxy.holdAt(REQUESTS[moment], direction);
  if (await until(() => proxy.holding, PATIENCE_MS)) return { detail: `at ${moment} request` };
  proxy.release();
  return false;
}

export const networkFaults = {
  cut: striking(50, proxies, async ({ proxy }) => proxy.cut() > 0),

  stall: striking(60, proxies, async ({ proxy }, _, random) => {
    proxy.hold('requests', 'replies');
    await sleep(random.between(300, 3000));
    const hit = proxy.holding;
    proxy.release();
    return hit;
  }),

  /** The server has done what it was asked, and its client never hears of it. */
  'lost-reply': striking(60, proxies, async (victim, _, random) => {
    const hit = await holdUp(victim, 'replies', random);
    if (hit) victim.proxy.cut();
    return hit;
  }),

  /** A request arrives after its client has given up: while that starts again, or once it is back at work. */
  'late-request': striking(60, proxies, async (victim, { flowing }, random) => {
    const hit = await holdUp(victim, 'requests', random);
    if (!hit) return false;
    const deliver = victim.proxy.cutClients();
    await sleep(random.between(300, 2000));
    if (random.oneIn(2)) await flowing(victim.flows, RECOVERY_MS);
    deliver();
    return hit;
  }),
};
