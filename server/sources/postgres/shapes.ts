import { type Column, qualifiedName, type TableShape } from '@/server/changes/table';
import { type CatalogColumn, type CatalogTable, findTables, identityOf } from '@/server/databases/postgres/catalog';
import type { PostgresSession } from '@/server/databases/postgres/session';
import { TailraceError } from '@/server/errors';
import { narrowShape } from '@/server/sources/narrow-shape';
import type { SourceSpec, TableSelection } from '@/server/sources/source';
import type { Publication } from './publication';

export async function requireTables(session: PostgresSession, tables: TableSelection[]): Promise<CatalogTable[]> {
  return (await findTables(session, tables)).map((table, at) => {
    if (table) return table;
    throw new TailraceError(
      'prerequisite',
      `The source has no table ${qualifiedName(tables[at]!)}.`,
      'If it was dropped or renamed, change the group to match and run `tailrace apply --prune`.',
    );
  });
}

export function tableIdOf(table: CatalogTable, publication: Publication): string {
  return `${table.oid}/${publication.members.get(table.oid)?.id ?? 0}`;
}

export function oidOf(tableId: string): number {
  return parseInt(tableId);
}

/** The columns that the stream carries. PostgreSQL 15 lists generated ones as published, though they are not. */
export function publishedColumns(table: CatalogTable, publication: Publication): CatalogColumn[] {
  const member = publication.members.get(table.oid);
  return table.columns.filter(({ name, generated }) => {
    if (member?.hasColumnList) return member.columns.includes(name);
    return !generated || (generated === 'stored' && publication.generatedColumns);
  });
}

interface Layout {
  tableId: string;
  /** Every column that the stream carries. */
  columns: Column[];
  identity: string[] | 'full';
  /** Missing if the table has been dropped since. */
  catalog: CatalogTable | undefined;
}

/** Also returns which of the layout's columns the shape keeps. */
export function buildShape(
  selection: TableSelection,
  { tableId, columns, identity, catalog }: Layout,
  images: SourceSpec['images'],
): { shape: TableShape; kept: number[] } {
  const indexesOf = (names: string[]) => {
    const indexes = names.map((name) => columns.findIndex((column) => column.name === name));
    return indexes.includes(-1) ? [] : indexes;
  };
  const primaryKey = indexesOf(catalog?.primaryKey ?? []);
  const identityKey = identity === 'full' ? primaryKey : indexesOf(identity);
  // The stream lists key columns in table order, and only the catalogue knows the key's own order.
  const sameColumns = (key: number[]) =>
    key.length === identityKey.length && key.every((at) => identityKey.includes(at));
  const key = [primaryKey, indexesOf(catalog?.identityIndex ?? [])].find(sameColumns) ?? identityKey;
  const computed = (catalog?.columns ?? [])
    .filter(({ name, generated }) => generated && !columns.some((column) => column.name === name))
    .map(({ id, name, nativeType, expression }) => ({ id, name, nativeType, expression: expression ?? '' }));
  const whole: TableShape = {
    schema: selection.schema,
    name: selection.name,
    database: 'postgres',
    tableId,
    columns: columns.map(({ id, name, type, nativeType, nullable }) => ({ id, name, type, nativeType, nullable })),
    key,
    primaryKey,
    fullImages: identity === 'full',
    ...(computed.length > 0 && !selection.columns && { computed }),
  };
  return narrowShape(whole, selection, images);
}

export function shapeFromCatalog(
  selection: TableSelection,
  catalog: CatalogTable,
  publication: Publication,
  images: SourceSpec['images'],
): TableShape {
  const layout = {
    tableId: tableIdOf(catalog, publication),
    columns: publishedColumns(catalog, publication),
    identity: selection.replicaIdentity ?? identityOf(catalog),
    catalog,
  };
  return buildShape(selection, layout, images).shape;
}
