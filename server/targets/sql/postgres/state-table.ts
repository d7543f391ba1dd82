import { hasSqlState } from '@/server/databases/postgres/errors';
import { quoteTable } from '@/server/databases/postgres/quoting';
import type { PostgresSession } from '@/server/databases/postgres/session';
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

const LOCK_NOT_AVAILABLE = '55P03';
const INSUFFICIENT_PRIVILEGE = '42501';

/** The schema of the table, which is found wherever it is, so that a changed search path cannot hide it. */
export async function findStateSchema(session: PostgresSession): Promise<string | undefined> {
  const [row] = await session.query<{ schema: string }>(
    `SELECT nspname AS schema FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
     WHERE relname = $1 AND has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'UPDATE')
     ORDER BY pg_has_role(relowner, 'USAGE') DESC, c.oid LIMIT 1`,
    [STATE_TABLE],
  );
  return row?.schema;
}

/**
 * One application's row of restart tokens, and its fence. Each of a writer's connections holds a shared advisory lock.
 * A new writer ends them, raises the epoch while it holds that lock alone, and so turns away any that come back.
 */
export class StateTable {
  readonly #spec: TargetSpec;
  readonly #table: string;
  readonly #lockKey: bigint;
  #epoch?: string;
  #savedTables?: ApplicationState['tables'];

  constructor(spec: TargetSpec, schema: string) {
    this.#spec = spec;
    this.#table = quoteTable({ schema, name: STATE_TABLE });
    this.#lockKey = lockDigest(this.#table, spec).readBigUInt64BE() >> 1n;
  }

  async create(session: PostgresSession): Promise<void> {
    await session
      .execute(
        `CREATE TABLE IF NOT EXISTS ${this.#table} (
           application text PRIMARY KEY, application_id text NOT NULL, epoch bigint NOT NULL,
           position text, restart_token text, tables text, updated_at timestamptz NOT NULL DEFAULT now())`,
      )
      .catch((error) => {
        // Another application created it at the same moment.
        if (!hasSqlState(error, '23505', '42P07', '42710')) throw error;
      });
  }

  async read(session: PostgresSession): Promise<StoredState | undefined> {
    const sql = `SELECT ${STATE_COLUMNS} FROM ${this.#table} WHERE application = $1`;
    const [row] = await session.query<StateRow>(sql, [this.#spec.application]);
    return row && parseState(row);
  }

  async takeFence(session: PostgresSession, replace: boolean): Promise<string> {
    const { application, applicationId } = this.#spec;
    await this.#giveNotice(session);
    await evict(this.#spec, () => this.#lockAlone(session));
    const { epoch } = await session.queryOne<{ epoch: string }>(
      `INSERT INTO ${this.#table} AS t (application, application_id, epoch) VALUES ($1, $2, 1)
       ON CONFLICT (application) DO UPDATE SET application_id = $2, epoch = t.epoch + 1,
         position = CASE WHEN NOT $3 THEN t.position END RETURNING epoch`,
      [application, applicationId, replace],
    );
    await session.execute(
      `SELECT pg_advisory_lock_shared(${this.#lockKey}); SELECT pg_advisory_unlock(${this.#lockKey})`,
    );
    return (this.#epoch = epoch);
  }

  async joinFence(session: PostgresSession): Promise<void> {
    await session.execute(`SELECT pg_advisory_lock_shared(${this.#lockKey})`);
    if ((await this.read(session))?.epoch !== this.#epoch) throw fenced(this.#spec);
  }

  async save(session: PostgresSession, { checkpoint, tables }: ApplicationState): Promise<void> {
    const changedTables = tables === this.#savedTables ? null : JSON.stringify(tables);
    const rows = await session.execute(
      `UPDATE ${this.#table} SET position = $3, restart_token = $4, tables = coalesce($5, tables), updated_at = now()
       WHERE application = $1 AND epoch = $2`,
      [this.#spec.application, this.#epoch, checkpoint.position, checkpoint.restart, changedTables],
    );
    if (rows !== 1) throw fenced(this.#spec);
    this.#savedTables = tables;
  }

  async delete(session: PostgresSession): Promise<void> {
    const { application, applicationId } = this.#spec;
    await session.execute(`DELETE FROM ${this.#table} WHERE application = $1 AND application_id = $2`, [
      application,
      applicationId,
    ]);
  }

  /** Lets the older writer see why its connections end. One that hangs with the row locked is ended without it. */
  async #giveNotice(session: PostgresSession): Promise<void> {
    await session.execute(`SET lock_timeout = '1s'`);
    await session
      .execute(`UPDATE ${this.#table} SET epoch = epoch + 1 WHERE application = $1`, [this.#spec.application])
      .catch((error) => {
        if (!hasSqlState(error, LOCK_NOT_AVAILABLE)) throw error;
      });
    await session.execute('SET lock_timeout = 0');
  }

  async #lockAlone(session: PostgresSession): Promise<boolean> {
    if (await session.execute(`SELECT WHERE pg_try_advisory_lock(${this.#lockKey})`)) return true;
    await session
      .execute(
        `SELECT pg_terminate_backend(pid) FROM pg_locks
         WHERE locktype = 'advisory' AND objsubid = 1 AND (classid::bigint << 32 | objid::bigint) = ${this.#lockKey}
           AND database = (SELECT oid FROM pg_database WHERE datname = current_database()) AND pid <> pg_backend_pid()`,
      )
      .catch((error) => {
        // Another user's writer ends by itself, at its next commit.
        if (!hasSqlState(error, INSUFFICIENT_PRIVILEGE)) throw error;
      });
    return false;
  }
}
