import { type Column, qualifiedName, type TableName, type TableShape } from '@/server/changes/table';
import type { Check } from '@/server/checks';
import { type CatalogTable, findTables, partitionTree } from '@/server/databases/postgres/catalog';
import { quoteName, quoteNames, quoteOwnRows, quoteTable } from '@/server/databases/postgres/quoting';
import type { PostgresSession } from '@/server/databases/postgres/session';
import type { Ordering, TargetTable } from '@/server/targets/sql/dialect';
import { cascadeOrdering } from '@/server/targets/sql/planner';
import { keyIsUnique, unindexedKey } from '@/server/targets/sql/table-checks';
import { alterationSql } from './alter-table';
import type { PostgresConnection } from './connection';
import { addKeys, KEYS_PENDING } from './create-table';
import { PostgresTableWriter, sessionOf } from './table-writer';
import { builtInType, holds, limits } from './types';

interface Behaviour {
  oid: number;
  user: string;
  writable: boolean;
  truncatable: boolean;
  /** Another table's foreign key points at it, which rules out TRUNCATE even in the replica role. */
  referenced: boolean;
  /** The columns that foreign keys with an action point at. */
  cascadingColumns: string[];
  inCascade: boolean;
  /** It has foreign keys, triggers or rules, and this session could not take the replica role that silences them. */
  needsReplicaRole: boolean;
  /** A trigger or rule is enabled for replicas. */
  fires: boolean;
  /** The columns that an insert must give a value. */
  required: string[];
  /** A column that is an expression is null. */
  indexes: { unique: boolean; columns: string[] }[];
  keysPending: boolean;
}

const READ_BEHAVIOUR = `
  SELECT c.oid, current_user AS user, has_table_privilege(c.oid, 'TRUNCATE') AS truncatable,
    (SELECT bool_and(has_table_privilege(c.oid, p)) FROM unnest('{SELECT,INSERT,UPDATE,DELETE}'::text[]) p) AS writable,
    EXISTS (SELECT FROM pg_constraint WHERE contype = 'f' AND confrelid = ANY (tree)) AS referenced,
    ARRAY(SELECT attname::text FROM pg_constraint JOIN pg_attribute ON attrelid = confrelid AND attnum = ANY (confkey)
          WHERE contype = 'f' AND confrelid = c.oid AND ARRAY[confdeltype, confupdtype]::text[] && '{c,n,d}')
      AS "cascadingColumns",
    EXISTS (SELECT FROM pg_constraint WHERE contype = 'f' AND c.oid IN (conrelid, confrelid)
            AND ARRAY[confdeltype, confupdtype]::text[] && '{c,n,d}') AS "inCascade",
    'O' = ANY (enabled) AND current_setting('session_replication_role') <> 'replica' AS "needsReplicaRole",
    enabled && '{A,R}' AS fires,
    ARRAY(SELECT attname::text FROM pg_attribute
          WHERE attrelid = c.oid AND attnum > 0 AND attnotnull AND NOT atthasdef AND attidentity = ''
            AND (SELECT typdefault IS NULL FROM pg_type WHERE oid = atttypid)) AS required,
    ARRAY(SELECT json_build_object('unique', indisunique AND indimmediate, 'columns', ARRAY(
            SELECT attname FROM unnest(indkey) WITH ORDINALITY k(attnum, ordinal)
            LEFT JOIN pg_attribute a ON attrelid = c.oid AND a.attnum = k.attnum
            WHERE ordinal <= indnkeyatts ORDER BY ordinal))
          FROM pg_index WHERE indrelid = c.oid AND indisvalid AND indpred IS NULL) AS indexes,
    obj_description(c.oid, 'pg_class') IS NOT DISTINCT FROM $2 AS "keysPending"
  FROM pg_class c, LATERAL (SELECT ${partitionTree('c')} AS tree OFFSET 0) t,
    LATERAL (SELECT ARRAY(SELECT tgenabled::text FROM pg_trigger WHERE tgrelid = ANY (tree)
                          UNION SELECT ev_enabled::text FROM pg_rewrite WHERE ev_class = ANY (tree)) AS enabled OFFSET 0) e
  WHERE c.oid = ANY ($1::oid[])`;

export async function findTargetTables(
  session: PostgresSession,
  names: TableName[],
): Promise<(TargetTable | undefined)[]> {
  const tables = await findTables(session, names);
  const rows = await session.query<Behaviour>(READ_BEHAVIOUR, [
    tables.flatMap((table) => table?.oid ?? []),
    KEYS_PENDING,
  ]);
  const behaviours = new Map(rows.map((row) => [row.oid, row]));
  return tables.map((table) => {
    const behaviour = table && behaviours.get(table.oid);
    return behaviour && targetTable(table, behaviour);
  });
}

