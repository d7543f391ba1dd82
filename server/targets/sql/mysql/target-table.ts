import { qualifiedName, type TableName, type TableShape } from '@/server/changes/table';
import type { Check } from '@/server/checks';
import { type CatalogColumn, type CatalogTable, findTables } from '@/server/databases/mysql/catalog';
import { quoteName, quoteNames, quoteTable } from '@/server/databases/mysql/quoting';
import type { MysqlSession } from '@/server/databases/mysql/session';
import type { SqlTargetSpec, TargetColumn, TargetTable } from '@/server/targets/sql/dialect';
import { cascadeOrdering } from '@/server/targets/sql/planner';
import { unindexedKey } from '@/server/targets/sql/table-checks';
import { alterationSql } from './alter-table';
import { columnTypeFor, columnTypes } from './create-table';
import { Grants, TABLE_PRIVILEGES } from './grants';
import type { StrictSession } from './statements';
import { MysqlTableWriter, strictOf } from './table-writer';
import { holds, limits } from './types';

/** Each lists names: of triggers, of the columns that cascading foreign keys point at, of each index's first column. */
interface Behaviour {
  triggers: string[];
  cascadingColumns: string[];
  /** Its own foreign keys that cascade. */
  cascadingKeys: string[];
  indexed: string[];
}

const READ_BEHAVIOUR: Record<keyof Behaviour, string> = {
  triggers: `SELECT EVENT_OBJECT_SCHEMA AS \`schema\`, EVENT_OBJECT_TABLE AS name, TRIGGER_NAME AS value
             FROM information_schema.TRIGGERS WHERE EVENT_OBJECT_SCHEMA IN (?)`,
  cascadingColumns: `
    SELECT k.REFERENCED_TABLE_SCHEMA AS \`schema\`, k.REFERENCED_TABLE_NAME AS name, k.REFERENCED_COLUMN_NAME AS value
    FROM information_schema.KEY_COLUMN_USAGE k JOIN information_schema.REFERENTIAL_CONSTRAINTS r
      ON r.CONSTRAINT_SCHEMA = k.CONSTRAINT_SCHEMA AND r.TABLE_NAME = k.TABLE_NAME AND r.CONSTRAINT_NAME = k.CONSTRAINT_NAME
    WHERE k.REFERENCED_TABLE_SCHEMA IN (?)
      AND (r.DELETE_RULE IN ('CASCADE', 'SET NULL') OR r.UPDATE_RULE IN ('CASCADE', 'SET NULL'))`,
  cascadingKeys: `
    SELECT CONSTRAINT_SCHEMA AS \`schema\`, TABLE_NAME AS name, CONSTRAINT_NAME AS value
    FROM information_schema.REFERENTIAL_CONSTRAINTS WHERE CONSTRAINT_SCHEMA IN (?)
      AND (DELETE_RULE IN ('CASCADE', 'SET NULL') OR UPDATE_RULE IN ('CASCADE', 'SET NULL'))`,
  indexed: `SELECT TABLE_SCHEMA AS \`schema\`, TABLE_NAME AS name, COLUMN_NAME AS value
            FROM information_schema.STATISTICS WHERE TABLE_SCHEMA IN (?) AND SEQ_IN_INDEX = 1 AND INDEX_TYPE = 'BTREE'`,
};

interface Context {
  strict: StrictSession;
  spec: SqlTargetSpec;
  grants: Grants;
}

export async function findTargetTables(
  strict: StrictSession,
  spec: SqlTargetSpec,
  names: TableName[],
): Promise<(TargetTable | undefined)[]> {
  const { session } = strict;
  const tables = await findTables(session, names);
  const schemas = [...new Set(tables.flatMap((table) => table?.schema ?? []))];
  if (schemas.length === 0) return tables.map(() => undefined);
  const context = { strict, spec, grants: await Grants.read(session) };
  const read = (kind: keyof Behaviour) => valuesByTable(session, READ_BEHAVIOUR[kind], schemas);
  const [triggers, cascadingColumns, cascadingKeys, indexed] = await Promise.all([
    read('triggers'),
    read('cascadingColumns'),
    read('cascadingKeys'),
    read('indexed'),
  ]);
  return tables.map(
    (table) =>
      table &&
      targetTable(
        table,
        {
          triggers: triggers(table),
          cascadingColumns: cascadingColumns(table),
          cascadingKeys: cascadingKeys(table),
          indexed: indexed(table),
        },
        context,
      ),
  );
}

