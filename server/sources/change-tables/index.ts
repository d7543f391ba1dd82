import type { ChangeStream } from '@/server/changes/change-stream';
import type { TableName, TableShape } from '@/server/changes/table';
import type { Checkpoint, Position } from '@/server/changes/token';
import type { Check } from '@/server/checks';
import { pollingStream } from '@/server/sources/driver/polling';
import { gap } from '@/server/sources/gap';
import type { Notify, Snapshot, Source, SourceHealth, StreamOptions, TableSelection } from '@/server/sources/source';
import { digestOf } from './layouts';
import type { CaptureMethod } from './method';
import { openSnapshot } from './snapshot';
import { ChangeTablePoller } from './stream';

/** A source that polls change tables and merges them by commit. */
export class ChangeTableSource implements Source {
  readonly #method: CaptureMethod;

  constructor(method: CaptureMethod) {
    this.#method = method;
  }

  instance(): Promise<string> {
    return this.#method.identity();
  }

  async listTables(): Promise<(TableName & { byPattern: boolean })[]> {
    return (await this.#method.listTables()).map((table) => ({ ...table, byPattern: true }));
  }

  check(tables: TableSelection[]): Promise<Check[]> {
    return this.#method.check(tables);
  }

  describe(tables: TableSelection[]): Promise<TableShape[]> {
    return Promise.all(tables.map(async (table) => (await this.#method.table(table)).shape));
  }

  async addTables(tables: TableSelection[], notify: Notify): Promise<Checkpoint> {
    if (tables.length === 0) return this.#checkpoint(await this.#method.captured());
    await this.#method.enable(tables, notify);
    return this.#checkpoint(await this.#method.catchUp(notify));
  }

  async removeTables(tables: TableName[]): Promise<void> {
    await this.#method.holds?.dropTables(tables);
  }

  async createReader(readerId: string): Promise<Checkpoint> {
    await this.#method.holds?.create(readerId);
    return this.#checkpoint(await this.#method.captured());
  }

  async verifyReader(readerId: string, origin: Checkpoint): Promise<void> {
    if (!origin.restart.endsWith(digestOf(await this.#method.identity()))) {
      throw gap('This is not the database, or not the capture method, with which capture began.');
    }
    await this.#method.holds?.verify(readerId);
  }

  async readerHealth(readerId: string, from: Checkpoint): Promise<SourceHealth> {
    await this.verifyReader(readerId, from);
    return this.#method.follow([], readerId).tend();
  }

  async dropReader(readerId: string): Promise<void> {
    await this.#method.holds?.drop(readerId);
  }

  async dropCapture(): Promise<void> {
    await this.#method.holds?.dropAll();
  }

  logRetentionMs(): Promise<number | undefined> {
    return this.#method.retentionMs();
  }

  currentPosition(): Promise<Position> {
    return this.#method.catchUp();
  }

  stream(options: StreamOptions): ChangeStream {
    const open = async () => {
      await this.verifyReader(options.readerId, options.from);
      return new ChangeTablePoller(this.#method, options);
    };
    return pollingStream(open, options, this.#method.pollMs);
  }

  async snapshot(tables: TableSelection[], lanes: number, notify: Notify): Promise<Snapshot> {
    const identity = digestOf(await this.#method.identity());
    const { position, ...snapshot } = await openSnapshot(this.#method, tables, lanes, notify);
    return { checkpoint: { position, restart: position + identity }, ...snapshot };
  }

  close(): Promise<void> {
    return this.#method.close();
  }

  async #checkpoint(position: Position): Promise<Checkpoint> {
    return { position, restart: position + digestOf(await this.#method.identity()) };
  }
}
