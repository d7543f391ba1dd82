import { type FSWatcher, watch } from 'node:fs';
import { type Extent, type LogWatch, sameExtent } from './files';
import type { LogFolder } from './folder';

/** A change that another host makes on a shared volume raises no event. */
const POLL_MS = 500;

export class FolderWatch implements LogWatch {
  readonly #poll: NodeJS.Timeout;
  #watcher?: FSWatcher;
  #changed = false;
  #wake?: () => void;

  constructor(
    readonly folder: LogFolder,
    readonly signal: AbortSignal,
  ) {
    this.#poll = setInterval(this.#onChange, POLL_MS);
    signal.addEventListener('abort', this.#onChange);
  }

  async next(number: number, known: Extent): Promise<Extent> {
    while (!this.signal.aborted) {
      await this.#awaitChange();
      const extent = this.folder.extentOf(number);
      if (!sameExtent(extent, known)) return extent;
    }
    return known;
  }

  close(): void {
    clearInterval(this.#poll);
    this.signal.removeEventListener('abort', this.#onChange);
    this.#watcher?.close();
  }

  async #awaitChange(): Promise<void> {
    if (!this.#watcher && this.#startWatching()) return;
    if (!this.#changed) await new Promise<void>((resolve) => (this.#wake = resolve));
    this.#changed = false;
  }

  /** Fails while the folder does not exist, or if the system has no watches left. Polling covers both. */
  #startWatching(): boolean {
    try {
      this.#watcher = watch(this.folder.path, this.#onChange).on('error', this.#onChange);
      return true;
    } catch {
      return false;
    }
  }

  readonly #onChange = (): void => {
    this.#changed = true;
    this.#wake?.();
  };
}
