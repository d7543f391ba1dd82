import { ByteWriter } from '@/server/changes/byte-writer';
import { MysqlError } from './errors';
import type { MysqlSession } from './session';

const HEADER_BYTES = 4;
/** A packet of this size is continued by the next. */
const FULL_PACKET_BYTES = 0xff_ffff;
const READ_AHEAD_BYTES = 1 << 20;
const ERROR = 0xff;
const END = 0xfe;

/**
 * Sends commands and reads their packets in place. It takes the socket from `mysql2` for good, since that makes
 * objects for each row and drops the bytes of binlog events.
 *
 *     for (;;) { while (packets.next()) use(packets.bytes, packets.start, packets.end); await packets.fill(); }
 */
export class PacketStream {
  /** The current packet's payload. It is overwritten by the next `fill`. */
  bytes: Buffer;
  start = 0;
  end = 0;
  /** How much the last `fill` brought. */
  filledBytes = 0;
  readonly #session: MysqlSession;
  readonly #buffer = new ByteWriter(2 * READ_AHEAD_BYTES);
  #consumed = 0;
  readonly #chunks: Buffer[] = [];
  #chunkBytes = 0;
  #failure?: Error;
  #wake?: () => void;

  /** The session must be idle. */
  constructor(session: MysqlSession) {
    this.#session = session;
    this.bytes = this.#buffer.bytes;
    session.socket.removeAllListeners('data').on('data', this.#onData).on('close', this.#onClose);
    if (session.socket.destroyed) this.#onClose();
  }

  send(command: number, payload: Buffer): void {
    const header = Buffer.from([0, 0, 0, 0, command]);
    header.writeUIntLE(payload.length + 1, 0, 3);
    if (this.#session.socket.writable) this.#session.socket.write(Buffer.concat([header, payload]));
  }

  /** Moves to the next packet among those already read. Throws if it is an error. */
  next(): boolean {
    const { bytes } = this;
    const available = this.#buffer.length;
    let last = this.#consumed;
    let length: number;
    for (; ; last += HEADER_BYTES + length) {
      if (last + HEADER_BYTES > available) return false;
      length = bytes[last]! | (bytes[last + 1]! << 8) | (bytes[last + 2]! << 16);
      if (length < FULL_PACKET_BYTES) break;
    }
    const end = last + HEADER_BYTES + length;
    if (end > available) return false;
    this.start = this.#consumed + HEADER_BYTES;
    this.end = last === this.#consumed ? end : this.#join(end);
    this.#consumed = end;
    if (bytes[this.start] === ERROR) throw this.#readError();
    return true;
  }

  /** Whether the current packet ends a list of columns, rows or events. */
  get isEnd(): boolean {
    return this.bytes[this.start] === END && this.end - this.start < 9;
  }

  /** Waits for more data, for `interrupt`, or for `patienceMs`. Call it once `next` has no more. */
  async fill(patienceMs?: number): Promise<void> {
    if (this.#chunks.length === 0 && !this.#failure) {
      const timer = patienceMs === undefined ? undefined : setTimeout(() => this.interrupt(), patienceMs);
      await new Promise<void>((resolve) => (this.#wake = resolve));
      clearTimeout(timer);
    }
    if (this.#chunks.length === 0 && this.#failure) throw this.#failure;
    this.#buffer.discard(this.#consumed);
    for (const chunk of this.#chunks) this.#buffer.copy(chunk);
    this.bytes = this.#buffer.bytes;
    this.filledBytes = this.#chunkBytes;
    this.#consumed = this.#chunks.length = this.#chunkBytes = 0;
    this.#session.socket.resume();
  }

  /** Moves to the next packet, waiting if need be. */
  async read(): Promise<void> {
    while (!this.next()) await this.fill();
  }

  interrupt(failure?: Error): void {
    this.#failure ??= failure;
    this.#wake?.();
    this.#wake = undefined;
  }

  /** Closes up the headers between the packets from `start` to `end`, and returns the payload's end. */
  #join(end: number): number {
    let joined = this.start + FULL_PACKET_BYTES;
    for (let from = joined + HEADER_BYTES; from <= end; from += FULL_PACKET_BYTES + HEADER_BYTES) {
      const length = Math.min(FULL_PACKET_BYTES, end - from);
      this.bytes.copyWithin(joined, from, from + length);
      joined += length;
    }
    return joined;
  }

  #readError(): MysqlError {
    const [, sqlState = '', message = ''] = /^(?:#(.{5}))?(.*)$/s.exec(
      this.bytes.toString('utf8', this.start + 3, this.end),
    )!;
    return new MysqlError(this.bytes.readUInt16LE(this.start + 1), sqlState, message);
  }

  readonly #onData = (chunk: Buffer): void => {
    this.#chunks.push(chunk);
    this.#chunkBytes += chunk.length;
    if (this.#chunkBytes >= READ_AHEAD_BYTES) this.#session.socket.pause();
    this.interrupt();
  };

  readonly #onClose = (): void => this.interrupt(this.#session.translate(new Error('the server closed it')));
}
