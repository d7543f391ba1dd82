import type { TableName, TableShape } from '@/server/changes/table';
import { type Check, check, summarize } from '@/server/checks';
import { quoteName, quoteTable, quoteText } from '@/server/databases/mysql/quoting';
import { instanceOf, type MysqlSession, SessionSet } from '@/server/databases/mysql/session';
import { TailraceError } from '@/server/errors';
import type { SqlConnection, SqlDialect, SqlTargetSpec, StoredState, TargetTable } from '@/server/targets/sql/dialect';
import { STATE_TABLE } from '@/server/targets/sql/fence';
import type { ApplicationState } from '@/server/targets/target';
import { createSql, createTables } from './create-table';
import { Grants, TABLE_PRIVILEGES } from './grants';
import { MISREADS_JSON_SQL } from './json-numbers';
import { hasTable, StateTable } from './state-table';
import { StrictSession, type Transport } from './statements';
import { findTargetTables } from './target-table';

const SETTINGS = {
  // Whatever a MySQL source can hold, and nothing changed on the way in.
  sql_mode: "'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION,ALLOW_INVALID_DATES'",
  // Otherwise a NULL becomes the current time.
  explicit_defaults_for_timestamp: '1',
  // A rounded decimal is only a note.
  sql_notes: '1',
  foreign_key_checks: '0',
  unique_checks: '1',
};

export function mysqlDialect(spec: SqlTargetSpec): SqlDialect {
  const sessions = new SessionSet(spec.url, SETTINGS);
  return {
    database: 'mysql',
    async connect() {
      const strict = await openWriter(sessions);
      const schema = strict.session.database ?? spec.targetSchema;
      if (schema !== undefined) return new MysqlConnection(strict, sessions, spec, new StateTable(spec, schema));
      throw new TailraceError(
        'bad-config',
        "The target's connection URL names no database.",
        'Write it as mysql://user:password@host:3306/database, or set `targetSchema`.',
      );
    },
    close: () => sessions.close(),
  };
}

export class MysqlConnection implements SqlConnection {
  readonly database = 'mysql';
  readonly quoting = { quoteName, quoteTable, quoteText };
  readonly #session: MysqlSession;

  constructor(
    readonly strict: StrictSession,
    readonly sessions: SessionSet,
    readonly spec: SqlTargetSpec,
    readonly state: StateTable,
  ) {
    this.#session = strict.session;
  }

  get stateTable(): string {
    return quoteTable({ schema: this.state.schema, name: STATE_TABLE });
  }

  get ownSchema(): string {
    return this.state.schema;
  }

  hasTable(table: TableName): Promise<boolean> {
    return hasTable(this.#session, table);
  }

  query<Row>(sql: string): Promise<Row[]> {
    return this.#session.query<Row>(sql);
  }

  async control(sql: string): Promise<void> {
    await this.#session.execute(sql);
  }

  async describeServer(): Promise<{ instance: string; defaultSchema: string }> {
    return { instance: await instanceOf(this.#session), defaultSchema: this.state.schema };
  }

  findTables(names: TableName[]): Promise<(TargetTable | undefined)[]> {
    return findTargetTables(this.strict, this.spec, names);
  }

  async checkServer(missing: TableName[]): Promise<Check[]> {
    const grants = await Grants.read(this.#session);
    const ours = (await this.state.exists(this.#session)) ? [] : [{ schema: this.state.schema, name: STATE_TABLE }];
    const fixes = new Set(
      [...missing, ...ours].flatMap((table) => grants.fix(['CREATE', ...TABLE_PRIVILEGES], table) ?? []),
    );
    const name = 'target-create';
    const message = `${grants.user} may not create and fill the tables that the target lacks.`;
    const faults = [...fixes].map((fix): Check => ({ name, result: 'failed', message, fix }));
    return [
      ...summarize({ [name]: 'The user may create the missing tables, and the one for restart tokens.' }, faults),
      check(
        'target-local-infile',
        'Rows are sent by LOAD DATA LOCAL.',
        !this.strict.transport.localInfile && {
          message: 'local_infile is off, so rows are sent by INSERT, which is slower.',
          fix: 'SET GLOBAL local_infile = ON; and put it in the server configuration.',
          warning: true,
        },
      ),
    ];
  }

  async createSql(name: TableName, shape: TableShape): Promise<string> {
    return createSql(name, shape, this.#session.server);
  }

  createTables(tables: [TableName, TableShape][]): Promise<void> {
    return createTables(this.#session, tables);
  }

  readState(): Promise<StoredState | undefined> {
    return this.state.read(this.#session);
  }

  takeFence(replace: boolean): Promise<string> {
    return this.state.takeFence(this.#session, replace);
  }

  async fork(): Promise<SqlConnection> {
    const strict = await openWriter(this.sessions);
    await this.state.joinFence(strict.session);
    return new MysqlConnection(strict, this.sessions, this.spec, this.state);
  }

  saveState(state: ApplicationState): Promise<void> {
    return this.state.save(this.#session, state);
  }

  deleteState(): Promise<void> {
    return this.state.delete(this.#session);
  }

  close(): Promise<void> {
    return this.#session.close();
  }
}

async function openWriter(sessions: SessionSet): Promise<StrictSession> {
  const session = await sessions.open();
  const misreads = session.server.flavor === 'mysql' ? MISREADS_JSON_SQL : '0';
  const { format, ...found } = await session.queryOne<Record<keyof Transport, number> & { format: string }>(
    `SELECT @@local_infile AS localInfile, @@max_allowed_packet AS maxPacketBytes, ${misreads} AS misreadsJson,
            @@binlog_format AS format`,
  );
  // It takes no gap locks, but a server that logs statements refuses it.
  if (format !== 'STATEMENT') await session.execute('SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED');
  return new StrictSession(session, {
    ...found,
    localInfile: found.localInfile === 1,
    misreadsJson: found.misreadsJson === 1,
  });
}
