import { setTimeout as sleep } from 'node:timers/promises';
import type { Rig } from '@/torture/rig';
import { until } from '@/torture/until';
import { type FaultKind, LISTENER, NEW_LISTENER, type Scene, striking } from './fault';
import { freezeAt, STEPS } from './steps';

/** Longer than a lease, and then some for the new workers to fence out the old. */
const TAKEOVER_MS = 40_000;

export const theListener = ({ flows }: Rig) => [{ name: LISTENER, flows }];

export async function replaceListener({ host }: Scene): Promise<void> {
  host.startListener();
  await until(() => host.listener.workers().size > 0, TAKEOVER_MS, 100);
}

export const listenerFaults = {
  'kill-listener': striking(
    5,
    theListener,
    async (_, scene) => {
      scene.host.listener.doomed = true;
      const hit = await scene.host.listener.kill();
      await replaceListener(scene);
      return hit;
    },
    NEW_LISTENER,
  ),

  'pause-listener': striking(15, theListener, async (_, { host: { listener } }, random) => {
    if (!(await listener.freeze())) return false;
    await sleep(random.between(300, 3000));
    return listener.signal('SIGCONT');
  }),

  /** The whole host hangs, each worker at some step. A second Listener takes over, and then the first host wakes up. */
  takeover: {
    weight: 4,
    draw: (scene, random) => ({
      victim: theListener(scene.rig)[0]!,
      needs: [...NEW_LISTENER, ...scene.rig.workers.map(({ name }) => name)],
      async strike() {
        const { rig, host } = scene;
        const old = host.listener;
        const steps = rig.workers.map((worker) => [worker, random.pick(STEPS[worker.kind])] as const);
        // Loggers come last, since the others get to their steps only while changes arrive.
        for (const loggers of [false, true]) {
          const due = steps.filter(([{ kind }]) => (kind === 'log') === loggers);
          await Promise.all(due.map(([worker, step]) => freezeAt(scene, worker, step, 2000)));
        }
        old.doomed = true;
        await old.freeze();
        const zombies = [...old.workers().values()];
        await Promise.all(zombies.map((zombie) => zombie.freeze()));
        host.startListener();
        const hit = await scene.flowing(rig.flows, TAKEOVER_MS);
        // The workers wake first, so that nobody tells them to stop.
        for (const zombie of zombies) zombie.signal('SIGCONT');
        await sleep(random.between(500, 2000));
        old.signal('SIGCONT');
        await sleep(1000);
        await host.stopListener(old);
        return hit && { detail: `${zombies.length} workers woke up` };
      },
    }),
  } satisfies FaultKind,
};
