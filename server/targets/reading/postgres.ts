import type { Block } from '@/server/changes/block';
import { qualifiedName, type TableName, type TableShape } from '@/server/changes/table';
import { type CatalogTable, findTables } from '@/server/databases/postgres/catalog';
import { quoteNames, quoteOwnRows } from '@/server/databases/postgres/quoting';
import type { PostgresSession } from '@/server/databases/postgres/session';
import { readBinaryPart, readPart } from '@/server/sources/postgres/snapshot';
import type { SqlConnection } from '@/server/targets/sql/dialect';
import { sessionOf } from '@/server/targets/sql/postgres/table-writer';
import type { RowReader } from './reader';

const nameOf = (oid: string) => `
  (SELECT json_build_object('schema', nspname, 'name', relname)
   FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = ${oid})`;

export class PostgresReader implements RowReader {
  readonly #session: PostgresSession;
  readonly #tables = new Map<string, CatalogTable>();

  constructor(connection: SqlConnection) {
    this.#session = sessionOf(connection);
  }

  async begin(names: TableName[]): Promise<void> {
    for (const table of await findTables(this.#session, names))
      if (table) this.#tables.set(qualifiedName(table), table);
    // A TRUNCATE empties a table even for an older snapshot, so the locks come first. The timeout is shorter than the
    // server's search for deadlocks, which might otherwise end the extraction's transaction.
    const locks = [...this.#tables.values()].map((table) => `LOCK ${quoteOwnRows(table)} IN ACCESS SHARE MODE;`);
    await this.#session.execute(
      `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL lock_timeout = '900ms'; ${locks.join(' ')}
       SET LOCAL lock_timeout = 0`,
    );
  }

  readonly blocksDdl = async (): Promise<boolean> =>
    (await this.#session.execute(
      'SELECT FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))',
    )) > 0;

  cascades(): ReturnType<RowReader['cascades']> {
    return this.#session.query(
      `SELECT ${nameOf('confrelid')} AS parent, ${nameOf('conrelid')} AS child FROM pg_constraint
       WHERE contype = 'f' AND ARRAY[confdeltype, confupdtype]::text[] && '{c,n,d}'`,
    );
  }

  read(shape: TableShape): AsyncIterable<Block> {
    return this.rowsWhere(shape, 'true').read();
  }

  rowsWhere(shape: TableShape, condition: string) {
    const rows = quoteOwnRows(this.#tables.get(qualifiedName(shape))!);
    const sql = `COPY (SELECT ${quoteNames(shape.columns)} FROM ${rows} WHERE ${condition}) TO STDOUT`;
    return { read: () => readPart(this.#session, sql, shape), readBinary: () => readBinaryPart(this.#session, sql) };
  }
}
