import type { Operation } from '@/server/changes/block';
import { OWN_TABLE_PREFIX, type TableName, type TableShape } from '@/server/changes/table';
import type { SqlConnection } from '@/server/targets/sql/dialect';

/** One change that waits. Those to one row share a `row`, also across changes of its key. */
export interface ParkedChange {
  id: number;
  row: number;
  /** The source table's qualified name. */
  table: string;
  /** Digests of the keys that it touches. */
  keys: string[];
  operation: Operation;
  /** The target may have had it already. */
  lenient: boolean;
  shape: TableShape;
  before: Buffer;
  after: Buffer;
  /** Why the target refused it. Empty for one that only waits behind another. */
  reason: string;
  parkedAt: string;
}

export type ParkedEntry = Pick<ParkedChange, 'id' | 'row' | 'table' | 'keys'> & { bytes: number };

type Stored = Record<'id' | 'row_id' | 'table_name' | 'key_digests' | 'reason' | 'parked_at' | 'change_json', string>;
type Body = Pick<ParkedChange, 'operation' | 'lenient' | 'shape'> & { before: string; after: string };

/** Well under MySQL's smallest usual packet. */
const STATEMENT_BYTES = 1 << 20;

/** One application's rows in the target's table of parked changes. Writes are part of the open transaction. */
export class ParkedStore {
  readonly #place: TableName;
  readonly #table: string;
  readonly #application: string;
  readonly #ours: string;

  constructor(
    readonly connection: SqlConnection,
    applicationId: string,
  ) {
    this.#place = { schema: connection.ownSchema, name: `${OWN_TABLE_PREFIX}parked` };
    this.#table = connection.quoting.quoteTable(this.#place);
    this.#application = connection.quoting.quoteText(applicationId);
    this.#ours = `application_id = ${this.#application}`;
  }

  exists(): Promise<boolean> {
    return this.connection.hasTable(this.#place);
  }

  /** Outside any transaction. */
  async create(): Promise<void> {
    const mysql = this.connection.database === 'mysql';
    const text = mysql ? 'longtext' : 'text';
    const sql = `CREATE TABLE IF NOT EXISTS ${this.#table} (
        application_id varchar(64), row_id bigint, id bigint, table_name ${text} NOT NULL, key_digests ${text} NOT NULL,
        reason ${text} NOT NULL, parked_at varchar(32) NOT NULL, change_json ${text} NOT NULL,
        PRIMARY KEY (application_id, row_id, id))`;
    await this.connection
      .control(mysql ? `${sql} ENGINE = InnoDB CHARACTER SET utf8mb4 COLLATE utf8mb4_bin` : sql)
      .catch(async (error) => {
        // Another application may have created it at the same moment.
        if (!(await this.exists())) throw error;
      });
  }

  /** Every change, oldest first, without its rows. */
  async entries(): Promise<ParkedEntry[]> {
    const rows = await this.connection.query<Stored & { bytes: number }>(
      `SELECT id, row_id, table_name, key_digests, octet_length(change_json) AS bytes
       FROM ${this.#table} WHERE ${this.#ours} ORDER BY id`,
    );
    return rows.map((row) => ({ ...entryOf(row), bytes: Number(row.bytes) }));
  }

  /** A row's changes, oldest first. */
  async changesOf(row: number, limit?: number): Promise<ParkedChange[]> {
    const rows = await this.connection.query<Stored>(
      `SELECT * FROM ${this.#table} WHERE ${this.#ours} AND row_id = ${row} ORDER BY id${limit ? ` LIMIT ${limit}` : ''}`,
    );
    return rows.map((stored) => {
      const body = JSON.parse(stored.change_json) as Body;
      const [before, after] = [Buffer.from(body.before, 'base64'), Buffer.from(body.after, 'base64')];
      return { ...entryOf(stored), ...body, before, after, reason: stored.reason, parkedAt: stored.parked_at };
    });
  }

  /** Returns how many bytes each takes. */
  async add(changes: ParkedChange[]): Promise<number[]> {
    const insert = (values: string[]) =>
      this.connection.control(`INSERT INTO ${this.#table} VALUES ${values.join(', ')}`);
    const sizes: number[] = [];
    let [values, length] = [[] as string[], 0];
    for (const { id, row, table, keys, reason, parkedAt, operation, lenient, shape, before, after } of changes) {
      const body: Body = {
        operation,
        lenient,
        shape,
        before: before.toString('base64'),
        after: after.toString('base64'),
      };
      const json = JSON.stringify(body);
      const texts = [table, keys.join(' '), reason, parkedAt, json].map((text) => this.#quote(text));
      values.push(`(${this.#application}, ${row}, ${id}, ${texts.join(', ')})`);
      sizes.push(Buffer.byteLength(json));
      if ((length += json.length) < STATEMENT_BYTES) continue;
      await insert(values);
      [values, length] = [[], 0];
    }
    if (values.length > 0) await insert(values);
    return sizes;
  }

  merge(from: number, into: number): Promise<void> {
    return this.connection.control(
      `UPDATE ${this.#table} SET row_id = ${into} WHERE ${this.#ours} AND row_id = ${from}`,
    );
  }

  /** A row has the number of its first change, which holds the reason that is shown. */
  explain(row: number, reason: string): Promise<void> {
    return this.connection.control(
      `UPDATE ${this.#table} SET reason = ${this.#quote(reason)} WHERE ${this.#ours} AND row_id = ${row} AND id = ${row}`,
    );
  }

  async remove(rows?: number[]): Promise<void> {
    if (rows?.length === 0) return;
    await this.connection.control(
      `DELETE FROM ${this.#table} WHERE ${this.#ours}${rows ? ` AND row_id IN (${rows.join(', ')})` : ''}`,
    );
  }

  #quote(text: string): string {
    return this.connection.quoting.quoteText(text.replaceAll('\0', '\\0'));
  }
}

function entryOf({ id, row_id, table_name, key_digests }: Stored): Omit<ParkedEntry, 'bytes'> {
  return { id: Number(id), row: Number(row_id), table: table_name, keys: key_digests.split(' ') };
}
