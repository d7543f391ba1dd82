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

/** Rejects as soon as the signal fires. The caller then closes whatever `work` is using. */
export function untilAborted<Result>(signal: AbortSignal, work: Promise<Result>): Promise<Result> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason as Error);
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort);
    void work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}

/** The same, but the signal makes it resolve to nothing. */
export function unlessAborted<Result>(signal: AbortSignal, work: Promise<Result>): Promise<Result | undefined> {
  return untilAborted(signal, work).catch((error: unknown) => {
    if (!signal.aborted || error !== signal.reason) throw error;
    return undefined;
  });
}
