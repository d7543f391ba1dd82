import type { Actor } from '@/server/control/actor';
import { switchLogFile } from '@/server/control/logger-commands';
import { waitFor } from '@/server/control/wait';
import { codeOf } from '@/server/errors';
import { runAnywhere } from './run-anywhere';
import type { SupervisorOptions } from './supervisor';

type Observers = Partial<Pick<SupervisorOptions, 'onActivity' | 'onRetry'>>;

/** One Logger cycle: runs the Logger to the end of the source log, or waits for the one that is running. */
export async function cycleLogger(
  actor: Actor,
  group: string,
  stop: AbortSignal,
  observers: Observers = {},
): Promise<void> {
  try {
    await runAnywhere(
      actor,
      { kind: 'logger', name: group },
      {
        onRetry: () => undefined,
        ...observers,
        stop,
      },
    );
  } catch (error) {
    if (codeOf(error) !== 'already-running') throw error;
    await waitFor(actor, group, { kind: 'logger', signal: stop, onActivity: observers.onActivity });
  }
}

/** Puts everything committed so far into closed log files. */
export async function catchUpLogger(
  actor: Actor,
  group: string,
  stop: AbortSignal,
  observers?: Observers,
): Promise<void> {
  await cycleLogger(actor, group, stop, observers);
  if (!stop.aborted) await switchLogFile(actor, group);
}
