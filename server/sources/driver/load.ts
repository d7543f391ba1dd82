import { type Block, RecordKind } from '@/server/changes/block';
import type { CellValue } from '@/server/changes/row';
import type { TableShape } from '@/server/changes/table';
import { ChangeWriter } from './change-writer';
import { placed } from './faults';
import type { Cell } from './session';
import type { RowReader } from './tables';

export type RowBatches = AsyncIterable<CellValue[][]> | Iterable<CellValue[][]>;

export async function* readRows(
  shape: TableShape,
  reader: RowReader,
  batches: AsyncIterable<Cell[][]>,
): AsyncGenerator<CellValue[][]> {
  try {
    for await (const rows of batches) yield rows.map((row) => reader.read(row));
  } catch (error) {
    throw placed(error, shape, 'for its load');
  }
}

/** A snapshot part: a Shape, then the rows as inserts. */
export async function* loadBlocks(shape: TableShape, batches: RowBatches): AsyncGenerator<Block> {
  const writer = new ChangeWriter();
  const route = { handle: 0, shape };
  writer.announce(route);
  for await (const rows of batches) {
    for (const row of rows) writer.write(route, RecordKind.Insert, undefined, row);
    yield* writer.builder.ready.splice(0);
  }
  writer.builder.finish();
  yield* writer.builder.ready;
}
