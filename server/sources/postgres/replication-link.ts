import { setTimeout as sleep } from 'node:timers/promises';
import { CopyOut } from '@/server/databases/postgres/copy-out';
import { hasSqlState } from '@/server/databases/postgres/errors';
import { quoteName, quoteText } from '@/server/databases/postgres/quoting';
import type { PostgresSession, SessionSet } from '@/server/databases/postgres/session';
import { formatLsn, identifySystem, POSTGRES_EPOCH_US, type RestartToken } from './positions';
import { evictHolder, OBJECT_IN_USE, readSlot, requireSameHistory, requireSlotCovers } from './slot';

const STATUS_UPDATE = 0x72;
const STATUS_INTERVAL_MS = 1000;
const PING_AFTER_MS = 10_000;
/** The server answers pings even while it decodes a large transaction, but only at half its timeout. */
const SENDER_TIMEOUT_MS = 60_000;
const DEAD_AFTER_MS = 2 * SENDER_TIMEOUT_MS;
const SLOT_WAIT_MS = 3000;

/** A started replication connection, and what we tell the server over it. */
export class ReplicationLink {
  #confirmed = 0n;
  #reported = 0n;
  readonly #timer = setInterval(() => this.#tick(), STATUS_INTERVAL_MS);

  private constructor(
    readonly session: PostgresSession,
    readonly copy: CopyOut,
    /** Where it starts, with the server's present identity. */
    readonly start: RestartToken,
  ) {}

  static async open(sessions: SessionSet, slot: string, publication: string, from: RestartToken) {
    const options = `proto_version '1', messages 'true', publication_names ${quoteText(quoteName(publication))}`;
    const command = `START_REPLICATION SLOT ${slot} LOGICAL ${formatLsn(from.lsn)} (${options})`;
    const catalog = await sessions.shared();
    for (const deadline = Date.now() + SLOT_WAIT_MS; ; await sleep(100)) {
      const settings = { wal_sender_timeout: String(SENDER_TIMEOUT_MS) };
      const session = await sessions.open({ replication: true, settings });
      try {
        const server = await identifySystem(session);
        await requireSameHistory(session, server, from);
        requireSlotCovers(slot, await readSlot(catalog, slot), from.lsn);
        const copy = await CopyOut.start(session, command);
        // Only now is the slot ours, so that nobody can move it after the check.
        requireSlotCovers(slot, await readSlot(catalog, slot), from.lsn);
        return new ReplicationLink(session, copy, { ...server, lsn: from.lsn });
      } catch (error) {
        await session.close();
        if (!hasSqlState(error, OBJECT_IN_USE)) throw error;
        if (Date.now() < deadline) continue;
        const held = await readSlot(catalog, slot);
        if (held) await evictHolder(catalog, held);
        throw error;
      }
    }
  }

  /** `lsn` must be durable downstream. The timer passes it on. */
  confirm(lsn: bigint): void {
    if (lsn > this.#confirmed) this.#confirmed = lsn;
  }

  /**
   * A server that is shutting down waits until we have caught up. With no flush position in the answer it goes by the
   * received one, which lets it stop but does not move the slot.
   */
  answerPing(received: bigint): void {
    this.#sendConfirmed(false);
    this.#sendStatus(received, 0n, false);
  }

  async close(): Promise<void> {
    clearInterval(this.#timer);
    if (this.#confirmed > this.#reported) await this.#flushLastStatus();
    this.session.socket.destroy();
    await this.session.close();
  }

  /** Closing with unread data resets the connection, and the server would drop a status that it has not read yet. */
  async #flushLastStatus(): Promise<void> {
    const heardAt = this.copy.lastDataAt;
    this.#sendConfirmed(true);
    for (let waited = 0; waited < 100 && this.copy.lastDataAt === heardAt; waited += 5) await sleep(5);
  }

  /** Runs whether or not we are reading, since the server's own pings can be stuck behind data. */
  #tick(): void {
    const { silentMs } = this.copy;
    if (silentMs > DEAD_AFTER_MS) this.copy.interrupt(this.session.translate(new Error('it has gone silent')));
    this.#sendConfirmed(silentMs > PING_AFTER_MS);
  }

  #sendConfirmed(requestReply: boolean): void {
    this.#reported = this.#confirmed;
    this.#sendStatus(this.#confirmed, this.#confirmed, requestReply);
  }

  #sendStatus(received: bigint, flushed: bigint, requestReply: boolean): void {
    const status = Buffer.alloc(34);
    status[0] = STATUS_UPDATE;
    status.writeBigUInt64BE(received, 1);
    status.writeBigUInt64BE(flushed, 9);
    status.writeBigUInt64BE(flushed, 17);
    status.writeBigInt64BE(BigInt(Date.now()) * 1000n - POSTGRES_EPOCH_US, 25);
    status[33] = requestReply ? 1 : 0;
    this.copy.sendCopyData(status);
  }
}
