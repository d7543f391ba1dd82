import { qualifiedName } from '@/server/changes/table';
import { type Check, check, summarize } from '@/server/checks';
import { hasAccessControls } from '@/server/databases/db2/catalog';
import { uncapturedColumns } from '@/server/sources/change-tables/layouts';
import { quoteName, quoteTable, refusalOf, unlessRefused } from '@/server/sources/driver/session';
import { checkColumns, COLUMN_CHECKS, fault, POLICY_CHECK, policyFault } from '@/server/sources/driver/tables';
import type { TableSelection } from '@/server/sources/source';
import { type Control, isNamed, NO_JOURNAL_SIGNALS, restartFault } from './control-tables';
import {
  ADD_COLUMN_FIX,
  readRegisteredTable,
  type RegisteredTable,
  registerFix,
  registrationFault,
} from './registered-table';

const PASSED = {
  'control-tables': "The user may use Capture's control tables.",
  'capture-program': 'Capture has run, on one log.',
  'data-capture': 'Every table logs its whole rows.',
  'table-registered': 'Every table is registered with Capture, with its old values.',
  'table-grants': 'The user may read every table and its CD table.',
  ...POLICY_CHECK,
  ...COLUMN_CHECKS,
  'all-columns': 'Every column is captured.',
};

const READ_TABLES = ['REGISTER', 'RESTART', 'UOW', 'CAPPARMS'];
const WRITTEN_TABLES = ['SIGNAL', 'PRUNE_SET', 'PRUNCNTL'];

export async function checkDb2(control: Control, selections: TableSelection[]): Promise<Check[]> {
  const refused = await checkControlTables(control);
  if (refused.length > 0) return refused;
  const restart =
    restartFault(await control.restartPoints()) ?? (!(await control.journalSignals()) && NO_JOURNAL_SIGNALS);
  const faults = restart ? [check('capture-program', '', restart)] : [];
  const registrations = await control.registrations();
  for (const selection of selections) {
    const table = await readRegisteredTable(control, selection, registrations.find(isNamed(selection)));
    faults.push(
      ...checkRegistration(table),
      ...(await checkReadable(control, table)),
      ...(await checkPolicies(control, table)),
      ...checkColumns(selection, table, 'it can be loaded only while nothing writes to it'),
      ...uncapturedColumns(table, selection.columns ? [] : table.uncaptured, ADD_COLUMN_FIX),
    );
  }
  return summarize(PASSED, faults);
}

const grantee = ({ address }: Control) => quoteName(address.user.toUpperCase());

async function checkControlTables(control: Control): Promise<Check[]> {
  const probes = [
    ...READ_TABLES.map((name) => ({ name, rights: 'SELECT', sql: `SELECT 1 FROM ${control.table(name)} WHERE 1 = 0` })),
    ...WRITTEN_TABLES.map((name) => ({
      name,
      rights: 'SELECT, INSERT, UPDATE, DELETE',
      sql: `INSERT INTO ${control.table(name)} SELECT * FROM ${control.table(name)} WHERE 1 = 0`,
    })),
  ];
  const faults = [];
  for (const { name, rights, sql } of probes) {
    const refusal = await refusalOf(control.sessions.query(sql));
    if (refusal?.includes('SQL0204N')) {
      const message = `The schema ${control.address.captureSchema} has no Capture control tables.`;
      const fix =
        'Name the right one as ?capture_schema=NAME. Or turn on archive logging, and run in asnclp: CREATE CONTROL TABLES FOR CAPTURE SERVER;';
      return [fault('control-tables', message, fix)];
    }
    const grant = `GRANT ${rights} ON ${control.table(name)} TO ${grantee(control)};`;
    if (refusal) faults.push(fault('control-tables', `The user may not use IBMSNAP_${name}. ${refusal}`, grant));
  }
  return faults;
}

function checkRegistration(table: RegisteredTable): Check[] {
  const name = qualifiedName(table);
  const [refused, { registration }] = [registrationFault(table), table];
  return [
    !table.logged &&
      fault(
        'data-capture',
        `${name} does not log its whole rows.`,
        `ALTER TABLE ${quoteTable(table)} DATA CAPTURE CHANGES;`,
      ),
    refused !== undefined && fault('table-registered', `${name} ${refused}.`, registerFix(table)),
    registration?.state === 'S' &&
      fault(
        'table-registered',
        `Capture has stopped the registration of ${name} (${registration.stateInfo}).`,
        "Correct the cause that IBMSNAP_CAPTRACE gives, then set the registration's STATE to 'I'.",
      ),
  ].filter((found) => found !== false);
}

async function checkReadable(control: Control, table: RegisteredTable): Promise<Check[]> {
  const { registration } = table;
  const faults = [];
  for (const needed of [
    table,
    ...(registration ? [{ schema: registration.cdSchema, name: registration.cdName }] : []),
  ]) {
    const refusal = await refusalOf(control.sessions.query(`SELECT 1 FROM ${quoteTable(needed)} WHERE 1 = 0`));
    const grant = `GRANT SELECT ON ${quoteTable(needed)} TO ${grantee(control)};`;
    if (refusal)
      faults.push(fault('table-grants', `The user may not read ${qualifiedName(needed)}. ${refusal}`, grant));
  }
  return faults;
}

/** No privilege exempts a user from these, and only their rules know whom they let through. */
async function checkPolicies(control: Control, table: RegisteredTable): Promise<Check[]> {
  if (!(await unlessRefused(hasAccessControls(control.sessions, control.dialect, table)))) return [];
  const fix = `Make sure that its row permissions and column masks give ${grantee(control)} every row unmasked.`;
  return [policyFault(table, fix, true)];
}
