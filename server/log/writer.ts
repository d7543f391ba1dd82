import { randomBytes } from 'node:crypto';
import { existsSync, writeSync } from 'node:fs';
import { type FileHandle, open } from 'node:fs/promises';
import type { Block, Boundary } from '@/server/changes/block';
import type { TableShape } from '@/server/changes/table';
import type { Checkpoint, Position } from '@/server/changes/token';
import { failpoint } from '@/server/failpoints';
import type { KeyBits } from './encryption';
import { fenced, FILE_MODE, type LogFolder } from './folder';
import {
  encodeChecked,
  encodeFileHeader,
  type FileHeader,
  frameHeader,
  type LogFileEntry,
  NO_BOUNDARY,
  totalLength,
} from './format';
import { type PayloadCodec, payloadCodec } from './payload-codec';
import { recover } from './recovery';
import { Tally } from './tally';

/** A file is closed at the first UOW end at which any of these is reached. */
export interface FileSwitch {
  bytes: number;
  /** Counted from the file's first change. */
  seconds: number;
  records?: number;
}

export interface FileEncoding {
  compression?: 'lz4';
  /** Used if the folder has a key. */
  bits?: KeyBits;
}

export interface LogWriterOptions extends FileEncoding {
  /** Where an empty log starts. */
  origin: Checkpoint;
  fileSwitch: FileSwitch;
  /** The newest epoch that it may overtake. Without it, any. */
  afterEpoch?: number;
  /** Everything up to the boundary is fsynced and visible to readers. `changes` counts from the writer's start. */
  onDurable(boundary: Boundary, changes: number): void;
  onSealed(entry: LogFileEntry): void;
  onShape(shape: TableShape, position: Position): void;
  /** A background write failed. `append` and `close` throw the same error. */
  onFailure(error: unknown): void;
}

interface OpenFile {
  handle: FileHandle;
  mark: FileHandle;
  codec: PayloadCodec;
  ordinal: number;
  /** Its length with everything framed so far, written or not, and the length that is fsynced. */
  bytes: number;
  syncedBytes: number;
  unwritten: Buffer[];
  firstChangeAt?: number;
  switchAsked?: boolean;
}

const QUEUE_BYTES = 4 << 20;
const SWITCH_CHECK_MS = 250;

/** Appends blocks to a group's log. Whatever arrives during one fsync shares the next. */
export class LogWriter {
  readonly #folder: LogFolder;
  readonly #options: LogWriterOptions;
  readonly #requireEpoch: () => void;
  readonly #tally: Tally;
  readonly #timer = setInterval(() => this.#checkSwitch(), SWITCH_CHECK_MS).unref();
  readonly #queue: Block[] = [];
  #queuedBytes = 0;
  #draining?: Promise<void>;
  #dequeued?: () => void;
  #failure?: { error: unknown };
  #file?: OpenFile;
  #number: number;
  #end: Checkpoint;
  #atBoundary = true;
  #unsyncedBoundary?: { boundary: Boundary; bytes: number; changes: number };

  private constructor(folder: LogFolder, options: LogWriterOptions, requireEpoch: () => void, last?: LogFileEntry) {
    this.#folder = folder;
    this.#options = options;
    this.#requireEpoch = requireEpoch;
    this.#tally = new Tally((shape, position) => options.onShape(shape, position));
    this.#number = last?.number ?? 0;
    this.#end = last?.end ?? options.origin;
  }

  /** Fences out the previous writer and seals what it left open. */
  static async open(folder: LogFolder, options: LogWriterOptions): Promise<LogWriter> {
    const requireEpoch = await folder.takeEpoch(options.afterEpoch);
    failpoint('log-epoch-taken');
    return new LogWriter(folder, options, requireEpoch, await recover(folder, requireEpoch));
  }

  /** Where the log durably ends. */
  get end(): Checkpoint {
    return this.#end;
  }

  /** The open file's CDCT entry. */
  get openEntry(): LogFileEntry | undefined {
    return this.#file && this.#tally.entry();
  }

