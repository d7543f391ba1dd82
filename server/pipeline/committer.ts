import { failpoint } from '@/server/failpoints';
import type { ApplicationState, Pace, Target } from '@/server/targets/target';
import type { Parcel } from './delivery';
import type { Ledger } from './ledger';
import type { Meter } from './meter';

/** Saving progress writes to the target, which may be the source's own server and so cause more progress. */
const PROGRESS_SAVE_MS = 60_000;

export interface CommitEvents {
  /** Called as a commit is handed to the target. */
  onCommit(): void;
  onCommitted(state: ApplicationState): void;
  onFailure(error: unknown): void;
}

/** Writes parcels to a target and commits them in groups, at UOW ends only, while the next group is being written. */
export class Committer {
  readonly #target: Target;
  readonly #pace: Pace;
  readonly #ledger: Ledger;
  readonly #meter: Meter;
  readonly #events: CommitEvents;
  readonly #inFlight: Promise<void>[] = [];
  #timer?: NodeJS.Timeout;
  /** False while a write runs, inside a UOW and after a failure. */
  #mayCommit = true;
  #backlog = false;
  #uncommitted?: { sinceMs: number; changes: number };
  /** The ledger as of the last parcel written. It has already noted the shapes in the next. */
  #written: ApplicationState;
  #saved: { state: ApplicationState; atMs: number };

  constructor(target: Target, pace: Pace, ledger: Ledger, meter: Meter, events: CommitEvents) {
    this.#target = target;
    this.#pace = pace;
    this.#ledger = ledger;
    this.#meter = meter;
    this.#events = events;
    this.#written = ledger.state;
    this.#saved = { state: ledger.state, atMs: Date.now() };
  }

  async write(parcel: Parcel): Promise<void> {
    const { end } = parcel;
    if (parcel.bytes.length > 0) {
      // Finished UOWs must not wait for a long one, nor fail with one that is refused.
      if (((!end && !parcel.splitAt) || parcel.reshapes) && this.#uncommitted) await this.#commitNow();
      if (end) this.#meter.read(end.position, end.timeMs);
      this.#mayCommit = false;
      await this.#target.write(parcel);
      failpoint(end ? 'target-written' : 'target-mid-uow');
      this.#mayCommit = end !== undefined;
      (this.#uncommitted ??= { sinceMs: Date.now(), changes: 0 }).changes += parcel.changes;
    }
    if (end) this.#ledger.advance(end);
    for (const [table, tokens] of parcel.splitAt ?? []) this.#ledger.advanceTable(table, tokens);
    this.#written = this.#ledger.state;
    this.#backlog = parcel.backlog ?? false;
    if (parcel.splitAt) {
      while (this.#inFlight.length > 1) await this.#inFlight[0];
      return this.#commit();
    }
    if (parcel.commits && this.#uncommitted) await this.#commitNow();
    this.#commitIfDue();
  }

  /** Commits every finished UOW, and waits for it. Returns false if the target holds part of another. */
  async settle(): Promise<boolean> {
    if (this.#uncommitted || this.#written !== this.#saved.state) await this.#commitNow();
    while (this.#inFlight.length > 0) await this.#inFlight[0];
    clearTimeout(this.#timer);
    return this.#mayCommit;
  }

  async #commitNow(): Promise<void> {
    while (this.#inFlight.length > 1) await this.#inFlight[0];
    if (this.#mayCommit) this.#commit();
  }

  readonly #commitIfDue = (): void => {
    clearTimeout(this.#timer);
    if (!this.#mayCommit || this.#inFlight.length > (this.#backlog && this.#uncommitted ? 1 : 0)) return;
    const { idleMs, busyMs } = this.#pace;
    let dueAtMs = this.#saved.atMs + PROGRESS_SAVE_MS;
    if (this.#uncommitted) {
      dueAtMs = this.#uncommitted.sinceMs + (this.#backlog ? busyMs : idleMs);
    } else {
      this.#meter.durable(this.#written.checkpoint.position);
      if (this.#written === this.#saved.state) return;
    }
    if (dueAtMs <= Date.now()) this.#commit();
    else this.#timer = setTimeout(this.#commitIfDue, dueAtMs - Date.now());
  };

  #commit(): void {
    const state = this.#written;
    const changes = this.#uncommitted?.changes ?? 0;
    this.#uncommitted = undefined;
    this.#events.onCommit();
    this.#saved = { state, atMs: Date.now() };
    const commit = Promise.all([this.#inFlight.at(-1), this.#target.commit(state)]).then(() => {
      failpoint('target-committed');
      void this.#inFlight.shift();
      this.#meter.addRows(changes);
      this.#meter.durable(state.checkpoint.position);
      this.#events.onCommitted(state);
      this.#commitIfDue();
    });
    this.#inFlight.push(commit);
    commit.catch((error) => {
      this.#mayCommit = false;
      this.#events.onFailure(error);
    });
  }
}
