import { type Block, RecordKind } from '@/server/changes/block';
import { BlockCursor } from '@/server/changes/block-cursor';
import { qualifiedName } from '@/server/changes/table';
import { TailraceError } from '@/server/errors';
import type { RowBatch, SqlConnection } from './dialect';
import { isRefusal } from './planner';
import type { Route } from './tables';

/** Writes one snapshot part. */
export async function loadPart(
  connection: SqlConnection,
  { writer, guard }: Route,
  blocks: AsyncIterable<Block>,
): Promise<void> {
  const cursor = new BlockCursor();
  // A driver passes on what its input threw as a failure of its own.
  let inputFailure: { error: unknown } | undefined;
  const failed = (error: unknown) => (inputFailure ??= { error }).error;

  const batchOf = ({ bytes }: Block): RowBatch => {
    return (visit) => {
      try {
        for (cursor.open(bytes); cursor.next();) {
          if (cursor.kind !== RecordKind.Insert) continue;
          const changed = guard?.inspect(bytes, cursor.after);
          visit(changed ?? bytes, changed ? 0 : cursor.after);
        }
      } catch (error) {
        throw failed(error);
      }
    };
  };
  async function* batches() {
    try {
      for await (const block of blocks) yield batchOf(block);
    } catch (error) {
      throw failed(error);
    }
  }

  try {
    await writer.load(connection, batches());
  } catch (error) {
    if (inputFailure) throw inputFailure.error;
    if (!isRefusal(error)) throw error;
    throw new TailraceError(
      'change-refused',
      `The target refuses a row in the load of ${qualifiedName(writer.shape)}: ${error.message}`,
      error.fix ?? 'Correct the target table and start the extraction again.',
    );
  }
}
