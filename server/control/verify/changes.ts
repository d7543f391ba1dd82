import { setTimeout as sleep } from 'node:timers/promises';
import type { Block } from '@/server/changes/block';
import type { Checkpoint, Position } from '@/server/changes/token';
import { requireApplication } from '@/server/control/applications';
import { requireGroup } from '@/server/control/groups';
import { logOf } from '@/server/control/hosts/logs';
import { fromJson } from '@/server/control/metadata';
import { currentRegistrations } from '@/server/control/registrations';
import { whileStopped } from '@/server/control/workers/adoption';
import { type KnownWorker, type WorkerId, workerKey } from '@/server/control/workers/identity';
import { isHeld, Lease, POLL_MS, readWorker } from '@/server/control/workers/lease';
import { type Problem, TailraceError } from '@/server/errors';
import { findLogEnd, LogReader } from '@/server/log/reader';
import type { ExtractSpec } from '@/server/pipeline/specs';
import type { ReadChanges } from '@/server/pipeline/verify/compare';
import type { Activity } from '@/server/schemas/activity';
import { openSource, usingSource } from '@/server/sources';
import type { Notify } from '@/server/sources/source';

const STALLED_MS = 60_000;

/**
 * Reads the changes that an extraction has yet to deliver, and leaves no trace. They come from the log files. What no
 * running worker will log is read from the source, through that worker's reader, and never confirmed.
 */
export class ChangeAccess {
  readonly #logger: WorkerId;

  constructor(
    readonly worker: KnownWorker,
    readonly spec: ExtractSpec,
    readonly signal: AbortSignal,
    readonly notify: Notify,
  ) {
    this.#logger = { kind: 'logger', name: worker.group };
  }

  readonly withChanges = async <Result>(work: (read: ReadChanges) => Promise<Result>): Promise<Result> => {
    const { worker, spec } = this;
    const fromLog: ReadChanges = (from, through) => this.#fromLog(from, through);
    if (worker.mode !== 'real-time') return work(fromLog);
    if ((await isRunning(worker)) && (await this.#isLogged())) return work(fromLog);
    // Its own reader has the changes only for as long as the extraction stands still.
    const borrow = () => work((from, through) => this.#fromSource(spec.target.applicationId, from, through));
    const lease = await Lease.claim(worker);
    return lease ? lease.holding(borrow) : whileStopped(worker.group, [worker], borrow);
  };

  /** Whether the log has a real-time extraction's tables too, from before its position. */
  async #isLogged(): Promise<boolean> {
    const checkpoint = fromJson<Checkpoint | null>((await requireApplication(this.worker.name)).row.checkpoint);
    const registrations = new Map((await currentRegistrations(this.worker.group)).map((found) => [found.id, found]));
    const isLogged = ({ registrationId }: ExtractSpec['tables'][number]) => {
      const { logged, condense } = registrations.get(registrationId) ?? {};
      return condense === 'part' && !!logged && logged.since.position <= checkpoint!.position;
    };
    return checkpoint !== null && this.spec.tables.every(isLogged) && isRunning(this.#logger);
  }

  async *#fromLog(from: Checkpoint, through: Position): AsyncGenerator<Block> {
    if (from.position >= through) return;
    const lease = await this.#awaitLogger(through);
    try {
      const log = await logOf(await requireGroup(this.worker.group));
      const until = await findLogEnd(log, 'open');
      let reached = from;
      for await (const block of new LogReader(log, { after: from.position, until, signal: this.signal })) {
        yield block;
        if (block.end && block.end.position > reached.position) reached = block.end;
        if (reached.position >= through) return;
      }
      this.signal.throwIfAborted();
      if (!lease) throw new TailraceError('busy', `The log of ${this.worker.group} ends before its Logger's position.`);
      yield* this.#fromSource(this.spec.source.captureId, reached, through);
    } finally {
      await lease?.release();
    }
  }

  /** Waits until the Logger has passed `through`, or else returns its lease, if nobody runs it. */
  async #awaitLogger(through: Position): Promise<Lease | undefined> {
    // An idle stream moves on only when asked.
    await usingSource(this.spec.source, (source) => source.currentPosition());
    for (let last = { progress: '', atMs: Date.now() }; ; await sleep(POLL_MS, undefined, { signal: this.signal })) {
      const lease = await Lease.claim(this.#logger);
      if (lease) return lease;
      const row = await readWorker(this.#logger);
      const { position = '', rows = 0 } = fromJson<Activity | null>(row?.activity ?? null) ?? {};
      if (position >= through) return undefined;
      if (last.progress !== `${position} ${rows}`) last = { progress: `${position} ${rows}`, atMs: Date.now() };
      else if (Date.now() - last.atMs > 2000) this.notify(`the ${workerKey(this.#logger)} to catch up`);
      if (Date.now() - last.atMs < STALLED_MS) continue;
      const problem = fromJson<Problem | null>(row?.problem ?? null);
      throw new TailraceError(
        'timeout',
        `The Logger of ${this.worker.group} has not moved for a minute${problem ? ', and keeps failing' : ''}.`,
        'See `tailrace status` for the cause, then try again.',
      );
    }
  }

  async *#fromSource(readerId: string, from: Checkpoint, through: Position): AsyncGenerator<Block> {
    if (from.position >= through) return;
    const source = await openSource(this.spec.source);
    try {
      await source.currentPosition();
      const tables = this.spec.tables.map(({ shape: { schema, name, tableId }, columns, since }) => ({
        schema,
        name,
        tableId,
        columns,
        since: since.position,
      }));
      for await (const block of source.stream({ readerId, from, tables, signal: this.signal, onHealth() {} })) {
        yield block;
        if (block.end && block.end.position >= through) return;
      }
      this.signal.throwIfAborted();
    } finally {
      await source.close();
    }
  }
}

export async function isRunning(worker: WorkerId): Promise<boolean> {
  const row = await readWorker(worker);
  return row !== null && isHeld(row);
}
