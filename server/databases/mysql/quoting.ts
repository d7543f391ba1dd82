import mysql from 'mysql2';
import type { TableName } from '@/server/changes/table';

export function quoteName(name: string): string {
  return mysql.escapeId(name, true);
}

/** Right for our sessions, whose `sql_mode` keeps backslash escapes. */
export function quoteText(text: string): string {
  return mysql.escape(text);
}

export function quoteTable({ schema, name }: TableName): string {
  return `${quoteName(schema)}.${quoteName(name)}`;
}

export function quoteNames(columns: { name: string }[]): string {
  return columns.map(({ name }) => quoteName(name)).join(', ');
}
