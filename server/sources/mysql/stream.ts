import type { Block } from '@/server/changes/block';
import type { ChangeStream } from '@/server/changes/change-stream';
import type { Checkpoint } from '@/server/changes/token';
import type { SessionSet } from '@/server/databases/mysql/session';
import type { SourceSpec, StreamOptions } from '@/server/sources/source';
import { BinlogLink } from './binlog-link';
import { BinlogDecoder } from './binlog/decoder';
import { EventReader } from './binlog/events';
import { CapturedTables } from './captured-tables';
import { serverBinlog, verifyHistory } from './history';
import { parseRestart } from './positions';
import { Tracker } from './tracker';
import { UnloggedTransactions } from './unlogged-transactions';
import { MysqlWatchdog } from './watchdog';

/** We write nothing to the server, so a caller who waits for a position waits for one of these records. */
const PROGRESS_INTERVAL_MS = 500;
/** A read of this size means that more is on its way, and worth waiting for. */
const LONG_READ_BYTES = 32 << 10;
const GATHER_MS = 2;
/** While behind, a block is held open for this long at most. */
const FILL_MS = 100;

export class MysqlStream implements ChangeStream {
  readonly #watchdog: MysqlWatchdog;

  constructor(
    readonly sessions: SessionSet,
    readonly spec: SourceSpec,
    readonly options: StreamOptions,
  ) {
    this.#watchdog = new MysqlWatchdog(sessions, options);
  }

  /** The server keeps nothing for a reader, so this only tells how much of its binlog we still need. */
  confirm(checkpoint: Checkpoint): void {
    this.#watchdog.confirmed = checkpoint;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Block> {
    const { sessions, spec, options } = this;
    const { signal } = options;
    const watchdog = this.#watchdog;
    const place = parseRestart(options.from.restart);
    const session = await sessions.open();
    const hangUp = () => session.destroy();
    signal.addEventListener('abort', hangUp);
    try {
      const { server } = await verifyHistory(sessions, session, place);
      const link = await BinlogLink.open(session, place, options.readerId);
      await watchdog.start((error) => link.interrupt(error));
      const tracker = new Tracker({ ...place, server });
      const tables = new CapturedTables(sessions, session.server, spec.images, options.tables, tracker);
      const events = new EventReader(link);
      // A link to an offset past 4 GB starts at the head of its file.
      while (!place.gtids && place.offset >= 2 ** 32 && events.offset < place.offset) {
        if (!events.next()) await events.fill();
      }
      for await (const block of this.#read(link, new BinlogDecoder(events, serverBinlog(sessions), tables, tracker))) {
        if (signal.aborted) break;
        yield block;
      }
    } catch (error) {
      if (!signal.aborted) throw error;
    } finally {
      signal.removeEventListener('abort', hangUp);
      watchdog.stop();
      hangUp();
    }
  }

  async *#read(link: BinlogLink, decoder: BinlogDecoder): AsyncGenerator<Block> {
    const { builder, tracker, events } = decoder;
    let progressDueAt = 0;
    let flushDueAt = 0;
    const unlogged = new UnloggedTransactions(this.sessions);
    while (!this.options.signal.aborted) {
      for await (const block of decoder.decode()) {
        yield block;
        flushDueAt = performance.now() + FILL_MS;
      }
      const now = performance.now();
      const behind = link.filledBytes >= LONG_READ_BYTES;
      if (now >= progressDueAt && tracker.hasMoved) {
        builder.progress(tracker.recordProgress(), behind && tracker.commitTimeUs ? tracker.commitTimeUs : nowUs());
        progressDueAt = now + PROGRESS_INTERVAL_MS;
      }
      if (!behind || now >= flushDueAt) {
        builder.flush();
        flushDueAt = now + FILL_MS;
      }
      for (const block of builder.ready.splice(0)) yield { ...block, backlog: behind };
      await unlogged.check(tracker.place);
      link.patienceMs = behind
        ? GATHER_MS
        : now < progressDueAt || tracker.hasMoved
          ? Math.max(1, progressDueAt - now)
          : Infinity;
      await events.fill();
      this.#watchdog.throwIfFailed();
    }
  }
}

const nowUs = () => BigInt(Date.now()) * 1000n;
