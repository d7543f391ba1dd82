import { BLOCK_BYTES, RecordKind } from '@/server/changes/block';
import { ByteWriter } from '@/server/changes/byte-writer';
import type { TableShape } from '@/server/changes/table';
import type { CatalogColumn, CatalogTable } from '@/server/databases/postgres/catalog';
import { rowToCopyText } from '@/server/databases/postgres/copy-text';
import { PostgresError } from '@/server/databases/postgres/errors';
import { quoteNames, quoteOwnRows, quoteTable } from '@/server/databases/postgres/quoting';
import type { PostgresSession } from '@/server/databases/postgres/session';
import { TailraceError } from '@/server/errors';
import { matchedColumns } from '@/server/targets/sql/collapse';
import type {
  Ordering,
  RowBatch,
  RowEdit,
  SqlConnection,
  Statement,
  Step,
  TableWriter,
} from '@/server/targets/sql/dialect';
import { absentValue, mayCascade } from '@/server/targets/sql/planner';
import type { PostgresConnection } from './connection';
import { editSql, reinsertSql } from './edit-sql';
import { textArrays } from './text-arrays';

export const sessionOf = (connection: SqlConnection) => (connection as PostgresConnection).session;

export interface Traits {
  ordering: Ordering;
  /** Its foreign keys must act, because the source does not log what they do. */
  cascades: boolean;
  clearSql: string;
  /** The target enforces the shape's key. */
  uniqueKey: boolean;
  /** The first column of each index. */
  indexed: string[];
}

const copyText = new ByteWriter(2 * BLOCK_BYTES);
const COMPARABLE = new Set(['integer', 'decimal', 'text', 'uuid', 'date', 'timestamp']);
const MAX_FILTERS = 4;
const MANY_EDITS = 200;

const planSettings = (value: string) =>
  ['hashjoin', 'mergejoin', 'seqscan'].map((plan) => `SET LOCAL enable_${plan} = ${value}`).join('; ');

/** Inserts go by `COPY`. Updates and deletes are one statement each, joined to arrays of their values. */
export class PostgresTableWriter implements TableWriter {
  readonly ordering: Ordering;
  readonly #table: CatalogTable;
  readonly #traits: Traits;
  /** The target's column for each of the shape's. */
  readonly #columns: CatalogColumn[];
  /** 0 for a column that the target computes. */
  readonly #written: Uint8Array;
  readonly #copySql: string;

  constructor(
    readonly shape: TableShape,
    table: CatalogTable,
    traits: Traits,
  ) {
    this.ordering = traits.ordering;
    this.#table = table;
    this.#traits = traits;
    this.#columns = shape.columns.map(({ name }) => table.columns.find((column) => column.name === name)!);
    this.#written = Uint8Array.from(this.#columns, ({ generated }) => (generated ? 0 : 1));
    const written = quoteNames(this.#columns.filter(({ generated }) => !generated));
    this.#copySql = `COPY ${quoteTable(table)} ${written && `(${written})`} FROM STDIN`;
  }

  encode(step: Step): Statement {
    if (step.operation === RecordKind.Insert) return this.#insert(step.edits);
    if (step.operation === RecordKind.Truncate)
      return (connection) => sessionOf(connection).execute(this.#traits.clearSql);
    const run = this.#edit(step);
    if (!this.#traits.cascades || !mayCascade(step, this.ordering))
      return (connection) => explained(run(sessionOf(connection)));
    return async (connection) => {
      await connection.control('SET LOCAL session_replication_role = origin');
      const rows = await explained(run(sessionOf(connection)));
      await connection.control('SET LOCAL session_replication_role = replica');
      return rows;
    };
  }

  async load(connection: SqlConnection, batches: AsyncIterable<RowBatch>): Promise<void> {
    const append = (bytes: Buffer, row: number) => this.#appendLine(bytes, row);
    async function* chunks() {
      for await (const batch of batches) {
        copyText.length = 0;
        batch(append);
        yield copyText.take();
      }
    }
    await explained(sessionOf(connection).copyIn(this.#copySql, chunks()));
  }

  /** Built-in scalars have the same binary form on every server. Names of other types have a schema. */
  get loadBinary(): TableWriter['loadBinary'] {
    const same = this.shape.columns.every(({ type, nativeType }, at) => {
      const target = this.#columns[at]!;
      return (
        nativeType === target.nativeType &&
        !target.generated &&
        !nativeType.includes('.') &&
        !['other', 'array'].includes(type.kind)
      );
    });
    if (!same || this.shape.database !== 'postgres') return undefined;
    return async (connection, data) =>
      void (await explained(sessionOf(connection).copyIn(`${this.#copySql} (FORMAT binary)`, data)));
  }

  #insert(edits: RowEdit[]): Statement {
    const chunks: Buffer[] = [];
    copyText.length = 0;
    for (const { newBytes, newRow } of edits) {
      this.#appendLine(newBytes, newRow);
      if (copyText.length >= BLOCK_BYTES) chunks.push(copyText.take());
    }
    chunks.push(copyText.take());
    return (connection) => explained(sessionOf(connection).copyIn(this.#copySql, chunks));
  }

  #appendLine(bytes: Buffer, row: number): void {
    const absent = rowToCopyText(copyText, bytes, row, this.#written);
    if (absent >= 0) throw absentValue(this.shape, absent);
  }

  #edit({ operation, edits, columns }: Step): (session: PostgresSession) => Promise<number> {
    const { shape } = this;
    const [key, matched] = [shape.key, matchedColumns(shape)];
    const set = operation === RecordKind.Update ? columns.filter((column) => this.#written[column] === 1) : undefined;
    const old = textArrays(shape, edits, 'old', matched);
    const parameters = [...old.arrays, ...textArrays(shape, edits, 'new', set ?? []).arrays];
    const audited = key.length > 0 && edits.length > 1 && !this.#traits.uniqueKey;
    const filters = key.length > 0 ? [] : this.#filters(matched.filter((column) => !old.withNulls.has(column)));
    const byIndex = this.#traits.uniqueKey && edits.length >= MANY_EDITS;
    // Keys that change are least likely to collide in source order.
    const sorted = byIndex && !edits[0]!.movesKey;
    const request = {
      table: quoteOwnRows(this.#table),
      columns: this.#columns,
      set,
      key,
      matched,
      filters,
      audited,
      sorted,
    };
    const sql = editSql(request);
    if (edits.length === 1 && key.length > 0 && set?.some((column) => this.#columns[column]!.identity === 'always')) {
      const reinsert = reinsertSql(request, quoteTable(this.#table), this.#table.columns);
      return async (session) => (await session.execute(sql, parameters)) || session.execute(reinsert, parameters);
    }
    if (byIndex) {
      // For a few thousand edits the server would rather read and hash the whole table, which takes twice as long.
      return async (session) => {
        await session.execute(planSettings('off'));
        const rows = await session.execute(sql, parameters);
        await session.execute(planSettings('DEFAULT'));
        return rows;
      };
    }
    if (!audited) return (session) => session.execute(sql, parameters);
    return async (session) => {
      const touched = await session.queryOne<{ rows: number; edits: number }>(sql, parameters);
      return touched.rows === touched.edits ? touched.rows : -1;
    };
  }

  #filters(candidates: number[]): number[] {
    const rank = (column: number) => (this.#traits.indexed.includes(this.#columns[column]!.name) ? 0 : 1);
    return candidates
      .filter((column) => COMPARABLE.has(this.#columns[column]!.type.kind))
      .sort((a, b) => rank(a) - rank(b))
      .slice(0, MAX_FILTERS);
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
