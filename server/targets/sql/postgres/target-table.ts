import { qualifiedName, type TableName } from '@/server/changes/table';
import type { Check } from '@/server/checks';
import { type CatalogTable, findTables, partitionTree } from '@/server/databases/postgres/catalog';
import { quoteName, quoteOwnRows, quoteTable } from '@/server/databases/postgres/quoting';
import type { PostgresSession } from '@/server/databases/postgres/session';
import type { TargetTable } from '../dialect';
import { findMisfit } from './fit';
import { PostgresTableWriter } from './table-writer';

interface Behaviour {
  oid: number;
  user: string;
  writable: boolean;
  truncatable: boolean;
  /** Another table's foreign key points at it, which rules out TRUNCATE even in the replica role. */
  referenced: boolean;
  /** It has foreign keys, triggers or rules, and this session could not take the replica role that silences them. */
  needsReplicaRole: boolean;
  /** A trigger or rule is enabled for replicas. */
  fires: boolean;
}

const READ_BEHAVIOUR = `
  SELECT c.oid, current_user AS user, has_table_privilege(c.oid, 'TRUNCATE') AS truncatable,
    (SELECT bool_and(has_table_privilege(c.oid, p)) FROM unnest('{SELECT,INSERT,UPDATE,DELETE}'::text[]) p) AS writable,
    EXISTS (SELECT FROM pg_constraint WHERE contype = 'f' AND confrelid = ANY (tree)) AS referenced,
    'O' = ANY (enabled) AND current_setting('session_replication_role') <> 'replica' AS "needsReplicaRole",
    enabled && '{A,R}' AS fires
  FROM pg_class c, LATERAL (SELECT ${partitionTree('c')} AS tree OFFSET 0) t,
    LATERAL (SELECT ARRAY(SELECT tgenabled::text FROM pg_trigger WHERE tgrelid = ANY (tree)
                          UNION SELECT ev_enabled::text FROM pg_rewrite WHERE ev_class = ANY (tree)) AS enabled OFFSET 0) e
  WHERE c.oid = ANY ($1::oid[])`;

export async function findTargetTables(
  session: PostgresSession,
  names: TableName[],
): Promise<(TargetTable | undefined)[]> {
  const tables = await findTables(session, names);
  const rows = await session.query<Behaviour>(READ_BEHAVIOUR, [tables.flatMap((table) => table?.oid ?? [])]);
  const behaviours = new Map(rows.map((row) => [row.oid, row]));
  return tables.map((table) => {
    const behaviour = table && behaviours.get(table.oid);
    return behaviour && targetTable(table, behaviour);
  });
}

function targetTable(table: CatalogTable, behaviour: Behaviour): TargetTable {
  const rows = quoteOwnRows(table);
  const clearSql = behaviour.truncatable && !behaviour.referenced ? `TRUNCATE ${rows}` : `DELETE FROM ${rows}`;
  return {
    schema: table.schema,
    name: table.name,
    faults: faultsOf(table, behaviour),
    misfit: (shape) => findMisfit(table, shape),
    writer: (shape) => new PostgresTableWriter(shape, table, behaviour.fires, clearSql),
    hasRows: async (connection) => (await connection.execute(`SELECT FROM ${rows} LIMIT 1`)) > 0,
    clear: async (connection) => void (await connection.execute(clearSql)),
  };
}

function faultsOf(table: CatalogTable, { user, writable, needsReplicaRole }: Behaviour): Check[] {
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
      'target-replica-role',
      `${label} in the target has foreign keys or triggers, which would repeat or reject what the source has already done.`,
      `GRANT SET ON PARAMETER session_replication_role TO ${role}; On RDS, Cloud SQL and Azure, have the admin user run ` +
        `ALTER ROLE ${role} SET session_replication_role = replica;`,
    );
  }
  return faults;
}
