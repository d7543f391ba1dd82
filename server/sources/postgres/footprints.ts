import type { Unlogged } from '@/server/changes/notice';
import type { TableName, TableShape } from '@/server/changes/table';
import { partitionTree } from '@/server/databases/postgres/catalog';
import { quoteTable } from '@/server/databases/postgres/quoting';
import type { PostgresSession } from '@/server/databases/postgres/session';
import { codeOf } from '@/server/errors';
import type { Footprint, FootprintRequest } from '@/server/sources/footprint';
import { oidOf } from './shapes';

interface Marks {
  /** By `attnum`. `version` is that of its `pg_attribute` row; `missing` says that old rows read a stored default. */
  columns: Record<string, { version: string; missing: boolean; labels: Record<string, string> | null }>;
  /** By oid, the file of the table or of each partition. A rewrite or a truncate gives it another. */
  files: Record<string, number>;
}

interface ColumnFacts {
  id: number;
  version: string;
  missing: boolean;
  labels: Record<string, string> | null;
  /** Its row was last written by the command that swapped the table's file, after the swap. */
  tidied: boolean;
}

interface LeafFacts extends TableName {
  oid: number;
  file: number;
  /** It was created as a partition, so all of its rows were logged. */
  born: boolean;
  readable: boolean;
  /** Negative from a truncate until the next vacuum. */
  rows: number;
  /** The statistics have counted an insert into it. */
  used: boolean;
}

interface Facts {
  oid: number;
  partitioned: boolean;
  columns: ColumnFacts[];
  leaves: LeafFacts[];
}

// It takes no lock on the tables. ATTACH PARTITION writes each column's row anew, but never those of system columns.
const READ_FACTS = `
  SELECT c.oid, c.relkind = 'p' AS partitioned,
    ARRAY(SELECT json_build_object('id', attnum, 'version', concat(a.xmin, '.', a.cmin),
            'missing', EXISTS (SELECT FROM pg_attribute m WHERE m.attrelid = ANY (tree) AND m.attname = a.attname AND m.atthasmissing),
            'labels', (SELECT json_object_agg(e.oid, enumlabel) FROM pg_enum e WHERE enumtypid IN (y.oid, y.typelem, y.typbasetype)),
            'tidied', a.xmin = c.xmin AND a.cmin::text::bigint >= c.cmin::text::bigint)
          FROM pg_attribute a JOIN pg_type y ON y.oid = atttypid WHERE attrelid = c.oid AND attnum > 0) AS columns,
    ARRAY(SELECT json_build_object('oid', l.oid::bigint, 'schema', nspname, 'name', l.relname, 'file', l.relfilenode::bigint,
            'rows', l.reltuples, 'used', pg_stat_get_tuples_inserted(l.oid) > 0,
            'readable', has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(l.oid, 'SELECT'),
            'born', EXISTS (SELECT FROM pg_attribute u JOIN pg_attribute s USING (attrelid)
                            WHERE attrelid = l.oid AND u.attnum > 0 AND s.attnum = -1 AND u.xmin = s.xmin AND u.cmin = s.cmin))
          FROM pg_class l JOIN pg_namespace n ON n.oid = l.relnamespace WHERE l.relkind <> 'p' AND l.oid = ANY (tree)) AS leaves
  FROM pg_class c, LATERAL (SELECT ${partitionTree('c')} AS tree OFFSET 0) t WHERE c.oid = ANY ($1::oid[])`;

/** Undefined for a table that has gone, or that is locked just when its rows would have to tell. */
export async function readFootprints(
  session: PostgresSession,
  requests: FootprintRequest[],
): Promise<(Footprint | undefined)[]> {
  const rows = await session.query<Facts>(READ_FACTS, [requests.map(({ shape }) => oidOf(shape.tableId))]);
  const byOid = new Map(rows.map((facts) => [facts.oid, facts]));
  const found: (Footprint | undefined)[] = [];
  for (const { shape, marks } of requests) {
    const facts = byOid.get(oidOf(shape.tableId));
    const footprint = facts && footprintOf(session, shape, facts, marks as Marks | undefined);
    found.push(
      await footprint?.catch((error) => (codeOf(error) === 'busy' ? undefined : Promise.reject(error as Error))),
    );
  }
  return found;
}

