import type { SessionSet } from '@/server/databases/mysql/session';
import { MysqlGtidSet } from './binlog/gtids';
import { gap } from './faults';
import { readBinlogEnd } from './history';
import { fileNumber, type Place } from './positions';

/**
 * A restore adds to `gtid_purged` transactions that were never in the binlog. The server refuses a new reader that
 * lacks them, but all that a connected one sees is a new file.
 */
export class UnloggedTransactions {
  #checkedFile = '';
  /** What had been purged while `file` was the newest. A reader that has reached it must have seen all of that. */
  #pending?: { file: string; purged: MysqlGtidSet };

  constructor(readonly sessions: SessionSet) {}

  async check({ file, gtids }: Place): Promise<void> {
    if (!(gtids instanceof MysqlGtidSet)) return;
    if (file !== this.#checkedFile) {
      this.#checkedFile = file;
      const session = await this.sessions.shared();
      const { purged } = await session.queryOne<{ purged: string }>('SELECT @@GLOBAL.gtid_purged AS purged');
      this.#pending = { file: (await readBinlogEnd(session)).file, purged: MysqlGtidSet.parse(purged) };
    }
    if (!this.#pending || fileNumber(file) < fileNumber(this.#pending.file)) return;
    const unseen = this.#pending.purged.without(gtids);
    this.#pending = undefined;
    if (unseen.count > 0n)
      throw gap(`The server has transactions that we have not read and its binlog lacks: ${String(unseen)}.`);
  }
}
