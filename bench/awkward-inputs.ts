/** A source database that is unlike the usual workloads. `rows` are there before capture, and `changes` follow. */
export interface AwkwardInput {
  name: string;
  create: string;
  /** The target starts with the same tables. */
  existsInTarget?: boolean;
  rows: number;
  fill: string;
  changes: number;
  write: string;
}

const eachCommitted = (count: number, sql: string) =>
  `DO $$ BEGIN SET synchronous_commit = off; FOR n IN 1..${count} LOOP ${sql}; COMMIT; END LOOP; END $$`;
const numbered = <Item>(count: number, make: (n: number) => Item) =>
  Array.from({ length: count }, (_, at) => make(at + 1));
const narrow = (table: string) => `CREATE TABLE ${table} (id integer PRIMARY KEY, total numeric(12,2), note text)`;
const narrowRows = (table: string, count: number) =>
  `INSERT INTO ${table} SELECT n, n / 100.0, md5(n::text) FROM generate_series(1, ${count}) n`;

/** `sized` scales the number of rows. */
export function awkwardInputs(sized: (count: number) => number): AwkwardInput[] {
  const [many, wide, large, perTable] = [sized(100_000), sized(10_000), sized(100), sized(100)];
  const wideValues = numbered(199, (n) => (n % 2 ? `n + ${n}` : `'text ' || n`)).join();
  const megabyte = `(SELECT string_agg(md5(n || ' ' || part), '') FROM generate_series(1, 32768) part)`;
  const tables = numbered(1000, (n) => `t${n}`);
  return [
    {
      name: 'single-row transactions',
      create: narrow('t'),
      rows: many,
      fill: narrowRows('t', many),
      changes: many,
      write: eachCommitted(many, 'UPDATE t SET total = total + 1 WHERE id = n'),
    },
    {
      name: '200 columns',
      create: `CREATE TABLE t (id integer PRIMARY KEY, ${numbered(199, (n) => `c${n} ${n % 2 ? 'integer' : 'text'}`).join()})`,
      rows: wide,
      fill: `INSERT INTO t SELECT n, ${wideValues} FROM generate_series(1, ${wide}) n`,
      changes: wide,
      write: 'UPDATE t SET c1 = c1 + 1',
    },
    {
      name: '1 MB values',
      create: `${narrow('t')}; ALTER TABLE t ALTER note SET STORAGE EXTERNAL`,
      rows: large,
      fill: `INSERT INTO t SELECT id, 0, id || note FROM generate_series(1, ${large}) id, (SELECT ${megabyte} AS note FROM (SELECT 1 AS n) one OFFSET 0) once`,
      changes: large,
      write: eachCommitted(large, `UPDATE t SET note = note || 'x' WHERE id = n`),
    },
    {
      name: '1,000 tables',
      create: tables.map(narrow).join(';'),
      rows: 1000 * perTable,
      fill: tables.map((table) => narrowRows(table, perTable)).join(';'),
      changes: 1000 * perTable,
      write: eachCommitted(
        1000 * perTable,
        `EXECUTE format('UPDATE t%s SET total = 0 WHERE id = %s', 1 + n % 1000, 1 + (n - 1) / 1000)`,
      ),
    },
    {
      name: 'hot keys',
      create: narrow('t'),
      rows: 10,
      fill: narrowRows('t', 10),
      changes: many,
      write: eachCommitted(many, 'UPDATE t SET total = total + 1 WHERE id = 1 + n % 10'),
    },
    {
      name: 'foreign keys',
      create: `${narrow('t')}; CREATE TABLE lines (id integer PRIMARY KEY, parent integer REFERENCES t ON DELETE CASCADE);
               CREATE INDEX ON lines (parent)`,
      existsInTarget: true,
      rows: 4 * (many >> 2),
      fill: `${narrowRows('t', many >> 2)}; INSERT INTO lines SELECT n, 1 + n / 3 FROM generate_series(0, ${3 * (many >> 2) - 1}) n`,
      changes: 4 * (many >> 3),
      write: eachCommitted(many >> 3, 'DELETE FROM t WHERE id = n'),
    },
  ];
}
