import { type Column, qualifiedName, type TableName, type TableShape } from '@/server/changes/table';
import { type CatalogTable, findTables } from '@/server/databases/mysql/catalog';
import type { MysqlSession } from '@/server/databases/mysql/session';
import { resolveType } from '@/server/databases/mysql/types';
import { TailraceError } from '@/server/errors';
import { narrowShape } from '@/server/sources/narrow-shape';
import type { SourceSpec, TableSelection } from '@/server/sources/source';
import { formatOf } from './binlog/columns';
import { RowWriter } from './binlog/rows';
import type { TableLayout } from './binlog/table-map';

export async function requireTables(session: MysqlSession, tables: TableName[]): Promise<CatalogTable[]> {
  return (await findTables(session, tables)).map((table, at) => {
    if (table) return table;
    throw new TailraceError(
      'prerequisite',
      `The source has no table ${qualifiedName(tables[at]!)}, or the user has no grant on it.`,
      'Grant SELECT on it. If it was dropped or renamed, change the group to match and run `tailrace apply --prune`.',
    );
  });
}

type Images = SourceSpec['images'];

/** Also returns which of the columns the shape keeps. */
export function buildShape(
  selection: TableSelection,
  columns: Column[],
  primaryKey: number[],
  images: Images,
): { shape: TableShape; kept: number[] } {
  const whole: TableShape = {
    schema: selection.schema,
    name: selection.name,
    database: 'mysql',
    // A table is its name: online schema changes put another in its place.
    tableId: qualifiedName(selection),
    columns: columns.map(({ id, name, type, nativeType, nullable }) => ({ id, name, type, nativeType, nullable })),
    key: primaryKey,
    primaryKey,
    fullImages: true,
  };
  return narrowShape(whole, selection, images);
}

export function shapeFromCatalog(selection: TableSelection, { columns, primaryKey }: CatalogTable, images: Images) {
  const key = primaryKey.map((name) => columns.findIndex((column) => column.name === name));
  return buildShape(selection, columns, key, images).shape;
}

/** MariaDB keeps the hash of a long unique key in a last column, which only the binlog shows. */
const HIDDEN_COLUMN = /^DB_ROW_HASH_\d+$/;

/** Columns without names are numbered as `mysqlbinlog` numbers them. */
export function writerFromLayout(
  selection: TableSelection,
  layout: TableLayout,
  images: Images,
  catalogTypes: (string | undefined)[] = [],
): RowWriter {
  const formats = layout.columns.map((column, at) => formatOf(column, catalogTypes[at]));
  const visible = layout.columns.findLastIndex(({ name = '' }) => !HIDDEN_COLUMN.test(name)) + 1;
  const columns = layout.columns.slice(0, visible).map(({ name, nullable }, at) => ({
    id: 0,
    name: name ?? `@${at + 1}`,
    nullable,
    ...resolveType(formats[at]!.definition),
  }));
  const { shape, kept } = buildShape(selection, columns, layout.primaryKey, images);
  return new RowWriter(shape, formats, kept);
}
