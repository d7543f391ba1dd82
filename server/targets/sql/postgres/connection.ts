import type { TableName, TableShape } from '@/server/changes/table';
import { type Check, summarize } from '@/server/checks';
import { hasSqlState } from '@/server/databases/postgres/errors';
import { quoteName, quoteTable, quoteText } from '@/server/databases/postgres/quoting';
import { instanceOf, type PostgresSession, SessionSet } from '@/server/databases/postgres/session';
import type { SqlConnection, SqlDialect, SqlTargetSpec, StoredState, TargetTable } from '@/server/targets/sql/dialect';
import { STATE_TABLE } from '@/server/targets/sql/fence';
import type { ApplicationState } from '@/server/targets/target';
import { createSchemas, createSql, createTables, usableTypes } from './create-table';
import { findStateSchema, StateTable } from './state-table';
import { findTargetTables } from './target-table';

const INSUFFICIENT_PRIVILEGE = '42501';

export function postgresDialect(spec: SqlTargetSpec): SqlDialect {
  const sessions = new SessionSet(spec.url);
  return {
    database: 'postgres',
    connect: () => PostgresConnection.open(sessions, spec),
    close: () => sessions.close(),
  };
}

interface StateHome {
  table: StateTable;
  schema: string;
  exists: boolean;
}

export class PostgresConnection implements SqlConnection {
  readonly database = 'postgres';
  readonly quoting = { quoteName, quoteTable, quoteText };

  private constructor(
    readonly session: PostgresSession,
    readonly sessions: SessionSet,
    readonly state: StateHome,
  ) {}

  static async open(sessions: SessionSet, spec: SqlTargetSpec): Promise<PostgresConnection> {
    const session = await openWriter(sessions);
    const existing = await findStateSchema(session);
    const schema = existing ?? spec.targetSchema ?? (await defaultSchemaOf(session));
    return new PostgresConnection(session, sessions, {
      table: new StateTable(spec, schema),
      schema,
      exists: existing !== undefined,
    });
  }

  get stateTable(): string {
    return quoteTable({ schema: this.state.schema, name: STATE_TABLE });
  }

  get ownSchema(): string {
    return this.state.schema;
  }

  async hasTable({ schema, name }: TableName): Promise<boolean> {
    const sql = 'SELECT FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = $1 AND relname = $2';
    return (await this.session.execute(sql, [schema, name])) > 0;
  }

  query<Row>(sql: string): Promise<Row[]> {
    return this.session.query<Row>(sql);
  }

  async control(sql: string): Promise<void> {
    await this.session.execute(sql);
  }

  async describeServer(): Promise<{ instance: string; defaultSchema: string }> {
    return { instance: await instanceOf(this.session), defaultSchema: await defaultSchemaOf(this.session) };
  }

  findTables(names: TableName[]): Promise<(TargetTable | undefined)[]> {
    return findTargetTables(this.session, names);
  }

  async checkServer(names: TableName[]): Promise<Check[]> {
    const schemas = new Set([...names.map(({ schema }) => schema), ...(this.state.exists ? [] : [this.state.schema])]);
    const denied = await this.session.query<{ schema: string; exists: boolean; user: string; database: string }>(
      `SELECT schema, n.oid IS NOT NULL AS exists, current_user AS user, current_database() AS database
       FROM unnest($1::name[]) schema LEFT JOIN pg_namespace n ON nspname = schema
       WHERE NOT coalesce(has_schema_privilege(n.oid, 'CREATE') AND has_schema_privilege(n.oid, 'USAGE'),
                          has_database_privilege(current_database(), 'CREATE'))`,
      [[...schemas]],
    );
    const name = 'target-create';
    const faults = denied.map(({ schema, exists, user, database }): Check => {
      const grant = exists
        ? `USAGE, CREATE ON SCHEMA ${quoteName(schema)}`
        : `CREATE ON DATABASE ${quoteName(database)}`;
      return {
        name,
        result: 'failed',
        message: `${user} may not create tables in the target's schema ${schema}.`,
        fix: `GRANT ${grant} TO ${quoteName(user)};`,
      };
    });
    return summarize({ [name]: 'The user may create the missing tables, and the one for restart tokens.' }, faults);
  }

  async createSql(name: TableName, shape: TableShape): Promise<string> {
    return createSql(name, shape, await usableTypes(this.session, [shape]), false);
  }

  createTables(tables: [TableName, TableShape][], loaded: boolean): Promise<void> {
    return createTables(this.session, tables, loaded);
  }

  async readState(): Promise<StoredState | undefined> {
    return this.state.exists ? this.state.table.read(this.session) : undefined;
  }

  async takeFence(replace: boolean): Promise<string> {
    if (!this.state.exists) {
      await createSchemas(this.session, [this.state.schema]);
      await this.state.table.create(this.session);
      this.state.exists = true;
    }
    return this.state.table.takeFence(this.session, replace);
  }

  async fork(): Promise<SqlConnection> {
    const session = await openWriter(this.sessions);
    // The commit that ends the load flushes these too, and a server crash before it takes the fence with it.
    await session.execute('SET synchronous_commit = off');
    await this.state.table.joinFence(session);
    return new PostgresConnection(session, this.sessions, this.state);
  }

  saveState(state: ApplicationState): Promise<void> {
    return this.state.table.save(this.session, state);
  }

  async deleteState(): Promise<void> {
    if (this.state.exists) await this.state.table.delete(this.session);
  }

  close(): Promise<void> {
    return this.session.close();
  }
}

async function openWriter(sessions: SessionSet): Promise<PostgresSession> {
  const session = await sessions.open();
  // A commit must be durable before the source hears of it. Stricter settings stay as they are.
  await session.execute(
    `SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`,
  );
  await session.execute('SET session_replication_role = replica').catch((error) => {
    // Only tables with foreign keys or triggers need it, and their check says so.
    if (!hasSqlState(error, INSUFFICIENT_PRIVILEGE)) throw error;
  });
  return session;
}

async function defaultSchemaOf(session: PostgresSession): Promise<string> {
  return (await session.queryOne<{ schema: string }>(`SELECT coalesce(current_schema(), 'public') AS schema`)).schema;
}
