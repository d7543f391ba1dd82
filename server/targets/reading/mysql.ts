import type { Block } from '@/server/changes/block';
import type { TableName, TableShape } from '@/server/changes/table';
import { type CatalogTable, findTables, tableKey } from '@/server/databases/mysql/catalog';
import { quoteTable } from '@/server/databases/mysql/quoting';
import type { MysqlSession } from '@/server/databases/mysql/session';
import { RAW_RESULTS, TableReader } from '@/server/sources/mysql/table-reader';
import type { SqlConnection } from '@/server/targets/sql/dialect';
import { strictOf } from '@/server/targets/sql/mysql/table-writer';
import type { RowReader } from './reader';

export class MysqlReader implements RowReader {
  readonly #session: MysqlSession;
  readonly #tables = new Map<string, CatalogTable>();
  #reader?: TableReader;

  constructor(connection: SqlConnection) {
    this.#session = strictOf(connection).session;
  }

  async begin(names: TableName[]): Promise<void> {
    const session = this.#session;
    const existing = (await findTables(session, names)).filter((table) => table !== undefined);
    await session.execute('SET lock_wait_timeout = 5');
    await session.execute('SET TRANSACTION ISOLATION LEVEL REPEATABLE READ');
    await session.execute('START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY');
    // A table that a transaction has touched cannot be altered until it ends.
    for (const table of existing) await session.query(`SELECT 1 FROM ${quoteTable(table)} LIMIT 0`);
    for (const table of await findTables(session, existing))
      if (table) this.#tables.set(tableKey(table, session.server), table);
  }

  async cascades(): ReturnType<RowReader['cascades']> {
    const rows = await this.#session.query<TableName & { parentSchema: string; parent: string }>(
      `SELECT CONSTRAINT_SCHEMA AS \`schema\`, TABLE_NAME AS name, UNIQUE_CONSTRAINT_SCHEMA AS parentSchema,
              REFERENCED_TABLE_NAME AS parent
       FROM information_schema.REFERENTIAL_CONSTRAINTS
       WHERE DELETE_RULE IN ('CASCADE', 'SET NULL') OR UPDATE_RULE IN ('CASCADE', 'SET NULL')`,
    );
    return rows.map(({ parentSchema, parent, ...child }) => ({
      parent: { schema: parentSchema, name: parent },
      child,
    }));
  }

  async *read(shape: TableShape): AsyncGenerator<Block> {
    if (!this.#reader) {
      for (const [name, value] of Object.entries(RAW_RESULTS)) await this.#session.execute(`SET ${name} = ${value}`);
      this.#reader = new TableReader(this.#session);
    }
    yield* this.#reader.read(this.#tables.get(tableKey(shape, this.#session.server))!, shape, 'TRUE');
  }
}
