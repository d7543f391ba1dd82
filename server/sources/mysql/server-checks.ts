import type { TableName } from '@/server/changes/table';
import { type Check, check } from '@/server/checks';
import { hasErrno } from '@/server/databases/mysql/errors';
import { quoteText } from '@/server/databases/mysql/quoting';
import type { MysqlSession, ServerInfo, SessionSet } from '@/server/databases/mysql/session';
import { type BinlogEnd, readBinlogEnd, readFileCreated } from './history';

const NAMES = [
  'log_bin',
  'binlog_format',
  'binlog_row_image',
  'binlog_row_metadata',
  'binlog_order_commits',
  'binlog_storage_engine',
  'binlog_expire_logs_seconds',
  'binlog_expire_logs_auto_purge',
  'expire_logs_days',
  'log_replica_updates',
  'log_slave_updates',
  'sync_binlog',
  'gtid_mode',
  'gtid_strict_mode',
  'innodb_native_foreign_keys',
] as const;

/** Global variables. One that the server lacks is missing. */
export type Settings = Partial<Record<(typeof NAMES)[number], string>>;

export async function readSettings(session: MysqlSession): Promise<Settings> {
  const rows = await session.query<{ Variable_name: string; Value: string }>(
    'SHOW GLOBAL VARIABLES WHERE Variable_name IN (?)',
    [NAMES],
  );
  return Object.fromEntries(rows.map((row) => [row.Variable_name, row.Value]));
}

/** 0 if binlog files never expire. */
export function expirySeconds(settings: Settings): number {
  if (settings.binlog_expire_logs_auto_purge === 'OFF') return 0;
  return Number(settings.binlog_expire_logs_seconds ?? 0) || Number(settings.expire_logs_days ?? 0) * 86_400;
}

/** The current user, as GRANT names it. */
export async function readAccount(session: MysqlSession): Promise<string> {
  const { account } = await session.queryOne<{ account: string }>('SELECT CURRENT_USER() AS account');
  const at = account.lastIndexOf('@');
  return `${quoteText(account.slice(0, at))}@${quoteText(account.slice(at + 1))}`;
}

/** The oldest have the first `binlog_row_metadata`. */
const VERSIONS = {
  mysql: { name: 'MySQL', oldest: 80001, newest: 99999, range: '8.0 to 9' },
  mariadb: { name: 'MariaDB', oldest: 100500, newest: 119999, range: '10.5 to 11' },
};

/** If this fails, the other checks cannot run. */
export function checkVersion({ flavor, version }: ServerInfo): Check {
  const { name, oldest, newest, range } = VERSIONS[flavor];
  const server = `${name} ${Math.floor(version / 10_000)}.${Math.floor(version / 100) % 100}`;
  const warning = version > newest;
  return check(
    'server-version',
    `${server} is supported.`,
    (warning || version < oldest) && {
      warning,
      message: `The server is ${server}. Tailrace supports ${name} ${range}.`,
      fix: warning ? 'Upgrade Tailrace.' : 'Upgrade the server.',
    },
  );
}

const HOSTED =
  'On RDS, Cloud SQL and Azure, set it in the parameter group, the database flags or the server parameters.';

function setGlobal({ flavor }: ServerInfo, name: string, value: string): string {
  return flavor === 'mysql'
    ? `SET PERSIST ${name} = ${value}; ${HOSTED}`
    : `SET GLOBAL ${name} = ${value}; and put the same in the server's configuration file. ${HOSTED}`;
}

export function checkRowSettings(settings: Settings, server: ServerInfo): Check[] {
  const setting = (name: keyof Settings, wanted: string, harm: string, then = '') =>
    check(
      name.replaceAll('_', '-'),
      `${name} is ${wanted}.`,
      settings[name] !== wanted && {
        message: `${name} is ${settings[name]}, so ${harm}.`,
        fix: setGlobal(server, name, `'${wanted}'`) + then,
      },
    );
  const reconnect = ' Then have the application connect again, since open sessions keep the old value.';
  return [
    setting('binlog_format', 'ROW', 'changes can be logged as SQL text, without their rows', reconnect),
    setting('binlog_row_image', 'FULL', 'logged rows lack some of their columns', reconnect),
    setting('binlog_row_metadata', 'FULL', 'logged rows do not say which columns they have'),
    ...(server.flavor === 'mysql'
      ? [setting('binlog_order_commits', 'ON', 'a load cannot tell exactly which transactions it has seen')]
      : []),
  ];
}

export function checkFilters({ onlyDatabases, ignoredDatabases }: BinlogEnd, tables: TableName[]): Check {
  const isHidden = (schema: string) =>
    onlyDatabases.length > 0 ? !onlyDatabases.includes(schema) : ignoredDatabases.includes(schema);
  const hidden = [...new Set(tables.map(({ schema }) => schema))].filter(isHidden);
  const option = onlyDatabases.length > 0 ? 'binlog-do-db' : 'binlog-ignore-db';
  const fix = `Remove ${option} from the server's configuration file and restart it.`;
  if (hidden.length > 0) {
    return {
      name: 'binlog-filters',
      result: 'failed',
      message: `${option} keeps ${hidden.join(', ')} out of the binlog.`,
      fix,
    };
  }
  return check(
    'binlog-filters',
    'The binlog covers every database.',
    onlyDatabases.length + ignoredDatabases.length > 0 && {
      warning: true,
      message: `${option} is set, so a TRUNCATE is not logged if its session's current database is one that is left out.`,
      fix,
    },
  );
}

