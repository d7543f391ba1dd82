import { setTimeout as sleep } from 'node:timers/promises';

/** A timer may fire a moment early, which would put its work in the period before. */
const LATE_MS = 20;

/** Until the clock's next multiple of the period. Waking costs more than a poll, so loops keep time and share it. */
export function msToBeat(periodMs: number, offsetMs = 0): number {
  return periodMs - ((Date.now() - offsetMs) % periodMs) + LATE_MS;
}

/** Returns false on `stop`. */
export function pause(ms: number, stop: AbortSignal): Promise<boolean> {
  return sleep(ms, true, { signal: stop }).catch(() => false);
}

export function nextBeat(periodMs: number, stop: AbortSignal, offsetMs = 0): Promise<boolean> {
  return pause(msToBeat(periodMs, offsetMs), stop);
}
