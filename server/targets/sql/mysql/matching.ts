import type { CatalogColumn } from '@/server/databases/mysql/catalog';

const isOpaque = ({ type, dataType }: CatalogColumn) =>
  type.kind === 'json' || (type.kind === 'binary' && !/binary|blob/.test(dataType));

/** SQL that is true when a stored value is exactly the wanted one, and that an index on the column can serve. */
export function sameValue(column: CatalogColumn, stored: string, wanted: string): string {
  if (isOpaque(column)) return `CAST(${stored} AS BINARY) <=> CAST(${wanted} AS BINARY)`;
  if (column.type.kind !== 'text') return `${stored} <=> ${wanted}`;
  // Most collations ignore case, accents or trailing spaces.
  const bytes = (text: string) => `CAST(CONVERT(${text} USING utf8mb4) AS BINARY)`;
  return `${stored} <=> ${wanted} AND ${bytes(stored)} <=> ${bytes(wanted)}`;
}

/** A literal in the column's own type. Left as text, it could be compared as a double. */
export function typed({ type, dataType }: CatalogColumn, literal: string): string {
  const as = (sqlType: string) => `CAST(${literal} AS ${sqlType})`;
  if (type.kind === 'integer') return as(type.unsigned ? 'UNSIGNED' : 'SIGNED');
  if (type.kind === 'decimal') return as(`DECIMAL(${type.precision}, ${type.scale})`);
  if (type.kind === 'time') return as('TIME(6)');
  return type.kind === 'float' || type.kind === 'json' ? as(dataType) : literal;
}

/** SQL for a number that is the same for rows with the same values. */
export function digest(values: string[]): string {
  return `CRC32(CONCAT_WS(',', ${values.map((value) => `CRC32(CAST(${value} AS BINARY))`).join(', ')}))`;
}

const SHORT_STRING_LENGTH = 255;

/** The type that holds a column's values in a staging table. A `wide` one keeps every string outside its rows. */
export function stagedType(column: CatalogColumn, { matched, wide }: { matched: boolean; wide: boolean }): string {
  const { type, dataType, columnType, length = Infinity, charset, collation } = column;
  const short = /char|binary/.test(dataType) && length <= SHORT_STRING_LENGTH && !wide;
  if (type.kind === 'binary') return short ? columnType : 'longblob';
  if (type.kind === 'json' && !matched) return 'longtext CHARACTER SET utf8mb4';
  if (type.kind !== 'text') return columnType;
  return `${short ? columnType : 'longtext'} CHARACTER SET ${charset} COLLATE ${collation}`;
}
