import type { Column, TableName } from '@/server/changes/table';
import type { PostgresSession } from './session';
import { type ResolvedType, resolveTypes, type TypeReference } from './types';

export interface CatalogColumn extends Column, TypeReference, ResolvedType {
  generated: '' | 'stored' | 'virtual';
  expression: string | null;
  identity: '' | 'always' | 'default';
  readable: boolean;
}

/** A table, or one of its leaf partitions: where rows are really kept. */
export interface Storage extends TableName {
  oid: number;
  /** `r` is an ordinary table, and `f` a foreign one. */
  kind: string;
  logged: boolean;
  owned: boolean;
  replicaIdentity: 'default' | 'nothing' | 'full' | 'index';
  /** Empty if it has none, or if it is deferrable and so unique only at commit. */
  primaryKey: string[];
  identityIndex: string[];
  pages: number;
  estimatedRows: number;
}

export interface CatalogTable extends Storage {
  partitioned: boolean;
  owner: string;
  /** Partitioned tables that this one is a partition of. */
  ancestors: number[];
  schemaUsable: boolean;
  rowSecurity: boolean;
  columns: CatalogColumn[];
  /** The table itself, unless it is partitioned. */
  leaves: Storage[];
}

const indexColumns = (relation: string, condition: string) => `
  coalesce((SELECT json_agg(a.attname ORDER BY k.ordinal)
            FROM pg_index i, unnest(i.indkey) WITH ORDINALITY k(attnum, ordinal), pg_attribute a
            WHERE i.indrelid = ${relation}.oid AND ${condition} AND i.indimmediate AND k.ordinal <= i.indnkeyatts
              AND a.attrelid = i.indrelid AND a.attnum = k.attnum), '[]')`;

const storageFields = (relation: string) => `
  ${relation}.oid::bigint, ${relation}.relname AS name, ${relation}.relkind AS kind,
  (SELECT nspname FROM pg_namespace WHERE oid = ${relation}.relnamespace) AS schema,
  ${relation}.relpersistence = 'p' AS logged, pg_has_role(${relation}.relowner, 'USAGE') AS owned,
  CASE ${relation}.relreplident WHEN 'd' THEN 'default' WHEN 'n' THEN 'nothing' WHEN 'f' THEN 'full' ELSE 'index' END
    AS "replicaIdentity",
  ${indexColumns(relation, 'i.indisprimary')} AS "primaryKey",
  ${indexColumns(relation, 'i.indisreplident')} AS "identityIndex",
  ${relation}.relpages AS pages, greatest(${relation}.reltuples, 0)::bigint AS "estimatedRows"`;

// Partitions come from pg_inherits, because pg_partition_tree would wait for a lock on each.
const selectTables = (filter: string) => `
  SELECT to_json(t) AS found FROM (
    SELECT ${storageFields('c')}, c.relkind = 'p' AS partitioned, pg_get_userbyid(c.relowner) AS owner,
      has_schema_privilege(c.relnamespace, 'USAGE') AS "schemaUsable", row_security_active(c.oid) AS "rowSecurity",
      ARRAY(SELECT relid::oid::bigint FROM pg_partition_ancestors(c.oid) WHERE relid <> c.oid) AS ancestors,
      ARRAY(SELECT to_json(col) FROM (
        SELECT attnum AS id, attname AS name, atttypid::bigint AS "typeOid", atttypmod AS modifier, NOT attnotnull AS nullable,
          CASE attgenerated WHEN 's' THEN 'stored' WHEN 'v' THEN 'virtual' ELSE '' END AS generated,
          CASE attidentity WHEN 'a' THEN 'always' WHEN 'd' THEN 'default' ELSE '' END AS identity,
          (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef
           WHERE attgenerated <> '' AND adrelid = c.oid AND adnum = attnum) AS expression,
          has_column_privilege(c.oid, attnum, 'SELECT') AS readable
        FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum) col) AS columns,
      ARRAY(SELECT to_json(leaf) FROM (
        SELECT ${storageFields('l')} FROM pg_class l WHERE l.relkind <> 'p' AND l.oid = ANY (${partitionTree('c')})
        ORDER BY l.oid) leaf) AS leaves
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace ${filter}) t`;

/** SQL for the array of a relation's oid and those of its partitions at every level. */
export function partitionTree(relation: string): string {
  return `ARRAY(WITH RECURSIVE tree(oid) AS (
            SELECT ${relation}.oid UNION ALL
            SELECT inhrelid FROM tree JOIN pg_inherits ON inhparent = tree.oid WHERE ${relation}.relkind = 'p')
          SELECT oid FROM tree)`;
}

/** In the order asked for, with undefined for a name that does not exist. */
export async function findTables(session: PostgresSession, names: TableName[]): Promise<(CatalogTable | undefined)[]> {
  const tables = await readTables(
    session,
    'JOIN unnest($1::name[], $2::name[]) asked(schema, name) ON n.nspname = asked.schema AND c.relname = asked.name',
    [names.map(({ schema }) => schema), names.map(({ name }) => name)],
  );
  const byName = new Map(tables.map((table) => [`${table.schema}\0${table.name}`, table]));
  return names.map(({ schema, name }) => byName.get(`${schema}\0${name}`));
}

export function findTablesByOid(session: PostgresSession, oids: number[]): Promise<CatalogTable[]> {
  return readTables(session, 'WHERE c.oid = ANY ($1::oid[])', [oids]);
}

async function readTables(session: PostgresSession, filter: string, parameters: unknown[]): Promise<CatalogTable[]> {
  const tables = (await session.query<{ found: CatalogTable }>(selectTables(filter), parameters)).map(
    (row) => row.found,
  );
  const columns = tables.flatMap((table) => table.columns);
  const resolve = await resolveTypes(session, columns);
  for (const column of columns) Object.assign(column, resolve(column));
  return tables;
}

/** The columns that an update or a delete logs of its old row, or `full` for all. None makes it fail when published. */
export function identityOf({ replicaIdentity, primaryKey, identityIndex }: Storage): string[] | 'full' {
  return { default: primaryKey, index: identityIndex, nothing: [], full: 'full' as const }[replicaIdentity];
}
