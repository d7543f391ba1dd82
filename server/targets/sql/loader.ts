import { type Block, RecordKind } from '@/server/changes/block';
import { BlockCursor } from '@/server/changes/block-cursor';
import { TailraceError } from '@/server/errors';
import type { RowBatch, SqlConnection } from './dialect';
import { noteGarbage } from '@/server/targets/garbage';
import { isRefusal } from './planner';
import type { Route } from './tables';

/** Writes one snapshot part. */
export class PartLoad {
  /** A driver passes on what its input threw as a failure of its own. */
  #inputFailure?: { error: unknown };

  constructor(
    readonly connection: SqlConnection,
    readonly route: Route,
  ) {}

  async fromBlocks(blocks: AsyncIterable<Block>): Promise<void> {
    const cursor = new BlockCursor();
    const { writer, guard } = this.route;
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
    await writer.load(this.connection, this.#watched(blocks, batchOf)).catch(this.#explain);
  }

  /** Returns false, having read nothing, if the table needs its rows as blocks. */
  async fromBinary(data: AsyncIterable<Buffer>): Promise<boolean> {
    const { loadBinary } = this.route.writer;
    if (!loadBinary || this.route.guard) return false;
    await loadBinary(
      this.connection,
      this.#watched(data, (bytes) => bytes),
    ).catch(this.#explain);
    return true;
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
