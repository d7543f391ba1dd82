import type { TableName } from '@/server/changes/table';
import { missingTable } from '@/server/sources/driver/faults';
import type { Sessions } from '@/server/sources/driver/session';
import type { DriverColumn, DriverTable } from '@/server/sources/driver/tables';
import { type Codec, codecOf, type NativeType, nativeTypeOf, type TypeContext } from './types';

export interface OracleColumn extends DriverColumn, NativeType {
  codec?: Codec;
  /** Its place in the stored row, from 1. */
  segment: number | null;
}

export interface OracleTable extends DriverTable<OracleColumn> {
  objectId: string;
  /** Virtual, unused and system columns. Redo may name them. */
  uncaptured: OracleColumn[];
  indexOrganized: boolean;
  hasIdentity: boolean;
  logging: boolean;
  logsAllColumns: boolean;
}

export interface ServerFacts extends Omit<TypeContext, 'numberAsText'> {
  /** Of the pluggable database, if it is one. */
  databaseId: string;
  incarnation: string;
  /** 0 without containers, and 1 in the root. */
  containerId: number;
  container: string;
  user: string;
  logMode: string;
  role: string;
  minimalLogging: string;
  allColumnLogging: string;
  forceLogging: string;
  threads: number;
}

const nls = (name: string) => `(SELECT value FROM nls_database_parameters WHERE parameter = '${name}')`;

export async function readServerFacts(sessions: Sessions): Promise<ServerFacts> {
  return (await sessions.queryOne<ServerFacts>(`
    SELECT TO_CHAR(con_dbid) AS "databaseId", TO_CHAR(resetlogs_change#) AS "incarnation",
           TO_NUMBER(SYS_CONTEXT('USERENV', 'CON_ID')) AS "containerId",
           SYS_CONTEXT('USERENV', 'CON_NAME') AS "container", USER AS "user", log_mode AS "logMode",
           database_role AS "role", supplemental_log_data_min AS "minimalLogging",
           supplemental_log_data_all AS "allColumnLogging", force_logging AS "forceLogging",
           (SELECT COUNT(*) FROM v$thread WHERE enabled <> 'DISABLED') AS "threads", DBTIMEZONE AS "timeZone",
           ${nls('NLS_CHARACTERSET')} AS "characterSet", ${nls('NLS_NCHAR_CHARACTERSET')} AS "nationalCharacterSet"
    FROM v$database`))!;
}

export function listTables(sessions: Sessions): Promise<TableName[]> {
  return sessions.query(`
    SELECT t.owner AS "schema", t.table_name AS "name"
    FROM all_tables t JOIN all_users u ON u.username = t.owner
    WHERE u.oracle_maintained = 'N' AND t.temporary = 'N' AND t.nested = 'NO' AND t.secondary = 'N'
      AND t.dropped = 'NO' AND t.iot_name IS NULL
    ORDER BY 1, 2`);
}

interface TableRow {
  objectId: string;
  estimatedRows: number | null;
  iotType: string | null;
  identity: string;
  /** NO if the table, or any of its partitions, can be written without redo. */
  logging: string | null;
  logGroups: number;
}

interface ColumnRow extends NativeType {
  name: string;
  nullable: string;
  segment: number | null;
  captured: number;
  keyPosition: number | null;
}

export async function requireTable(sessions: Sessions, table: TableName, context: TypeContext): Promise<OracleTable> {
  const values = { owner: table.schema, name: table.name };
  const found = await sessions.queryOne<TableRow>(
    `SELECT TO_CHAR(o.object_id) AS "objectId", t.num_rows AS "estimatedRows", t.iot_type AS "iotType",
            t.has_identity AS "identity",
            COALESCE(t.logging, (SELECT MIN(p.logging) FROM all_tab_partitions p
                                 WHERE p.table_owner = t.owner AND p.table_name = t.table_name)) AS "logging",
            (SELECT COUNT(*) FROM all_log_groups g WHERE g.owner = t.owner AND g.table_name = t.table_name
             AND g.log_group_type = 'ALL COLUMN LOGGING') AS "logGroups"
     FROM all_tables t
     JOIN all_objects o ON o.owner = t.owner AND o.object_name = t.table_name AND o.object_type = 'TABLE'
     WHERE t.owner = :owner AND t.table_name = :name`,
    values,
  );
  if (!found) throw missingTable(table);
  const rows = await sessions.query<ColumnRow>(
    `SELECT c.column_name AS "name", c.data_type AS "dataType", c.data_precision AS "precision",
            c.data_scale AS "scale", c.data_length AS "bytes", c.char_length AS "characters",
            c.nullable AS "nullable", c.segment_column_id AS "segment",
            CASE WHEN c.user_generated = 'YES' AND (c.virtual_column = 'NO' OR c.data_type = 'XMLTYPE')
                 THEN 1 ELSE 0 END AS "captured",
            (SELECT k.position FROM all_constraints p
             JOIN all_cons_columns k ON k.owner = p.owner AND k.constraint_name = p.constraint_name
             WHERE p.owner = c.owner AND p.table_name = c.table_name AND p.constraint_type = 'P'
               AND p.status = 'ENABLED' AND p.validated = 'VALIDATED' AND k.column_name = c.column_name) AS "keyPosition"
     FROM all_tab_cols c WHERE c.owner = :owner AND c.table_name = :name
     ORDER BY c.internal_column_id`,
    values,
  );
  const columnOf = (row: ColumnRow): OracleColumn => {
    const codec = codecOf(row, context);
    return {
      ...row,
      // Every number that Oracle gives a column shifts when another is dropped.
      id: 0,
      nullable: row.nullable === 'Y',
      nativeType: nativeTypeOf(row),
      type: codec?.type ?? { kind: 'other' },
      codec,
      fetch: codec?.fetch,
      lacksOldValue: codec?.lob !== undefined,
    };
  };
  const key = rows.filter(({ keyPosition }) => keyPosition).sort((a, b) => a.keyPosition! - b.keyPosition!);
  return {
    schema: table.schema,
    name: table.name,
    objectId: found.objectId,
    columns: rows.filter(({ captured }) => captured).map(columnOf),
    uncaptured: rows.filter(({ captured }) => !captured).map(columnOf),
    primaryKey: key.map(({ name }) => name),
    estimatedRows: found.estimatedRows ?? 0,
    indexOrganized: found.iotType !== null,
    hasIdentity: found.identity === 'YES',
    logging: found.logging !== 'NO',
    logsAllColumns: found.logGroups > 0,
  };
}
