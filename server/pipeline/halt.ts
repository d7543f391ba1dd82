/** Ends a loop when its owner asks, or when work beside the loop ends it or fails. */
export class Halt {
  readonly signal: AbortSignal;
  readonly #ended = new AbortController();
  #failure?: { error: unknown };

  constructor(stop: AbortSignal) {
    this.signal = AbortSignal.any([stop, this.#ended.signal]);
  }

  end(): void {
    this.#ended.abort();
  }

  /** The first failure stands. */
  readonly fail = (error: unknown): void => {
    this.#failure ??= { error };
    this.end();
  };

  throwIfFailed(): void {
    if (this.#failure) throw this.#failure.error;
  }
}
