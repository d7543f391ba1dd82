import type { Checkpoint } from '@/server/changes/token';
import type { Check } from '@/server/checks';
import type { MysqlSession, SessionSet } from '@/server/databases/mysql/session';
import type { SourceHealth } from '@/server/sources/source';
import { listBinlogs, readBinlogEnd, readFileCreated } from './history';
import { parseRestart, positionOf } from './positions';
import { expirySeconds, readSettings } from './server-checks';

const HALF_EXPIRED: Check = {
  name: 'binlog-expiry',
  result: 'warning',
  message: 'Binlog that we still need is over halfway to its expiry, at which the server removes it.',
  fix: 'Let capture catch up, or raise binlog_expire_logs_seconds.',
};

/** The server removes binlog files by age, whoever still needs them. */
export class ExpiryMargin {
  #lastProbe?: { file: string; created: number };

  constructor(readonly sessions: SessionSet) {}

  async measure(from: Checkpoint): Promise<SourceHealth> {
    const session = await this.sessions.shared();
    const expiryMs = expirySeconds(await readSettings(session)) * 1000;
    const { retainedBytes, ageMs } = await this.#measureNeededLog(session, from);
    if (expiryMs === 0) return { retainedBytes, warnings: [] };
    return {
      retainedBytes,
      expiresInMs: Math.max(0, expiryMs - ageMs),
      warnings: ageMs > expiryMs / 2 ? [HALF_EXPIRED] : [],
    };
  }

  /** A file's age counts from its last write, which is when the next one was begun. */
  async #measureNeededLog(session: MysqlSession, from: Checkpoint): Promise<{ retainedBytes: number; ageMs: number }> {
    const end = await readBinlogEnd(session);
    if (from.position >= positionOf(end)) return { retainedBytes: 0, ageMs: 0 };
    const place = parseRestart(from.restart);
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