async function footprintOf(
  session: PostgresSession,
  shape: TableShape,
  facts: Facts,
  before?: Marks,
): Promise<Footprint> {
  const captured = facts.columns.filter(({ id }) => shape.columns.some((column) => column.id === id));
  const marks: Marks = {
    columns: Object.fromEntries(
      facts.columns.map(({ id, version, missing, labels }) => [id, { version, missing, labels }]),
    ),
    files: Object.fromEntries(facts.leaves.map(({ oid, file }) => [oid, file])),
  };
  if (!before) return { marks, unlogged: [] };
  const rewritten = facts.leaves.filter(({ oid, file }) => (before.files[oid] ?? file) !== file);
  const filledAmong = (columns: ColumnFacts[]) =>
    columns.flatMap((column): Unlogged[] => {
      const { name } = shape.columns.find(({ id }) => id === column.id)!;
      const what = whatFilled(column, name, before.columns[column.id], rewritten.length > 0);
      return what ? [{ kind: 'filled', what }] : [];
    });
  // Any rewrite touches a column that had a stored default, so such a one is named only if no other is.
  const certain = filledAmong(captured.filter(({ id }) => !before.columns[id]?.missing));
  const filled = certain.length > 0 ? certain : filledAmong(captured);
  if (!facts.partitioned) return { marks, unlogged: filled };
  // A column's rewrite gives every partition a new file.
  const unexplained = filled.length > 0 && rewritten.length === facts.leaves.length ? [] : rewritten;
  return { marks, unlogged: [...filled, ...(await movedRows(session, facts, before, unexplained))] };
}

/** VACUUM FULL, CLUSTER and TRUNCATE give a table a new file too, but leave its columns' catalogue rows alone. */
function whatFilled(
  column: ColumnFacts,
  name: string,
  before: Marks['columns'][string] | undefined,
  rewritten: boolean,
) {
  if (!before) return (column.missing || rewritten) && `Gave ${name} values in old rows`;
  if (Object.entries(before.labels ?? {}).some(([oid, label]) => (column.labels?.[oid] ?? label) !== label))
    return `Renamed a label of the type of ${name}`;
  // Except that they forget a stored default, which every row now holds itself.
  const onlyTidied = before.missing && !column.missing && column.tidied;
  return rewritten && column.version !== before.version && !onlyTidied && `Rewrote the values of ${name}`;
}

async function movedRows(session: PostgresSession, { leaves }: Facts, before: Marks, rewritten: LeafFacts[]) {
  const unlogged: Unlogged[] = [];
  for (const leaf of leaves) {
    // Partitions are routinely attached ahead of time, and an empty one changes nothing.
    if (!(leaf.oid in before.files) && !leaf.born && (await probe(session, `pg_relation_size(${leaf.oid}) > 0`)))
      unlogged.push({ kind: 'filled', what: `Attached the partition ${leaf.name}, with rows` });
    if (rewritten.includes(leaf) && !(await keptItsRows(session, leaf)))
      unlogged.push({ kind: 'removed', what: `Emptied or rewrote the partition ${leaf.name}` });
  }
  if (Object.keys(before.files).some((oid) => !leaves.some((leaf) => String(leaf.oid) === oid)))
    unlogged.push({ kind: 'removed', what: 'Detached or dropped a partition' });
  return unlogged;
}

/** A rewrite counts the rows, and keeps them as old as they were. After a truncate none is older than the file. */
async function keptItsRows(session: PostgresSession, leaf: LeafFacts): Promise<boolean> {
  if (leaf.rows <= 0 || !leaf.readable) return leaf.rows === 0 && !leaf.used;
  const fileAge = `(SELECT age(xmin) FROM pg_class WHERE oid = ${leaf.oid})`;
  return probe(session, `(SELECT age(xmin) FROM ONLY ${quoteTable(leaf)} LIMIT 1) >= ${fileAge}`);
}

/** It needs a lock, which it must not queue for. */
async function probe(session: PostgresSession, condition: string): Promise<boolean> {
  await session.execute(`SET lock_timeout = '200ms'`);
  try {
    return (await session.execute(`SELECT WHERE ${condition}`)) > 0;
  } finally {
    await session.execute('SET lock_timeout = 0');
  }
}