/** Undefined if the user lacks the grant for it. */
export async function ifGranted<Result>(work: Promise<Result>): Promise<Result | undefined> {
  try {
    return await work;
  } catch (error) {
    if (hasErrno(error, 1044, 1045, 1142, 1143, 1227)) return undefined;
    throw error;
  }
}

export async function checkServer(sessions: SessionSet, settings: Settings, tables: TableName[]): Promise<Check[]> {
  const session = await sessions.shared();
  const { server } = session;
  const logging = check('binlog-enabled', 'The server keeps a binlog.', loggingFault(settings));
  if (logging.result === 'failed') return [logging, ...checkRowSettings(settings, server)];

  const account = await readAccount(session);
  const end = await ifGranted(readBinlogEnd(session));
  const mayRead = end && (await ifGranted(readFileCreated(sessions, end.file)));
  const sources = await ifGranted(
    session.query(
      server.flavor === 'mariadb'
        ? 'SHOW ALL SLAVES STATUS'
        : `SHOW ${server.version < 80022 ? 'SLAVE' : 'REPLICA'} STATUS`,
    ),
  );
  const relays = (settings.log_replica_updates ?? settings.log_slave_updates) === 'ON';
  // Only a server that does not log what it replicates needs asking whether it is a replica.
  const grants = [
    'REPLICATION SLAVE',
    'REPLICATION CLIENT',
    ...(server.flavor === 'mariadb' && !relays ? ['SLAVE MONITOR'] : []),
  ];
  const relaySetting = server.flavor === 'mysql' ? 'log_replica_updates' : 'log_slave_updates';
  const expiry = expirySeconds(settings);
  return [
    logging,
    ...checkRowSettings(settings, server),
    check(
      'replication-grants',
      `${account} may read the binlog.`,
      !mayRead && {
        message: `${account} may not read the binlog.`,
        fix: `GRANT ${grants.join(', ')} ON *.* TO ${account};`,
      },
    ),
    ...(end ? [checkFilters(end, tables)] : []),
    check(
      'replica-updates',
      'The binlog has every change that the server makes.',
      !relays &&
        sources?.length !== 0 && {
          warning: !sources,
          message: `${sources ? 'The server is a replica, and' : 'If the server is a replica,'} with ${relaySetting} off it does not log the changes that it replicates.`,
          fix: `Set ${relaySetting} = ON in its configuration file and restart it, or connect to the primary.${sources ? '' : ` To let Tailrace check: GRANT ${grants.at(-1)} ON *.* TO ${account};`}`,
        },
    ),
    check(
      'binlog-retention',
      expiry === 0 ? 'Binlog files do not expire.' : `Binlog files are kept for ${Math.round(expiry / 3600)} hours.`,
      expiry > 0 &&
        expiry < 86_400 && {
          warning: true,
          message: `Binlog files expire after ${expiry} seconds, read or not, so capture cannot pause for longer.`,
          fix: setGlobal(server, 'binlog_expire_logs_seconds', '604800'),
        },
    ),
    check(
      'sync-binlog',
      'The binlog is on disk before it is sent.',
      settings.sync_binlog !== '1' && {
        warning: true,
        message: `sync_binlog is ${settings.sync_binlog}, so a power cut can lose binlog that we have read or still need.`,
        fix: setGlobal(server, 'sync_binlog', '1'),
      },
    ),
    check(
      'failover',
      'Capture can follow a promoted replica, if that has these settings too.',
      failoverFault(settings, server, relays),
    ),
  ];
}

function loggingFault(settings: Settings) {
  if (settings.binlog_storage_engine) {
    return {
      message: 'The server keeps its binlog in InnoDB, which this release cannot read.',
      fix: "Remove binlog_storage_engine from the server's configuration file and restart it.",
    };
  }
  return (
    settings.log_bin !== 'ON' && {
      message: 'The server keeps no binlog.',
      fix: "Put log_bin = binlog in the server's configuration file, remove skip-log-bin, and restart it. On RDS, turn on automated backups.",
    }
  );
}

function failoverFault(settings: Settings, server: ServerInfo, relays: boolean) {
  const notReady = (why: string, fix: string) => ({
    warning: true,
    message: `The source is not ready for failover: ${why}.`,
    fix,
  });
  if (server.flavor === 'mysql' && settings.gtid_mode !== 'ON') {
    return notReady(
      `gtid_mode is ${settings.gtid_mode}, and file offsets mean nothing on another server`,
      'On every server, set enforce_gtid_consistency = ON, then gtid_mode to OFF_PERMISSIVE, ON_PERMISSIVE and ON in turn. ' +
        'Do it before capture starts: afterwards it takes `tailrace logger cold-start GROUP`.',
    );
  }
  if (!relays) {
    const name = server.flavor === 'mysql' ? 'log_replica_updates' : 'log_slave_updates';
    return notReady(
      `${name} is off, and a replica with this setting has no binlog of the time before its promotion`,
      `Set ${name} = ON in every server's configuration file, and restart them.`,
    );
  }
  return (
    settings.gtid_strict_mode === 'OFF' &&
    notReady(
      'gtid_strict_mode is off, so a write on a replica can put GTIDs out of order',
      setGlobal(server, 'gtid_strict_mode', 'ON'),
    )
  );
}
