/** Lets tasks take turns, in the order in which they ask. */
export class Turns {
  #last = Promise.resolve();

  /** Resolves, once it is the caller's turn, to the function that ends it. */
  take(): Promise<() => void> {
    const previous = this.#last;
    let end!: () => void;
    this.#last = new Promise((resolve) => (end = resolve));
    return previous.then(() => end);
  }
}
