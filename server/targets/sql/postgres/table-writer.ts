import { type Block, BLOCK_BYTES, RecordKind } from '@/server/changes/block';
import { BlockCursor } from '@/server/changes/block-cursor';
import { ByteWriter } from '@/server/changes/byte-writer';
import { qualifiedName, type TableShape } from '@/server/changes/table';
import type { CatalogColumn, CatalogTable } from '@/server/databases/postgres/catalog';
import { rowToCopyText } from '@/server/databases/postgres/copy-text';
import { PostgresError } from '@/server/databases/postgres/errors';
import { quoteName, quoteNames, quoteOwnRows, quoteTable } from '@/server/databases/postgres/quoting';
import { TailraceError } from '@/server/errors';
import type { RowEdit, SqlConnection, Statement, Step, TableWriter } from '../dialect';
import type { PostgresConnection } from './connection';
import { textArrays } from './text-arrays';

const copyText = new ByteWriter(2 * BLOCK_BYTES);
const sessionOf = (connection: SqlConnection) => (connection as PostgresConnection).session;

/** Inserts go by `COPY`. Updates and deletes are one statement each, joined to arrays of their values. */
export class PostgresTableWriter implements TableWriter {
  readonly #table: CatalogTable;
  /** The target's column for each of the shape's. */
  readonly #columns: CatalogColumn[];
  /** 0 for a column that the target computes. */
  readonly #written: Uint8Array;
  readonly #copySql: string;

  constructor(
    readonly shape: TableShape,
    table: CatalogTable,
    readonly ordered: boolean,
    readonly clearSql: string,
  ) {
    this.#table = table;
    this.#columns = shape.columns.map(({ name }) => table.columns.find((column) => column.name === name)!);
    this.#written = Uint8Array.from(this.#columns, ({ generated }) => (generated ? 0 : 1));
    const written = quoteNames(this.#columns.filter(({ generated }) => !generated));
    this.#copySql = `COPY ${quoteTable(table)} ${written && `(${written})`} FROM STDIN`;
  }

  encode({ operation, edits, columns }: Step): Statement {
    if (operation === RecordKind.Truncate) return (connection) => connection.execute(this.clearSql);
    if (operation === RecordKind.Insert) return this.#insert(edits);
    const { key } = this.shape;
    const matched = key.length > 0 ? key : [...this.#columns.keys()];
    const set = columns.filter((column) => this.#written[column] === 1);
    const count = this.#columns.length;
    const parameters = [...textArrays(edits, 'old', matched, count), ...textArrays(edits, 'new', set, count)];
    const sql = this.#editSql(operation === RecordKind.Delete, matched, set);
    return (connection) => explained(sessionOf(connection).execute(sql, parameters));
  }

  async load(connection: SqlConnection, blocks: AsyncIterable<Block>): Promise<void> {
    const cursor = new BlockCursor();
    const encode = (block: Block) => {
      for (cursor.open(block.bytes); cursor.next();) {
        if (cursor.kind === RecordKind.Insert) rowToCopyText(copyText, cursor.bytes, cursor.after, this.#written);
      }
      return copyText.take();
    };
    async function* chunks() {
      for await (const block of blocks) yield encode(block);
    }
    try {
      await explained(sessionOf(connection).copyIn(this.#copySql, chunks()));
    } catch (error) {
      if (!(error instanceof TailraceError) || error.code !== 'change-refused') throw error;
      const message = `The target refuses a row in the load of ${qualifiedName(this.shape)}: ${error.message}`;
      throw new TailraceError('change-refused', message, 'Correct the target table and start the extraction again.');
    }
  }

  #insert(edits: RowEdit[]): Statement {
    const chunks: Buffer[] = [];
    for (const { newBytes, newRow } of edits) {
      const absent = rowToCopyText(copyText, newBytes, newRow, this.#written);
      if (absent >= 0) {
        copyText.length = 0;
        return () => Promise.reject(this.#absentValue(absent));
      }
      if (copyText.length >= BLOCK_BYTES) chunks.push(copyText.take());
    }
    chunks.push(copyText.take());
    return (connection) => explained(sessionOf(connection).copyIn(this.#copySql, chunks));
  }

  #absentValue(column: number): TailraceError {
    const name = qualifiedName(this.shape);
    return new TailraceError(
      'change-refused',
      `the source did not log its value of ${this.#columns[column]!.name}.`,
      `Have the source log whole rows (REPLICA IDENTITY FULL), then run \`tailrace extract reload NAME ${name}\`.`,
    );
  }

  /** The arrays become the rows of `s`: columns `o<n>` find the row, and `n<n>` are its new values. */
  #editSql(isDelete: boolean, matched: number[], set: number[]): string {
    const table = quoteOwnRows(this.#table);
    const name = (column: number) => quoteName(this.#columns[column]!.name);
    const value = (side: 'o' | 'n', column: number) => `s.${side}${column}::${this.#columns[column]!.castType}`;
    const aliases = [...matched.map((column) => `o${column}`), ...set.map((column) => `n${column}`)];
    const rows = `unnest(${aliases.map((_, at) => `$${at + 1}::text[]`).join(', ')}) s(${aliases.join(', ')})`;

    // An identity column cannot be set even to its own value, so it has to be the same already.
    const movable = (column: number) => this.#columns[column]!.identity !== 'always' || this.shape.key.includes(column);
    const assignments = set.filter(movable).map((column) => `${name(column)} = ${value('n', column)}`);
    const unchanged = set
      .filter((column) => !movable(column))
      .map((column) => `t.${name(column)} = ${value('n', column)}`);

    let from = rows;
    let conditions = matched.map((column) => `t.${name(column)} = ${value('o', column)}`);
    if (this.shape.key.length === 0) {
      // Rows are compared as text, which every type has, and the nth edit of identical rows gets the nth of them.
      const text = (expression: string) => `format('%L', ${expression})`;
      const image = (of: (column: number) => string) =>
        `ARRAY[${matched.map((column) => text(of(column))).join(', ')}]::text[] COLLATE "C"`;
      const old = (column: number) => `s.o${column}::${this.#columns[column]!.nativeType}`;
      from = `(WITH wanted AS (SELECT *, row_number() OVER (PARTITION BY image) FROM (SELECT *, ${image(old)} AS image FROM ${rows}) s),
               found AS (SELECT *, row_number() OVER (PARTITION BY image)
                         FROM (SELECT tableoid AS leaf, ctid AS place, ${image((column) => `t.${name(column)}`)} AS image FROM ${table} t) t
                         WHERE image IN (SELECT image FROM wanted))
               SELECT * FROM wanted JOIN found USING (image, row_number)) s`;
      conditions = ['t.tableoid = s.leaf', 't.ctid = s.place'];
    }
    const where = [...conditions, ...unchanged].join(' AND ');
    if (isDelete) return `DELETE FROM ${table} t USING ${from} WHERE ${where}`;
    if (assignments.length === 0) return `SELECT FROM ${table} t, ${from} WHERE ${where}`;
    return `UPDATE ${table} t SET ${assignments.join(', ')} FROM ${from} WHERE ${where}`;
  }
}

/** The server's detail names the key in a conflict. Other details can hold a whole row, so they are left out. */
async function explained(statement: Promise<number>): Promise<number> {
  try {
    return await statement;
  } catch (error) {
    if (!(error instanceof PostgresError) || error.code !== 'change-refused') throw error;
    const detail = error.detail?.startsWith('Key ') ? ` ${error.detail}` : '';
    throw new TailraceError('change-refused', `${error.message}.${detail}`);
  }
}
