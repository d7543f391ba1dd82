import type { TableName } from '@/server/changes/table';
import { hasErrno } from '@/server/databases/mysql/errors';
import { quoteTable } from '@/server/databases/mysql/quoting';
import type { MysqlSession } from '@/server/databases/mysql/session';
import { TailraceError } from '@/server/errors';
import type { StoredState } from '@/server/targets/sql/dialect';
import {
  evict,
  fenced,
  lockDigest,
  parseState,
  STATE_COLUMNS,
  STATE_TABLE,
  type StateRow,
} from '@/server/targets/sql/fence';
import type { ApplicationState, TargetSpec } from '@/server/targets/target';
import { createSchema, exactText } from './create-table';

const LOCK_WAIT_TIMEOUT = 1205;
const UNKNOWN_THREAD = 1094;
const KILL_DENIED = 1095;
/** One for the writer's own connection, and the rest for its loaders. */
const LOCKS = 32;

export async function hasTable(session: MysqlSession, { schema, name }: TableName): Promise<boolean> {
  const sql = 'SELECT 1 FROM information_schema.TABLES WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ?';
  return (await session.query(sql, [schema, name])).length > 0;
}

/**
 * One application's row of restart tokens, and its fence. Each of a writer's connections holds one of a set of named
 * locks. A new writer ends whoever holds any, and raises the epoch, which turns away those that come back.
 */
export class StateTable {
  readonly #spec: TargetSpec;
  readonly #table: string;
  readonly #locks: string[];
  #epoch?: string;
  #savedTables?: ApplicationState['tables'];

  constructor(
    spec: TargetSpec,
    readonly schema: string,
  ) {
    this.#spec = spec;
    this.#table = quoteTable({ schema, name: STATE_TABLE });
    const prefix = `tailrace ${lockDigest(this.#table, spec).toString('hex', 0, 16)}`;
    this.#locks = Array.from({ length: LOCKS }, (_, at) => `${prefix} ${at}`);
  }

  exists(session: MysqlSession): Promise<boolean> {
    return hasTable(session, { schema: this.schema, name: STATE_TABLE });
  }

  async read(session: MysqlSession): Promise<StoredState | undefined> {
    if (!(await this.exists(session))) return undefined;
    const sql = `SELECT ${STATE_COLUMNS} FROM ${this.#table} WHERE application = ?`;
    const [row] = await session.query<StateRow>(sql, [this.#spec.application]);
    return row && parseState(row);
  }

  async takeFence(session: MysqlSession, replace: boolean): Promise<string> {
    const { application, applicationId } = this.#spec;
    if (!(await this.exists(session))) await this.#create(session);
    await this.#giveNotice(session);
    await evict(this.#spec, async () => (await this.#lock(session, 0)) || this.#endOthers(session).then(() => false));
    await session.execute(
      `INSERT INTO ${this.#table} (application, application_id, epoch) VALUES (?, ?, 1)
       ON DUPLICATE KEY UPDATE application_id = ?, epoch = LAST_INSERT_ID(epoch + 1), position = IF(?, NULL, position)`,
      [application, applicationId, applicationId, replace],
    );
    const sql = 'SELECT CAST(GREATEST(LAST_INSERT_ID(), 1) AS CHAR) AS epoch';
    const { epoch } = await session.queryOne<{ epoch: string }>(sql);
    await evict(this.#spec, async () => !(await this.#endOthers(session)));
    return (this.#epoch = epoch);
  }

  async joinFence(session: MysqlSession): Promise<void> {
    let lock = 1;
    while (lock < LOCKS && !(await this.#lock(session, lock))) lock++;
    if (lock === LOCKS) throw new TailraceError('busy', `${this.#spec.application} has too many loaders.`);
    if ((await this.read(session))?.epoch !== this.#epoch) throw fenced(this.#spec);
  }

  async save(session: MysqlSession, { checkpoint, tables }: ApplicationState): Promise<void> {
    const changedTables = tables === this.#savedTables ? null : JSON.stringify(tables);
    const rows = await session.execute(
      `UPDATE ${this.#table} SET position = ?, restart_token = ?, tables = COALESCE(?, tables), updated_at = UTC_TIMESTAMP(6)
       WHERE application = ? AND epoch = ?`,
      [checkpoint.position, checkpoint.restart, changedTables, this.#spec.application, this.#epoch],
    );
    if (rows !== 1) throw fenced(this.#spec);
    this.#savedTables = tables;
  }

  async delete(session: MysqlSession): Promise<void> {
    if (!(await this.exists(session))) return;
    const { application, applicationId } = this.#spec;
    await session.execute(`DELETE FROM ${this.#table} WHERE application = ? AND application_id = ?`, [
      application,
      applicationId,
    ]);
  }

  async #create(session: MysqlSession): Promise<void> {
    await createSchema(session, this.schema);
    await session.execute(
      `CREATE TABLE IF NOT EXISTS ${this.#table} (
         application varchar(255) PRIMARY KEY, application_id varchar(255) NOT NULL, epoch bigint NOT NULL,
         position text, restart_token longtext, tables longtext, updated_at datetime(6)
       ) ENGINE = InnoDB ROW_FORMAT = DYNAMIC ${exactText(session.server)}`,
    );
  }

  /** Lets the older writer see why its connections end. One that hangs with the row locked is ended without it. */
  async #giveNotice(session: MysqlSession): Promise<void> {
    await session.execute('SET innodb_lock_wait_timeout = 1');
    await session
      .execute(`UPDATE ${this.#table} SET epoch = epoch + 1 WHERE application = ?`, [this.#spec.application])
      .catch((error) => {
        if (!hasErrno(error, LOCK_WAIT_TIMEOUT)) throw error;
      });
    await session.execute('SET innodb_lock_wait_timeout = DEFAULT');
  }

  async #lock(session: MysqlSession, lock: number): Promise<boolean> {
    return (
      (await session.queryOne<{ taken: number }>('SELECT GET_LOCK(?, 0) AS taken', [this.#locks[lock]])).taken === 1
    );
  }

  /** Returns whether there were any. */
  async #endOthers(session: MysqlSession): Promise<boolean> {
    const columns = this.#locks.map((_, at) => `NULLIF(IS_USED_LOCK(?), CONNECTION_ID()) AS holder${at}`);
    const holders = await session.queryOne<Record<string, number | null>>(`SELECT ${columns.join(', ')}`, this.#locks);
    const others = Object.values(holders).filter((id) => id !== null);
    for (const id of others) {
      await session.execute(`KILL ${id}`).catch((error) => {
        // Another user's writer ends by itself, at its next commit.
        if (!hasErrno(error, UNKNOWN_THREAD, KILL_DENIED)) throw error;
      });
    }
    return others.length > 0;
  }
}
