import { qualifiedName } from '@/server/changes/table';
import type { Checkpoint } from '@/server/changes/token';
import type { Check } from '@/server/checks';
import { findTables } from '@/server/databases/mysql/catalog';
import type { MysqlSession, SessionSet } from '@/server/databases/mysql/session';
import { TailraceError } from '@/server/errors';
import type { SourceHealth, StreamOptions } from '@/server/sources/source';
import { gap } from './faults';
import { type BinlogEnd, listBinlogs, readBinlogEnd, readFileCreated, requireSameScheme } from './history';
import { parseRestart, positionOf } from './positions';
import { checkFilters, checkRowSettings, expirySeconds, readSettings } from './server-checks';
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
  #health: SourceHealth = { warnings: [] };
  #streamWarnings: Check[] = [];
  #lastProbe?: { file: string; created: number };

  constructor(
    readonly sessions: SessionSet,
    readonly options: StreamOptions,
  ) {
    this.confirmed = options.from;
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

  setStreamWarnings(warnings: Check[]): void {
    this.#streamWarnings = warnings;
    this.#report();
  }

  #report(): void {
    this.options.onHealth({ ...this.#health, warnings: [...this.#health.warnings, ...this.#streamWarnings] });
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
    const expiry = expirySeconds(settings) * 1000;
    const { retainedBytes, ageMs } = await this.#measureNeededLog(session, end);
    const expiresInMs = expiry > 0 ? Math.max(0, expiry - ageMs) : undefined;
    if (expiry > 0 && ageMs > expiry / 2) {
      faults.push({
        name: 'binlog-expiry',
        result: 'warning',
        message: 'Binlog that we still need is over halfway to its expiry, at which the server removes it.',
        fix: 'Let capture catch up, or raise binlog_expire_logs_seconds.',
      });
    }
    this.#health = { retainedBytes, expiresInMs, warnings: faults.map((fault) => ({ ...fault, result: 'warning' })) };
    this.#report();
  }

  /** A file's age counts from its last write, which is when the next one was begun. */
  async #measureNeededLog(session: MysqlSession, end: BinlogEnd): Promise<{ retainedBytes?: number; ageMs: number }> {
    const { position, restart } = this.confirmed;
    if (position >= positionOf(end)) return { retainedBytes: 0, ageMs: 0 };
    const place = parseRestart(restart);
    const files = await listBinlogs(session);
    // After a failover our file's name means nothing, and any of the new server's may be needed.
    const at = place.server.equals(end.server) ? files.findIndex(({ file }) => file === place.file) : -1;
    const needed = files.slice(Math.max(0, at));
    const retainedBytes = needed.reduce((sum, { bytes }) => sum + bytes, at < 0 ? 0 : -place.offset);
    const file = needed[1]?.file;
    if (!file) return { retainedBytes, ageMs: 0 };
    if (this.#lastProbe?.file !== file) this.#lastProbe = { file, created: await readFileCreated(this.sessions, file) };
    const { now } = await session.queryOne<{ now: number }>('SELECT UNIX_TIMESTAMP() AS now');
    return { retainedBytes, ageMs: (now - this.#lastProbe.created) * 1000 };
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
