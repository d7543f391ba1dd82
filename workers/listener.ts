import { type KnownWorker, workerKey, workersOf } from '@/server/control/workers/identity';
import { Lease, readWorker } from '@/server/control/workers/lease';
import { describeProblem, messageOf } from '@/server/errors';
import { Alarm } from './alarm';
import { RevisionWatch } from './revision-watch';
import { Supervisor } from './supervisor';

/** How often it asks again for a worker that another process runs. */
const CLAIM_RETRY_MS = 1000;

/** Keeps every worker that is not in batch mode running, until `stop`. */
export async function runListener(stop: AbortSignal, say: (message: string) => void): Promise<void> {
  const watch = await new RevisionWatch().start();
  const alarm = new Alarm();
  const running = new Map<string, Promise<void>>();
  /** A worker that needs a person is left alone until its group's revision moves on, as any apply or restart makes it. */
  const failedAt = new Map<string, number>();
  watch.onChange(alarm.ring);
  stop.addEventListener('abort', alarm.ring);

  const supervise = async (worker: KnownWorker, lease: Lease, once: boolean) => {
    const key = workerKey(worker);
    let state: string | undefined;
    const supervisor = new Supervisor(worker, lease, {
      foreground: once ? { untilEnd: true } : undefined,
      watch,
      stop,
      onActivity(activity) {
        if (activity.state !== state && activity.state !== 'starting') say(`${key}: ${activity.state}`);
        state = activity.state;
      },
      onRetry(problem, delayMs) {
        state = undefined;
        say(`${key}: ${problem.message} Trying again in ${delayMs / 1000} s.`);
      },
    });
    const problem = await supervisor.run();
    say(`${key}: ${problem ? `failed. ${describeProblem(problem)}` : 'stopped'}`);
    if (problem) failedAt.set(key, supervisor.revision);
    running.delete(key);
    alarm.ring();
  };

  /** Returns false if some worker must be asked for again. */
  const startMissing = async () => {
    let complete = true;
    for (const worker of await workersOf()) {
      const key = workerKey(worker);
      if (running.has(key) || !worker.ready) continue;
      const { paused = false, once = false } = (await readWorker(worker)) ?? {};
      if (!once && (paused || worker.mode === 'batch' || failedAt.get(key) === worker.revision)) continue;
      failedAt.delete(key);
      const lease = await Lease.claim(worker);
      if (lease && once) await lease.update({ once: false });
      if (lease) running.set(key, supervise(worker, lease, once));
      else complete = false;
    }
    return complete;
  };

  let lastFault: string | undefined;
  while (!stop.aborted) {
    const complete = await startMissing().catch((error) => {
      if (lastFault !== messageOf(error))
        say(`The metadata database does not answer: ${(lastFault = messageOf(error))}`);
      return false;
    });
    await alarm.wait(complete ? undefined : CLAIM_RETRY_MS);
  }
  await Promise.all(running.values());
  watch.stop();
}
