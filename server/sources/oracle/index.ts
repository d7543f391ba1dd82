import type { ChangeStream } from '@/server/changes/change-stream';
import type { TableName, TableShape } from '@/server/changes/table';
import type { Checkpoint, Position } from '@/server/changes/token';
import type { Check } from '@/server/checks';
import { listTables } from '@/server/databases/oracle/catalog';
import { type OracleAddress, parseOracleUrl } from '@/server/databases/oracle/connection-url';
import { loadBlocks, readRows } from '@/server/sources/driver/load';
import { pollingStream } from '@/server/sources/driver/polling';
import type { Session } from '@/server/sources/driver/session';
import type {
  Snapshot,
  SnapshotPart,
  Source,
  SourceHealth,
  SourceSpec,
  StreamOptions,
  TableSelection,
} from '@/server/sources/source';
import { checkOracle } from './checks';
import { flashback, OracleDatabase } from './database';
import { requireLog } from './logs';
import { checkpointAt, currentScn, positionThrough, readHorizon, resumeScn } from './positions';
import { RedoPoller } from './stream';

async function connectDriver(address: OracleAddress): Promise<Session> {
  return (await import('@/server/databases/oracle/driver')).connectOracle(address);
}

/** Reads redo through LogMiner. Oracle keeps nothing for a reader, so there is nothing to create or to remove. */
export class OracleSource implements Source {
  readonly #database: OracleDatabase;
  readonly #memoryBytes?: number;

  /** `memoryBytes` is what open transactions may take before they go to disk. */
  constructor(spec: SourceSpec, connect = connectDriver, memoryBytes?: number) {
    const address = parseOracleUrl(spec.url);
    this.#database = new OracleDatabase(spec, address, () => connect(address));
    this.#memoryBytes = memoryBytes;
  }

  async instance(): Promise<string> {
    return `oracle:${(await this.#database.facts()).databaseId}`;
  }

  async listTables(): Promise<(TableName & { byPattern: boolean })[]> {
    return (await listTables(this.#database.sessions)).map((table) => ({ ...table, byPattern: true }));
  }

  check(tables: TableSelection[]): Promise<Check[]> {
    return checkOracle(this.#database, tables);
  }

  async describe(selections: TableSelection[]): Promise<TableShape[]> {
    return (await this.#layouts(selections)).map(({ shape }) => shape);
  }

  addTables(): Promise<Checkpoint> {
    return this.#now();
  }

  async removeTables(): Promise<void> {}

  createReader(): Promise<Checkpoint> {
    return this.#now();
  }

  async verifyReader(_readerId: string, origin: Checkpoint): Promise<void> {
    resumeScn(origin, await this.#database.facts());
  }

  async readerHealth(_readerId: string, from: Checkpoint): Promise<SourceHealth> {
    const server = await this.#database.facts();
    await requireLog(this.#database.sessions, server, resumeScn(from, server));
    return { warnings: [] };
  }

  async dropReader(): Promise<void> {}

  async dropCapture(): Promise<void> {}

  async currentPosition(): Promise<Position> {
    return positionThrough(await currentScn(this.#database.sessions));
  }

  stream(options: StreamOptions): ChangeStream {
    const database = this.#database;
    const open = async () => new RedoPoller(database, await database.facts(), options, this.#memoryBytes);
    return pollingStream(open, options, database.address.pollMs);
  }

  async snapshot(selections: TableSelection[]): Promise<Snapshot> {
    const { sessions } = this.#database;
    const horizon = await readHorizon(sessions);
    const parts = (await this.#layouts(selections)).map(({ table, shape, chosen }): SnapshotPart => {
      const { sql, reader } = flashback(table, chosen, horizon.scn);
      const read = () => loadBlocks(shape, readRows(shape, reader, sessions.scan(sql)));
      return { shape, estimatedRows: table.estimatedRows, read };
    });
    return { checkpoint: checkpointAt(horizon, await this.#database.facts()), parts, close: async () => {} };
  }

  close(): Promise<void> {
    return this.#database.sessions.close();
  }

  async #now(): Promise<Checkpoint> {
    return checkpointAt(await readHorizon(this.#database.sessions), await this.#database.facts());
  }

  async #layouts(selections: TableSelection[]) {
    const database = this.#database;
    const server = await database.facts();
    return Promise.all(
      selections.map(async (selection) => {
        const table = await database.table(selection, server);
        return { table, ...database.layoutOf(selection, table) };
      }),
    );
  }
}