async function valuesByTable(
  session: MysqlSession,
  sql: string,
  schemas: string[],
): Promise<(table: TableName) => string[]> {
  const values = new Map<string, string[]>();
  for (const row of await session.query<TableName & { value: string }>(sql, [schemas])) {
    values.set(qualifiedName(row), [...(values.get(qualifiedName(row)) ?? []), row.value]);
  }
  return (table) => values.get(qualifiedName(table)) ?? [];
}

function targetTable(
  table: CatalogTable,
  behaviour: Behaviour,
  context: Context,
): TargetTable<CatalogColumn & TargetColumn> {
  const { strict, grants } = context;
  const quoted = quoteTable(table);
  const alter = `ALTER TABLE ${quoted}`;
  return {
    schema: table.schema,
    name: table.name,
    columns: table.columns.map((column) => {
      const filled = column.nullable || column.hasDefault || column.autoIncrement || column.generated;
      return { ...column, required: !filled, computed: column.generated || column.autoIncrement };
    }),
    inCascade: behaviour.cascadingColumns.length + behaviour.cascadingKeys.length > 0,
    faults: (shape) => faultsOf(table, behaviour, context, shape),
    holds,
    limits,
    alterSql: {
      add: (source, shape) =>
        `${alter} ADD COLUMN ${quoteName(source.name)} ${columnTypeFor(source, shape, strict.session.server)}`,
      retype: (source, shape) =>
        `${alter} MODIFY COLUMN ${quoteName(source.name)} ${columnTypeFor(source, shape, strict.session.server)}`,
      rename: (from, to) => `${alter} RENAME COLUMN ${quoteName(from)} TO ${quoteName(to)}`,
      drop: (name) => `${alter} DROP COLUMN ${quoteName(name)}`,
    },
    alterGrant: grants.fix(['ALTER', 'CREATE', 'INSERT'], table),
    mirrors(source, { nativeType, columnType }, shape) {
      const type = columnTypes(shape, strict.session.server)[shape.columns.indexOf(source)]!;
      return type === columnType || type.replace('(0)', '') === nativeType;
    },
    alterationSql: (connection, steps, shape) => alterationSql(strictOf(connection).session, table, steps, shape),
    writer(shape) {
      const cascades = cascadeOrdering(shape, behaviour.cascadingColumns);
      return new MysqlTableWriter(shape, table, {
        ordering: behaviour.triggers.length > 0 ? 'all' : cascades,
        cascades: cascades !== 'none',
        indexed: behaviour.indexed,
        transport: strict.transport,
      });
    },
    hasRows: async (connection) =>
      (await strictOf(connection).session.query(`SELECT 1 FROM ${quoted} LIMIT 1`)).length > 0,
    clear: (connection) =>
      connection.control(`${grants.has('DROP', table) ? 'TRUNCATE TABLE' : 'DELETE FROM'} ${quoted}`),
  };
}

function faultsOf(
  table: CatalogTable,
  { triggers, indexed }: Behaviour,
  { spec, grants }: Context,
  shape: TableShape,
): Check[] {
  const faults: Check[] = [];
  const fail = (name: string, message: string, fix: string) => faults.push({ name, result: 'failed', message, fix });
  const label = qualifiedName(table);
  if (table.kind === 'VIEW' || !table.transactional) {
    fail(
      'target-shape',
      `${label} in the target is a view, or its engine has no transactions.`,
      `Replace it with an InnoDB table: ALTER TABLE ${quoteTable(table)} ENGINE = InnoDB;`,
    );
  }
  const grant = grants.fix(TABLE_PRIVILEGES, table);
  if (grant)
    fail('target-privileges', `${grants.user} lacks a privilege for writing to ${label} in the target.`, grant);
  if (triggers.length > 0 && spec.targetTriggers !== 'fire') {
    const drops = triggers.map((name) => `DROP TRIGGER ${quoteTable({ schema: table.schema, name })};`);
    fail(
      'target-triggers',
      `${label} in the target has triggers, which MySQL cannot silence. They could repeat what the source has already done.`,
      `${drops.join(' ')} Or, if they are meant to fire, set \`targetTriggers: fire\`.`,
    );
  }
  const key = shape.key.map((at) => shape.columns[at]!);
  if (key.length > 0 && !key.some(({ name }) => indexed.includes(name))) {
    faults.push(unindexedKey(table, `ALTER TABLE ${quoteTable(table)} ADD UNIQUE (${quoteNames(key)})`));
  }
  return faults;
}
