import { qualifiedName } from '@/server/changes/table';
import { type Check, summarize } from '@/server/checks';
import type { CatalogTable } from '@/server/databases/mysql/catalog';
import { hasErrno } from '@/server/databases/mysql/errors';
import { quoteName, quoteTable } from '@/server/databases/mysql/quoting';
import type { MysqlSession } from '@/server/databases/mysql/session';
import type { TableSelection } from '@/server/sources/source';
import { ifGranted, readAccount, type Settings } from './server-checks';
import { requireTables } from './shapes';

const PASSED = {
  'table-kind': 'Every table is an ordinary one.',
  'table-engine': 'Every table is transactional.',
  'table-grants': 'The user may read and lock every table.',
  columns: 'Every chosen column exists.',
  'column-types': 'Every column can be read exactly.',
  cascades: 'No foreign key changes rows that the binlog does not show.',
};

const fault = (name: keyof typeof PASSED, message: string, fix: string, result: Check['result'] = 'failed'): Check => ({
  name,
  result,
  message,
  fix,
});

export async function checkTables(
  session: MysqlSession,
  settings: Settings,
  selections: TableSelection[],
): Promise<Check[]> {
  const account = await readAccount(session);
  const faults: (Check | undefined)[] = [];
  for (const schema of new Set(selections.map((table) => table.schema)))
    faults.push(await checkLocking(session, schema, account));
  for (const [at, table] of (await requireTables(session, selections)).entries()) {
    const kind = checkKind(table);
    faults.push(kind);
    if (kind?.result === 'failed') continue;
    const name = qualifiedName(table);
    // A lock takes SELECT on the whole table, whichever columns are captured.
    const readable = await ifGranted(session.query(`SELECT * FROM ${quoteTable(table)} LIMIT 0`));
    faults.push(
      readable
        ? await checkCascades(session, settings, table)
        : fault(
            'table-grants',
            `${account} may not read all of ${name}.`,
            `GRANT SELECT ON ${quoteTable(table)} TO ${account};`,
          ),
      checkChosenColumns(selections[at]!, table),
      checkColumnTypes(table),
    );
  }
  return summarize(
    PASSED,
    faults.filter((found) => found !== undefined),
  );
}

/** The grant is checked before the table is looked for, so locking one that does not exist tests it without a lock. */
async function checkLocking(session: MysqlSession, schema: string, account: string): Promise<Check | undefined> {
  const error = await session
    .execute(`LOCK TABLES ${quoteTable({ schema, name: '_tailrace_no_such_table' })} READ`)
    .then(() => session.execute('UNLOCK TABLES'))
    .catch((thrown: unknown) => thrown);
  if (!hasErrno(error, 1044)) return undefined;
  return fault(
    'table-grants',
    `${account} may not lock the tables of ${schema}, which a load does for a moment.`,
    `GRANT SELECT, LOCK TABLES ON ${quoteName(schema)}.* TO ${account};`,
  );
}

function checkKind(table: CatalogTable): Check | undefined {
  const name = qualifiedName(table);
  if (table.kind !== 'BASE TABLE') {
    const kind = table.kind === 'SYSTEM VERSIONED' ? 'system-versioned table' : table.kind.toLowerCase();
    return fault(
      'table-kind',
      `${name} is a ${kind}, and the binlog does not show its rows as a query does.`,
      'Take it out of the group.',
    );
  }
  if (table.transactional) return undefined;
  const convert = `ALTER TABLE ${quoteTable(table)} ENGINE = InnoDB;`;
  if (!/^(MyISAM|Aria)$/i.test(table.engine ?? '')) {
    return fault(
      'table-engine',
      `${name} is a ${table.engine} table, whose rows can change without being logged.`,
      convert,
    );
  }
  return fault(
    'table-engine',
    `${name} is a ${table.engine} table, so writes to it wait while it is loaded.`,
    convert,
    'warning',
  );
}

export function checkChosenColumns({ columns = [] }: TableSelection, table: CatalogTable): Check | undefined {
  const missing = columns.filter((name) => !table.columns.some((column) => column.name === name));
  if (missing.length === 0) return undefined;
  return fault(
    'columns',
    `${qualifiedName(table)} has no column ${missing.join(', ')}.`,
    `Choose from ${table.columns.map(({ name }) => name).join(', ')}.`,
  );
}

/** In MariaDB's old format a time's size depends on its precision, which the binlog does not give. */
export function checkColumnTypes(table: CatalogTable): Check | undefined {
  for (const { name, columnType, precision } of table.columns) {
    const column = `Column ${name} of ${qualifiedName(table)}`;
    if (columnType.endsWith('/* mariadb-5.3 */') && precision) {
      const rebuild = `SET GLOBAL mysql56_temporal_format = ON; ALTER TABLE ${quoteTable(table)} FORCE;`;
      return fault('column-types', `${column} keeps fractions of a second in MariaDB's old format.`, rebuild);
    }
    if (columnType === 'year(2)') {
      const widen = `ALTER TABLE ${quoteTable(table)} MODIFY ${quoteName(name)} YEAR;`;
      return fault('column-types', `${column} is a YEAR(2), which a query and the binlog give differently.`, widen);
    }
  }
  return undefined;
}

/** MySQL logs what a cascade does from 9.6 on, unless it is told to leave foreign keys to InnoDB. */
async function checkCascades(
  session: MysqlSession,
  settings: Settings,
  table: CatalogTable,
): Promise<Check | undefined> {
  const { flavor, version } = session.server;
  if (flavor === 'mysql' && version >= 90600 && settings.innodb_native_foreign_keys !== 'ON') return undefined;
  // On MariaDB, information_schema hides foreign keys from a user who may only read.
  const [row] =
    (await ifGranted(session.query<Record<string, string>>(`SHOW CREATE TABLE ${quoteTable(table)}`))) ?? [];
  if (!/^ *CONSTRAINT .* FOREIGN KEY .* ON (DELETE|UPDATE) (CASCADE|SET NULL)/m.test(row?.['Create Table'] ?? ''))
    return undefined;
  return fault(
    'cascades',
    `A foreign key of ${qualifiedName(table)} cascades, and this server does not log the rows that a cascade changes.`,
    'Give a MySQL target the same foreign key, have the application change those rows itself, or use MySQL 9.6 or later.',
    'warning',
  );
}
