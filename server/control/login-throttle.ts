const MAX_DELAY_MS = 60_000;
const FORGET_AFTER_MS = 15 * 60_000;
const MAX_KEYS = 10_000;

/** Lets each key fail a few times, then makes it wait twice as long after each further attempt. */
export class LoginThrottle {
  readonly #freeAttempts: number;
  /** Oldest attempt first. */
  readonly #attempts = new Map<string, { count: number; lastAtMs: number }>();

  constructor(freeAttempts: number) {
    this.#freeAttempts = freeAttempts;
  }

  waitMs(key: string): number {
    const found = this.#attempts.get(key);
    if (!found || found.count < this.#freeAttempts) return 0;
    const delayMs = Math.min(MAX_DELAY_MS, 2000 * 2 ** (found.count - this.#freeAttempts));
    return Math.max(0, found.lastAtMs + delayMs - Date.now());
  }

  /** Call before checking the password, so that guesses sent side by side count too. */
  count(key: string): void {
    const found = this.#attempts.get(key);
    const earlier = found && Date.now() - found.lastAtMs < FORGET_AFTER_MS ? found.count : 0;
    this.#attempts.delete(key);
    this.#attempts.set(key, { count: earlier + 1, lastAtMs: Date.now() });
    if (this.#attempts.size > MAX_KEYS) this.#attempts.delete(this.#attempts.keys().next().value!);
  }

  /** Takes back one `count`. */
  uncount(key: string): void {
    const found = this.#attempts.get(key);
    if (found) found.count--;
  }

  forget(key: string): void {
    this.#attempts.delete(key);
  }
}
