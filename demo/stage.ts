/** What one part of the demo adds to it. */
export interface Contribution {
  /** Entries for each section of tailrace.yaml. */
  config: Partial<Record<'connections' | 'groups' | 'extractions' | 'publishers', Record<string, unknown>>>;
  /** The variables that those entries name. */
  env?: Record<string, string>;
  /** Shown to the user once everything runs, by label. */
  facts: Record<string, string>;
}

/** Starts a part's servers and workload. */
export type Part = (stage: Stage) => Promise<Contribution>;

/** What the demo has running. */
export class Stage {
  /** Rejects when something that should keep running ends. */
  readonly broken: Promise<never>;
  readonly #stoppers: (() => Promise<unknown>)[] = [];
  #fail!: (error: unknown) => void;
  #stopping = false;

  constructor() {
    this.broken = new Promise((_, reject) => (this.#fail = reject));
  }

  say(message: string): void {
    if (!this.#stopping) console.error(message);
  }

  /** Ends the demo if `work` rejects. */
  watch(work: Promise<unknown>): void {
    work.catch(this.#fail);
  }

  onStop(stopper: () => Promise<unknown>): void {
    this.#stoppers.push(stopper);
  }

  /** Stops everything, the last to start first. */
  async stop(): Promise<void> {
    this.#stopping = true;
    for (let stopper; (stopper = this.#stoppers.pop());) await stopper();
  }
}
