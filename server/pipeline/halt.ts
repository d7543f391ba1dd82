/** Ends a loop when its owner asks, or when work beside the loop fails. */
export class Halt {
  readonly signal: AbortSignal;
  readonly #failed = new AbortController();

  constructor(stop: AbortSignal) {
    this.signal = AbortSignal.any([stop, this.#failed.signal]);
  }

  /** The first failure stands. */
  readonly fail = (error: unknown): void => this.#failed.abort(error);

  throwIfFailed(): void {
    this.#failed.signal.throwIfAborted();
  }
}
