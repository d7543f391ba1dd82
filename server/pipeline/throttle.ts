import { setTimeout as sleep } from 'node:timers/promises';

/** Holds any number of lanes to one average rate. Time spent idle earns no burst. */
export class Throttle {
  #freeAtMs = 0;

  constructor(readonly rowsPerSecond: number | undefined) {}

  /** Waits until the rows that passed before have had their time. */
  async pass(rows: number): Promise<void> {
    if (this.rowsPerSecond === undefined) return;
    const now = performance.now();
    const startMs = Math.max(now, this.#freeAtMs);
    this.#freeAtMs = startMs + (rows * 1000) / this.rowsPerSecond;
    // Whoever waits here holds a connection, which keeps the process alive for as long as it is wanted.
    if (startMs > now) await sleep(startMs - now, undefined, { ref: false });
  }
}
