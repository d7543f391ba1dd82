import type { Block } from '@/server/changes/block';
import type { ChangeStream } from '@/server/changes/change-stream';
import type { Checkpoint, Position } from '@/server/changes/token';
import { TailraceError } from '@/server/errors';
import { LogFileReader } from './file-reader';
import type { LogFiles, LogWatch } from './files';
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

/** Where the log ends now: at its last seal, or for `open` at the open file's mark. */
export async function findLogEnd(folder: LogFiles, files: 'closed' | 'open'): Promise<LogEnd> {
  const number = await folder.newest(files);
  return { number, bytes: (await folder.extentOf(number)).bytes };
}

/** Reads a group's log files: only what is fsynced, and only whole UOWs. */
export class LogReader implements ChangeStream {
  readonly #folder: LogFiles;
  readonly #options: LogReadOptions;

  constructor(folder: LogFiles, options: LogReadOptions) {
    this.#folder = folder;
    this.#options = options;
  }

  /** Log files are kept whether or not they were read. */
  confirm(): void {}

  async *[Symbol.asyncIterator](): AsyncGenerator<Block> {
    const { signal, until } = this.#options;
    const watch = this.#folder.watch(signal);
    try {
      let previousEnd: Checkpoint | undefined;
      for (
        let number = await fileAfter(this.#folder, this.#options.after);
        number <= (until?.number ?? Infinity);
        number++
      ) {
        if (!until) await this.#awaitFile(number, watch);
        if (signal.aborted) return;
        previousEnd = yield* this.#readFile(number, previousEnd, watch);
      }
    } finally {
      watch.close();
    }
  }

  async #awaitFile(number: number, watch: LogWatch): Promise<void> {
    let extent = await this.#folder.extentOf(number);
    // If it is lost, opening it reports the gap.
    if (extent.present || extent.sealed || (await this.#folder.newest('open')) > number) return;
    while (!extent.present && !extent.sealed && !this.#options.signal.aborted)
      extent = await watch.next(number, extent);
  }

  async *#readFile(
    number: number,
    previousEnd: Checkpoint | undefined,
    watch: LogWatch,
  ): AsyncGenerator<Block, Checkpoint> {
    const { signal, until } = this.#options;
    const last = number === until?.number;
    const file = await LogFileReader.open(this.#folder, number);
    try {
      this.#requireNoGap(file, previousEnd);
      let end: Checkpoint = file.header.start;
      let extent = last
        ? { present: true, bytes: until.bytes, sealed: true, followed: false }
        : await this.#folder.extentOf(number);
      for (; !signal.aborted; extent = await watch.next(number, extent)) {
        const { bytes, sealed, followed } = extent;
        if (followed && !sealed) throw this.#missingSeal(number);
        while (file.offset < bytes && !signal.aborted) {
          const block = await file.read(bytes);
          if (!block) throw damaged(file.path, `it fails its checks at byte ${file.offset}`);
          end = block.end ?? end;
          const backlog = file.offset < bytes || (sealed && !last && (await this.#hasData(number + 1)));
          yield { ...block, backlog };
        }
        if (sealed) break;
      }
      return end;
    } finally {
      await file.close();
    }
  }

  async #hasData(number: number): Promise<boolean> {
    return (await this.#folder.extentOf(number)).bytes > 0;
  }

  #missingSeal(number: number): TailraceError {
    return new TailraceError(
      'damaged-log',
      `${this.#folder.pathOf(number, 'seal')} is missing.`,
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
}
