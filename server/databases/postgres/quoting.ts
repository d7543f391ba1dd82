import pg from 'pg';
import type { TableName } from '@/server/changes/table';

export const quoteName = pg.escapeIdentifier;
export const quoteText = pg.escapeLiteral;

export function quoteTable({ schema, name }: TableName): string {
  return `${quoteName(schema)}.${quoteName(name)}`;
}

export function quoteNames(columns: { name: string }[]): string {
  return columns.map(({ name }) => quoteName(name)).join(', ');
}

/** The table's own rows: with its partitions, but without tables that inherit from it. */
export function quoteOwnRows(table: TableName & { partitioned: boolean }): string {
  return `${table.partitioned ? '' : 'ONLY '}${quoteTable(table)}`;
}
