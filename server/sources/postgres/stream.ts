import type { Block } from '@/server/changes/block';
import { BlockBuilder } from '@/server/changes/block-builder';
import { readUint32 } from '@/server/changes/byte-writer';
import type { ChangeStream } from '@/server/changes/change-stream';
import type { Checkpoint } from '@/server/changes/token';
import { hasSqlState } from '@/server/databases/postgres/errors';
import type { SessionSet } from '@/server/databases/postgres/session';
import { gap } from '@/server/sources/gap';
import type { SourceSpec, StreamOptions } from '@/server/sources/source';
import { Gathering } from './gathering';
import { PgoutputDecoder } from './pgoutput';
import { checkpointBefore, parseRestart, POSTGRES_EPOCH_US } from './positions';
import { publicationName } from './publication';
import { RelationResolver } from './relations';
import { ReplicationLink } from './replication-link';
import { slotName } from './slot';
import { PostgresWatchdog } from './watchdog';

const KEEPALIVE = 0x6b;
const WAL_DATA_HEADER_BYTES = 25;
const UNDEFINED_OBJECT = '42704';

/** How often an idle stream records that it has moved on, which lets the server release WAL. */
const PROGRESS_INTERVAL_MS = 5000;
/** A transaction sent this long after its commit is backlog, and worth batching. */
const BEHIND_US = 200_000n;
/** A read smaller than this means that we are waiting on the server, not the other way round. */
const SHORT_READ_BYTES = 60_000;
/** While behind, a block is held open for this long at most. */
const FILL_MS = 100;

export class PostgresStream implements ChangeStream {
  #link?: ReplicationLink;

  constructor(
    readonly sessions: SessionSet,
    readonly spec: SourceSpec,
    readonly options: StreamOptions,
  ) {}

  confirm({ restart }: Checkpoint): void {
    this.#link?.confirm(parseRestart(restart).lsn);
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Block> {
    const { sessions, spec, options } = this;
    const { signal, from } = options;
    const publication = publicationName(spec);
    const link = await ReplicationLink.open(
      sessions,
      slotName(options.readerId),
      publication,
      parseRestart(from.restart),
    );
    this.#link = link;
    const watchdog = new PostgresWatchdog(sessions, spec, options);
    const interrupt = () => link.copy.interrupt();
    const ticker = setInterval(interrupt, PROGRESS_INTERVAL_MS / 5);
    signal.addEventListener('abort', interrupt);
    try {
      await watchdog.start((error) => link.copy.interrupt(error));
      yield* this.#read(link, new RelationResolver(sessions, spec, options.tables), watchdog);
    } catch (error) {
      if (hasSqlState(error, UNDEFINED_OBJECT)) throw gap(`The publication ${publication} was dropped.`);
      if (!signal.aborted) throw error;
    } finally {
      clearInterval(ticker);
      signal.removeEventListener('abort', interrupt);
      watchdog.stop();
      await link.close();
    }
  }

  async *#read(link: ReplicationLink, relations: RelationResolver, watchdog: PostgresWatchdog): AsyncGenerator<Block> {
    const { copy } = link;
    const [builder, gathering] = [new BlockBuilder(), new Gathering()];
    const decoder = new PgoutputDecoder(builder, link.start);
    /** Everything before `passed` has been read, and everything before `recorded` is covered by a boundary. */
    let passed = link.start.lsn;
    let recorded = passed;
    let recordedAt = Date.now();
    let flushTimer: NodeJS.Timeout | undefined;
    let flushDue = false;

    while (!this.options.signal.aborted) {
      if (!(await copy.fill())) throw link.session.translate(new Error('the server ended the stream'));
      watchdog.throwIfFailed();
      let lastData = -1;
      let caughtUp = false;
      while (copy.next()) {
        const { bytes, start } = copy;
        if (bytes[start] === KEEPALIVE) {
          const walEnd = bytes.readBigUInt64BE(start + 1);
          if (bytes[start + 17] === 1) link.answerPing(walEnd);
          caughtUp = !decoder.inTransaction;
          if (caughtUp && walEnd > passed) passed = walEnd;
          continue;
        }
        lastData = start;
        gathering.noteSent(readUint32(bytes, start + WAL_DATA_HEADER_BYTES - 4));
        caughtUp = false;
        const relation = decoder.decode(bytes, start + WAL_DATA_HEADER_BYTES, copy.end);
        if (relation) decoder.define(relation, await relations.resolve(relation, decoder.xid));
      }

      const sentAtUs = lastData < 0 ? 0n : copy.bytes.readBigInt64BE(lastData + 17) + POSTGRES_EPOCH_US;
      const behind = !caughtUp && sentAtUs - decoder.commitTimeUs > BEHIND_US;
      if (decoder.lastCommitEnd > passed) passed = decoder.lastCommitEnd;
      const progressDue = decoder.markerSeen || Date.now() - recordedAt >= PROGRESS_INTERVAL_MS;
      if (progressDue && !decoder.inTransaction && passed > recorded) {
        const timeUs = behind ? decoder.commitTimeUs : BigInt(Date.now()) * 1000n;
        builder.progress(checkpointBefore(passed, link.start), timeUs);
        [recorded, recordedAt, decoder.markerSeen, flushDue] = [passed, Date.now(), false, true];
      }

      if (!behind || flushDue) builder.flush();
      if (builder.ready.length > 0 || flushDue) {
        clearTimeout(flushTimer);
        [flushTimer, flushDue] = [undefined, false];
      }
      if (behind) flushTimer ??= setTimeout(() => ((flushDue = true), copy.interrupt()), FILL_MS).unref();
      for (const block of builder.ready.splice(0)) yield { ...block, backlog: behind };
      if (behind && copy.end < SHORT_READ_BYTES)
        await copy.gather(gathering.nextPauseMs(Number(sentAtUs - decoder.commitTimeUs) / 1000));
    }
  }
}
