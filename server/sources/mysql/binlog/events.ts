import type { Flavor } from '@/server/databases/mysql/session';
import { TailraceError } from '@/server/errors';
import { Malformed } from '@/server/sources/mysql/faults';
import { checksumOf } from './checksum';
import { EVENT_HEADER_BYTES, EventFlag, EventType, HeaderField } from './codes';
import { loadZstd, PayloadEvents, zstdIsLoaded } from './compression';
import { FieldReader, readUint32LE } from './field-reader';

export const FIRST_EVENT_OFFSET = 4;
const CHECKSUM_BYTES = 4;
/** In a Format event: the binlog version, the server's version, a time and the header's length. */
const FORMAT_FIXED_BYTES = 57;

/** A place between two events. */
export interface FileOffset {
  file: string;
  offset: number;
}

/** Whole events, unchecked, from a server or a file. */
export interface RawEvents {
  /** Set for a file on disk, in which offsets are counted and a Rotate leads nowhere. */
  readonly path?: string;
  /** The current event. It is overwritten by the next `fill`. */
  readonly bytes: Buffer;
  readonly start: number;
  readonly end: number;
  /** Moves to the next event among those already read. */
  next(): boolean;
  /** Waits for more. False at the end. */
  fill(): Promise<boolean>;
  close(): Promise<void>;
}

/** Checks events, keeps track of their place, and unpacks compressed transactions. It is read like `RawEvents`. */
export class EventReader implements FileOffset {
  bytes: Buffer;
  type = 0;
  start = 0;
  /** The current event without its header and checksum. */
  body = 0;
  end = 0;
  flavor: Flavor = 'mysql';
  file: string;
  /** When the file was begun, in seconds, which tells it from another of its name. 0 until its Format event. */
  fileCreated = 0;
  /** Where the current event starts and ends in its file. Compressed events share their payload's. */
  eventOffset = 0;
  offset = FIRST_EVENT_OFFSET;
  #checksummed = false;
  readonly #payload = new PayloadEvents();
  #awaitsZstd = false;

  constructor(readonly raw: RawEvents) {
    this.bytes = raw.bytes;
    this.file = raw.path ?? '';
  }

  get flags(): number {
    return this.bytes[this.start + HeaderField.Flags]!;
  }

  get timeSeconds(): number {
    return readUint32LE(this.bytes, this.start);
  }

  fields(): FieldReader {
    return new FieldReader(this.bytes, this.body, this.end);
  }

  next(): boolean {
    if (this.#awaitsZstd) return false;
    const { raw } = this;
    const payload = this.#payload;
    while (!payload.next()) {
      if (!raw.next()) return false;
      this.#take(raw);
      if (this.type !== EventType.Payload) return true;
      payload.open(this.fields());
      if ((this.#awaitsZstd = !zstdIsLoaded())) return false;
    }
    this.#point(payload);
    return true;
  }

  async fill(): Promise<boolean> {
    if (!this.#awaitsZstd) return this.raw.fill();
    await loadZstd();
    this.#awaitsZstd = false;
    return true;
  }

  #point({ bytes, start, end }: Pick<RawEvents, 'bytes' | 'start' | 'end'>): void {
    this.bytes = bytes;
    this.start = start;
    this.body = start + EVENT_HEADER_BYTES;
    this.end = end;
    this.type = bytes[start + HeaderField.Type]!;
  }

  #take(raw: RawEvents): void {
    this.#point(raw);
    const { bytes, start, type } = this;
    const length = this.end - start;
    this.eventOffset = this.offset;
    if (length < EVENT_HEADER_BYTES || length !== readUint32LE(bytes, start + HeaderField.Length)) {
      throw new Malformed('an event has no valid length');
    }
    if (type === EventType.Format) this.#readFormat();
    else if (this.#checksummed) this.#verifyChecksum();
    if (raw.path === undefined) return this.#follow(length);
    this.offset += length;
    if (this.eventOffset === FIRST_EVENT_OFFSET && type !== EventType.Format) {
      throw new Malformed('the file does not start with a format description');
    }
    if (type === EventType.StartEncryption) throw encryptedFile(raw.path);
  }

  /** A server leaves some events out and makes others up, so offsets come from the headers. */
  #follow(length: number): void {
    const { type } = this;
    if (type === EventType.Rotate) {
      const fields = this.fields();
      this.offset = Number(fields.uint64());
      this.file = fields.text(fields.end - fields.at);
      this.fileCreated = 0;
      return;
    }
    if (type === EventType.Heartbeat || type === EventType.HeartbeatV2 || this.flags & EventFlag.Artificial) return;
    const position = readUint32LE(this.bytes, this.start + HeaderField.Position);
    // Positions wrap at 4 GB. MariaDB 11.4 and later write none inside a transaction.
    if (position !== 0) this.offset += (position - this.offset) >>> 0;
    else if (type !== EventType.Format) this.offset += length;
    this.eventOffset = this.offset - length;
  }

  #verifyChecksum(): void {
    const { bytes, start } = this;
    const end = (this.end -= CHECKSUM_BYTES);
    if (end < this.body || checksumOf(bytes, start, end) !== readUint32LE(bytes, end))
      throw new Malformed('an event fails its checksum');
  }

  #readFormat(): void {
    const fields = this.fields();
    if (fields.uint(2) !== 4) throw new Malformed('the binlog version is not 4');
    this.flavor = /mariadb/i.test(fields.text(50)) ? 'mariadb' : 'mysql';
    this.fileCreated = this.timeSeconds;
    // The event lists its own length among the others. Servers that know of checksums add the algorithm and one.
    fields.skip(FORMAT_FIXED_BYTES - 52 + EventType.Format - 1);
    const footerBytes = this.end - this.body - fields.uint(1);
    const algorithm = footerBytes === 0 ? 0 : this.bytes[this.end - CHECKSUM_BYTES - 1]!;
    if ((footerBytes !== 0 && footerBytes !== CHECKSUM_BYTES + 1) || algorithm > 1) {
      throw new Malformed('the format description is not valid');
    }
    this.#checksummed = algorithm === 1;
    this.bytes[this.start + HeaderField.Flags]! &= ~EventFlag.InUse;
    // On disk it has a checksum even if no other event has.
    if (this.#checksummed || (footerBytes > 0 && this.raw.path !== undefined)) this.#verifyChecksum();
  }
}

export function encryptedFile(path: string): TailraceError {
  return new TailraceError(
    'unsupported',
    `${path} is encrypted, and only its server has the key.`,
    'Fetch a plain copy with `mysqlbinlog --read-from-remote-server --raw`.',
  );
}
