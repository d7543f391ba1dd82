import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '@/server/errors';
import type { Bank } from './bank';
import { type Database, Session } from './databases';
import { Random } from './random';

export const BANK_DATABASE = 'bank';
const NEVER_COMMITTED = `INSERT INTO entries VALUES (2147483647, 0, 0, 1, 'rolled back')`;
const RECONNECT_MS = 200;

/** Commits a bank's UOWs in order, on two connections whose transactions overlap, through any crash of the source. */
export class Workload {
  /** The number of the last UOW that is known to be committed. */
  committed = -1;
  lastError?: string;
  readonly #sessions: [Session, Session];
  #stopped = false;
  #hurryTo = 0;
  #running?: Promise<void>;

  constructor(
    readonly bank: Bank,
    readonly database: Database,
  ) {
    this.#sessions = [new Session(database, BANK_DATABASE), new Session(database, BANK_DATABASE)];
  }

  /** Resolves once the accounts are open. */
  async start(seed: number, uowsPerSecond: number): Promise<void> {
    await this.#commitNext();
    this.#running = this.#run(new Random(seed, 'workload'), 1000 / uowsPerSecond);
  }

  /** Drops its pauses until the next large UOW is committed. */
  hurry(): void {
    for (this.#hurryTo = this.committed + 3; !this.bank.uow(this.#hurryTo).large;) this.#hurryTo++;
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    await this.#running;
    for (const session of this.#sessions) session.close();
  }

  async #run(random: Random, meanPauseMs: number): Promise<void> {
    for (let inDoubt = false; !this.#stopped;) {
      try {
        if (inDoubt) await this.#findLastCommit();
        inDoubt = false;
        const before = this.committed;
        await this.#round(random.below(8));
        if (this.committed >= this.#hurryTo) await sleep(random.below(2 * meanPauseMs * (this.committed - before)));
      } catch (error) {
        [inDoubt, this.lastError] = [true, messageOf(error)];
        for (const session of this.#sessions) session.close();
        await sleep(RECONNECT_MS);
      }
    }
  }

  async #round(kind: number): Promise<void> {
    const [, other] = this.#sessions;
    if (kind === 0) {
      await other.run('BEGIN', NEVER_COMMITTED);
      await this.#commitNext();
      await other.run('ROLLBACK');
    } else if (kind === 1) {
      await this.#commitNext('SAVEPOINT undone', NEVER_COMMITTED, 'ROLLBACK TO SAVEPOINT undone');
    } else if (kind < 4) {
      // The one that begins first commits last.
      const { opening, closing } = this.bank.uow(this.committed + 2);
      await other.run('BEGIN', ...opening);
      await this.#commitNext();
      await other.run(...closing, 'COMMIT');
      this.committed++;
    } else {
      await this.#commitNext();
    }
  }

  async #commitNext(...between: string[]): Promise<void> {
    const { opening, closing } = this.bank.uow(this.committed + 1);
    await this.#sessions[0].run('BEGIN', ...opening, ...between, ...closing, 'COMMIT');
    this.committed++;
  }

  /** A crash may have come between a commit and its answer. */
  async #findLastCommit(): Promise<void> {
    const [rows] = await this.#sessions[0].run('SELECT max(uow) AS uow FROM receipts');
    this.committed = Number(rows![0]!.uow);
  }
}
