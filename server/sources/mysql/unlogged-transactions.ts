import type { SessionSet } from '@/server/databases/mysql/session';
import { gap } from '@/server/sources/gap';
import { MysqlGtidSet } from './binlog/gtids';
import { readBinlogEnd } from './history';
import { fileNumber, type Place } from './positions';

const CHECK_MS = 10_000;

/**
 * A restore adds to `gtid_purged` transactions that were never in the binlog. The server refuses a new reader that
 * lacks them, but tells a connected one nothing.
 */
export class UnloggedTransactions {
  #dueAtMs = 0;
  /** What had been purged when the binlog ended here. A reader that has come that far must have seen all of it. */
  #pending?: { file: number; offset: number; purged: MysqlGtidSet };

  constructor(readonly sessions: SessionSet) {}

  async check({ file, offset, gtids }: Place): Promise<void> {
    if (!(gtids instanceof MysqlGtidSet)) return;
    if (!this.#pending && Date.now() >= this.#dueAtMs) {
      this.#dueAtMs = Date.now() + CHECK_MS;
      const session = await this.sessions.shared();
      const { purged } = await session.queryOne<{ purged: string }>('SELECT @@GLOBAL.gtid_purged AS purged');
      const end = await readBinlogEnd(session);
      this.#pending = { file: fileNumber(end.file), offset: end.offset, purged: MysqlGtidSet.parse(purged) };
    }
    if (!this.#pending || (fileNumber(file) - this.#pending.file || offset - this.#pending.offset) < 0) return;
    const unseen = this.#pending.purged.without(gtids);
    this.#pending = undefined;
    if (unseen.count > 0n)
      throw gap(`The server has transactions that we have not read and its binlog lacks: ${String(unseen)}.`);
  }
}
