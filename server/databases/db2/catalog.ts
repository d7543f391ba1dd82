import type { TableName } from '@/server/changes/table';
import { quoteText, type Sessions } from '@/server/sources/driver/session';
import type { DriverColumn, DriverTable } from '@/server/sources/driver/tables';
import type { Dialect } from './platforms';
import { type NativeType, nativeTypeOf, typeOf } from './types';

export interface Db2Table extends DriverTable {
  created: string;
  logged: boolean;
}

interface ColumnRow extends NativeType {
  name: string;
  nulls: string;
  keyPlace: number | null;
}

const named = ({ schema, name }: TableName) => `SCHEMA_NAME = ${quoteText(schema)} AND TABLE_NAME = ${quoteText(name)}`;

export async function listTables(sessions: Sessions, dialect: Dialect): Promise<TableName[]> {
  const tables = await sessions.query<TableName>(
    `SELECT RTRIM(SCHEMA_NAME) AS "schema", RTRIM(TABLE_NAME) AS "name" FROM (${dialect.tables}) t ORDER BY 1, 2`,
  );
  return tables.filter(({ schema }) => !dialect.systemSchemas.test(schema));
}

export async function hasAccessControls(sessions: Sessions, dialect: Dialect, table: TableName): Promise<boolean> {
  return (await sessions.query(`SELECT 1 FROM (${dialect.controls}) c WHERE ${named(table)}`)).length > 0;
}

export async function findTable(sessions: Sessions, dialect: Dialect, table: TableName): Promise<Db2Table | undefined> {
  const found = await sessions.queryOne<{ rows: number; created: string; logged: number }>(
    `SELECT DOUBLE(ROW_COUNT) AS "rows", CAST(CREATED AS VARCHAR(32)) AS "created", LOGGED AS "logged"
     FROM (${dialect.tables}) t WHERE ${named(table)}`,
  );
  if (!found) return undefined;
  const rows = await sessions.query<ColumnRow>(
    `SELECT RTRIM(COLUMN_NAME) AS "name", TYPE_NAME AS "typeName", TYPE_LENGTH AS "length", TYPE_SCALE AS "scale",
            CODE_PAGE AS "codePage", NULLS AS "nulls", KEY_PLACE AS "keyPlace"
     FROM (${dialect.columns}) c WHERE ${named(table)} ORDER BY PLACE`,
  );
  const key = rows.filter(({ keyPlace }) => keyPlace).sort((a, b) => a.keyPlace! - b.keyPlace!);
  return {
    schema: table.schema,
    name: table.name,
    created: found.created,
    logged: found.logged === 1,
    estimatedRows: Math.max(found.rows, 0),
    primaryKey: key.map(({ name }) => name),
    columns: rows.map((row): DriverColumn => {
      const { type = { kind: 'other' }, fetch } = typeOf(row, dialect) ?? {};
      // Column numbers shift when a column is dropped.
      return { id: 0, name: row.name, type, nativeType: nativeTypeOf(row), nullable: row.nulls === 'Y', fetch };
    }),
  };
}
