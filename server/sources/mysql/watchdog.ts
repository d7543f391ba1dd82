import { qualifiedName } from '@/server/changes/table';
import type { Checkpoint } from '@/server/changes/token';
import type { Check } from '@/server/checks';
import { findTables } from '@/server/databases/mysql/catalog';
import type { SessionSet } from '@/server/databases/mysql/session';
import { TailraceError } from '@/server/errors';
import type { StreamOptions } from '@/server/sources/source';
import { ExpiryMargin } from './expiry-margin';
import { gap } from './faults';
import { readBinlogEnd, requireSameScheme } from './history';
import { parseRestart } from './positions';
import { checkFilters, checkRowSettings, readSettings } from './server-checks';
import { checkChosenColumns } from './table-checks';

const INTERVAL_MS = 10_000;
/** With thousands of tables a round is slow, and the rounds are spaced out to keep them to this share of the time. */
const TIME_SHARE = 0.01;

/** Looks, on a timer, for what the stream cannot show: settings that hide changes, and binlog about to expire. */
export class Watchdog {
  confirmed: Checkpoint;
  #timer?: NodeJS.Timeout;
  #stopped = false;
  #failure?: TailraceError;
  readonly #margin: ExpiryMargin;

  constructor(
    readonly sessions: SessionSet,
    readonly options: StreamOptions,
  ) {
    this.confirmed = options.from;
    this.#margin = new ExpiryMargin(sessions);
  }

  /** Runs the first round. */
  async start(onFailure: (error: TailraceError) => void): Promise<void> {
    const schedule = (delayMs: number) => {
      if (!this.#stopped) this.#timer = setTimeout(() => void round(), Math.max(INTERVAL_MS, delayMs));
    };
    const round = async () => {
      const startedAt = Date.now();
      try {
        await this.#inspect();
      } catch (error) {
        // Trouble with the side connection alone is no reason to stop the stream.
        if (error instanceof TailraceError && error.code === 'gap') onFailure((this.#failure = error));
      }
      schedule((Date.now() - startedAt) / TIME_SHARE);
    };
    await this.#inspect();
    schedule(0);
  }

  throwIfFailed(): void {
    if (this.#failure) throw this.#failure;
  }

  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#timer);
  }

  async #inspect(): Promise<void> {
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
