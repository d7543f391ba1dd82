import type { ChangeStream } from '@/server/changes/change-stream';
import type { TableName, TableShape } from '@/server/changes/table';
import type { Checkpoint, Position } from '@/server/changes/token';
import type { Check } from '@/server/checks';
import { instanceOf, SessionSet } from '@/server/databases/mysql/session';
import type {
  Notify,
  Snapshot,
  Source,
  SourceHealth,
  SourceSpec,
  StreamOptions,
  TableSelection,
} from '@/server/sources/source';
import { isSchemaChangeTable } from './captured-tables';
import { ExpiryMargin } from './expiry-margin';
import { placeOf, readBinlogEnd, verifyHistory } from './history';
import { checkpointAt, parseRestart, positionOf } from './positions';
import { checkServer, checkVersion, expirySeconds, readSettings } from './server-checks';
import { requireTables, shapeFromCatalog } from './shapes';
import { openSnapshot } from './snapshot';
import { MysqlStream } from './stream';
import { checkTables } from './table-checks';

/** MySQL or MariaDB. The server logs every table and keeps nothing for a reader, so there is nothing to create or drop. */
export class MysqlSource implements Source {
  readonly #spec: SourceSpec;
  readonly #sessions: SessionSet;

  constructor(spec: SourceSpec) {
    this.#spec = spec;
    this.#sessions = new SessionSet(spec.url);
  }

  async instance(): Promise<string> {
    return instanceOf(await this.#sessions.shared());
  }

  async listTables(): Promise<(TableName & { byPattern: boolean })[]> {
    const tables = await (
      await this.#sessions.shared()
    ).query<TableName & { kind: string }>(`
      SELECT TABLE_SCHEMA AS \`schema\`, TABLE_NAME AS name, TABLE_TYPE AS kind FROM information_schema.TABLES
      WHERE TABLE_SCHEMA NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema') ORDER BY 1, 2`);
    return tables.map(({ schema, name, kind }) => ({
      schema,
      name,
      byPattern: kind !== 'VIEW' && kind !== 'SEQUENCE' && !isSchemaChangeTable(name),
    }));
  }

  async check(tables: TableSelection[]): Promise<Check[]> {
    const session = await this.#sessions.shared();
    const version = checkVersion(session.server);
    if (version.result === 'failed') return [version];
    const settings = await readSettings(session);
    return [
      version,
      ...(await checkServer(this.#sessions, settings, tables)),
      ...(await checkTables(session, settings, tables)),
    ];
  }

  async describe(selections: TableSelection[]): Promise<TableShape[]> {
    const tables = await requireTables(await this.#sessions.shared(), selections);
    return tables.map((table, at) => shapeFromCatalog(selections[at]!, table, this.#spec.images));
  }

  async addTables(tables: TableSelection[]): Promise<Checkpoint> {
    await requireTables(await this.#sessions.shared(), tables);
    return this.createReader();
  }

  async removeTables(): Promise<void> {}

  async createReader(): Promise<Checkpoint> {
    return checkpointAt(await placeOf(this.#sessions, await readBinlogEnd(await this.#sessions.shared())));
  }

  async verifyReader(_readerId: string, origin: Checkpoint): Promise<void> {
    await verifyHistory(this.#sessions, await this.#sessions.shared(), parseRestart(origin.restart));
  }

  readerHealth(_readerId: string, from: Checkpoint): Promise<SourceHealth> {
    return new ExpiryMargin(this.#sessions).measure(from);
  }

  async logRetentionMs(): Promise<number | undefined> {
    return expirySeconds(await readSettings(await this.#sessions.shared())) * 1000 || undefined;
  }

  async dropReader(): Promise<void> {}

  async dropCapture(): Promise<void> {}

  async currentPosition(): Promise<Position> {
    return positionOf(await readBinlogEnd(await this.#sessions.shared()));
  }

  stream(options: StreamOptions): ChangeStream {
    return new MysqlStream(this.#sessions, this.#spec, options);
  }

  snapshot(tables: TableSelection[], lanes: number, notify: Notify): Promise<Snapshot> {
    return openSnapshot(this.#sessions, this.#spec, tables, lanes, notify);
  }

  close(): Promise<void> {
    return this.#sessions.close();
  }
}
