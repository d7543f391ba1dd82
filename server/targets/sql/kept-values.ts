import { createHash } from 'node:crypto';
import { OWN_TABLE_PREFIX, qualifiedName, type TableName } from '@/server/changes/table';
import type { MappedShape } from '@/server/mapping/extraction-map';
import type { SqlConnection, TargetTable } from './dialect';

/**
 * Carries the values that only the target has, such as those of a column that the source dropped, across a reload.
 * They wait in a table of ours, which has rows from before the table is emptied until the commit that ends its load.
 */
export class KeptValues {
  readonly #place: TableName;
  readonly #quoted: string;

  private constructor(
    readonly connection: SqlConnection,
    readonly table: TargetTable,
    readonly key: string[],
    readonly kept: string[],
  ) {
    const digest = createHash('sha256').update(JSON.stringify([qualifiedName(table), key, kept]));
    this.#place = {
      schema: connection.ownSchema,
      name: `${OWN_TABLE_PREFIX}kept_${digest.digest('hex').slice(0, 16)}`,
    };
    this.#quoted = connection.quoting.quoteTable(this.#place);
  }

  /** Undefined if the table has no such values, or no key to find their rows by. */
  static of(connection: SqlConnection, table: TargetTable, shape: MappedShape): KeptValues | undefined {
    const { columns, key, hidden = [] } = shape;
    const fromSource = new Set([...columns.map(({ name }) => name), ...hidden]);
    const kept = table.columns.filter(({ name, computed }) => !computed && !fromSource.has(name));
    if (kept.length === 0 || key.length === 0) return undefined;
    const quote = ({ name }: { name: string }) => connection.quoting.quoteName(name);
    return new KeptValues(
      connection,
      table,
      key.map((at) => quote(columns[at]!)),
      kept.map(quote),
    );
  }

  /** Outside any transaction. What an unfinished load has set aside stays as it is. */
  async setAside(): Promise<void> {
    const { connection } = this;
    const select = `SELECT ${[...this.key, ...this.kept].join(', ')} FROM ${connection.quoting.quoteTable(this.table)}`;
    await connection.control(`CREATE TABLE IF NOT EXISTS ${this.#quoted} AS ${select} WHERE false`);
    if ((await connection.query(`SELECT 1 FROM ${this.#quoted} LIMIT 1`)).length > 0) return;
    await connection.control(
      `INSERT INTO ${this.#quoted} ${select} WHERE ${this.kept.map((name) => `${name} IS NOT NULL`).join(' OR ')}`,
    );
  }

  /** Part of the open transaction. Returns whether anything had been set aside. */
  async putBack(): Promise<boolean> {
    const { connection } = this;
    if (!(await connection.hasTable(this.#place))) return false;
    const table = connection.quoting.quoteTable(this.table);
    const matches = this.key.map((name) => `t.${name} = k.${name}`).join(' AND ');
    const set = (prefix: string) => this.kept.map((name) => `${prefix}${name} = k.${name}`).join(', ');
    await connection.control(
      connection.database === 'postgres'
        ? `UPDATE ${table} t SET ${set('')} FROM ${this.#quoted} k WHERE ${matches}`
        : `UPDATE ${table} t JOIN ${this.#quoted} k ON ${matches} SET ${set('t.')}`,
    );
    await connection.control(`DELETE FROM ${this.#quoted}`);
    return true;
  }

  /** After the commit. A MySQL user may lack the right, and the empty table does no harm. */
  drop(): Promise<void> {
    return this.connection.control(`DROP TABLE ${this.#quoted}`).catch(() => undefined);
  }
}
