import { createHash } from 'node:crypto';
import type { MysqlSession, SessionSet } from '@/server/databases/mysql/session';
import { TailraceError } from '@/server/errors';
import { gap } from '@/server/sources/gap';
import { BinlogLink } from './binlog-link';
import { FIRST_EVENT_OFFSET } from './binlog/events';
import { formatGtid, type GtidState, MariadbGtidPosition, MysqlGtidSet, parseMariadbGtids } from './binlog/gtids';
import { type Binlog, openAt } from './binlog/second-reading';
import { fileNumber, type Place, SERVER_BYTES } from './positions';

export interface BinlogEnd extends Pick<Place, 'file' | 'offset' | 'gtids' | 'server'> {
  /** The lists of `binlog-do-db` and `binlog-ignore-db`. */
  onlyDatabases: string[];
  ignoredDatabases: string[];
}

export async function readBinlogEnd(session: MysqlSession): Promise<BinlogEnd> {
  const { flavor, version } = session.server;
  const [status] = await session.query<Record<string, string>>(
    flavor === 'mysql' && version >= 80200 ? 'SHOW BINARY LOG STATUS' : 'SHOW MASTER STATUS',
  );
  if (!status)
    throw new TailraceError('prerequisite', 'The server keeps no binlog.', 'Run `tailrace plan` to see the fix.');
  // MariaDB's gtid_current_pos can name transactions that its binlog lacks.
  const { identity, gtids } = await session.queryOne<{ identity: string; gtids: string | null }>(
    flavor === 'mysql'
      ? "SELECT @@server_uuid AS identity, IF(@@GLOBAL.gtid_mode = 'ON', @@GLOBAL.gtid_executed, NULL) AS gtids"
      : 'SELECT @@GLOBAL.server_id AS identity, @@GLOBAL.gtid_binlog_pos AS gtids',
  );
  const list = (text = '') => text.split(',').filter(Boolean);
  return {
    file: status.File!,
    offset: Number(status.Position),
    gtids: gtids === null ? undefined : (flavor === 'mysql' ? MysqlGtidSet : MariadbGtidPosition).parse(gtids),
    server: createHash('sha256').update(String(identity)).digest().subarray(0, SERVER_BYTES),
    onlyDatabases: list(status.Binlog_Do_DB),
    ignoredDatabases: list(status.Binlog_Ignore_DB),
  };
}

export async function listBinlogs(session: MysqlSession): Promise<{ file: string; bytes: number }[]> {
  const rows = await session.query<{ Log_name: string; File_size: number }>('SHOW BINARY LOGS');
  return rows.map((row) => ({ file: row.Log_name, bytes: Number(row.File_size) }));
}

export function serverBinlog(sessions: SessionSet): Binlog {
  return {
    files: async () => (await listBinlogs(await sessions.shared())).map(({ file }) => file),
    open: async ({ file, offset }) => BinlogLink.open(await sessions.open(), { file, offset }),
  };
}

/** Only the file itself says when it was begun. */
export async function readFileCreated(sessions: SessionSet, file: string): Promise<number> {
  const events = await openAt(serverBinlog(sessions), { file, offset: FIRST_EVENT_OFFSET });
  await events.raw.close();
  return events.fileCreated;
}

export async function placeOf(sessions: SessionSet, { file, offset, gtids, server }: BinlogEnd): Promise<Place> {
  return { file, offset, gtids, server, fileCreated: await readFileCreated(sessions, file), vacated: [] };
}

export function requireSameScheme(place: Pick<Place, 'gtids'>, end: BinlogEnd): void {
  if (place.gtids?.constructor === end.gtids?.constructor) return;
  if (place.gtids && end.gtids) throw gap('The server is of another kind than the one that we read so far.');
  throw gap(
    `The server's gtid_mode is ${end.gtids ? 'now' : 'no longer'} ON, which gives its changes other positions.`,
  );
}

/**
 * Throws `gap` unless the server has everything up to `place`, as the server that we read or as its successor.
 * A server that lacks some of it would just go on from what it has.
 */
export async function verifyHistory(sessions: SessionSet, session: MysqlSession, place: Place): Promise<BinlogEnd> {
  const end = await readBinlogEnd(session);
  requireSameScheme(place, end);
  const sameServer = end.server.equals(place.server);
  if (sameServer) await verifyFile(sessions, session, place);
  else if (!place.gtids?.count)
    throw gap('This is another server, and without GTIDs it cannot go on from the last one.');
  const lacking = place.gtids && (await findLacking(session, place.gtids));
  if (!lacking) return end;
  const problem = `The server lacks transactions that we have already read: ${lacking}.`;
  const { readOnly } = await session.queryOne<{ readOnly: number }>('SELECT @@GLOBAL.read_only <> 0 AS readOnly');
  if (sameServer || !readOnly) throw gap(problem);
  throw new TailraceError('busy', `${problem} It is read-only, so it may be a replica that has yet to catch up.`);
}

/** After a reset, a restore or a crash that lost the binlog's end, the same names and GTIDs stand for other changes. */
async function verifyFile(sessions: SessionSet, session: MysqlSession, place: Place): Promise<void> {
  const files = await listBinlogs(session);
  const found = files.find(({ file }) => file === place.file);
  if (!found && fileNumber(place.file) < fileNumber(files[0]!.file)) return;
  if (found && found.bytes >= place.offset && (await readFileCreated(sessions, place.file)) === place.fileCreated)
    return;
  throw gap(`The server's ${place.file} is not the one that we read: its binlog was reset, restored or cut short.`);
}

async function findLacking(session: MysqlSession, gtids: GtidState): Promise<string> {
  if (gtids instanceof MariadbGtidPosition) {
    const { state } = await session.queryOne<{ state: string }>('SELECT @@GLOBAL.gtid_binlog_state AS state');
    const logged = new Map(parseMariadbGtids(state).map(({ origin, number }) => [origin, number]));
    return gtids.gtids
      .filter(({ origin, number }) => (logged.get(origin) ?? 0n) < number)
      .map(formatGtid)
      .join(',');
  }
  // A transaction is sent before it counts as executed, and until then its session owns the GTID.
  const { owned } = await session.queryOne<{ owned: string }>('SELECT @@GLOBAL.gtid_owned AS owned');
  const { executed } = await session.queryOne<{ executed: string }>('SELECT @@GLOBAL.gtid_executed AS executed');
  const lacking = (gtids as MysqlGtidSet).without(MysqlGtidSet.parse(executed));
  if (lacking.count > 0n && lacking.without(MysqlGtidSet.parse(owned.replace(/#\d+/g, ''))).count === 0n) {
    throw new TailraceError('busy', `The server is still committing ${String(lacking)}.`);
  }
  return String(lacking);
}
