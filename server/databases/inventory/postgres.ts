import { quoteName, quoteTable } from '@/server/databases/postgres/quoting';
import { SessionSet } from '@/server/databases/postgres/session';
import { TailraceError } from '@/server/errors';
import { type Counter, furthest, type Inventory, type Item } from './inventory';

/** An extension's objects come with the extension. */
const isOwn = (catalog: string, oid: string) =>
  `NOT EXISTS (SELECT FROM pg_depend WHERE classid = '${catalog}'::regclass AND objid = ${oid} AND deptype = 'e')`;

const ITEMS = `
  WITH relation AS (
    SELECT c.oid, relkind, nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE nspname = ANY ($1) AND NOT relispartition AND ${isOwn('pg_class', 'c.oid')})
  SELECT CASE relkind WHEN 'v' THEN 'view' WHEN 'm' THEN 'materialized view' ELSE 'table' END AS kind,
         nspname AS schema, NULL::name AS table, relname AS name
  FROM relation WHERE relkind IN ('r', 'p', 'f', 'v', 'm')
  UNION ALL
  SELECT CASE prokind WHEN 'p' THEN 'procedure' ELSE 'function' END, nspname, NULL, proname
  FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace
  WHERE nspname = ANY ($1) AND ${isOwn('pg_proc', 'p.oid')}
    AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_proc'::regclass AND objid = p.oid AND deptype = 'i')
  UNION ALL
  SELECT part.kind, nspname, relname, part.name FROM relation r, LATERAL (
    SELECT 'column', attname FROM pg_attribute WHERE attrelid = r.oid AND attnum > 0 AND NOT attisdropped
    UNION ALL SELECT 'default', attname FROM pg_attribute WHERE attrelid = r.oid AND atthasdef AND attgenerated = ''
    UNION ALL SELECT 'NOT NULL', attname FROM pg_attribute WHERE attrelid = r.oid AND attnum > 0 AND attnotnull
    UNION ALL SELECT 'index', relname FROM pg_index JOIN pg_class i ON i.oid = indexrelid
              WHERE indrelid = r.oid AND NOT indisprimary
    UNION ALL SELECT CASE contype WHEN 'f' THEN 'foreign key' ELSE 'check' END, conname FROM pg_constraint
              WHERE conrelid = r.oid AND contype IN ('f', 'c') AND conparentid = 0
    UNION ALL SELECT 'trigger', tgname FROM pg_trigger WHERE tgrelid = r.oid AND NOT tgisinternal
    UNION ALL SELECT 'policy', polname FROM pg_policy WHERE polrelid = r.oid) part(kind, name)
  WHERE relkind IN ('r', 'p')`;

// A column is tied to a sequence by owning it, or by a default that calls it.
const SEQUENCES = `
  SELECT nspname AS schema, relname AS name, seqincrement::text AS step,
    has_sequence_privilege(s.oid, 'SELECT') AND has_schema_privilege(n.oid, 'USAGE') AS readable,
    ARRAY(SELECT json_build_object('table', json_build_object('schema', tn.nspname, 'name', t.relname), 'column', attname)
          FROM (SELECT refobjid, refobjsubid FROM pg_depend
                WHERE classid = 'pg_class'::regclass AND objid = s.oid AND refclassid = 'pg_class'::regclass
                UNION SELECT adrelid, adnum FROM pg_depend JOIN pg_attrdef d ON d.oid = objid
                WHERE classid = 'pg_attrdef'::regclass AND refobjid = s.oid) tie
          JOIN pg_attribute ON attrelid = refobjid AND attnum = refobjsubid
          JOIN pg_class t ON t.oid = attrelid JOIN pg_namespace tn ON tn.oid = t.relnamespace
          WHERE NOT t.relispartition AND (SELECT typcategory = 'N' FROM pg_type WHERE oid = atttypid)) AS columns
  FROM pg_sequence JOIN pg_class s ON s.oid = seqrelid JOIN pg_namespace n ON n.oid = relnamespace
  WHERE nspname = ANY ($1) AND ${isOwn('pg_class', 's.oid')} ORDER BY 1, 2`;

export class PostgresInventory implements Inventory {
  readonly #sessions: SessionSet;

  constructor(url: string) {
    this.#sessions = new SessionSet(url);
  }

  async items(schemas: string[]): Promise<Item[]> {
    return (await this.#sessions.shared()).query(ITEMS, [schemas]);
  }

  async counters(schemas: string[]): Promise<Counter[]> {
    const session = await this.#sessions.shared();
    type Row = Pick<Counter, 'schema' | 'name' | 'columns'> & { step: string; readable: boolean };
    const counters: Counter[] = [];
    for (const { readable, ...row } of await session.query<Row>(SEQUENCES, [schemas])) {
      const sql = `SELECT (last_value::numeric + is_called::int * $1::numeric)::text AS next FROM ${quoteTable(row)}`;
      const next = readable ? BigInt((await session.queryOne<{ next: string }>(sql, [row.step])).next) : undefined;
      counters.push({ ...row, kind: 'sequence', step: BigInt(row.step), next });
    }
    return counters;
  }

  async furthestUsed(counter: Counter): Promise<bigint | undefined> {
    const session = await this.#sessions.shared();
    const values: (bigint | undefined)[] = [];
    for (const { table, column } of counter.columns) {
      const extreme = `${counter.step > 0n ? 'max' : 'min'}(${quoteName(column)})`;
      const sql = `SELECT trunc(${extreme}::numeric)::text AS value FROM ${quoteTable(table)}`;
      const { value } = await session.queryOne<{ value: string | null }>(sql);
      values.push(value === null ? undefined : BigInt(value));
    }
    return furthest(counter, values);
  }

  async setNext(counter: Counter, next: bigint): Promise<void> {
    const session = await this.#sessions.shared();
    const name = quoteTable(counter);
    const { user, may } = await session.queryOne<{ user: string; may: boolean }>(
      `SELECT current_user AS user, has_sequence_privilege($1, 'UPDATE') AS may`,
      [name],
    );
    // Without knowing where it stands, it could be moved back.
    if (!may || counter.next === undefined) {
      const fix = `GRANT SELECT, UPDATE ON SEQUENCE ${name} TO ${quoteName(user)};`;
      throw new TailraceError('prerequisite', `${user} may not advance the sequence ${name} in the target.`, fix);
    }
    await session.execute('SELECT setval($1::regclass, $2::bigint, false)', [name, String(next)]);
  }

  close(): Promise<void> {
    return this.#sessions.close();
  }
}
