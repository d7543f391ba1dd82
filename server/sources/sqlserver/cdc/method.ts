import { qualifiedName, type TableName } from '@/server/changes/table';
import type { Position } from '@/server/changes/token';
import type { Check } from '@/server/checks';
import { listTables, openSnapshotView, readDatabaseFacts, requireTable } from '@/server/databases/sqlserver/catalog';
import { TailraceError } from '@/server/errors';
import { tableIdOf } from '@/server/sources/change-tables/layouts';
import type { CaptureMethod, Follower, LoadableTable } from '@/server/sources/change-tables/method';
import { waitFor } from '@/server/sources/change-tables/waiting';
import { type Session, type Sessions, unlessRefused } from '@/server/sources/driver/session';
import { buildShape, chosenColumns } from '@/server/sources/driver/tables';
import type { CapturedTable, Notify, SourceSpec, TableSelection } from '@/server/sources/source';
import { loadable } from '@/server/sources/sqlserver/common';
import { CAPTURE_JOB, catchUp, readCaptured } from './capture-job';
import { checkCdc } from './checks';
import { CdcFollower } from './follower';
import { enableSql, readInstanceColumns, readInstances } from './instances';

/** SQL Server's own change data capture. A DBA enables it on each table, and Tailrace only reads. */
export class CdcMethod implements CaptureMethod {
  constructor(
    readonly spec: SourceSpec,
    readonly sessions: Sessions,
    readonly pollMs: number,
  ) {}

  async identity(): Promise<string> {
    const { family, name } = await readDatabaseFacts(this.sessions);
    return `sqlserver:${family}:${name}`;
  }

  listTables(): Promise<TableName[]> {
    return listTables(this.sessions);
  }

  check(tables: TableSelection[]): Promise<Check[]> {
    return checkCdc(this.sessions, tables);
  }

  /** A table with no capture instance is described as it would be captured. */
  async table(selection: TableSelection): Promise<LoadableTable> {
    const table = await requireTable(this.sessions, selection);
    const instances = (await readDatabaseFacts(this.sessions)).cdcEnabled ? await readInstances(this.sessions) : [];
    const instance = instances.findLast(({ sourceId }) => sourceId === table.objectId);
    const { ids, columns } = instance
      ? await readInstanceColumns(this.sessions, table, instance)
      : { ids: [], columns: table.columns.filter(({ computed }) => !computed) };
    const chosen = chosenColumns(selection, columns);
    const tableId = tableIdOf(`${table.objectId}`, selection, ids);
    return loadable(table, chosen, buildShape(table, chosen, { ...this.spec, database: 'sqlserver', tableId }));
  }

  /** A new instance holds nothing until the job has reached its start. */
  async enable(tables: TableSelection[], notify: Notify): Promise<void> {
    await waitFor({ ...CAPTURE_JOB, pollMs: this.pollMs, notify }, async () => {
      const [instances, captured] = [await readInstances(this.sessions), await this.captured()];
      const started = tables.map((table) => {
        const instance = instances.findLast(
          (found) => found.sourceSchema === table.schema && found.sourceName === table.name,
        );
        if (instance) return instance.low !== null && instance.low <= captured;
        throw new TailraceError('prerequisite', `CDC is not enabled on ${qualifiedName(table)}.`, enableSql(table));
      });
      return started.every(Boolean) || captured;
    });
  }

  captured(): Promise<Position> {
    return readCaptured(this.sessions);
  }

  catchUp(notify?: Notify): Promise<Position> {
    return catchUp(this.sessions, { pollMs: this.pollMs, notify });
  }

  follow(tables: CapturedTable[]): Follower {
    return new CdcFollower(this.spec, this.sessions, tables);
  }

  openStableView(table: TableName): Promise<Session | undefined> {
    return openSnapshotView(this.sessions, table);
  }

  /** Known only if the user may read it in msdb. */
  async retentionMs(): Promise<number | undefined> {
    const job = this.sessions.queryOne<{ minutes: number }>(
      `SELECT CONVERT(float, retention) AS [minutes] FROM msdb.dbo.cdc_jobs WHERE database_id = DB_ID() AND job_type = N'cleanup'`,
    );
    const minutes = (await unlessRefused(job))?.minutes;
    return minutes && minutes * 60_000;
  }

  close(): Promise<void> {
    return this.sessions.close();
  }
}
