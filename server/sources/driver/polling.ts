import { setTimeout as sleep } from 'node:timers/promises';
import type { Block } from '@/server/changes/block';
import type { ChangeStream } from '@/server/changes/change-stream';
import type { Checkpoint } from '@/server/changes/token';
import type { SourceHealth, StreamOptions } from '@/server/sources/source';

const TEND_INTERVAL_MS = 30_000;

export interface Poller {
  /** Yields what is new, or the next part of it, and returns whether it has caught up. */
  step(): AsyncGenerator<Block, boolean>;
  /** Runs at the start and then on a slow timer. */
  tend(): Promise<SourceHealth>;
  /** The source may discard what came up to the checkpoint. Runs before `tend`, and when the stream ends. */
  release?(checkpoint: Checkpoint): Promise<void>;
  /** Cuts short a step. It may be called twice. */
  close?(): Promise<void>;
}

/** The stream of a source that has to be asked for its changes. */
export function pollingStream(open: () => Promise<Poller>, options: StreamOptions, pollMs: number): ChangeStream {
  const { signal } = options;
  let confirmed: Checkpoint | undefined;

  async function release(poller: Poller): Promise<void> {
    const checkpoint = confirmed;
    confirmed = undefined;
    if (checkpoint) await poller.release?.(checkpoint);
  }

  async function* read(): AsyncGenerator<Block> {
    const poller = await open();
    const interrupt = () => void poller.close?.();
    signal.addEventListener('abort', interrupt);
    try {
      for (let tendAt = 0; !signal.aborted;) {
        if (performance.now() >= tendAt) {
          await release(poller);
          options.onHealth(await poller.tend());
          tendAt = performance.now() + TEND_INTERVAL_MS;
        }
        if (yield* poller.step()) await sleep(pollMs, undefined, { signal });
      }
    } catch (error) {
      if (!signal.aborted) throw error;
    } finally {
      signal.removeEventListener('abort', interrupt);
      // If this fails, the source only keeps its changes for longer.
      await release(poller).catch(() => undefined);
      await poller.close?.();
    }
  }

  return { confirm: (checkpoint) => void (confirmed = checkpoint), [Symbol.asyncIterator]: read };
}
