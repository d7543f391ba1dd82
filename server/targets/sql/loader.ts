import { type Block, RecordKind } from '@/server/changes/block';
import { BlockCursor, NO_ROW } from '@/server/changes/block-cursor';
import { TailraceError } from '@/server/errors';
import { noteGarbage } from '@/server/garbage';
import type { PartMark } from '@/server/targets/target';
import type { RowBatch, RowEdit, SqlConnection } from './dialect';
import type { LoadedParts } from './loaded-parts';
import { isRefusal } from './planner';
import type { Route } from './tables';

/** Writes one snapshot part. */
export class PartLoad {
  /** A driver passes on what its input threw as a failure of its own. */
  #inputFailure?: { error: unknown };

  constructor(
    readonly connection: SqlConnection,
    readonly route: Route,
    readonly parts: LoadedParts,
  ) {}

  fromBlocks(blocks: AsyncIterable<Block>, part?: PartMark): Promise<void> {
    return this.#commit(part, () => this.route.writer.load(this.connection, this.#batches(blocks), part?.whole));
  }

  /** Returns false, having read nothing, if the table needs its rows as blocks. */
  async fromBinary(data: AsyncIterable<Buffer>, part?: PartMark): Promise<boolean> {
    const { loadBinary } = this.route.writer;
    if (!loadBinary || this.route.guard) return false;
    const watched = this.#watched(data, (bytes) => (noteGarbage(bytes.length), bytes));
    await this.#commit(part, () => loadBinary(this.connection, watched));
    return true;
  }

  /** Replaces any row that has the same key. */
  merge(blocks: AsyncIterable<Block>): Promise<void> {
    return this.#commit(undefined, async () => {
      for await (const batch of this.#batches(blocks)) {
        const rows: Omit<RowEdit, 'operation'>[] = [];
        batch((bytes, row) =>
          rows.push({ oldBytes: bytes, oldRow: row, newBytes: bytes, newRow: row, movesKey: false }),
        );
        if (rows.length === 0) continue;
        await this.#run(rows.map((row) => ({ ...row, operation: RecordKind.Delete, newRow: NO_ROW })));
        await this.#run(rows.map((row) => ({ ...row, operation: RecordKind.Insert, oldRow: NO_ROW })));
      }
    });
  }

  #run(edits: RowEdit[]): Promise<number> {
    return this.route.writer.encode({ operation: edits[0]!.operation, edits, columns: [] })(this.connection);
  }

  async #commit(part: PartMark | undefined, write: () => Promise<void>): Promise<void> {
    await this.connection.control('BEGIN');
    await write().catch(this.#explain);
    if (part) await this.parts.note(part.id);
    await this.connection.control('COMMIT').catch(this.#explain);
  }

  #batches(blocks: AsyncIterable<Block>): AsyncIterable<RowBatch> {
    const cursor = new BlockCursor();
    const { guard } = this.route;
    const batchOf = ({ bytes }: Block): RowBatch => {
      noteGarbage(bytes.length);
      return (visit) => {
        try {
          for (cursor.open(bytes); cursor.next();) {
            if (cursor.kind !== RecordKind.Insert) continue;
            const changed = guard?.inspect(bytes, cursor.after);
            visit(changed ?? bytes, changed ? 0 : cursor.after);
          }
        } catch (error) {
          this.#inputFailure = { error };
          throw error;
        }
      };
    };
    return this.#watched(blocks, batchOf);
  }

  async *#watched<From, To>(input: AsyncIterable<From>, convert: (item: From) => To): AsyncGenerator<To> {
    // A driver that fails throws its own error into this generator, at the yield.
    let reading = true;
    try {
      for await (const item of input) {
        reading = false;
        yield convert(item);
        reading = true;
      }
    } catch (error) {
      if (reading) this.#inputFailure = { error };
      throw error;
    }
  }

  readonly #explain = (error: unknown): never => {
    if (this.#inputFailure) throw this.#inputFailure.error;
    if (!isRefusal(error)) throw error;
    throw new TailraceError(
      'change-refused',
      `The target refuses a row in the load of ${this.route.name}: ${error.message}`,
      error.fix ?? 'Correct the target table and start the extraction again.',
    );
  };
}
