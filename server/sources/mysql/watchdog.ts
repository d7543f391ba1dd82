import { qualifiedName } from '@/server/changes/table';
import type { Checkpoint } from '@/server/changes/token';
import type { Check } from '@/server/checks';
import { findTables } from '@/server/databases/mysql/catalog';
import type { SessionSet } from '@/server/databases/mysql/session';
import { gap } from '@/server/sources/gap';
import type { StreamOptions } from '@/server/sources/source';
import { Watchdog } from '@/server/sources/watchdog';
import { ExpiryMargin } from './expiry-margin';
import { readBinlogEnd, requireSameScheme } from './history';
import { parseRestart } from './positions';
import { checkFilters, checkRowSettings, readSettings } from './server-checks';
import { checkChosenColumns } from './table-checks';

/** Looks for settings that hide changes, and binlog about to expire. */
export class MysqlWatchdog extends Watchdog {
  confirmed: Checkpoint;
  readonly #margin: ExpiryMargin;

  constructor(
    readonly sessions: SessionSet,
    readonly options: StreamOptions,
  ) {
    super();
    this.confirmed = options.from;
    this.#margin = new ExpiryMargin(sessions);
  }

  protected async inspect(): Promise<void> {
    const { tables } = this.options;
    const session = await this.sessions.shared();
    const [settings, end] = [await readSettings(session), await readBinlogEnd(session)];
    requireSameScheme(parseRestart(this.confirmed.restart), end);
    const filters = checkFilters(end, tables);
    if (filters.result === 'failed') throw gap(`${filters.message} ${filters.fix}`);

    const faults = checkRowSettings(settings, session.server).filter(({ result }) => result !== 'passed');
    for (const [at, catalog] of (await findTables(session, tables)).entries()) {
      const fault = catalog ? checkChosenColumns(tables[at]!, catalog) : missingTable(qualifiedName(tables[at]!));
      if (fault) faults.push(fault);
    }
    const health = await this.#margin.measure(this.confirmed);
    const warnings = faults.map((fault): Check => ({ ...fault, result: 'warning' }));
    this.options.onHealth({ ...health, warnings: [...warnings, ...health.warnings] });
  }
}

function missingTable(name: string): Check {
  return {
    name: 'table-exists',
    result: 'warning',
    message: `${name} was dropped or renamed.`,
    fix: 'Change the group to match and run `tailrace apply --prune`.',
  };
}
