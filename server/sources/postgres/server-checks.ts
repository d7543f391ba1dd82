import { type Check, check } from '@/server/checks';
import { quoteName } from '@/server/databases/postgres/quoting';
import type { PostgresSession, SessionSet } from '@/server/databases/postgres/session';
import { toProblem } from '@/server/errors';
import { type Publication, publicationOptions } from './publication';

const OLDEST_VERSION = 15;
const NEWEST_TESTED_VERSION = 18;

interface Capacity {
  limit: number;
  used: number;
}

export interface ServerFacts {
  user: string;
  database: string;
  version: number;
  standby: boolean;
  walLevel: string;
  encoding: string;
  slots: Capacity;
  senders: Capacity;
  walLimited: boolean;
  synchronousStandbys: string;
  mayCreate: boolean;
}

export function readServerFacts(session: PostgresSession): Promise<ServerFacts> {
  return session.queryOne<ServerFacts>(`
    SELECT current_user AS user, current_database() AS database, pg_is_in_recovery() AS standby,
      current_setting('server_version_num')::int / 10000 AS version, current_setting('wal_level') AS "walLevel",
      current_setting('server_encoding') AS encoding, current_setting('max_slot_wal_keep_size', true) <> '-1' AS "walLimited",
      (SELECT json_build_object('limit', current_setting('max_replication_slots')::int, 'used', count(*))
       FROM pg_replication_slots) AS slots,
      (SELECT json_build_object('limit', current_setting('max_wal_senders')::int, 'used', count(*))
       FROM pg_stat_replication) AS senders,
      current_setting('synchronous_standby_names') AS "synchronousStandbys",
      has_database_privilege(current_database(), 'CREATE') AS "mayCreate"`);
}

/** If this fails, the other checks cannot run. */
export function checkVersion({ version }: ServerFacts): Check {
  const supported = `Tailrace supports PostgreSQL ${OLDEST_VERSION} to ${NEWEST_TESTED_VERSION}.`;
  const warning = version > NEWEST_TESTED_VERSION;
  return check(
    'server-version',
    `PostgreSQL ${version} is supported.`,
    (warning || version < OLDEST_VERSION) && {
      warning,
      message: `The server is PostgreSQL ${version}. ${supported}`,
      fix: warning ? 'Upgrade Tailrace.' : 'Upgrade the server.',
    },
  );
}

const hosted = (setting: string) =>
  `On RDS, Cloud SQL and Azure, set ${setting} in the parameter group, the database flags or the server parameters.`;

export async function checkServer(
  sessions: SessionSet,
  facts: ServerFacts,
  publication: Publication,
  newReaders: number,
): Promise<Check[]> {
  const role = quoteName(facts.user);
  // An initial load takes one more of each for a moment.
  const needed = newReaders + 1;
  const capacity = (name: string, setting: string, { limit, used }: Capacity, advice = '') =>
    check(
      name,
      `${setting} leaves ${limit - used} free.`,
      limit - used < needed && {
        warning: newReaders === 0,
        message: `${setting} leaves ${limit - used} free, and capture and loading need ${needed}.`,
        fix: `ALTER SYSTEM SET ${setting} = ${used + needed}; or more, then restart the server. ${hosted(setting)}${advice}`,
      },
    );
  const loginProblem = await sessions.using({ replication: true }, () => Promise.resolve(undefined)).catch(toProblem);
  return [
    check(
      'primary',
      'The server is a primary.',
      facts.standby && { message: 'The server is a standby.', fix: 'Connect to the primary.' },
    ),
    check(
      'wal-level',
      'wal_level is logical.',
      facts.walLevel !== 'logical' && {
        message: `wal_level is ${facts.walLevel}, which does not log rows.`,
        fix:
          'ALTER SYSTEM SET wal_level = logical; then restart the server. RDS and Aurora: set rds.logical_replication = 1 in the ' +
          'parameter group and reboot. Cloud SQL: set the flag cloudsql.logical_decoding = on. Azure: set the server parameter ' +
          'wal_level = logical and restart.',
      },
    ),
    check(
      'replication-login',
      `${facts.user} may open a replication connection.`,
      loginProblem &&
        facts.senders.used < facts.senders.limit && {
          message: `${facts.user} cannot open a replication connection. ${loginProblem.message}`,
          fix:
            `ALTER ROLE ${role} REPLICATION; which is also the fix on Cloud SQL and Azure. RDS and Aurora: GRANT rds_replication ` +
            `TO ${role}; Connect to the server itself, not through a connection pooler.`,
        },
    ),
    capacity('replication-slots', 'max_replication_slots', facts.slots, ' Or drop a slot that is no longer used.'),
    capacity('wal-senders', 'max_wal_senders', facts.senders),
    check(
      'encoding',
      `The database's encoding, ${facts.encoding}, converts to UTF-8.`,
      ['SQL_ASCII', 'MULE_INTERNAL'].includes(facts.encoding) && {
        message: `The database's encoding is ${facts.encoding}, so its text may not convert to UTF-8.`,
        fix: "Dump it and restore it into a database created WITH ENCODING 'UTF8'.",
      },
    ),
    check('publication', `The publication ${publication.name} can be used.`, publicationFault(facts, publication)),
    check(
      'wal-limit',
      'max_slot_wal_keep_size limits the WAL that a stopped reader holds back.',
      !facts.walLimited && {
        warning: true,
        message:
          "While a reader is stopped the server keeps WAL for it without limit, which can fill the source's disk.",
        fix: `ALTER SYSTEM SET max_slot_wal_keep_size = '50GB'; SELECT pg_reload_conf(); with a size that the disk can spare. ${hosted('it')}`,
      },
    ),
    check(
      'synchronous-standby',
      "The source's commits do not wait for Tailrace.",
      /\*|\btailrace\b/i.test(facts.synchronousStandbys) && {
        warning: true,
        message:
          "synchronous_standby_names matches Tailrace, so the source's commits can wait for it, and count it as a standby.",
        fix: 'List the real standbys by name in synchronous_standby_names.',
      },
    ),
  ];
}

function publicationFault(facts: ServerFacts, publication: Publication) {
  const name = quoteName(publication.name);
  if (!publication.allOperations) {
    return {
      message: `The publication ${publication.name} leaves out some operations.`,
      fix: `ALTER PUBLICATION ${name} SET (publish = 'insert, update, delete, truncate');`,
    };
  }
  if (publication.exists) return undefined;
  if (!publication.managed) {
    return {
      message: `There is no publication ${publication.name}.`,
      fix: `CREATE PUBLICATION ${name} FOR TABLE … WITH (${publicationOptions(publication)});`,
    };
  }
  return (
    !facts.mayCreate && {
      message: `${facts.user} may not create a publication.`,
      fix: `GRANT CREATE ON DATABASE ${quoteName(facts.database)} TO ${quoteName(facts.user)}; or set \`publication\` on the group to one that a DBA made.`,
    }
  );
}
