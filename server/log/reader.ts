import { existsSync, type FSWatcher, watch } from 'node:fs';
import type { Block } from '@/server/changes/block';
import type { ChangeStream } from '@/server/changes/change-stream';
import type { Checkpoint, Position } from '@/server/changes/token';
import { TailraceError } from '@/server/errors';
import { LogFileReader } from './file-reader';
import { type LogFolder, numbersIn } from './folder';
import { damaged, RELOAD_FIX } from './format';
import { fileAfter } from './seek';

/** A place in the log: a file, and a length of it that ends at a boundary. */
export interface LogEnd {
  number: number;
  bytes: number;
}

export interface LogReadOptions {
  /** Every UOW after this position is read, and perhaps some before it. Without it, the whole log is. */
  after?: Position;
  /** Without it, the reader follows the log for ever. */
  until?: LogEnd;
  signal: AbortSignal;
}

/** A change on a shared volume raises no event. */
const POLL_MS = 500;

/** Where the log ends now: at its last seal, or for `open` at the open file's mark. */
export async function findLogEnd(folder: LogFolder, files: 'closed' | 'open'): Promise<LogEnd> {
  const names = await folder.names();
  const lastSealed = numbersIn(names, 'seal').at(-1) ?? 0;
  const number = files === 'closed' ? lastSealed : Math.max(lastSealed, numbersIn(names, 'log').at(-1) ?? 0);
  return { number, bytes: readableBytes(folder, number).bytes };
}

/** The mark is read first, because sealing removes it. */
function readableBytes(folder: LogFolder, number: number): { bytes: number; sealed: boolean } {
  const mark = folder.readMark(number);
  const seal = folder.readSeal(number);
  return { bytes: seal?.bytes ?? mark, sealed: seal !== undefined };
}

/** Reads a group's log files: only what is fsynced, and only whole UOWs. */
export class LogReader implements ChangeStream {
  readonly #folder: LogFolder;
  readonly #options: LogReadOptions;
  #watcher?: FSWatcher;
  #changed = false;
  #wake?: () => void;

  constructor(folder: LogFolder, options: LogReadOptions) {
    this.#folder = folder;
    this.#options = options;
  }

  /** Log files are kept whether or not they were read. */
  confirm(): void {}

  async *[Symbol.asyncIterator](): AsyncGenerator<Block> {
    const { signal, until } = this.#options;
    signal.addEventListener('abort', this.#onChange);
    const poll = setInterval(this.#onChange, POLL_MS);
    try {
      let previousEnd: Checkpoint | undefined;
      for (
        let number = await fileAfter(this.#folder, this.#options.after);
        number <= (until?.number ?? Infinity);
        number++
      ) {
        if (!until) await this.#awaitFile(number);
        if (signal.aborted) return;
        previousEnd = yield* this.#readFile(number, previousEnd);
      }
    } finally {
      clearInterval(poll);
      signal.removeEventListener('abort', this.#onChange);
      this.#watcher?.close();
    }
  }

  async #awaitFile(number: number): Promise<void> {
    const path = this.#folder.pathOf(number);
    if (existsSync(path) || this.#folder.readSeal(number)) return;
    // Opening it reports the gap.
    if (((await this.#folder.list()).at(-1) ?? 0) > number) return;
    while (!existsSync(path) && !this.#options.signal.aborted) await this.#awaitChange();
  }

  async *#readFile(number: number, previousEnd: Checkpoint | undefined): AsyncGenerator<Block, Checkpoint> {
    const { signal, until } = this.#options;
    const file = await LogFileReader.open(this.#folder, number);
    try {
      this.#requireNoGap(file, previousEnd);
      let end: Checkpoint = file.header.start;
      while (!signal.aborted) {
        const last = number === until?.number;
        const { bytes, sealed } = last ? { bytes: until.bytes, sealed: true } : this.#limitOf(number);
        while (file.offset < bytes && !signal.aborted) {
          const block = await file.read(bytes);
          if (!block) throw damaged(file.path, `it fails its checks at byte ${file.offset}`);
          end = block.end ?? end;
          yield { ...block, backlog: file.offset < bytes || (sealed && !last && this.#hasData(number + 1)) };
        }
        if (sealed) break;
        await this.#awaitChange();
      }
      return end;
    } finally {
      await file.close();
    }
  }

  #hasData(number: number): boolean {
    return readableBytes(this.#folder, number).bytes > 0;
  }

  #limitOf(number: number): { bytes: number; sealed: boolean } {
    const hasSuccessor = existsSync(this.#folder.pathOf(number + 1));
    const limit = readableBytes(this.#folder, number);
    if (limit.sealed || !hasSuccessor) return limit;
    const path = this.#folder.pathOf(number, 'seal');
    throw new TailraceError(
      'damaged-log',
      `${path} is missing.`,
      'Run `tailrace cdct rebuild GROUP`, which writes it again.',
    );
  }

  #requireNoGap({ header, path }: LogFileReader, previousEnd: Checkpoint | undefined): void {
    const { after } = this.#options;
    const start = header.start.position;
    const needed = previousEnd?.position ?? after;
    if (needed === undefined || start === needed || (after !== undefined && start <= after)) return;
    if (header.skippedFrom !== undefined && needed >= header.skippedFrom) {
      if (after === undefined) return;
      throw new TailraceError(
        'gap',
        `A special start of the Logger skipped the changes between positions ${header.skippedFrom} and ${start}.`,
        `Load the tables afresh with \`tailrace extract reload NAME\`, or accept the loss with \`tailrace tokens set NAME --log-file ${header.number}\`.`,
      );
    }
    throw new TailraceError(
      'gap',
      `No log file holds the changes between position ${needed} and the start of ${path}.`,
      RELOAD_FIX,
    );
  }

  async #awaitChange(): Promise<void> {
    if (!this.#watcher && this.#startWatching()) return;
    if (!this.#changed) await new Promise<void>((resolve) => (this.#wake = resolve));
    this.#changed = false;
  }

  /** Fails while the folder does not exist, or if the system has no watches left. Polling covers both. */
  #startWatching(): boolean {
    try {
      this.#watcher = watch(this.#folder.path, this.#onChange).on('error', this.#onChange);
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
