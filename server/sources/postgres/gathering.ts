const SHORTEST_MS = 20;
const LONGEST_MS = 200;

/**
 * How long to stop reading a backlog. The server sends a packet for each change until the TCP window closes, and from
 * then on joins them, which costs it far less. So the pause grows until the server has to wait for us.
 */
export class Gathering {
  #pauseMs = SHORTEST_MS;
  #sentAtUs = 0;
  #longestGapUs = 0;

  /** Takes the low 32 bits of the time at which the server sent a message. */
  noteSent(sentAtUs: number): void {
    const gapUs = (sentAtUs - this.#sentAtUs) >>> 0;
    if (gapUs > this.#longestGapUs) this.#longestGapUs = gapUs;
    this.#sentAtUs = sentAtUs;
  }

  /** The pause adds little to a lag of `behindMs`. */
  nextPauseMs(behindMs: number): number {
    const serverWaited = this.#longestGapUs / 1000 > Math.max(this.#pauseMs / 4, SHORTEST_MS / 2);
    const longestMs = Math.min(LONGEST_MS, behindMs / 10);
    this.#longestGapUs = 0;
    return (this.#pauseMs = Math.max(SHORTEST_MS, Math.min(longestMs, this.#pauseMs * (serverWaited ? 0.7 : 1.5))));
  }
}
