import type { TableName } from '@/server/changes/table';
import type { Position } from '@/server/changes/token';
import { missingTable } from '@/server/sources/driver/faults';
import type { Session, Sessions } from '@/server/sources/driver/session';
import type { DriverColumn, DriverTable } from '@/server/sources/driver/tables';
import { type NativeType, nativeTypeOf, typeOf } from './types';

export const bracket = (name: string) => `[${name.replaceAll(']', ']]')}]`;
export const bracketTable = ({ schema, name }: TableName) => `${bracket(schema)}.${bracket(name)}`;
export const literal = (text: string) => `N'${text.replaceAll("'", "''")}'`;

/** SQL for an LSN as a position. */
export const selectLsn = (expression: string) => `CONVERT(char(20), ${expression}, 2)`;
export const lsnOf = (position: Position) => Buffer.from(position, 'hex');
export const NO_LSN = '0'.repeat(20);
/** SQL for a time on the server's clock, in milliseconds since 1970. */
export const selectTimeMs = (expression: string) =>
  `CONVERT(float, DATEDIFF_BIG(millisecond, '19700101', ${expression})) - DATEPART(tzoffset, SYSDATETIMEOFFSET()) * 60000`;

export interface SqlServerColumn extends DriverColumn, NativeType {
  computed: boolean;
  /** Its code page is not the database's. */
  foreignCodePage: boolean;
}

export interface SqlServerTable extends DriverTable<SqlServerColumn> {
  objectId: number;
  partitioned: boolean;
  readable: boolean;
}

export interface DatabaseFacts {
  name: string;
  user: string;
  /** The same on every replica and restored copy. */
  family: string;
  version: number;
  cdcEnabled: boolean;
  published: boolean;
  writable: number;
  snapshotIsolation: number;
  /** The largest value that may be written to a captured LOB column, or -1. */
  maxLobBytes: number;
}

export async function readDatabaseFacts(sessions: Sessions): Promise<DatabaseFacts> {
  return (await sessions.queryOne<DatabaseFacts>(`
    SELECT d.name AS [name], USER_NAME() AS [user], CONVERT(char(36), r.family_guid) AS [family],
           @@MICROSOFTVERSION / 16777216 AS [version], d.is_cdc_enabled AS [cdcEnabled], d.is_published AS [published],
           CASE DATABASEPROPERTYEX(d.name, 'Updateability') WHEN 'READ_WRITE' THEN 1 ELSE 0 END AS [writable],
           d.snapshot_isolation_state AS [snapshotIsolation],
           (SELECT CONVERT(int, value_in_use) FROM sys.configurations WHERE name = N'max text repl size (B)') AS [maxLobBytes]
    FROM sys.databases d LEFT JOIN sys.database_recovery_status r ON r.database_id = d.database_id
    WHERE d.name = DB_NAME()`))!;
}

export function listTables(sessions: Sessions): Promise<TableName[]> {
  return sessions.query(`
    SELECT SCHEMA_NAME(schema_id) AS [schema], name AS [name] FROM sys.tables
    WHERE is_ms_shipped = 0 AND SCHEMA_NAME(schema_id) <> N'cdc' ORDER BY 1, 2`);
}

interface ColumnRow extends NativeType {
  id: number;
  name: string;
  nullable: boolean;
  computed: boolean;
  hidden: number;
  foreignCodePage: number;
  keyOrdinal: number | null;
}

export async function readColumns(sessions: Sessions, objectId: number) {
  const rows = await sessions.query<ColumnRow>(
    `SELECT c.column_id AS [id], c.name AS [name],
            COALESCE(TYPE_NAME(c.system_type_id), TYPE_NAME(c.user_type_id)) AS [typeName], c.max_length AS [bytes],
            c.precision AS [precision], c.scale AS [scale], c.is_nullable AS [nullable], c.is_computed AS [computed],
            CASE WHEN c.encryption_type IS NOT NULL
                   OR c.is_masked = 1 AND HAS_PERMS_BY_NAME(DB_NAME(), 'DATABASE', 'UNMASK') = 0 THEN 1 ELSE 0 END AS [hidden],
            CASE WHEN COLLATIONPROPERTY(c.collation_name, 'CodePage') <> COLLATIONPROPERTY(
                   CONVERT(sysname, DATABASEPROPERTYEX(DB_NAME(), 'Collation')), 'CodePage') THEN 1 ELSE 0 END AS [foreignCodePage],
            (SELECT k.key_ordinal FROM sys.indexes i
             JOIN sys.index_columns k ON k.object_id = i.object_id AND k.index_id = i.index_id
             WHERE i.object_id = c.object_id AND i.is_primary_key = 1 AND k.column_id = c.column_id) AS [keyOrdinal]
     FROM sys.columns c WHERE c.object_id = @id ORDER BY c.column_id`,
    { id: objectId },
  );
  const columns = rows.map((row): SqlServerColumn => {
    const known = row.hidden ? undefined : typeOf(row);
    return {
      ...row,
      nativeType: nativeTypeOf(row) + (row.hidden ? ' (masked or encrypted)' : ''),
      type: known?.type ?? { kind: 'other' },
      fetch: known?.fetch,
      foreignCodePage: row.foreignCodePage === 1 && /^(char|varchar|text)$/.test(row.typeName),
    };
  });
  const key = rows.filter(({ keyOrdinal }) => keyOrdinal).sort((a, b) => a.keyOrdinal! - b.keyOrdinal!);
  return { columns, primaryKey: key.map(({ name }) => name) };
}

export async function requireTable(sessions: Sessions, table: TableName): Promise<SqlServerTable> {
  const found = await sessions.queryOne<{ objectId: number; rows: number; partitions: number; readable: number }>(
    `SELECT t.object_id AS [objectId], CONVERT(float, SUM(p.rows)) AS [rows], COUNT(*) AS [partitions],
            HAS_PERMS_BY_NAME(@table, 'OBJECT', 'SELECT') AS [readable]
     FROM sys.tables t JOIN sys.partitions p ON p.object_id = t.object_id AND p.index_id IN (0, 1)
     WHERE t.object_id = OBJECT_ID(@table) GROUP BY t.object_id`,
    { table: bracketTable(table) },
  );
  if (!found) throw missingTable(table);
  return {
    schema: table.schema,
    name: table.name,
    objectId: found.objectId,
    estimatedRows: found.rows,
    partitioned: found.partitions > 1,
    readable: found.readable === 1,
    ...(await readColumns(sessions, found.objectId)),
  };
}

/** The snapshot is taken when the transaction first reads a table. */
export async function openSnapshotView(sessions: Sessions, table: TableName): Promise<Session | undefined> {
  if ((await readDatabaseFacts(sessions)).snapshotIsolation !== 1) return undefined;
  const view = await sessions.open();
  try {
    await view.query(
      `SET TRANSACTION ISOLATION LEVEL SNAPSHOT; BEGIN TRANSACTION; SELECT TOP (1) 1 AS [one] FROM ${bracketTable(table)}`,
    );
    return view;
  } catch (error) {
    await view.close();
    throw error;
  }
}