function targetTable(table: CatalogTable, behaviour: Behaviour): TargetTable {
  const rows = quoteOwnRows(table);
  const clearSql = behaviour.truncatable && !behaviour.referenced ? `TRUNCATE ${rows}` : `DELETE FROM ${rows}`;
  const alter = `ALTER TABLE ${quoteTable(table)}`;
  const typeOf = ({ type, nativeType }: Column, { database }: TableShape) =>
    database === 'postgres' ? nativeType : builtInType(type, database);
  const uniqueIndexes = behaviour.indexes.filter(({ unique }) => unique).map(({ columns }) => columns);
  return {
    schema: table.schema,
    name: table.name,
    columns: table.columns.map((column) => ({
      ...column,
      required: behaviour.required.includes(column.name),
      computed: column.generated !== '' || column.identity === 'always',
    })),
    inCascade: behaviour.inCascade,
    faults: (shape) => faultsOf(table, behaviour, shape),
    holds,
    limits,
    alterSql: {
      add: (source, shape) => `${alter} ADD COLUMN ${quoteName(source.name)} ${typeOf(source, shape)}`,
      retype: (source, shape) => `${alter} ALTER COLUMN ${quoteName(source.name)} TYPE ${typeOf(source, shape)}`,
      rename: (from, to) => `${alter} RENAME COLUMN ${quoteName(from)} TO ${quoteName(to)}`,
      drop: (name) => `${alter} DROP COLUMN ${quoteName(name)}`,
    },
    alterGrant: table.owned ? undefined : `${alter} OWNER TO ${quoteName(behaviour.user)};`,
    mirrors: (source, target, shape) => target.nativeType === typeOf(source, shape),
    alterationSql: (connection, steps, shape) => alterationSql(connection as PostgresConnection, table, steps, shape),
    writer(shape) {
      const cascades = cascadeOrdering(shape, behaviour.cascadingColumns);
      const ordering: Ordering = behaviour.fires ? 'all' : cascades;
      return new PostgresTableWriter(shape, table, {
        ordering,
        cascades: cascades !== 'none',
        clearSql,
        uniqueKey: keyIsUnique(shape, uniqueIndexes),
        indexed: behaviour.indexes.map(({ columns }) => columns[0]!),
      });
    },
    hasRows: async (connection) => (await sessionOf(connection).execute(`SELECT FROM ${rows} LIMIT 1`)) > 0,
    clear: (connection) => connection.control(clearSql),
    addKeys: behaviour.keysPending ? (connection, shape) => addKeys(sessionOf(connection), table, shape) : undefined,
  };
}

function faultsOf(table: CatalogTable, behaviour: Behaviour, shape: TableShape): Check[] {
  const { user, writable, needsReplicaRole, indexes, keysPending } = behaviour;
  const faults: Check[] = [];
  const fail = (name: string, message: string, fix: string) => faults.push({ name, result: 'failed', message, fix });
  const [label, role] = [qualifiedName(table), quoteName(user)];
  // An unlogged table is emptied by a crash, while the restart tokens beside it survive.
  if (table.leaves.some(({ kind, logged }) => kind !== 'r' || !logged)) {
    fail(
      'target-shape',
      `${label} in the target is a view, or a foreign or unlogged table.`,
      'Replace it with an ordinary table.',
    );
  }
  if (!writable || !table.schemaUsable) {
    fail(
      'target-privileges',
      `${user} may not write to ${label} in the target.`,
      `GRANT USAGE ON SCHEMA ${quoteName(table.schema)} TO ${role}; GRANT SELECT, INSERT, UPDATE, DELETE, TRUNCATE ON ${quoteTable(table)} TO ${role};`,
    );
  }
  if (table.rowSecurity) {
    fail(
      'target-privileges',
      `Row-level security applies to ${user} on ${label} in the target.`,
      `ALTER ROLE ${role} BYPASSRLS;`,
    );
  }
  if (needsReplicaRole) {
    fail(
      'target-triggers',
      `${label} in the target has foreign keys or triggers, which would repeat or reject what the source has already done.`,
      `GRANT SET ON PARAMETER session_replication_role TO ${role}; On RDS, Cloud SQL and Azure, have the admin user run ` +
        `ALTER ROLE ${role} SET session_replication_role = replica;`,
    );
  }
  const key = shape.key.map((at) => shape.columns[at]!);
  const indexed = indexes.some(({ columns }) => key.some(({ name }) => name === columns[0]));
  if (key.length > 0 && !indexed && !keysPending && !table.partitioned) {
    faults.push(unindexedKey(table, `CREATE UNIQUE INDEX ON ${quoteTable(table)} (${quoteNames(key)})`));
  }
  return faults;
}
