import { setTimeout as sleep } from 'node:timers/promises';
import { TailraceError } from '@/server/errors';
import type { Notify } from '@/server/sources/source';

const QUIET_MS = 2000;
const LONGEST_REST_MS = 250;
/** Db2's Capture commits every 30 seconds unless told otherwise. */
const STALL_POLLS = 120;

export interface Wait {
  /** The server's process, such as "the capture job". */
  process: string;
  fix: string;
  pollMs: number;
  notify?: Notify;
}

/** Asks until the answer is `true`. Any other answer says how far the process has come, and must keep changing. */
export async function waitFor(
  { process, fix, pollMs, notify }: Wait,
  ask: () => Promise<true | string>,
): Promise<void> {
  const startMs = performance.now();
  let [progress, movedMs] = ['', startMs];
  for (let answer; (answer = await ask()) !== true; await sleep(Math.min(pollMs, LONGEST_REST_MS))) {
    const nowMs = performance.now();
    if (answer !== progress) [progress, movedMs] = [answer, nowMs];
    if (nowMs - startMs > QUIET_MS) notify?.(process);
    if (nowMs - movedMs < Math.max(STALL_POLLS * pollMs, QUIET_MS)) continue;
    const seconds = Math.round((nowMs - movedMs) / 1000);
    throw new TailraceError('busy', `Waited ${seconds} s for ${process}, with no sign of progress.`, fix);
  }
}
