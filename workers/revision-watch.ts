import { readRevisions } from '@/server/control/workers/revisions';
import { msToBeat } from './beat';

const POLL_MS = 300;
/** Changes come in bursts. Between them, the database is asked less often. */
const BURST_MS = 20_000;
const QUIET_POLL_MS = 1000;

/** Follows every group's revision with one small query, however many workers wait on it. */
export class RevisionWatch {
  #revisions = new Map<string, number>();
  #timer?: NodeJS.Timeout;
  #stopped = false;
  #changedMs = Date.now();
  readonly #listeners = new Set<() => void>();

  async start(): Promise<this> {
    this.#revisions = await readRevisions();
    this.#schedule();
    return this;
  }

  /** Undefined for a group that was removed. */
  revisionOf(group: string): number | undefined {
    return this.#revisions.get(group);
  }

  /** Returns the function that ends the calls. */
  onChange(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#timer);
  }

  #schedule(): void {
    const quiet = Date.now() - this.#changedMs > BURST_MS;
    if (!this.#stopped) this.#timer = setTimeout(() => void this.#poll(), quiet ? msToBeat(QUIET_POLL_MS) : POLL_MS);
  }

  async #poll(): Promise<void> {
    const before = this.#revisions;
    // Workers go on as they are while the metadata database is away.
    const now = (this.#revisions = await readRevisions().catch(() => before));
    if (now.size !== before.size || [...now].some(([group, revision]) => before.get(group) !== revision)) {
      this.#changedMs = Date.now();
      for (const listener of this.#listeners) listener();
    }
    this.#schedule();
  }
}
