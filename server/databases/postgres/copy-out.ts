import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { ByteWriter, readUint32 } from '@/server/changes/byte-writer';
import { PostgresError } from './errors';
import type { PostgresSession } from './session';

const COPY_DATA = 0x64;
const QUERY = 0x51;
const ERROR_RESPONSE = 0x45;
const COPY_BOTH_RESPONSE = 0x57;
const COPY_OUT_RESPONSE = 0x48;
const COMMAND_COMPLETE = 0x43;
const READY_FOR_QUERY = 0x5a;
const MESSAGE_HEADER_BYTES = 5;
const READ_AHEAD_BYTES = 1 << 20;

type DataListener = (chunk: Buffer) => void;

/**
 * Reads the CopyData messages of a `COPY TO` or a replication stream in place. It borrows the socket from `pg`,
 * whose parser makes two objects and an event for each message and cannot wait between them.
 *
 *     while (await copy.fill()) while (copy.next()) use(copy.bytes, copy.start, copy.end);
 */
export class CopyOut {
  /** The current message's payload. It is overwritten by the next `fill`. */
  bytes: Buffer;
  start = 0;
  end = 0;
  lastDataAt = Date.now();
  readonly #session: PostgresSession;
  readonly #pgListeners: DataListener[];
  readonly #buffer = new ByteWriter(2 * READ_AHEAD_BYTES);
  readonly #chunks: Buffer[] = [];
  #chunkBytes = 0;
  #state: 'starting' | 'copying' | 'complete' | 'idle' = 'starting';
  #failure?: Error;
  #wake?: () => void;
  #waitingSince?: number;

  private constructor(session: PostgresSession) {
    this.#session = session;
    this.bytes = this.#buffer.bytes;
    const { socket } = session;
    this.#pgListeners = socket.listeners('data') as DataListener[];
    socket.removeAllListeners('data').on('data', this.#onData).on('close', this.#onClose);
  }

  /** Resolves once the server has accepted the command. The session must be idle. */
  static async start(session: PostgresSession, sql: string): Promise<CopyOut> {
    const copy = new CopyOut(session);
    if (session.socket.destroyed) copy.#onClose();
    copy.#send(QUERY, Buffer.from(`${sql}\0`));
    while (copy.#state === 'starting') {
      await copy.fill();
      while (copy.#state === 'starting' && copy.#step());
    }
    return copy;
  }

  /** Moves to the next message among those already read. */
  next(): boolean {
    while (this.#step()) if (this.bytes[this.start - MESSAGE_HEADER_BYTES] === COPY_DATA) return true;
    return false;
  }

  /** Waits until `next` may have more, or for `interrupt`. False once the command has finished. */
  async fill(): Promise<boolean> {
    if (this.#state === 'idle') return false;
    if (this.#messageEnd() <= this.#buffer.length) return true;
    if (this.#chunks.length === 0 && !this.#failure) {
      this.#session.socket.resume();
      this.#waitingSince ??= Date.now();
      await new Promise<void>((resolve) => (this.#wake = resolve));
      // TLS hands over one message at a time, and the rest of what has arrived follows within this turn.
      if (this.#chunks.length > 0) await nextTurn();
    }
    if (this.#chunks.length === 0 && this.#failure) throw this.#failure;
    this.#buffer.discard(this.end);
    for (const chunk of this.#chunks) this.#buffer.copy(chunk);
    this.bytes = this.#buffer.bytes;
    this.end = this.#chunks.length = this.#chunkBytes = 0;
    return true;
  }

  /** Stops reading for a moment. The server sends a packet per message, and waking for each costs more than decoding it. */
  async gather(delayMs: number): Promise<void> {
    this.#session.socket.pause();
    await sleep(delayMs);
  }

  /** Counted from when a `fill` began to wait, so that the silence is the server's and not ours. */
  get silentMs(): number {
    return this.#waitingSince === undefined ? 0 : Date.now() - this.#waitingSince;
  }

  interrupt(failure?: Error): void {
    this.#failure ??= failure;
    this.#wake?.();
    this.#wake = undefined;
  }

  sendCopyData(payload: Buffer): void {
    this.#send(COPY_DATA, payload);
  }

  #messageEnd(): number {
    const complete = this.end + MESSAGE_HEADER_BYTES <= this.#buffer.length;
    return complete ? this.end + 1 + readUint32(this.bytes, this.end + 1) : Infinity;
  }

  #step(): boolean {
    const end = this.#messageEnd();
    if (end > this.#buffer.length) return false;
    const type = this.bytes[this.end]!;
    this.start = this.end + MESSAGE_HEADER_BYTES;
    this.end = end;
    if (type !== COPY_DATA) this.#onControl(type);
    return true;
  }

  #onControl(type: number): void {
    if (type === ERROR_RESPONSE) {
      const fields = this.bytes.toString('utf8', this.start, this.end).split('\0');
      const field = (code: string) => fields.find((text) => text.startsWith(code))?.slice(1);
      throw new PostgresError(field('C') ?? '', field('M') ?? '', field('D'), field('H'));
    }
    if (type === COPY_OUT_RESPONSE || type === COPY_BOTH_RESPONSE) this.#state = 'copying';
    if (type === COMMAND_COMPLETE) this.#state = 'complete';
    if (type !== READY_FOR_QUERY) return;
    this.#state = 'idle';
    const socket = this.#session.socket.off('data', this.#onData).off('close', this.#onClose);
    for (const listener of this.#pgListeners) socket.on('data', listener);
    socket.resume();
  }

  #send(type: number, payload: Buffer): void {
    const header = Buffer.from([type, 0, 0, 0, 0]);
    header.writeUInt32BE(payload.length + 4, 1);
    if (this.#session.socket.writable) this.#session.socket.write(Buffer.concat([header, payload]));
  }

  readonly #onData = (chunk: Buffer): void => {
    this.lastDataAt = Date.now();
    this.#waitingSince = undefined;
    this.#chunks.push(chunk);
    this.#chunkBytes += chunk.length;
    if (this.#chunkBytes >= READ_AHEAD_BYTES) this.#session.socket.pause();
    this.interrupt();
  };

  readonly #onClose = (): void => this.interrupt(this.#session.translate(new Error('the server closed it')));
}
