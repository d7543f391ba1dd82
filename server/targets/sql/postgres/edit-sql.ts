import type { CatalogColumn } from '@/server/databases/postgres/catalog';
import { quoteName, quoteNames } from '@/server/databases/postgres/quoting';

export interface EditRequest {
  /** Quoted. */
  table: string;
  /** The target's column for each of the shape's. */
  columns: CatalogColumn[];
  /** Undefined for a delete. */
  set: number[] | undefined;
  /** Empty if whole rows are matched. */
  key: number[];
  matched: number[];
  /** For whole rows: columns that no edit has NULL in, whose equality rules most rows out cheaply or by an index. */
  filters: number[];
  /** Return each touched row's edit, since one edit could touch two rows and hide that another touched none. */
  audited: boolean;
  /** Take the edits in the order of their keys, so that neighbours share pages. */
  sorted: boolean;
}

/**
 * One statement for many edits. Its parameters are arrays of text: the old values that find the rows, then the new
 * ones. They become the columns `o<n>` and `n<n>` of `s`.
 */
export function editSql({ table, columns, set, key, matched, filters, audited, sorted }: EditRequest): string {
  const stored = (column: number) => `t.${quoteName(columns[column]!.name)}`;
  const value = (side: 'o' | 'n', column: number) => `s.${side}${column}::${columns[column]!.castType}`;
  const aliases = [...matched.map((column) => `o${column}`), ...(set ?? []).map((column) => `n${column}`)];
  const unnests = aliases.map((alias, at) => `unnest($${at + 1}::text[]) AS ${alias}`);
  // In the select list the arrays are read in step. In FROM, each would first be copied to a store.
  let rows = `(SELECT ${unnests.join(', ')}) s`;
  let conditions = matched.map((column) => `${stored(column)} = ${value('o', column)}`);

  if (sorted) rows = `(SELECT * FROM ${rows} ORDER BY ${value('o', key[0]!)}) s`;
  if (key.length === 0) {
    // Rows are compared as text, which every type has, and the nth edit of identical rows gets the nth of them.
    const image = (of: (column: number) => string) =>
      `ARRAY[${matched.map((column) => `format('%L', ${of(column)})`).join(', ')}]::text[] COLLATE "C"`;
    const old = (column: number) => `s.o${column}::${columns[column]!.nativeType}`;
    const narrowed = `WHERE (${filters.map(stored).join(', ')}) IN (SELECT ${filters.map(old).join(', ')} FROM ${rows})`;
    rows = `(WITH wanted AS (SELECT *, row_number() OVER (PARTITION BY image) FROM (SELECT *, ${image(old)} AS image FROM ${rows}) s),
               found AS (SELECT *, row_number() OVER (PARTITION BY image)
                         FROM (SELECT tableoid AS leaf, ctid AS place, ${image(stored)} AS image
                               FROM ${table} t ${filters.length > 0 ? narrowed : ''} OFFSET 0) t
                         WHERE image IN (SELECT image FROM wanted))
             SELECT * FROM wanted JOIN found USING (image, row_number)) s`;
    conditions = ['t.tableoid = s.leaf', 't.ctid = s.place'];
  }

  // An identity column cannot be set even to its own value, so it has to be the same already.
  const assignments: string[] = [];
  for (const column of set ?? []) {
    if (columns[column]!.identity === 'always') conditions.push(`${stored(column)} = ${value('n', column)}`);
    else assignments.push(`${quoteName(columns[column]!.name)} = ${value('n', column)}`);
  }
  const where = `WHERE ${conditions.join(' AND ')}`;
  const edit = `ROW(${key.map((column) => `s.o${column}`).join(', ')})::text AS edit`;
  let sql = `SELECT ${audited ? edit : ''} FROM ${table} t, ${rows} ${where}`;
  const returning = audited ? `RETURNING ${edit}` : '';
  if (!set) sql = `DELETE FROM ${table} t USING ${rows} ${where} ${returning}`;
  if (assignments.length > 0)
    sql = `UPDATE ${table} t SET ${assignments.join(', ')} FROM ${rows} ${where} ${returning}`;
  if (!audited) return sql;
  return `WITH touched AS (${sql}) SELECT count(*)::int AS rows, count(DISTINCT edit)::int AS edits FROM touched`;
}

/** Changes one row's `GENERATED ALWAYS` identity, which no UPDATE can, by deleting the row and inserting it again. */
export function reinsertSql(
  { table, columns, set = [], key }: EditRequest,
  into: string,
  all: CatalogColumn[],
): string {
  const parameter = (at: number, column: number) => `($${at + 1}::text[])[1]::${columns[column]!.castType}`;
  const conditions = key.map((column, at) => `${quoteName(columns[column]!.name)} = ${parameter(at, column)}`);
  const stored = all.filter(({ generated }) => !generated);
  const values = stored.map((column) => {
    const at = set.indexOf(columns.indexOf(column));
    return at < 0 ? quoteName(column.name) : parameter(key.length + at, set[at]!);
  });
  return `WITH old AS (DELETE FROM ${table} WHERE ${conditions.join(' AND ')} RETURNING *)
          INSERT INTO ${into} (${quoteNames(stored)}) OVERRIDING SYSTEM VALUE SELECT ${values.join(', ')} FROM old`;
}
