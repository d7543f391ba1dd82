import { qualifiedName } from '@/server/changes/table';
import { type Check, summarize } from '@/server/checks';
import {
  bracket,
  type DatabaseFacts,
  readDatabaseFacts,
  requireTable,
  type SqlServerTable,
} from '@/server/databases/sqlserver/catalog';
import { uncapturedColumns } from '@/server/sources/change-tables/layouts';
import { refusalOf, type Sessions } from '@/server/sources/driver/session';
import { chosenColumns, fault } from '@/server/sources/driver/tables';
import type { TableSelection } from '@/server/sources/source';
import { checkDatabase, checkTable, COMMON_CHECKS } from '@/server/sources/sqlserver/common';
import { checkCaptureJob } from './capture-job';
import {
  enableSql,
  type Instance,
  type InstanceColumns,
  readInstanceColumns,
  readInstances,
  recaptureFix,
} from './instances';

const PASSED = {
  'cdc-enabled': 'CDC is enabled on the database.',
  'cdc-grants': 'The user may read the change tables and the state of the capture job.',
  'capture-job': 'The capture job runs.',
  'table-captured': 'Every table has a capture instance that holds its changes exactly.',
  'lob-size': 'CDC does not limit what the application may write.',
  ...COMMON_CHECKS,
};

export async function checkCdc(sessions: Sessions, selections: TableSelection[]): Promise<Check[]> {
  const facts = await readDatabaseFacts(sessions);
  const faults = checkDatabase(facts);
  if (!facts.cdcEnabled) {
    const fix = `As a sysadmin: USE ${bracket(facts.name)}; EXEC sys.sp_cdc_enable_db;`;
    return [...faults, fault('cdc-enabled', `CDC is not enabled on ${facts.name}.`, fix)];
  }
  const refusal = await refusalOf(Promise.all([readInstances(sessions), checkCaptureJob(sessions)]));
  if (refusal) {
    const user = bracket(facts.user);
    const fix = `GRANT SELECT ON SCHEMA::cdc TO ${user}; GRANT VIEW DATABASE STATE TO ${user};`;
    return [...faults, fault('cdc-grants', `${facts.user} may not read what CDC captures. ${refusal}`, fix)];
  }
  const instances = await readInstances(sessions);
  // The job is created with the first capture instance.
  if (instances.length > 0) faults.push(...(await checkCaptureJob(sessions)));
  for (const selection of selections) {
    const table = await requireTable(sessions, selection);
    faults.push(...checkLobSize(table, facts));
    const instance = instances.findLast(({ sourceId }) => sourceId === table.objectId);
    if (!instance) {
      faults.push(fault('table-captured', `CDC is not enabled on ${qualifiedName(table)}.`, enableSql(table)));
      continue;
    }
    const captured = await readInstanceColumns(sessions, table, instance);
    faults.push(
      ...checkInstance(selection, table, instance, captured),
      ...(await checkTable(sessions, selection, { ...table, columns: captured.columns }, facts)),
    );
  }
  return summarize(PASSED, faults);
}

/** Also for a table that has no capture instance yet, so that the DBA hears of it before enabling one. */
function checkLobSize(table: SqlServerTable, { maxLobBytes }: DatabaseFacts): Check[] {
  const lob = table.columns.find(({ bytes, typeName }) => bytes < 0 || /^(n?text|image)$/.test(typeName));
  if (!lob || maxLobBytes < 0) return [];
  const message = `With CDC on ${qualifiedName(table)}, a write of over ${maxLobBytes} bytes to ${lob.name} fails.`;
  return [fault('lob-size', message, "EXEC sp_configure 'max text repl size', -1; RECONFIGURE;", true)];
}

function checkInstance(
  selection: TableSelection,
  table: SqlServerTable,
  instance: Instance,
  { ids, columns, hasCommandId }: InstanceColumns,
): Check[] {
  const [name, recapture] = [qualifiedName(table), recaptureFix(table, instance)];
  const garbled = chosenColumns(selection, columns).find(({ foreignCodePage }) => foreignCodePage);
  const left = table.columns.filter(({ id, computed }) => !computed && !ids.includes(id) && !selection.columns);
  return [
    !hasCommandId &&
      fault(
        'table-captured',
        `The change table of ${name} cannot give its changes in order.`,
        'Run EXEC sys.sp_cdc_vupgrade;',
      ),
    table.partitioned &&
      instance.allowsSwitch &&
      fault('table-captured', `A partition switch on ${name} would move rows without CDC seeing them.`, recapture),
    garbled !== undefined &&
      fault(
        'table-captured',
        `The column ${garbled.name} of ${name} has another code page than its database, and CDC can garble such text.`,
        "Make it nvarchar, or leave it out by naming the others in the table's `columns`.",
      ),
    ...uncapturedColumns(
      table,
      left.map((column) => column.name),
      recapture,
    ),
  ].filter((found) => found !== false);
}
