import { qualifiedName, type TableName } from '@/server/changes/table';
import type { Position } from '@/server/changes/token';
import type { Check } from '@/server/checks';
import { findTable, listTables } from '@/server/databases/db2/catalog';
import { TailraceError, toProblem } from '@/server/errors';
import { tableIdOf } from '@/server/sources/change-tables/layouts';
import type { CaptureMethod, Follower, LoadableTable } from '@/server/sources/change-tables/method';
import { waitFor } from '@/server/sources/change-tables/waiting';
import { quoteName, quoteTable, type Sessions } from '@/server/sources/driver/session';
import { buildShape, chosenColumns, RowReader } from '@/server/sources/driver/tables';
import type { CapturedTable, Notify, SourceSpec, TableSelection } from '@/server/sources/source';
import { checkDb2 } from './checks';
import { CAPTURE_FIX, type Control, isNamed, type Registration } from './control-tables';
import { Db2Follower } from './follower';
import { PruningHolds } from './holds';
import { readRegisteredTable, registerFix } from './registered-table';

const LOCK_SECONDS = 1;

/** The CD tables of IBM's SQL Replication, on any of the three platforms. A DBA registers each table. */
export class Db2Method implements CaptureMethod {
  readonly sessions: Sessions;
  readonly pollMs: number;
  readonly holds: PruningHolds;

  constructor(
    readonly spec: SourceSpec,
    readonly control: Control,
  ) {
    this.sessions = control.sessions;
    this.pollMs = control.address.pollMs;
    this.holds = new PruningHolds(control, spec.captureId);
  }

  /** New control tables start a new history, and so do wider positions. */
  async identity(): Promise<string> {
    const { dialect, address } = this.control;
    const server = await this.sessions.queryOne<{ name: string }>(
      'SELECT RTRIM(CURRENT SERVER) AS "name" FROM SYSIBM.SYSDUMMY1',
    );
    const register = await findTable(this.sessions, dialect, {
      schema: address.captureSchema,
      name: 'IBMSNAP_REGISTER',
    });
    const width = register?.columns.find(({ name }) => name === 'SYNCHPOINT')?.nativeType;
    return ['db2', server!.name, address.captureSchema, register?.created, width].join(':');
  }

  /** Without Capture's own tables. */
  async listTables(): Promise<TableName[]> {
    const { dialect, address } = this.control;
    const tables = await listTables(this.sessions, dialect);
    const hasRegister = tables.some(isNamed({ schema: address.captureSchema, name: 'IBMSNAP_REGISTER' }));
    const registrations = hasRegister ? await this.control.registrations() : [];
    const cdTables = new Set(
      registrations.map(({ cdSchema, cdName }) => qualifiedName({ schema: cdSchema, name: cdName })),
    );
    return tables.filter((table) => !table.name.startsWith('IBMSNAP_') && !cdTables.has(qualifiedName(table)));
  }

  check(tables: TableSelection[]): Promise<Check[]> {
    return checkDb2(this.control, tables);
  }

  async table(selection: TableSelection): Promise<LoadableTable> {
    const registration = (await this.control.registrations()).find(isNamed(selection));
    const table = await readRegisteredTable(this.control, selection, registration);
    const chosen = chosenColumns(selection, table.columns);
    const tableId = tableIdOf(
      table.identity,
      selection,
      table.columns.map(({ name }) => name),
    );
    return {
      shape: buildShape(table, chosen, { ...this.spec, database: 'db2', tableId }),
      estimatedRows: table.estimatedRows,
      scan() {
        const reader = new RowReader(table, chosen, quoteName);
        return { reader, sql: `SELECT ${reader.list} FROM ${quoteTable(table)} FOR READ ONLY WITH CS` };
      },
    };
  }

  /** Capture records nothing for a registration until a subscriber has signalled it to start. */
  async enable(tables: TableSelection[], notify: Notify): Promise<void> {
    const isCapturing = ({ state, low }: Registration) => state === 'A' && low !== null;
    const registrations = await this.#registrations(tables);
    const mapIds = await this.holds.addTables(registrations);
    for (const [at, registration] of registrations.entries()) {
      if (!isCapturing(registration)) await this.control.signal('CMD', 'CAPSTART', mapIds[at]!);
    }
    await this.catchUp(notify);
    const idle = (await this.#registrations(tables)).find((registration) => !isCapturing(registration));
    if (idle) {
      const message = `Capture did not start on ${qualifiedName(idle)}, or gave it no CD_OLD_SYNCHPOINT to find gaps by.`;
      throw new TailraceError(
        'prerequisite',
        message,
        `Set the registration's STATE to 'I' and try again. ${CAPTURE_FIX}`,
      );
    }
    await this.#awaitEarlierWriters(tables, notify);
  }

  captured(): Promise<Position> {
    return this.control.captured();
  }

  catchUp(notify?: Notify): Promise<Position> {
    return this.control.catchUp(notify);
  }

  follow(tables: CapturedTable[], readerId: string): Follower {
    return new Db2Follower(this.spec, this.control, this.holds, tables, readerId);
  }

  async retentionMs(): Promise<number | undefined> {
    const minutes = await this.control.retentionMinutes();
    return minutes && minutes * 60_000;
  }

  close(): Promise<void> {
    return this.sessions.close();
  }

  async #registrations(tables: TableName[]): Promise<Registration[]> {
    const all = await this.control.registrations();
    return tables.map((table) => {
      const registration = all.find(isNamed(table));
      if (registration) return registration;
      throw new TailraceError(
        'prerequisite',
        `${qualifiedName(table)} is not registered with Capture.`,
        registerFix(table),
      );
    });
  }

  /** What a transaction wrote before Capture started is in no CD table. The lock goes as soon as it is granted. */
  async #awaitEarlierWriters(tables: TableName[], notify: Notify): Promise<void> {
    const session = await this.sessions.open();
    try {
      // The other platforms wait for as long as their own settings say.
      if (this.control.address.platform === 'luw') await session.query(`SET CURRENT LOCK TIMEOUT ${LOCK_SECONDS}`);
      for (const table of tables) {
        const process = `the open transactions on ${qualifiedName(table)}`;
        await waitFor({ process, fix: 'End them, or try at a quieter time.', pollMs: this.pollMs, notify }, () =>
          session.query(`LOCK TABLE ${quoteTable(table)} IN SHARE MODE`).then(
            () => true,
            (error) => (toProblem(error).code === 'busy' ? 'locked' : Promise.reject(error as Error)),
          ),
        );
      }
    } finally {
      await session.close();
    }
  }
}
