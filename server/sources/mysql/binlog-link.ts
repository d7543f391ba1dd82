import { createHash } from 'node:crypto';
import { hasErrno } from '@/server/databases/mysql/errors';
import { PacketStream } from '@/server/databases/mysql/packets';
import { quoteText } from '@/server/databases/mysql/quoting';
import type { MysqlSession } from '@/server/databases/mysql/session';
import { TailraceError } from '@/server/errors';
import { gap } from '@/server/sources/gap';
import { type FileOffset, FIRST_EVENT_OFFSET, type RawEvents } from './binlog/events';
import { type GtidState, MysqlGtidSet } from './binlog/gtids';

const Command = { Dump: 0x12, DumpByGtid: 0x1e };
const STOP_AT_END = 1;
const CANNOT_SEND_BINLOG = 1236;
const SAME_SERVER_ID = 4052;

const HEARTBEAT_MS = 10_000;
const SILENCE_MS = 3 * HEARTBEAT_MS;

/** The server drops a reader when another comes with its id. Ours are in the upper half, where people seldom choose. */
function serverIdOf(readerId: string): number {
  return (createHash('sha256').update(readerId).digest().readUInt32BE() | (1 << 31)) >>> 0;
}

/** A connection on which the server sends its binlog. */
export class BinlogLink implements RawEvents {
  bytes: Buffer;
  start = 0;
  end = 0;
  /** How long `fill` waits before it returns with nothing. */
  patienceMs = SILENCE_MS;
  readonly #packets: PacketStream;
  #silentMs = 0;
  #ended = false;

  private constructor(
    readonly session: MysqlSession,
    readonly follows: boolean,
  ) {
    this.#packets = new PacketStream(session);
    this.bytes = this.#packets.bytes;
  }

  /** With a `readerId` it follows the binlog for ever. Without, it stops at the end and disturbs no other reader. */
  static async open(
    session: MysqlSession,
    from: FileOffset & { gtids?: GtidState },
    readerId?: string,
  ): Promise<BinlogLink> {
    const { gtids } = from;
    const byState = gtids && !(gtids instanceof MysqlGtidSet);
    // Naming any checksum says that we can read them. With NONE, the first event, which the server makes up, has none.
    const settings = ['master', 'source'].flatMap((prefix) => [
      `@${prefix}_binlog_checksum = 'NONE'`,
      `@${prefix}_heartbeat_period = ${HEARTBEAT_MS * 1e6}`,
    ]);
    if (byState) settings.push(`@slave_connect_state = ${quoteText(gtids.toString())}`);
    await session.execute(`SET @mariadb_slave_capability = 4, ${settings.join(', ')}`);

    const link = new BinlogLink(session, readerId !== undefined);
    const identity = Buffer.alloc(6);
    if (readerId === undefined) identity.writeUInt16LE(STOP_AT_END);
    else identity.writeUInt32LE(serverIdOf(readerId), 2);
    if (gtids instanceof MysqlGtidSet) {
      const set = gtids.encode();
      const noFile = [uint32(0), uint32(FIRST_EVENT_OFFSET), uint32(0)];
      link.#packets.send(Command.DumpByGtid, Buffer.concat([identity, ...noFile, uint32(set.length), set]));
    } else {
      // The command has only 32 bits for the offset.
      const offset = byState || from.offset >= 2 ** 32 ? FIRST_EVENT_OFFSET : from.offset;
      link.#packets.send(
        Command.Dump,
        Buffer.concat([uint32(offset), identity, Buffer.from(byState ? '' : from.file)]),
      );
    }
    return link;
  }

  /** How much the last `fill` brought. */
  get filledBytes(): number {
    return this.#packets.filledBytes;
  }

  next(): boolean {
    const packets = this.#packets;
    try {
      if (this.#ended || !packets.next()) return false;
    } catch (error) {
      throw explain(error);
    }
    this.bytes = packets.bytes;
    this.start = packets.start + 1;
    this.end = packets.end;
    return !(this.#ended = packets.isEnd);
  }

  async fill(): Promise<boolean> {
    if (this.#ended && !this.follows) return false;
    if (this.#ended) throw this.session.translate(new Error('the server ended the stream'));
    // Only time spent waiting counts as silence, and only once what arrived during a stall of ours has been seen.
    const waitMs = Math.min(this.patienceMs, HEARTBEAT_MS);
    await this.#packets.fill(waitMs);
    this.#silentMs = this.filledBytes > 0 ? 0 : this.#silentMs + waitMs;
    if (this.#silentMs >= SILENCE_MS) throw this.session.translate(new Error('the server has gone silent'));
    return true;
  }

  interrupt(failure?: Error): void {
    this.#packets.interrupt(failure);
  }

  async close(): Promise<void> {
    this.session.destroy();
  }
}

function uint32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32LE(value);
  return bytes;
}

/** One error number stands for every reason, so only the text tells them apart. */
function explain(error: unknown): unknown {
  if (!hasErrno(error, CANNOT_SEND_BINLOG, SAME_SERVER_ID)) return error;
  const message = error.serverMessage;
  if (/same server_(uu)?id/.test(message)) {
    return new TailraceError(
      'busy',
      'Another reader of the binlog took over with our server id.',
      'Stop the other one.',
    );
  }
  if (/max_allowed_packet/.test(message)) {
    return new TailraceError('prerequisite', `MySQL: ${message}`, "Raise the server's max_allowed_packet.");
  }
  if (/unknown error|net_write|net_flush/i.test(message))
    return new TailraceError('connection-failed', `MySQL: ${message}`);
  return gap(`The server cannot send the binlog that we need. It says: ${message.replace(/\.$/, '')}.`);
}
