/** Wakes a loop. A ring that comes while the loop is busy ends its next wait at once. */
export class Alarm {
  #rung = false;
  #wake?: () => void;

  readonly ring = (): void => {
    this.#rung = true;
    this.#wake?.();
  };

  async wait(timeoutMs?: number): Promise<void> {
    const timer = timeoutMs === undefined ? undefined : setTimeout(this.ring, timeoutMs);
    if (!this.#rung) await new Promise<void>((resolve) => (this.#wake = resolve));
    clearTimeout(timer);
    this.#rung = false;
  }
}
