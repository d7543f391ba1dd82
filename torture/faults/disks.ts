import { rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Random } from '@/torture/random';
import type { Rig, Worker } from '@/torture/rig';
import { until } from '@/torture/until';
import { type Hit, LISTENER, NEW_LISTENER, type Scene, striking } from './fault';
import { replaceListener, theListener } from './listeners';
import { freezeAt, STEPS } from './steps';

const writers = (rig: Rig) => rig.workers.filter(({ folder }) => folder);

/** Kills these workers at one moment, and drops the unsynced writes in their folders. The Listener must not be running. */
async function cutPower({ rig, host }: Scene, names: string[], folders: Worker[], random: Random): Promise<Hit> {
  const running = host.listener.workers();
  await Promise.all(names.map(async (name) => running.get(name)?.kill()));
  const lost = folders.flatMap(({ folder }) => rig.disk.losePower(folder!, random));
  return { detail: lost.join(', ') || 'everything was synced' };
}

export const diskFaults = {
  'full-disk': striking(40, writers, async ({ name }, { rig }, random) => {
    const flag = join(rig.orders, `${name}@full-disk`);
    writeFileSync(flag, '');
    const hit = await until(() => statSync(flag).size > 0, 5000);
    await sleep(random.between(0, 1500));
    rmSync(flag);
    return hit;
  }),

  /** One folder's disk, at a failpoint. Its readers go down with it, and the Listener waits. */
  'power-loss': striking(
    70,
    writers,
    async (worker, scene, random) => {
      const step = random.pick(STEPS[worker.kind].filter((step) => !step.startsWith('target-')));
      const frozen = await freezeAt(scene, worker, step, 5000);
      if (!frozen) return false;
      const { listener } = scene.host;
      await listener.freeze();
      await frozen.kill();
      const hit = await cutPower(scene, [worker.name, ...worker.flows.map(({ worker }) => worker)], [worker], random);
      listener.signal('SIGCONT');
      return { ...hit, step };
    },
    [LISTENER],
  ),

  /** The whole host, at any moment. */
  blackout: striking(
    4,
    theListener,
    async (_, scene, random) => {
      const { rig, host } = scene;
      host.listener.doomed = true;
      await host.listener.freeze();
      const hit = await cutPower(scene, [...host.listener.workers().keys()], writers(rig), random);
      await host.listener.kill();
      await replaceListener(scene);
      return hit;
    },
    NEW_LISTENER,
  ),
};
