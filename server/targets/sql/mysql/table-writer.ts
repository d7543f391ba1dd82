import { RecordKind } from '@/server/changes/block';
import type { TableShape } from '@/server/changes/table';
import type { CatalogTable } from '@/server/databases/mysql/catalog';
import { quoteName, quoteTable } from '@/server/databases/mysql/quoting';
import { TailraceError } from '@/server/errors';
import { matchedColumns } from '@/server/targets/sql/collapse';
import type { Ordering, RowBatch, SqlConnection, Statement, Step, TableWriter } from '@/server/targets/sql/dialect';
import { mayCascade } from '@/server/targets/sql/planner';
import { keyIsUnique } from '@/server/targets/sql/table-checks';
import type { MysqlConnection } from './connection';
import { type EditedTable, encodeEdits, type Write } from './edits';
import { fieldFor } from './fields';
import { RowText } from './row-text';
import type { Transport } from './statements';

export const strictOf = (connection: SqlConnection) => (connection as MysqlConnection).strict;

export interface Traits {
  ordering: Ordering;
  /** Its foreign keys must act, because the source does not log what they do. */
  cascades: boolean;
  /** The first column of each index. */
  indexed: string[];
  transport: Transport;
}

/** A load commits after about this many blocks, so that undo and the binlog's cache stay small. */
const LOAD_COMMIT_BLOCKS = 16;

/** Inserts go by `LOAD DATA LOCAL` where the server allows it, and else by `INSERT`s of many rows. */
export class MysqlTableWriter implements TableWriter {
  readonly ordering: Ordering;
  readonly #cascades: boolean;
  readonly #table: EditedTable;
  /** The columns that the target does not compute. */
  readonly #written: number[];

  constructor(
    readonly shape: TableShape,
    table: CatalogTable,
    { ordering, cascades, indexed, transport }: Traits,
  ) {
    this.ordering = ordering;
    this.#cascades = cascades;
    const fields = shape.columns.map((source) =>
      fieldFor(
        source,
        table.columns.find(({ name }) => name === source.name)!,
        transport,
      ),
    );
    this.#written = [...fields.keys()].filter((column) => !fields[column]!.target.generated);
    const matched = matchedColumns(shape).filter((column) => shape.key.length > 0 || this.#written.includes(column));
    this.#table = {
      schema: table.schema,
      name: table.name,
      shape,
      fields,
      matched,
      uniqueKey: keyIsUnique(
        shape,
        table.uniqueKeys.map(({ columns }) => columns),
      ),
      indexed: matched.some((column) => indexed.includes(fields[column]!.target.name)),
      localInfile: transport.localInfile,
    };
  }

  encode(step: Step): Statement {
    const { operation, edits, columns } = step;
    // TRUNCATE would commit the transaction.
    if (operation === RecordKind.Truncate)
      return (connection) => strictOf(connection).write(`DELETE FROM ${quoteTable(this.#table)}`);
    if (operation === RecordKind.Insert) {
      const { write } = this.#insert((visit) => edits.forEach(({ newBytes, newRow }) => visit(newBytes, newRow)));
      return (connection) => write(strictOf(connection));
    }
    const set =
      operation === RecordKind.Update ? columns.filter((column) => this.#written.includes(column)) : undefined;
    const write = encodeEdits(this.#table, edits, set);
    if (!this.#cascades || !mayCascade(step, this.ordering)) return (connection) => write(strictOf(connection));
    return async (connection) => {
      await connection.control('SET foreign_key_checks = 1');
      try {
        return await write(strictOf(connection));
      } finally {
        await connection.control('SET foreign_key_checks = 0');
      }
    };
  }

  async load(connection: SqlConnection, batches: AsyncIterable<RowBatch>, whole = false): Promise<void> {
    let blocks = 0;
    const send = async ({ write, rows }: { write: Write; rows: number }) => {
      if (!whole && ++blocks % LOAD_COMMIT_BLOCKS === 0) await connection.control('COMMIT AND CHAIN');
      const taken = await write(strictOf(connection));
      if (taken !== rows) throw new TailraceError('change-refused', `it took ${taken} of ${rows} rows.`);
    };
    // The next block is read and encoded while the server works on this one.
    let sent = Promise.resolve();
    for await (const batch of batches) {
      const insert = this.#insert(batch);
      await sent;
      if (insert.rows > 0) (sent = send(insert)).catch(() => undefined);
    }
    await sent;
  }

  #insert(batch: RowBatch): { write: Write; rows: number } {
    const { fields, localInfile } = this.#table;
    const text = new RowText(this.shape, fields, localInfile);
    let rows = 0;
    batch((bytes, row) => {
      text.addCells(bytes, row, this.#written);
      text.endRow();
      rows++;
    });
    const chunks = text.finish();
    const columns = this.#written.map((at) => ({ name: quoteName(fields[at]!.target.name), field: fields[at] }));
    return { write: (strict) => strict.fill(quoteTable(this.#table), columns, chunks, localInfile), rows };
  }
}
