import { qualifiedName } from '@/server/changes/table';
import { type Check, summarize } from '@/server/checks';
import type { OracleTable, ServerFacts } from '@/server/databases/oracle/catalog';
import { toProblem } from '@/server/errors';
import { quoteName, quoteTable, refusalOf, unlessRefused } from '@/server/sources/driver/session';
import { checkColumns, COLUMN_CHECKS, fault, POLICY_CHECK, policyFault } from '@/server/sources/driver/tables';
import type { TableSelection } from '@/server/sources/source';
import { flashback, type OracleDatabase } from './database';
import { openRoot, RAC_REFUSAL } from './logs';
import { currentScn, readHorizon } from './positions';

const PASSED = {
  'single-instance': 'The database has one redo thread.',
  'primary-database': 'The database is a primary.',
  'archive-log': 'The database archives its redo.',
  'supplemental-logging': 'Minimal supplemental logging is on.',
  'mining-grants': 'The user may run LogMiner.',
  'table-grants': 'The user may read every table as of an SCN.',
  'table-logging': 'Every table logs all its columns.',
  'force-logging': 'No table can be written without redo.',
  minable: 'LogMiner supports every table.',
  ...POLICY_CHECK,
  ...COLUMN_CHECKS,
};

const VIEWS = ['database', 'thread', 'transaction', 'log', 'logfile', 'archived_log', 'logmnr_logs'];
const MAX_NAME_LENGTH = 30;
const MAX_VALUE_BYTES = 4000;
/** LogMiner gives the rest of a row that has one of these. Any other unknown type makes it pass over the whole row. */
const SEPARABLE_TYPES = /^(LONG|LONG RAW|U?ROWID|XMLTYPE)$/;

export async function checkOracle(database: OracleDatabase, selections: TableSelection[]): Promise<Check[]> {
  const server = await database.facts();
  const faults = [...checkServer(server), ...(await checkMiningGrants(database, server))];
  for (const selection of selections) {
    const table = await database.table(selection, server);
    faults.push(
      ...checkLogging(table, server),
      ...checkMinable(table),
      ...checkColumns(selection, table, 'a target must find its rows by all their values'),
      ...(await checkFlashback(database, table, server)),
      ...(await checkPolicies(database, table, server)),
    );
  }
  return summarize(PASSED, faults);
}

function checkServer({ threads, role, logMode, minimalLogging }: ServerFacts): Check[] {
  return [
    threads > 1 && fault('single-instance', RAC_REFUSAL.message, RAC_REFUSAL.fix),
    role !== 'PRIMARY' && fault('primary-database', `The database is a ${role.toLowerCase()}.`, 'Use the primary.'),
    logMode !== 'ARCHIVELOG' &&
      fault(
        'archive-log',
        'The database does not archive its redo.',
        'SHUTDOWN IMMEDIATE; STARTUP MOUNT; ALTER DATABASE ARCHIVELOG; ALTER DATABASE OPEN;',
      ),
    minimalLogging === 'NO' &&
      fault(
        'supplemental-logging',
        'Minimal supplemental logging is off.',
        'ALTER DATABASE ADD SUPPLEMENTAL LOG DATA;',
      ),
  ].filter((found) => found !== false);
}

async function checkMiningGrants({ sessions }: OracleDatabase, server: ServerFacts): Promise<Check[]> {
  const probe = async () => {
    await readHorizon(sessions);
    const root = await openRoot(sessions, server);
    try {
      for (const view of VIEWS) await root.query(`SELECT 1 FROM v$${view} WHERE 1 = 0`);
      // Compiling it needs the grant.
      await root.query('BEGIN IF FALSE THEN DBMS_LOGMNR.END_LOGMNR; END IF; END;');
      return (await root.query(`SELECT 1 FROM session_privs WHERE privilege = 'LOGMINING'`)).length > 0;
    } finally {
      await root.close();
    }
  };
  const probing = probe();
  const refusal = (await refusalOf(probing)) ?? ((await probing) ? undefined : 'It lacks LOGMINING.');
  if (!refusal) return [];
  const inContainer = server.containerId > 0;
  const to = `TO ${quoteName(server.user)}${inContainer ? ' CONTAINER=ALL' : ''};`;
  const grants = `GRANT ${inContainer ? 'SET CONTAINER, ' : ''}LOGMINING, SELECT_CATALOG_ROLE ${to} GRANT EXECUTE ON DBMS_LOGMNR ${to}`;
  const fix = inContainer ? `In CDB$ROOT, for a common user (C##...): ${grants}` : grants;
  return [fault('mining-grants', `${server.user} may not run LogMiner. ${refusal}`, fix)];
}