  /** Resolves once the block is queued, holding back while the queue is full. */
  async append(block: Block): Promise<void> {
    while (this.#queuedBytes >= QUEUE_BYTES && !this.#failure)
      await new Promise<void>((resolve) => (this.#dequeued = resolve));
    if (this.#failure) throw this.#failure.error;
    this.#queue.push(block);
    this.#queuedBytes += block.bytes.length;
    this.#startDraining();
  }

  /** Resolves once everything appended is fsynced. */
  async flush(): Promise<void> {
    while (this.#draining) await this.#draining;
    if (this.#failure) throw this.#failure.error;
  }

  /** Seals the open file at its last boundary. After a failure it only lets go, and the next writer seals. */
  async close(): Promise<void> {
    clearInterval(this.#timer);
    try {
      await this.flush();
      await this.#sealFile();
    } finally {
      await this.#releaseFile();
    }
  }

  #startDraining(): void {
    if (this.#draining || this.#failure) return;
    this.#draining = this.#drain()
      .catch((error: unknown) => {
        this.#failure = { error };
        this.#dequeued?.();
        this.#options.onFailure(error);
      })
      .finally(() => {
        this.#draining = undefined;
        if (this.#queue.length > 0) this.#startDraining();
      });
  }

  async #drain(): Promise<void> {
    const blocks = this.#queue.splice(0);
    this.#queuedBytes = 0;
    this.#dequeued?.();
    for (const block of blocks) {
      for (let rest: Block | undefined = block; rest;) {
        rest = this.#frame(this.#file ?? (await this.#openFile()), rest);
        if (this.#switchDue()) await this.#sealFile();
      }
    }
    await (this.#switchDue() ? this.#sealFile() : this.#sync());
  }

  /** Returns the part of the block that belongs in the next file. */
  #frame(file: OpenFile, block: Block): Block | undefined {
    const part = this.#tally.add(block, this.#options.fileSwitch.records);
    this.#stage(file, part);
    this.#tally.placed(part, file.bytes);
    this.#atBoundary = part.end !== undefined;
    if (part.end) this.#unsyncedBoundary = { boundary: part.end, bytes: file.bytes, changes: this.#tally.totalChanges };
    if (this.#tally.changes > 0) file.firstChangeAt ??= Date.now();
    if (part === block) return undefined;
    const cut = part.bytes.length;
    return { bytes: block.bytes.subarray(cut), end: block.end && { ...block.end, offset: block.end.offset - cut } };
  }

  #stage(file: OpenFile, block: Block): void {
    const [ordinal, boundary] = [file.ordinal++, block.end?.offset ?? NO_BOUNDARY];
    const payload = file.codec.encode(block.bytes, ordinal, boundary);
    const frame = [frameHeader(payload, ordinal, boundary), ...payload];
    file.unwritten.push(...frame);
    file.bytes += totalLength(frame);
  }

  #checkSwitch(): void {
    if (this.#file?.firstChangeAt === undefined) return;
    this.#file.switchAsked = existsSync(this.#folder.pathOf(this.#number, 'switch'));
    if (this.#switchDue()) this.#startDraining();
  }

  #switchDue(): boolean {
    const file = this.#file;
    const { bytes, seconds, records = Infinity } = this.#options.fileSwitch;
    if (file?.firstChangeAt === undefined || !this.#atBoundary) return false;
    if (file.switchAsked) return true;
    return file.bytes >= bytes || this.#tally.changes >= records || Date.now() - file.firstChangeAt >= seconds * 1000;
  }

  async #sync(): Promise<void> {
    const file = this.#file;
    const reached = this.#unsyncedBoundary;
    if (!file || file.unwritten.length === 0) return;
    try {
      await writeAll(file.handle, file.unwritten.splice(0));
      if (!reached) return;
      failpoint('log-written');
      await file.handle.datasync();
    } catch (error) {
      // A successor's seal may cover what would be cut off.
      this.#requireEpoch();
      // After a failed fsync the pages still read back whole, so the next writer would trust them.
      await file.handle.truncate(file.syncedBytes).catch(() => undefined);
      throw error;
    }
    failpoint('log-synced');
    // A successor that starts after this check finds all that was written before it.
    this.#requireEpoch();
    const mark = encodeChecked(reached.bytes);
    writeSync(file.mark.fd, mark, 0, mark.length, 0);
    failpoint('log-marked');
    file.syncedBytes = reached.bytes;
    this.#unsyncedBoundary = undefined;
    this.#end = { position: reached.boundary.position, restart: reached.boundary.restart };
    this.#options.onDurable(reached.boundary, reached.changes);
    failpoint('log-confirmed');
  }

  async #openFile(): Promise<OpenFile> {
    const folder = this.#folder;
    const number = ++this.#number;
    const header = newHeader(folder, number, this.#end, this.#options);
    const codec = await payloadCodec(folder, header);
    const bytes = encodeFileHeader(header);
    this.#requireEpoch();
    if (!(await folder.createWhole(folder.pathOf(number), bytes))) throw fenced();
    failpoint('log-file-created');
    const handle = await open(folder.pathOf(number), 'a');
    const mark = await open(folder.pathOf(number, 'mark'), 'w', FILE_MODE);
    const file: OpenFile = {
      handle,
      mark,
      codec,
      ordinal: 1,
      bytes: bytes.length,
      syncedBytes: bytes.length,
      unwritten: [],
    };
    const shapes = this.#tally.startFile(header, bytes.length);
    if (shapes.length > 0) this.#stage(file, { bytes: shapes });
    return (this.#file = file);
  }

  async #sealFile(): Promise<void> {
    const file = this.#file;
    if (!file) return;
    await this.#sync();
    const entry = { ...this.#tally.entry(), closedAtMs: Date.now() };
    failpoint('log-before-seal');
    if (!(await this.#folder.seal(entry))) throw fenced();
    failpoint('log-sealed');
    if (file.bytes > entry.bytes) await file.handle.truncate(entry.bytes);
    await this.#releaseFile();
    this.#options.onSealed(entry);
  }

  async #releaseFile(): Promise<void> {
    const file = this.#file;
    this.#file = undefined;
    await Promise.all([file?.handle.close(), file?.mark.close()]);
  }
}

export function newHeader(
  { captureId, key }: LogFolder,
  number: number,
  start: Checkpoint,
  { compression, bits = 256 }: FileEncoding,
): FileHeader {
  const encryption = key && { bits, salt: randomBytes(16).toString('hex') };
  return { captureId, number, start, openedAtMs: Date.now(), compression, encryption };
}

/** A nearly full disk takes part of a write without an error. */
async function writeAll(handle: FileHandle, buffers: Buffer[]): Promise<void> {
  const { bytesWritten } = await handle.writev(buffers);
  if (bytesWritten < totalLength(buffers)) await handle.writeFile(Buffer.concat(buffers).subarray(bytesWritten));
}
