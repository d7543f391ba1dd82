import type { RunSettings } from '@/server/schemas/run-settings';
import type { Pace } from '@/server/targets/target';

const USUAL_PACE: Pace = { idleMs: 0, busyMs: 1000 };
/** Once a user counts UOWs or rows, commits wait this long for the count to be reached. */
const COUNTED_LATENCY_MS = 2000;
const CHECK_MS = 100;

/** Decides, from the user's settings, where a run commits and where it ends. */
export class Limits {
  /** Set once the run is to end. Nothing is delivered past the end of the open UOW. */
  reached = false;
  readonly #settings: RunSettings;
  readonly #untilMs: number;
  readonly #splitRows: number;
  /** Since the last commit. A group is UOWs that count as one. */
  #rows = 0;
  #groups = 0;
  #groupRows = 0;
  #idleSinceMs?: number;

  constructor(settings: RunSettings) {
    this.#settings = settings;
    this.#untilMs = settings.until === undefined ? Infinity : Date.parse(settings.until);
    this.#splitRows = (settings.commit?.splitUows && settings.commit.maxRows) || Infinity;
  }

  pace(own: Pace = USUAL_PACE): Pace {
    const { latencyMs, uows, minRows } = this.#settings.commit ?? {};
    const waitMs = latencyMs ?? (uows || minRows ? COUNTED_LATENCY_MS : undefined);
    return waitMs === undefined ? own : { idleMs: waitMs, busyMs: waitMs };
  }

  get splitsUows(): boolean {
    return this.#splitRows < Infinity;
  }

  /** Whether the run ends before a UOW or a progress record with this time. */
  endsBefore(timeMs: number): boolean {
    return (this.reached ||= timeMs > this.#untilMs);
  }

  /** Counts a delivered change. True if a commit must follow at once, inside its UOW. */
  countRow(): boolean {
    this.#groupRows++;
    return ++this.#rows >= this.#splitRows;
  }

  /** Counts the end of a UOW that delivered something. True if a commit must follow. */
  countUow(): boolean {
    if (!this.#settings.commit) return false;
    const { minRows, maxRows = Infinity, uows = minRows ? 1 : Infinity } = this.#settings.commit;
    if (this.#groupRows >= (minRows ?? 0)) {
      this.#groups++;
      this.#groupRows = 0;
    }
    return this.#groups >= uows || this.#rows >= maxRows;
  }

  readonly resetCounts = (): void => {
    this.#rows = this.#groups = this.#groupRows = 0;
  };

  /** Idle time starts once nothing more is waiting, and again after each change. */
  noteTraffic(changes: number, backlog: boolean): void {
    if (backlog) this.#idleSinceMs = undefined;
    else if (changes > 0 || this.#idleSinceMs === undefined) this.#idleSinceMs = Date.now();
  }

  /** Calls `onReached` again and again once a time limit has passed. Returns the function that ends the calls. */
  watchClock(onReached: () => void): () => void {
    const { idleSeconds = Infinity, timeLimitSeconds = Infinity } = this.#settings;
    if (idleSeconds === Infinity && timeLimitSeconds === Infinity) return () => undefined;
    const startedMs = (this.#idleSinceMs = Date.now());
    const timer = setInterval(() => {
      const idleMs = Date.now() - (this.#idleSinceMs ?? Infinity);
      this.reached ||=
        (idleSeconds > 0 && idleMs >= idleSeconds * 1000) || Date.now() - startedMs >= timeLimitSeconds * 1000;
      if (this.reached) onReached();
    }, CHECK_MS);
    return () => clearInterval(timer);
  }
}
