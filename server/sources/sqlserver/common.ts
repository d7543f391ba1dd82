import { qualifiedName, type TableShape } from '@/server/changes/table';
import type { Check } from '@/server/checks';
import { bracket, bracketTable, type DatabaseFacts, type SqlServerTable } from '@/server/databases/sqlserver/catalog';
import type { LoadableTable } from '@/server/sources/change-tables/method';
import type { Sessions } from '@/server/sources/driver/session';
import {
  checkColumns,
  COLUMN_CHECKS,
  type DriverColumn,
  fault,
  POLICY_CHECK,
  policyFault,
  RowReader,
} from '@/server/sources/driver/tables';
import type { TableSelection } from '@/server/sources/source';

/** SQL Server 2016. */
const OLDEST_VERSION = 13;

export const COMMON_CHECKS = {
  'primary-database': 'The database is a writable primary of SQL Server 2016 or later.',
  'snapshot-isolation': 'Loads can use snapshot isolation.',
  'table-grants': 'The user may read every table.',
  ...POLICY_CHECK,
  ...COLUMN_CHECKS,
  'all-columns': 'Every column is captured.',
};

export function checkDatabase({ name, version, writable, snapshotIsolation }: DatabaseFacts): Check[] {
  return [
    version < OLDEST_VERSION && fault('primary-database', 'SQL Server is older than 2016.', 'Upgrade it.'),
    writable !== 1 && fault('primary-database', `${name} is read-only.`, 'Connect to the primary replica.'),
    snapshotIsolation !== 1 &&
      fault(
        'snapshot-isolation',
        'Without snapshot isolation, a load first copies its tables to a temporary file, and waits for row locks.',
        `ALTER DATABASE ${bracket(name)} SET ALLOW_SNAPSHOT_ISOLATION ON;`,
        true,
      ),
  ].filter((found) => found !== false);
}

export async function checkTable(
  sessions: Sessions,
  selection: TableSelection,
  table: SqlServerTable,
  { user }: DatabaseFacts,
): Promise<Check[]> {
  const grant = `GRANT SELECT ON ${bracketTable(table)} TO ${bracket(user)};`;
  // No privilege exempts a user from a filter, and only its function knows whom it lets through.
  const filter = await sessions.queryOne(
    `SELECT 1 AS [found] FROM sys.security_predicates f JOIN sys.security_policies p ON p.object_id = f.object_id
     WHERE f.target_object_id = @id AND f.predicate_type = 0 AND p.is_enabled = 1`,
    { id: table.objectId },
  );
  return [
    ...(table.readable ? [] : [fault('table-grants', `${user} may not read ${qualifiedName(table)}.`, grant)]),
    ...(filter ? [policyFault(table, `Make sure that its filter predicate passes every row for ${user}.`, true)] : []),
    ...checkColumns(selection, table, 'it can be loaded only while nothing writes to it'),
  ];
}

export function loadable(table: SqlServerTable, columns: DriverColumn[], shape: TableShape): LoadableTable {
  return {
    shape,
    estimatedRows: table.estimatedRows,
    scan() {
      const reader = new RowReader(table, columns, bracket);
      return { reader, sql: `SELECT ${reader.list} FROM ${bracketTable(table)}` };
    },
  };
}
