import { setTimeout as sleep } from 'node:timers/promises';

/** Polls until `read` gives something, which it returns, or until the time is up. */
export async function until<Value>(read: () => Value, timeoutMs: number, pollMs = 20): Promise<Value> {
  for (const deadline = Date.now() + timeoutMs; ; await sleep(pollMs)) {
    const value = read();
    if (value || Date.now() >= deadline) return value;
  }
}
