import { createHash } from 'node:crypto';

/** What differs between the sources' SQL. */
export interface SqlSpelling {
  /** The numbers from 1 to `count`, as the column `n`. */
  series(count: number): string;
  /** Runs `sql` for each `n` from 1 to `count`, in a transaction of its own. */
  eachCommitted(count: number, sql: string): string;
  /** Within `eachCommitted`, runs the statement whose text this expression gives. */
  dynamic(text: string): string;
  /** A column type for a megabyte, which the server does not compress. */
  longText: string;
  logsCascades: boolean;
}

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

const numbered = <Item>(count: number, make: (n: number) => Item) =>
  Array.from({ length: count }, (_, at) => make(at + 1));
const narrow = (table: string, note = 'text') =>
  `CREATE TABLE ${table} (id integer PRIMARY KEY, total numeric(12,2), note ${note})`;

/** `sized` scales the number of rows. */
export function awkwardInputs(sql: SqlSpelling, sized: (count: number) => number): AwkwardInput[] {
  const [many, wide, large, perTable] = [sized(100_000), sized(10_000), sized(100), sized(100)];
  const narrowRows = (table: string, count: number) =>
    `INSERT INTO ${table} SELECT n, n / 100.0, md5(concat(n)) FROM ${sql.series(count)}`;
  const wideValues = numbered(199, (n) => (n % 2 ? `n + ${n}` : `concat('text ', n)`)).join();
  const megabyte = numbered(32_768, (n) => createHash('md5').update(String(n)).digest('hex')).join('');
  const tables = numbered(1000, (n) => `t${n}`);
  const [parents, deleted] = [many >> 2, many >> 3];
  return [
    {
      name: 'single-row transactions',
      create: narrow('t'),
      rows: many,
      fill: narrowRows('t', many),
      changes: many,
      write: sql.eachCommitted(many, 'UPDATE t SET total = total + 1 WHERE id = n'),
    },
    {
      name: '200 columns',
      create: `CREATE TABLE t (id integer PRIMARY KEY, ${numbered(199, (n) => `c${n} ${n % 2 ? 'integer' : 'varchar(20)'}`).join()})`,
      rows: wide,
      fill: `INSERT INTO t SELECT n, ${wideValues} FROM ${sql.series(wide)}`,
      changes: wide,
      write: 'UPDATE t SET c1 = c1 + 1',
    },
    {
      name: '1 MB values',
      create: narrow('t', sql.longText),
      rows: large,
      fill: `INSERT INTO t SELECT n, 0, concat(n, '${megabyte}') FROM ${sql.series(large)}`,
      changes: large,
      write: sql.eachCommitted(large, `UPDATE t SET note = concat(note, 'x') WHERE id = n`),
    },
    {
      name: '1,000 tables',
      create: tables.map((table) => narrow(table)).join(';'),
      rows: 1000 * perTable,
      fill: tables.map((table) => narrowRows(table, perTable)).join(';'),
      changes: 1000 * perTable,
      write: sql.eachCommitted(
        1000 * perTable,
        sql.dynamic(`concat('UPDATE t', 1 + n % 1000, ' SET total = 0 WHERE id = ', 1 + floor((n - 1) / 1000))`),
      ),
    },
    {
      name: 'hot keys',
      create: narrow('t'),
      rows: 10,
      fill: narrowRows('t', 10),
      changes: many,
      write: sql.eachCommitted(many, 'UPDATE t SET total = total + 1 WHERE id = 1 + n % 10'),
    },
    {
      name: 'foreign keys',
      create: `${narrow('t')};
               CREATE TABLE items (id integer PRIMARY KEY, parent integer, FOREIGN KEY (parent) REFERENCES t (id) ON DELETE CASCADE);
               CREATE INDEX by_parent ON items (parent)`,
      existsInTarget: true,
      rows: 4 * parents,
      fill: `${narrowRows('t', parents)}; INSERT INTO items SELECT n, 1 + floor((n - 1) / 3) FROM ${sql.series(3 * parents)}`,
      changes: (sql.logsCascades ? 4 : 1) * deleted,
      write: sql.eachCommitted(deleted, 'DELETE FROM t WHERE id = n'),
    },
  ];
}
