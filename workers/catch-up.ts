import { setTimeout as sleep } from 'node:timers/promises';
import { type Actor, authorize } from '@/server/control/actor';
import { fits, placementOf } from '@/server/control/hosts/placement';
import { readHosts } from '@/server/control/hosts/roster';
import { switchLogFile } from '@/server/control/logger-commands';
import { waitFor } from '@/server/control/wait';
import {
  type KnownWorker,
  requireWorker,
  workerArguments,
  type WorkerId,
  workerKey,
} from '@/server/control/workers/identity';
import { ensureWorker, isFree } from '@/server/control/workers/lease';
import { codeOf, TailraceError } from '@/server/errors';
import { runAnywhere } from './run-anywhere';
import type { SupervisorOptions } from './supervisor';

const POLL_MS = 250;

type Observers = Partial<Pick<SupervisorOptions, 'onActivity' | 'onRetry'>>;

/** One Logger cycle: runs the Logger to the end of the source log, or waits for the one that is running. */
export async function cycleLogger(
  actor: Actor,
  group: string,
  stop: AbortSignal,
  observers: Observers = {},
): Promise<void> {
  authorize(actor, 'operator');
  const logger = await requireWorker(group, 'logger');
  for (; !stop.aborted; await sleep(POLL_MS)) {
    try {
      if (!(await isTakenCareOf(logger)))
        return await runAnywhere(actor, logger, { onRetry: () => undefined, ...observers, stop });
    } catch (error) {
      if (codeOf(error) !== 'already-running') throw error;
    }
    // The one that is running may end, or may have died, before it has come this far.
    const decided = new AbortController();
    const signal = AbortSignal.any([stop, decided.signal]);
    const caughtUp = await Promise.race([
      waitFor(actor, group, { kind: 'logger', signal, onActivity: observers.onActivity }).then(() => true),
      untilAbandoned(logger, signal).then(() => false),
    ]).finally(() => decided.abort());
    if (caughtUp || stop.aborted) return;
    if ((await ensureWorker(logger)).paused) throw stoppedByPerson(logger);
  }
}

/** It runs, or a Listener is about to start it. A run in between would only hold that up. */
async function isTakenCareOf(logger: KnownWorker): Promise<boolean> {
  const row = await ensureWorker(logger);
  if (!isFree(row)) return true;
  if (logger.mode === 'batch' || !logger.ready || row.paused || row.state === 'failed') return false;
  const placement = await placementOf(logger);
  return (await readHosts()).some((host) => host.state === 'running' && (!placement || fits(placement, host)));
}

async function untilAbandoned({ name }: WorkerId, stop: AbortSignal): Promise<void> {
  while (!stop.aborted && (await isTakenCareOf(await requireWorker(name, 'logger')))) await sleep(POLL_MS);
}

export function stoppedByPerson(worker: WorkerId): TailraceError {
  return new TailraceError(
    'busy',
    `The ${workerKey(worker)} has been stopped by a person.`,
    `Allow it to run with \`tailrace restart ${workerArguments(worker)}\`.`,
  );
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
