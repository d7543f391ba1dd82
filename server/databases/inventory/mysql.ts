import type { TableName } from '@/server/changes/table';
import { hasErrno } from '@/server/databases/mysql/errors';
import { quoteName, quoteTable } from '@/server/databases/mysql/quoting';
import { SessionSet } from '@/server/databases/mysql/session';
import { TailraceError } from '@/server/errors';
import type { Counter, Inventory, Item } from './inventory';

const TABLE_ACCESS_DENIED = 1142;

/** The kind, the view of `information_schema`, its columns for the schema, the table and the name, and a condition. */
const ITEMS = [
  [
    "IF(TABLE_TYPE IN ('VIEW', 'SEQUENCE'), LOWER(TABLE_TYPE), 'table')",
    'TABLES',
    'TABLE_SCHEMA',
    'NULL',
    'TABLE_NAME',
  ],
  ['LOWER(ROUTINE_TYPE)', 'ROUTINES', 'ROUTINE_SCHEMA', 'NULL', 'ROUTINE_NAME'],
  ["'event'", 'EVENTS', 'EVENT_SCHEMA', 'NULL', 'EVENT_NAME'],
  ["'trigger'", 'TRIGGERS', 'EVENT_OBJECT_SCHEMA', 'EVENT_OBJECT_TABLE', 'TRIGGER_NAME'],
  ["'column'", 'COLUMNS', 'TABLE_SCHEMA', 'TABLE_NAME', 'COLUMN_NAME'],
  ["'default'", 'COLUMNS', 'TABLE_SCHEMA', 'TABLE_NAME', 'COLUMN_NAME', "COLUMN_DEFAULT <> 'NULL'"],
  ["'NOT NULL'", 'COLUMNS', 'TABLE_SCHEMA', 'TABLE_NAME', 'COLUMN_NAME', "IS_NULLABLE = 'NO'"],
  ["'index'", 'STATISTICS', 'TABLE_SCHEMA', 'TABLE_NAME', 'INDEX_NAME', "SEQ_IN_INDEX = 1 AND INDEX_NAME <> 'PRIMARY'"],
  [
    'LOWER(CONSTRAINT_TYPE)',
    'TABLE_CONSTRAINTS',
    'TABLE_SCHEMA',
    'TABLE_NAME',
    'CONSTRAINT_NAME',
    "CONSTRAINT_TYPE IN ('FOREIGN KEY', 'CHECK')",
  ],
];

export class MysqlInventory implements Inventory {
  readonly #sessions: SessionSet;

  constructor(url: string) {
    this.#sessions = new SessionSet(url, { lock_wait_timeout: '10' });
  }

  async items(schemas: string[]): Promise<Item[]> {
    const session = await this.#sessions.shared();
    const found = ITEMS.map(([kind, view, schema, table, name, condition = 'TRUE']) =>
      session.query<Item>(
        `SELECT ${kind} AS kind, ${schema} AS \`schema\`, ${table} AS \`table\`, ${name} AS name
         FROM information_schema.${view} WHERE ${schema} IN (?) AND ${condition}`,
        [schemas],
      ),
    );
    return (await Promise.all(found)).flat();
  }

  async counters(schemas: string[]): Promise<Counter[]> {
    const session = await this.#sessions.shared();
    const rows = await session.query<TableName & { column: string; next: string }>(
      `SELECT TABLE_SCHEMA AS \`schema\`, TABLE_NAME AS name, COLUMN_NAME AS \`column\`,
              CAST(COALESCE(AUTO_INCREMENT, 1) AS CHAR) AS next
       FROM information_schema.TABLES JOIN information_schema.COLUMNS USING (TABLE_SCHEMA, TABLE_NAME)
       WHERE TABLE_SCHEMA IN (?) AND EXTRA LIKE '%auto_increment%' ORDER BY 1, 2`,
      [schemas],
    );
    return rows.map(({ column, next, ...table }) => ({
      ...table,
      kind: 'auto-increment',
      columns: [{ table, column }],
      step: 1n,
      next: BigInt(next),
    }));
  }

  async furthestUsed({ columns: [tie] }: Counter): Promise<bigint | undefined> {
    const sql = `SELECT CAST(FLOOR(MAX(${quoteName(tie!.column)})) AS CHAR) AS value FROM ${quoteTable(tie!.table)}`;
    const { value } = await (await this.#sessions.shared()).queryOne<{ value: string | null }>(sql);
    return value === null ? undefined : BigInt(value);
  }

  async setNext(counter: Counter, next: bigint): Promise<void> {
    const [session, table] = [await this.#sessions.shared(), quoteTable(counter)];
    await session.execute(`ALTER TABLE ${table} AUTO_INCREMENT = ${next}`).catch((error: unknown) => {
      if (!hasErrno(error, TABLE_ACCESS_DENIED)) throw error;
      const message = `The target's user may not advance the auto-increment of ${table}.`;
      throw new TailraceError('prerequisite', message, `Grant it ALTER on ${table}.`);
    });
  }

  close(): Promise<void> {
    return this.#sessions.close();
  }
}
