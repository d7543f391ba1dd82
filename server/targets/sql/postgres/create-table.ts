import type { ColumnType } from '@/server/changes/column-type';
import type { TableName, TableShape } from '@/server/changes/table';
import { PostgresError } from '@/server/databases/postgres/errors';
import { quoteName, quoteNames, quoteTable } from '@/server/databases/postgres/quoting';
import type { PostgresSession } from '@/server/databases/postgres/session';

/** The built-in type that holds every value of `type` exactly. */
function builtInType(type: ColumnType): string {
  switch (type.kind) {
    case 'integer':
      return type.bits === 64 ? 'bigint' : type.bits === 16 ? 'smallint' : 'integer';
    case 'decimal':
      return type.precision === undefined ? 'numeric' : `numeric(${type.precision},${type.scale ?? 0})`;
    case 'float':
      return type.bits === 32 ? 'real' : 'double precision';
    case 'binary':
      return 'bytea';
    case 'bits':
      return 'bit varying';
    case 'time':
    case 'timestamp':
      return `${type.kind}(${type.precision})${type.zone ? ' with time zone' : ''}`;
    case 'array':
      return type.element.kind === 'other' ? 'text' : `${builtInType(type.element)}[]`;
    case 'text':
    case 'other':
      return 'text';
    default:
      return type.kind;
  }
}

/** Columns keep their types where the target has them. Only keys are copied: the source has checked the rest. */
export async function createTables(session: PostgresSession, tables: [TableName, TableShape][]): Promise<void> {
  const nativeTypes = tables.flatMap(([, { columns, computed = [] }]) =>
    [...columns, ...computed].map((column) => column.nativeType),
  );
  const known = await usableTypes(session, [...new Set(nativeTypes)]);
  await createSchemas(
    session,
    tables.map(([{ schema }]) => schema),
  );

  for (const [name, shape] of tables) {
    const plain = shape.columns.map(({ id, name, type, nativeType }) => ({
      id,
      sql: `${quoteName(name)} ${known.has(nativeType) ? nativeType : builtInType(type)}`,
    }));
    const computed = (shape.computed ?? []).map(({ id, name, nativeType, expression }) => ({
      id,
      sql: `${quoteName(name)} ${nativeType} GENERATED ALWAYS AS (${expression}) STORED`,
    }));
    const create = (columns: typeof plain) => {
      const definitions = [...columns.map(({ sql }) => sql), ...keyConstraints(shape)];
      return session.execute(`CREATE TABLE ${quoteTable(name)} (${definitions.join(', ')})`);
    };
    try {
      await create(computed.length > 0 ? [...plain, ...computed].sort((a, b) => a.id - b.id) : plain);
    } catch (error) {
      // A generated column can need a function or a type that only the source has.
      if (computed.length === 0 || !(error instanceof PostgresError) || !/^(42|3F)/.test(error.sqlState)) throw error;
      await create(plain);
    }
  }
}

/** `IF NOT EXISTS` alone would need the right to create schemas even where none is missing. */
export async function createSchemas(session: PostgresSession, schemas: string[]): Promise<void> {
  const absent = await session.query<{ name: string }>(
    'SELECT name FROM unnest($1::name[]) name WHERE name NOT IN (SELECT nspname FROM pg_namespace)',
    [[...new Set(schemas)]],
  );
  for (const { name } of absent) await session.execute(`CREATE SCHEMA IF NOT EXISTS ${quoteName(name)}`);
}

function keyConstraints({ columns, key, primaryKey }: TableShape): string[] {
  const list = (indexes: number[]) => quoteNames(indexes.map((at) => columns[at]!));
  const constraints = primaryKey.length > 0 ? [`PRIMARY KEY (${list(primaryKey)})`] : [];
  if (key.length > 0 && key.join() !== primaryKey.join()) constraints.push(`UNIQUE (${list(key)})`);
  return constraints;
}

async function usableTypes(session: PostgresSession, names: string[]): Promise<Set<string>> {
  const usable = new Set<string>();
  for (const name of names) {
    // It raises an error for a schema that the user may not look into.
    const [row] = await session
      .query<{ found: boolean }>('SELECT to_regtype($1) IS NOT NULL AS found', [name])
      .catch((error) =>
        error instanceof PostgresError && /^(42|3F)/.test(error.sqlState) ? [] : Promise.reject(error as Error),
      );
    if (row?.found) usable.add(name);
  }
  return usable;
}
