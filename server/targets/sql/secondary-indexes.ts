import { createHash } from 'node:crypto';
import { qualifiedName, type TableShape } from '@/server/changes/table';
import * as mysql from '@/server/databases/mysql/quoting';
import * as postgres from '@/server/databases/postgres/quoting';
import { TailraceError } from '@/server/errors';
import type { SecondaryIndex } from '@/server/sources/source';
import type { SqlConnection, TargetTable } from './dialect';

const MAX_NAME_BYTES = 63;
/** MySQL indexes only the start of a long string. Four such columns fit in one index. */
const PREFIX_CHARACTERS = 191;

interface IndexDialect {
  /** Lists the table's indexes, as `name`. */
  listSql(table: TargetTable): string;
  createSql(table: TargetTable, name: string, index: SecondaryIndex): string;
}

const DIALECTS: Record<SqlConnection['database'], IndexDialect> = {
  postgres: {
    listSql: (table) =>
      `SELECT relname AS name FROM pg_index JOIN pg_class c ON c.oid = indexrelid
       WHERE indrelid = ${postgres.quoteText(postgres.quoteTable(table))}::regclass`,
    createSql: (table, name, { unique, columns, postgresMethod }) =>
      `CREATE ${unique ? 'UNIQUE ' : ''}INDEX ${postgres.quoteName(name)} ON ${postgres.quoteTable(table)} ` +
      (postgresMethod ?? `(${columns.map(postgres.quoteName).join(', ')})`),
  },
  mysql: {
    listSql: ({ schema, name }) =>
      `SELECT INDEX_NAME AS name FROM information_schema.STATISTICS
       WHERE TABLE_SCHEMA = ${mysql.quoteText(schema)} AND TABLE_NAME = ${mysql.quoteText(name)}`,
    createSql(table, name, { unique, columns }) {
      const isLong = (column: string) => {
        const { nativeType } = table.columns.find(({ name }) => name.toLowerCase() === column.toLowerCase())!;
        const length = /^var(?:char|binary)\((\d+)\)/.exec(nativeType)?.[1];
        return /^\w*(text|blob)/.test(nativeType) || Number(length) * columns.length > 4 * PREFIX_CHARACTERS;
      };
      const prefix = Math.min(PREFIX_CHARACTERS, Math.floor((4 * PREFIX_CHARACTERS) / columns.length));
      const parts = columns.map((column) => mysql.quoteName(column) + (isLong(column) ? `(${prefix})` : ''));
      // Unique prefixes would refuse rows that the source accepts.
      const kind = unique && !columns.some(isLong) ? 'UNIQUE INDEX' : 'INDEX';
      return `CREATE ${kind} ${mysql.quoteName(name)} ON ${mysql.quoteTable(table)} (${parts.join(', ')})`;
    },
  },
};

/** Creates the source's indexes that the table lacks, as far as the target has their like. */
export async function createIndexes(
  connection: SqlConnection,
  table: TargetTable,
  shape: TableShape,
  indexes: SecondaryIndex[],
): Promise<void> {
  if (indexes.length === 0) return;
  const dialect = DIALECTS[connection.database];
  const present = new Set((await connection.query<{ name: string }>(dialect.listSql(table))).map(({ name }) => name));
  for (const index of indexes) {
    if (index.columns.length === 0 && !(index.postgresMethod && connection.database === 'postgres')) continue;
    // PostgreSQL wants the name to be unique in the schema, where MySQL wants that only in the table.
    const shared = connection.database === 'postgres' && (shape.database !== 'postgres' || table.name !== shape.name);
    const name = fitted(shared ? `${table.name}_${index.name}` : index.name);
    if (present.has(name)) continue;
    await connection.control(dialect.createSql(table, name, index)).catch((error) => {
      if (error instanceof TailraceError && ['connection-failed', 'busy'].includes(error.code)) throw error;
      throw new TailraceError(
        'shape-mismatch',
        `The target cannot create the index ${index.name} of ${qualifiedName(shape)}: ${(error as Error).message}`,
        `Give the target what the index needs, create an index named ${name} yourself, or turn off \`load.copyIndexes\`.`,
      );
    });
  }
}

function fitted(name: string): string {
  if (Buffer.byteLength(name) <= MAX_NAME_BYTES) return name;
  const suffix = `_${createHash('sha256').update(name).digest('hex').slice(0, 8)}`;
  const characters = [...name];
  while (Buffer.byteLength(characters.join('') + suffix) > MAX_NAME_BYTES) characters.pop();
  return characters.join('') + suffix;
}
