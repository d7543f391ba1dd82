import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { OWN_TABLE_PREFIX } from '@/server/changes/table';
import { hasSqlState } from '@/server/databases/postgres/errors';
import { quoteTable } from '@/server/databases/postgres/quoting';
import type { PostgresSession } from '@/server/databases/postgres/session';
import { TailraceError } from '@/server/errors';
import type { ApplicationState, TargetSpec } from '../../target';
import type { StoredState } from '../dialect';

const NAME = `${OWN_TABLE_PREFIX}applications`;
const FENCE_WAIT_MS = 30_000;

/** The schema of the table, which is found wherever it is, so that a changed search path cannot hide it. */
export async function findStateSchema(session: PostgresSession): Promise<string | undefined> {
  const [row] = await session.query<{ schema: string }>(
    `SELECT nspname AS schema FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
     WHERE relname = $1 AND has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'UPDATE')
     ORDER BY pg_has_role(relowner, 'USAGE') DESC, c.oid LIMIT 1`,
    [NAME],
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
    this.#table = quoteTable({ schema, name: NAME });
    this.#lockKey = createHash('sha256').update(`${this.#table} ${spec.application}`).digest().readBigUInt64BE() >> 1n;
  }

  async create(session: PostgresSession): Promise<void> {
    await session
      .execute(
        `CREATE TABLE IF NOT EXISTS ${this.#table} (
           application text PRIMARY KEY, application_id text NOT NULL, epoch bigint NOT NULL,
           position text, restart_token text, tables json, updated_at timestamptz NOT NULL DEFAULT now())`,
      )
      .catch((error) => {
        // Another application created it at the same moment.
        if (!hasSqlState(error, '23505', '42P07', '42710')) throw error;
      });
  }

  async read(session: PostgresSession): Promise<StoredState | undefined> {
    const [row] = await session.query<{
      id: string;
      position: string | null;
      restart: string;
      tables: ApplicationState['tables'];
    }>(
      `SELECT application_id AS id, position, restart_token AS restart, tables FROM ${this.#table} WHERE application = $1`,
      [this.#spec.application],
    );
    if (!row) return undefined;
    const { id, position, restart, tables } = row;
    return { applicationId: id, state: position === null ? undefined : { checkpoint: { position, restart }, tables } };
  }

  async takeFence(session: PostgresSession, replace: boolean): Promise<void> {
    const { application, applicationId } = this.#spec;
    await this.#lockAlone(session);
    const { epoch } = await session.queryOne<{ epoch: string }>(
      `INSERT INTO ${this.#table} AS t (application, application_id, epoch) VALUES ($1, $2, 1)
       ON CONFLICT (application) DO UPDATE SET application_id = $2, epoch = t.epoch + 1,
         position = CASE WHEN NOT $3 THEN t.position END RETURNING epoch`,
      [application, applicationId, replace],
    );
    this.#epoch = epoch;
    await session.execute(
      `SELECT pg_advisory_lock_shared(${this.#lockKey}); SELECT pg_advisory_unlock(${this.#lockKey})`,
    );
  }

  async joinFence(session: PostgresSession): Promise<void> {
    await session.execute(`SELECT pg_advisory_lock_shared(${this.#lockKey})`);
    const sql = `SELECT FROM ${this.#table} WHERE application = $1 AND epoch = $2`;
    this.#requireFence(await session.execute(sql, [this.#spec.application, this.#epoch]));
  }

  async save(session: PostgresSession, { checkpoint, tables }: ApplicationState): Promise<void> {
    const changedTables = tables === this.#savedTables ? null : JSON.stringify(tables);
    this.#requireFence(
      await session.execute(
        `UPDATE ${this.#table} SET position = $3, restart_token = $4, tables = coalesce($5, tables), updated_at = now()
         WHERE application = $1 AND epoch = $2`,
        [this.#spec.application, this.#epoch, checkpoint.position, checkpoint.restart, changedTables],
      ),
    );
    this.#savedTables = tables;
  }

  async delete(session: PostgresSession): Promise<void> {
    const { application, applicationId } = this.#spec;
    await session.execute(`DELETE FROM ${this.#table} WHERE application = $1 AND application_id = $2`, [
      application,
      applicationId,
    ]);
  }

  async #lockAlone(session: PostgresSession): Promise<void> {
    for (const deadline = Date.now() + FENCE_WAIT_MS; Date.now() < deadline; await sleep(20)) {
      if (await session.execute(`SELECT WHERE pg_try_advisory_lock(${this.#lockKey})`)) return;
      await session.execute(
        `SELECT pg_terminate_backend(pid) FROM pg_locks
         WHERE locktype = 'advisory' AND objsubid = 1 AND (classid::bigint << 32 | objid::bigint) = ${this.#lockKey}
           AND database = (SELECT oid FROM pg_database WHERE datname = current_database()) AND pid <> pg_backend_pid()`,
      );
    }
    throw new TailraceError(
      'busy',
      `An older writer of ${this.#spec.application} still holds its fence in the target.`,
    );
  }

  #requireFence(rows: number): void {
    if (rows === 1) return;
    const message = `A newer writer of ${this.#spec.application} has taken over the target.`;
    throw new TailraceError('fenced', message, 'Run each extraction in one place only.');
  }
}
