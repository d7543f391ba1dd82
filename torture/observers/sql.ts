import { STATE_TABLE } from '@/server/targets/sql/fence';
import type { ApplicationState, TableState } from '@/server/targets/target';
import { type Bank, describe, TABLES } from '@/torture/bank';
import { Checker } from '@/torture/checker';
import type { Rows, Session } from '@/torture/databases';
import type { Observer } from './observer';

/** Reads the bank's tables in one snapshot: a target's, or with `isSource` the source's own. */
export class SqlObserver implements Observer {
  constructor(
    readonly bank: Bank,
    readonly session: Session,
    readonly isSource = false,
  ) {}

  async read(checker: Checker): Promise<void> {
    // Until the target says that its load is done, its tables promise nothing.
    if (!this.isSource && checker.through < 0 && !(await this.#isLoaded())) return;
    const selects = TABLES.map(
      (table) => `SELECT * FROM ${table} ${table === 'entries' ? `WHERE uow > ${checker.through}` : ''}`,
    );
    const [, ...results] = await this.session.run(this.session.database.beginSnapshot, ...selects, 'COMMIT');
    checker.snapshot(TABLES.flatMap((table, at) => results[at]!.map((row) => describe(table, row))));
  }

  async audit(last: number): Promise<void> {
    const checker = new Checker(this.bank);
    await this.read(checker);
    checker.finish(last);
  }

  close(): void {
    this.session.close();
  }

  async #isLoaded(): Promise<boolean> {
    const [[row]] = (await this.session.run(`SELECT position, tables FROM ${STATE_TABLE}`)) as [Rows];
    const tables = Object.values(JSON.parse((row?.tables as string | null) ?? '{}') as ApplicationState['tables']);
    const isWhole = ({ phase, lenientUntil = '' }: TableState) =>
      phase === 'streaming' && lenientUntil <= (row!.position as string);
    return tables.length === TABLES.length && tables.every(isWhole);
  }
}
