import { TailraceError } from '@/server/errors';

const INTERVAL_MS = 10_000;
/** With thousands of tables a round is slow, and the rounds are spaced out to keep them to this share of the time. */
const TIME_SHARE = 0.01;

/** Looks, on a timer, for what a stream cannot show. A round that throws `gap` ends the stream. */
export abstract class Watchdog {
  #timer?: NodeJS.Timeout;
  #stopped = false;
  #failure?: TailraceError;

  protected abstract inspect(): Promise<void>;

  /** Runs the first round. */
  async start(onFailure: (error: TailraceError) => void): Promise<void> {
    const schedule = (delayMs: number) => {
      if (!this.#stopped) this.#timer = setTimeout(() => void round(), Math.max(INTERVAL_MS, delayMs));
    };
    const round = async () => {
      const startedAt = Date.now();
      try {
        await this.inspect();
      } catch (error) {
        // Trouble with the side connection alone is no reason to stop the stream.
        if (error instanceof TailraceError && error.code === 'gap') onFailure((this.#failure = error));
      }
      schedule((Date.now() - startedAt) / TIME_SHARE);
    };
    await this.inspect();
    schedule(0);
  }

  throwIfFailed(): void {
    if (this.#failure) throw this.#failure;
  }

  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#timer);
  }
}
