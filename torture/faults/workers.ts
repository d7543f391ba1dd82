import { setTimeout as sleep } from 'node:timers/promises';
import type { Rig, Worker } from '@/torture/rig';
import { until } from '@/torture/until';
import { type Hit, type Scene, striking } from './fault';
import { freezeAt, STEPS } from './steps';

const workers = (rig: Rig) => rig.workers;

export async function killAt(scene: Scene, worker: Worker, step: string, timeoutMs?: number): Promise<Hit | false> {
  const frozen = await freezeAt(scene, worker, step, timeoutMs);
  return !!(await frozen?.kill()) && { step };
}

export const workerFaults = {
  'kill-worker': striking(60, workers, async ({ name }, { host }) => (await host.worker(name)?.kill()) ?? false),

  'kill-recovering': striking(20, workers, async ({ name }, { host }, random) => {
    if (!(await host.worker(name)?.kill())) return false;
    const successor = await until(() => host.worker(name), 5000);
    await sleep(random.between(200, 900));
    return (await successor?.kill()) ?? false;
  }),

  'pause-worker': striking(50, workers, async ({ name }, { host }, random) => {
    const worker = host.worker(name);
    if (!(await worker?.freeze())) return false;
    await sleep(random.between(300, 2500));
    return worker!.signal('SIGCONT');
  }),

  failpoint: striking(200, workers, (worker, scene, random) => killAt(scene, worker, random.pick(STEPS[worker.kind]))),
};
