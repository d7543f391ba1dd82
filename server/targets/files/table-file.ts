import { createHash } from 'node:crypto';
import { ByteWriter } from '@/server/changes/byte-writer';
import { describeKey, ROW_HEADER_BYTES } from '@/server/changes/row';
import { qualifiedName, type TableShape } from '@/server/changes/table';
import { toHex } from '@/server/changes/token';
import { TailraceError } from '@/server/errors';
import { Event, type Message, ValueMisfit } from '@/server/targets/formats/template';
import type { FileFormat } from './file-format';
import type { FileEntry } from './manifest';

/** Encodes the rows of one file, and keeps what the manifest will say of it. It does no I/O. */
export class TableFile {
  #rows = new ByteWriter();
  #rowsHeld = 0;
  #bytesTaken = 0;
  readonly #hash = createHash('sha256');
  readonly #counts = new Float64Array(Event.Load + 1);
  #first?: { token: string; timeUs: number };
  readonly #lastToken = new ByteWriter(32);
  #lastTimeUs = 0;

  constructor(
    readonly path: string,
    readonly shape: TableShape,
    readonly format: FileFormat,
  ) {}

  /** Not yet taken. */
  get bytesHeld(): number {
    return this.#rows.length;
  }

  get bytes(): number {
    return this.#bytesTaken + this.#rows.length;
  }

  add(message: Message): void {
    const { sequence, timeUs } = message.origin;
    try {
      this.format.write(this.#rows, message);
    } catch (error) {
      throw error instanceof ValueMisfit ? this.#refusal(error, message) : error;
    }
    this.#rowsHeld++;
    this.#counts[message.event]!++;
    this.#first ??= { token: toHex(sequence.bytes, 0, sequence.length), timeUs };
    this.#lastToken.length = 0;
    this.#lastToken.copy(sequence.bytes, 0, sequence.length);
    this.#lastTimeUs = timeUs;
  }

  /** The next bytes of the file. With `release`, it also gives up the memory that held them. */
  take(release: boolean): Buffer {
    const { header, frame } = this.format;
    const rows = this.#rows.bytes.subarray(0, this.#rows.length);
    const [before, after] = frame?.(this.#rowsHeld, rows.length) ?? [];
    const bytes = Buffer.concat([this.#bytesTaken === 0 && header, before, rows, after].filter((part) => !!part));
    this.#hash.update(bytes);
    this.#bytesTaken += bytes.length;
    this.#rowsHeld = this.#rows.length = 0;
    if (release) this.#rows = new ByteWriter();
    return bytes;
  }

  /** Once, after the last `take`. */
  entry(): FileEntry {
    const [, inserts = 0, updates = 0, deletes = 0, truncates = 0, , loaded = 0] = this.#counts;
    const timeOf = (timeUs: number) => new Date(timeUs / 1000).toISOString();
    return {
      path: this.path,
      table: qualifiedName(this.shape),
      bytes: this.#bytesTaken,
      sha256: this.#hash.digest('hex'),
      rows: loaded + inserts + updates + deletes + truncates,
      counts: { loaded, inserts, updates, deletes, truncates },
      firstToken: this.#first!.token,
      lastToken: toHex(this.#lastToken.bytes, 0, this.#lastToken.length),
      firstCommitTime: timeOf(this.#first!.timeUs),
      lastCommitTime: timeOf(this.#lastTimeUs),
    };
  }

  #refusal({ column }: ValueMisfit, { bytes, row }: Message): TailraceError {
    const { shape } = this;
    const key = describeKey(shape, bytes, row![0]! - ROW_HEADER_BYTES);
    return new TailraceError(
      'change-refused',
      `${shape.columns[column]!.name} of ${qualifiedName(shape)} ${key} has a value that its Avro type cannot hold.`,
      'Set `types: iso-text`, which writes every value as text.',
    );
  }
}
