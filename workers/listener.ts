import { takeRequest } from '@/server/control/workers/commands';
import { workerKey } from '@/server/control/workers/identity';
import { Lease } from '@/server/control/workers/lease';
import { describeProblem } from '@/server/errors';
import { Alarm } from './alarm';
import { runArchiver } from './archiver';
import { FaultNotice } from './fault-notice';
import { RevisionWatch } from './revision-watch';
import { Supervisor } from './supervisor';
import { Vacancies, type Vacancy } from './vacancies';

/** How often it asks again for a worker that another process runs. */
const CLAIM_RETRY_MS = 1000;

/** Keeps every worker that is not in batch mode running, until `stop`. */
export async function runListener(stop: AbortSignal, say: (message: string) => void): Promise<void> {
  const watch = await new RevisionWatch().start();
  const alarm = new Alarm();
  const running = new Map<string, Promise<void>>();
  /** A worker that needs a person is left alone until its group's revision moves on, as any apply or restart makes it. */
  const failedAt = new Map<string, number>();
  const vacancies = new Vacancies();
  watch.onChange(vacancies.forgetConfig);
  watch.onChange(alarm.ring);
  stop.addEventListener('abort', alarm.ring);

  const supervise = async ({ worker, once, starts }: Vacancy, lease: Lease) => {
    const key = workerKey(worker);
    let state: string | undefined;
    failedAt.delete(key);
    // If this fails, it only runs once more.
    if (once) await takeRequest(worker, starts).catch(() => undefined);
    const supervisor = new Supervisor(worker, lease, {
      ...(once && { foreground: { untilEnd: true }, request: starts }),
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
    if (lease.lost.aborted) say(`${key}: stopped, since it was removed or another host has taken it over`);
    else say(`${key}: ${problem ? `failed. ${describeProblem(problem)}` : 'stopped'}`);
    if (problem && !lease.lost.aborted) failedAt.set(key, supervisor.revision);
    vacancies.forgetConfig();
    running.delete(key);
    alarm.ring();
  };

  /** Returns false if some worker must be asked for again. */
  const startMissing = async () => {
    const { ours, others } = await vacancies.find(
      (key) => running.has(key),
      ({ worker, once, paused }) =>
        once || !(paused || worker.mode === 'batch' || failedAt.get(workerKey(worker)) === worker.revision),
    );
    let complete = !others;
    for (const vacancy of ours) {
      const lease = await Lease.claim(vacancy.worker);
      if (lease) running.set(workerKey(vacancy.worker), supervise(vacancy, lease));
      else complete = false;
    }
    return complete;
  };

  const archiving = runArchiver(watch, stop, say);
  const fault = new FaultNotice('The metadata database does not answer', say);
  while (!stop.aborted) {
    const complete = await fault.of(startMissing());
    await alarm.wait(complete ? undefined : CLAIM_RETRY_MS);
  }
  await Promise.all([...running.values(), archiving]);
  watch.stop();
}
