import type { Column, TableName, TableShape } from '@/server/changes/table';
import { PostgresError } from '@/server/databases/postgres/errors';
import { quoteName, quoteNames, quoteTable, quoteText } from '@/server/databases/postgres/quoting';
import type { PostgresSession } from '@/server/databases/postgres/session';
import { TailraceError } from '@/server/errors';
import { builtInType } from './types';

/** The comment on a table that gets its keys after its load, where building an index at once is much faster. */
export const KEYS_PENDING = 'Tailrace is loading this table, and adds its keys afterwards.';

const MAX_NAME_BYTES = 63;

const isUnknownName = (error: unknown) => error instanceof PostgresError && /^(42|3F)/.test(error.sqlState);

/** Columns keep their types where the target has them. Only keys are copied: the source has checked the rest. */
export async function createTables(
  session: PostgresSession,
  tables: [TableName, TableShape][],
  loaded: boolean,
): Promise<void> {
  const known = await usableTypes(
    session,
    tables.map(([, shape]) => shape),
  );
  await createSchemas(
    session,
    tables.map(([{ schema }]) => schema),
  );
  for (const [name, shape] of tables) {
    try {
      await session.execute(createSql(name, shape, known, loaded));
    } catch (error) {
      // A generated column can need a function or a type that only the source has.
      if (!shape.computed || !isUnknownName(error)) throw error;
      await session.execute(createSql(name, { ...shape, computed: undefined }, known, loaded));
    }
  }
}

/** `known` are the source's types that the target has too. */
export function columnTypeFor({ type, nativeType }: Column, { database }: TableShape, known: Set<string>): string {
  return database === 'postgres' && known.has(nativeType) ? nativeType : builtInType(type, database);
}

export function createSql(name: TableName, shape: TableShape, known: Set<string>, loaded: boolean): string {
  refuseLongNames(name, shape);
  const sameDatabase = shape.database === 'postgres';
  const columns = shape.columns.map((column) => ({
    id: column.id,
    sql: `${quoteName(column.name)} ${columnTypeFor(column, shape, known)}`,
  }));
  for (const { id, name, nativeType, expression } of sameDatabase ? (shape.computed ?? []) : []) {
    const next = columns.findIndex((column) => column.id > id);
    const sql = `${quoteName(name)} ${nativeType} GENERATED ALWAYS AS (${expression}) STORED`;
    columns.splice(next < 0 ? columns.length : next, 0, { id, sql });
  }
  const [table, keys] = [quoteTable(name), keyConstraints(shape)];
  const later = loaded && keys.length > 0;
  const create = `CREATE TABLE ${table} (\n  ${[...columns.map(({ sql }) => sql), ...(later ? [] : keys)].join(',\n  ')}\n)`;
  return later ? `${create}; COMMENT ON TABLE ${table} IS ${quoteText(KEYS_PENDING)}` : create;
}

export async function addKeys(session: PostgresSession, name: TableName, shape: TableShape): Promise<void> {
  const additions = keyConstraints(shape).map((constraint) => `ADD ${constraint}`);
  if (additions.length > 0) await session.execute(`ALTER TABLE ${quoteTable(name)} ${additions.join(', ')}`);
  await session.execute(`COMMENT ON TABLE ${quoteTable(name)} IS NULL`);
}

/** `IF NOT EXISTS` alone would need the right to create schemas even where none is missing. */
export async function createSchemas(session: PostgresSession, schemas: string[]): Promise<void> {
  const absent = await session.query<{ name: string }>(
    'SELECT name FROM unnest($1::name[]) name WHERE name NOT IN (SELECT nspname FROM pg_namespace)',
    [[...new Set(schemas)]],
  );
  for (const { name } of absent) await session.execute(`CREATE SCHEMA IF NOT EXISTS ${quoteName(name)}`);
}

/** The server would shorten them without an error. */
export function refuseLongNames(table: TableName, { columns }: TableShape): void {
  const names = [table.schema, table.name, ...columns.map(({ name }) => name)];
  const long = names.find((name) => Buffer.byteLength(name) > MAX_NAME_BYTES);
  if (long === undefined) return;
  throw new TailraceError(
    'shape-mismatch',
    `The name ${long}, for the table ${table.name}, is longer than the ${MAX_NAME_BYTES} bytes that PostgreSQL allows.`,
    'Rename it in the source, or leave it out of the extraction.',
  );
}

function keyConstraints({ columns, key, primaryKey }: TableShape): string[] {
  const list = (indexes: number[]) => quoteNames(indexes.map((at) => columns[at]!));
  const constraints = primaryKey.length > 0 ? [`PRIMARY KEY (${list(primaryKey)})`] : [];
  if (key.length > 0 && key.join() !== primaryKey.join()) constraints.push(`UNIQUE (${list(key)})`);
  return constraints;
}

export async function usableTypes(session: PostgresSession, shapes: TableShape[]): Promise<Set<string>> {
  const columns = shapes.flatMap(({ database, columns }) => (database === 'postgres' ? columns : []));
  const usable = new Set<string>();
  for (const name of new Set(columns.map(({ nativeType }) => nativeType))) {
    try {
      if (await session.execute('SELECT WHERE to_regtype($1) IS NOT NULL', [name])) usable.add(name);
    } catch (error) {
      // As for a schema that the user may not look into.
      if (!isUnknownName(error)) throw error;
    }
  }
  return usable;
}
