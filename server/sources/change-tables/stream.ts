import type { Block } from '@/server/changes/block';
import { copyBytes } from '@/server/changes/byte-writer';
import type { Checkpoint, Position } from '@/server/changes/token';
import { ChangeWriter, writeHex } from '@/server/sources/driver/change-writer';
import type { Poller } from '@/server/sources/driver/polling';
import { gap } from '@/server/sources/gap';
import type { SourceHealth, StreamOptions } from '@/server/sources/source';
import { merge } from './merge';
import { type CaptureMethod, type CommitFacts, type Follower, later } from './method';

const COMMITS_PER_STEP = 20_000;

/** A restart token is the position, then a digest of the database's identity. */
export class ChangeTablePoller implements Poller {
  readonly #follower: Follower;
  readonly #writer = new ChangeWriter();
  readonly #restart: Buffer;
  readonly #position: Buffer;
  /** Of the last boundary that was handed over. */
  #delivered: Position;
  /** Nothing of ours is wanted up to here. */
  readonly #start: Position;
  #refreshed = false;

  constructor(
    readonly method: CaptureMethod,
    readonly options: StreamOptions,
  ) {
    const { from, tables, readerId } = options;
    this.#follower = method.follow(tables, readerId);
    this.#restart = Buffer.from(from.restart, 'hex');
    this.#position = Buffer.from(from.position, 'hex');
    this.#delivered = from.position;
    this.#start = tables.map(({ since }) => since).sort()[0] ?? from.position;
  }

  async *step(): AsyncGenerator<Block, boolean> {
    const after = later(this.#delivered, this.#start);
    const captured = await this.method.captured();
    if (captured < after) throw gap('The change tables end before what was already read, as after a restore.');
    if (captured === this.#delivered && this.#refreshed) return true;
    await this.#follower.refresh(after);
    this.#refreshed = true;
    if (captured === this.#delivered) return true;

    const commits = await this.#follower.commits({ after, through: captured }, COMMITS_PER_STEP);
    const through = commits.length === COMMITS_PER_STEP ? commits.at(-1)![0] : captured;
    const backlog = through < captured;
    const { builder } = this.#writer;
    let [open, next] = ['', 0];
    let timeMs = Date.now();
    for await (const changes of merge(this.#follower.feeds({ after, through }))) {
      for (const { commit, route, operation, before, after: row } of changes) {
        if (commit !== open) {
          if (open) this.#commit();
          else writeHex(this.#restart, after);
          while (next < commits.length && commits[next]![0] !== commit && commits[next]![0] < commit) next++;
          const facts: Partial<CommitFacts> = commits[next]?.[0] === commit ? commits[next++]! : [];
          timeMs = facts[1] ?? timeMs;
          writeHex(this.#position, (open = commit));
          builder.begin(
            this.#position,
            this.#restart,
            BigInt(Math.round(timeMs) * 1000),
            facts[2] ?? commit,
            facts[3] ?? '',
          );
        }
        this.#writer.write(route, operation, before, row);
      }
      if (builder.ready.length > 0) yield* this.#verified(true);
    }
    if (open) this.#commit();
    if (through > open) {
      const checkpoint = { position: through, restart: through + this.options.from.restart.slice(through.length) };
      builder.progress(checkpoint, BigInt(Math.round(backlog ? commits.at(-1)![1] : Date.now()) * 1000));
    }
    builder.flush();
    yield* this.#verified(backlog);
    return !backlog;
  }

  async tend(): Promise<SourceHealth> {
    await this.#follower.refresh(later(this.#delivered, this.#start));
    return this.#follower.tend();
  }

  async release({ position }: Checkpoint): Promise<void> {
    await this.method.holds?.advance(this.options.readerId, position);
  }

  #commit(): void {
    copyBytes(this.#position, 0, this.#position.length, this.#restart, 0);
    this.#writer.builder.commit(this.#restart);
  }

  /** Clean-up may have run during the read, so nothing leaves until its rows are known to have been all there. */
  async *#verified(backlog: boolean): AsyncGenerator<Block> {
    await this.#follower.verify(later(this.#delivered, this.#start));
    for (const block of this.#writer.builder.ready.splice(0)) {
      this.#delivered = block.end?.position ?? this.#delivered;
      yield { ...block, backlog };
    }
  }
}