function checkLogging(table: OracleTable, server: ServerFacts): Check[] {
  const [name, alter] = [qualifiedName(table), `ALTER TABLE ${quoteTable(table)}`];
  const faults = [];
  if (!table.logsAllColumns && server.allColumnLogging !== 'YES') {
    const fix = `${alter} ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS;`;
    faults.push(fault('table-logging', `${name} does not log all its columns.`, fix));
  }
  if (!table.logging && server.forceLogging === 'NO') {
    const message = `${name} is NOLOGGING, so a direct-path load into it would be missed.`;
    faults.push(fault('force-logging', message, `ALTER DATABASE FORCE LOGGING; or ${alter} LOGGING;`));
  }
  return faults;
}

function checkMinable(table: OracleTable): Check[] {
  const long = [table, ...table.columns].find(({ name }) => name.length > MAX_NAME_LENGTH);
  const alien = table.columns.find(({ codec, dataType }) => !codec && !SEPARABLE_TYPES.test(dataType));
  const extended = table.columns.find(
    ({ dataType, bytes }) =>
      /^(N?VARCHAR2|RAW)$/.test(dataType) && bytes > (dataType === 'RAW' ? MAX_VALUE_BYTES / 2 : MAX_VALUE_BYTES),
  );
  const reason =
    (long && `the name ${long.name} is over ${MAX_NAME_LENGTH} characters long`) ||
    (alien && `its column ${alien.name} is of type ${alien.dataType}`) ||
    (extended && `its column ${extended.name} is an extended string`) ||
    (table.indexOrganized && 'it is index-organized');
  if (!reason && table.hasIdentity) {
    const message = `${qualifiedName(table)} has an identity column. Oracle's manual says that LogMiner may pass over such a table.`;
    return [fault('minable', message, 'Change a row, and see that `tailrace log dump` shows it.', true)];
  }
  if (!reason) return [];
  const message = `LogMiner cannot be relied on for ${qualifiedName(table)}, because ${reason}.`;
  return [fault('minable', message, 'Leave the table out of the group.')];
}

async function checkFlashback({ sessions }: OracleDatabase, table: OracleTable, server: ServerFacts): Promise<Check[]> {
  const readable = table.columns.filter(({ fetch }) => fetch).slice(0, 1);
  if (readable.length === 0) return [];
  const { sql } = flashback(table, readable, await currentScn(sessions));
  // For a few seconds after DDL, a table cannot be read as of an SCN.
  const refusal = await refusalOf(sessions.query(`${sql} WHERE 1 = 0`)).catch((error) => {
    if (toProblem(error).code !== 'busy') throw error;
  });
  if (!refusal) return [];
  const fix = `GRANT SELECT, FLASHBACK ON ${quoteTable(table)} TO ${quoteName(server.user)};`;
  return [fault('table-grants', `${server.user} may not load ${qualifiedName(table)}. ${refusal}`, fix)];
}

/** Virtual Private Database and Data Redaction. A user who may not read these views fails `mining-grants`. */
async function checkPolicies({ sessions }: OracleDatabase, table: OracleTable, server: ServerFacts): Promise<Check[]> {
  const enabled = `object_owner = :owner AND object_name = :name AND enable = 'YES'`;
  const lacking = await unlessRefused(
    sessions.query<{ exemption: string }>(
      `SELECT exemption AS "exemption" FROM (
         SELECT 'EXEMPT ACCESS POLICY' AS exemption FROM all_policies WHERE ${enabled} AND sel = 'YES'
         UNION SELECT 'EXEMPT REDACTION POLICY' FROM redaction_policies WHERE ${enabled})
       WHERE exemption NOT IN (SELECT privilege FROM session_privs)`,
      { owner: table.schema, name: table.name },
    ),
  );
  return (lacking ?? []).map(({ exemption }) => policyFault(table, `GRANT ${exemption} TO ${quoteName(server.user)};`));
}
