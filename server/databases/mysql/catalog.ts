import type { Column, TableName } from '@/server/changes/table';
import { quoteText } from './quoting';
import type { MysqlSession, ServerInfo } from './session';
import { parseLabels, resolveType, type TypeDefinition } from './types';

export interface CatalogColumn extends Column, TypeDefinition {
  /** The type in the server's own words, with any display width. */
  columnType: string;
  charset: string | null;
  collation: string | null;
  generated: boolean;
  autoIncrement: boolean;
  hasDefault: boolean;
}

export interface CatalogTable extends TableName {
  /** `BASE TABLE`, `VIEW`, `SYSTEM VERSIONED` or `SEQUENCE`. */
  kind: string;
  engine: string | null;
  transactional: boolean;
  createdAt: string | null;
  estimatedRows: number;
  dataBytes: number;
  /** Invisible ones too. */
  columns: CatalogColumn[];
  /** The primary key, or the unique key on NOT NULL columns that the server uses in its place. */
  primaryKey: string[];
  /** The primary key among them. A part that is an expression has an empty name. */
  uniqueKeys: { name: string; columns: string[] }[];
}

interface ColumnRow extends TableName {
  column: string;
  dataType: string;
  columnType: string;
  nullable: string;
  characters: number | null;
  digits: number | null;
  scale: number | null;
  fraction: number | null;
  charset: string | null;
  collation: string | null;
  extra: string;
  role: string;
  defaultText: string | null;
}

/** Equal for two names exactly when this server takes them for the same table. */
export function tableKey({ schema, name }: TableName, { foldsNames }: Pick<ServerInfo, 'foldsNames'>): string {
  const key = `${schema}\0${name}`;
  return foldsNames ? key.toLowerCase() : key;
}

/** In the order asked for, with undefined for a table that does not exist or that the user has no grant on. */
export async function findTables(session: MysqlSession, names: TableName[]): Promise<(CatalogTable | undefined)[]> {
  const found = new Map<string, CatalogTable>();
  for (const schema of new Set(names.map((table) => table.schema))) {
    const wanted = names.filter((table) => table.schema === schema).map(({ name }) => name);
    for (const table of await readTables(session, schema, wanted)) found.set(tableKey(table, session.server), table);
  }
  return names.map((name) => found.get(tableKey(name, session.server)));
}

async function readTables(session: MysqlSession, schema: string, names: string[]): Promise<CatalogTable[]> {
  const select = <Row>(fields: string, from: string, rest = '') =>
    session.query<Row & TableName>(
      `SELECT TABLE_SCHEMA AS \`schema\`, TABLE_NAME AS name, ${fields} FROM information_schema.${from}
       WHERE TABLE_SCHEMA = ${quoteText(schema)} AND TABLE_NAME IN (${names.map(quoteText).join(', ')}) ${rest}`,
    );
  const byTable = <Row extends TableName>(rows: Row[]) => {
    const groups = new Map<string, Row[]>(rows.map(({ name }) => [name, []]));
    for (const row of rows) groups.get(row.name)!.push(row);
    return groups;
  };
  const tables = await select<CatalogTable>(
    `TABLE_TYPE AS kind, ENGINE AS engine, CREATE_TIME AS createdAt, COALESCE(TABLE_ROWS, 0) AS estimatedRows,
     COALESCE(DATA_LENGTH, 0) AS dataBytes,
     ENGINE IN (SELECT e.ENGINE FROM information_schema.ENGINES e WHERE TRANSACTIONS = 'YES') AS transactional`,
    'TABLES',
  );
  const columns = byTable(
    await select<ColumnRow>(
      `COLUMN_NAME AS \`column\`, DATA_TYPE AS dataType, COLUMN_TYPE AS columnType, IS_NULLABLE AS nullable,
       CHARACTER_MAXIMUM_LENGTH AS characters, NUMERIC_PRECISION AS digits, NUMERIC_SCALE AS scale,
       DATETIME_PRECISION AS fraction, CHARACTER_SET_NAME AS charset, COLLATION_NAME AS collation, EXTRA AS extra,
       COLUMN_KEY AS role, COLUMN_DEFAULT AS defaultText`,
      'COLUMNS',
      'ORDER BY ORDINAL_POSITION',
    ),
  );
  const keyParts = byTable(
    await select<{ key: string; column: string | null }>(
      'INDEX_NAME AS `key`, COLUMN_NAME AS `column`',
      'STATISTICS',
      "AND NON_UNIQUE = 0 ORDER BY INDEX_NAME <> 'PRIMARY', INDEX_NAME, SEQ_IN_INDEX",
    ),
  );
  return tables.map((table) => {
    const rows = columns.get(table.name) ?? [];
    const parts = keyParts.get(table.name) ?? [];
    const uniqueKeys = [...new Set(parts.map(({ key }) => key))].map((name) => ({
      name,
      columns: parts.filter(({ key }) => key === name).map(({ column }) => column ?? ''),
    }));
    const primary = rows.filter(({ role }) => role === 'PRI').map(({ column }) => column);
    const isPrimary = (key: string[]) => key.length === primary.length && key.every((name) => primary.includes(name));
    return {
      ...table,
      transactional: Boolean(table.transactional),
      estimatedRows: Number(table.estimatedRows),
      dataBytes: Number(table.dataBytes),
      columns: rows.map(toColumn),
      primaryKey: uniqueKeys.map((key) => key.columns).find(isPrimary) ?? [],
      uniqueKeys,
    };
  });
}

const VECTOR_ELEMENT_BYTES = 4;

function toColumn(row: ColumnRow): CatalogColumn {
  const dataType = row.dataType === 'geomcollection' ? 'geometrycollection' : row.dataType;
  const labelled = dataType === 'enum' || dataType === 'set';
  const length = dataType === 'bit' ? row.digits : row.characters;
  const definition: TypeDefinition = {
    dataType,
    unsigned: !labelled && row.columnType.includes(' unsigned'),
    length: length === null ? undefined : length / (dataType === 'vector' ? VECTOR_ELEMENT_BYTES : 1),
    precision: row.fraction ?? row.digits ?? undefined,
    scale: row.scale ?? undefined,
    labels: labelled ? parseLabels(row.columnType) : undefined,
  };
  return {
    // MySQL has nothing by which to know a renamed column.
    id: 0,
    name: row.column,
    nullable: row.nullable === 'YES',
    ...definition,
    ...resolveType(definition),
    columnType: row.columnType,
    charset: row.charset === 'utf8' ? 'utf8mb3' : row.charset,
    collation: row.collation,
    generated: /(VIRTUAL|STORED) GENERATED/.test(row.extra),
    autoIncrement: row.extra.includes('auto_increment'),
    // MariaDB spells out a default of NULL.
    hasDefault: row.defaultText !== null && !(row.nullable === 'YES' && row.defaultText === 'NULL'),
  };
}
