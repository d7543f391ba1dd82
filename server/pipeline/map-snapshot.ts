import { type Block, isChange } from '@/server/changes/block';
import { BlockCursor } from '@/server/changes/block-cursor';
import type { Checkpoint } from '@/server/changes/token';
import type { CompiledMapping } from '@/server/mapping/extraction-map';
import { BlockRewriter } from './block-rewriter';

/**
 * A snapshot part's rows as the target gets them: the mapped Shape, then inserts. Each block gives one, which is empty
 * if a filter leaves nothing of it.
 */
export async function* mapSnapshotBlocks(
  blocks: AsyncIterable<Block>,
  { shape, mapper }: CompiledMapping,
  checkpoint: Checkpoint,
): AsyncIterable<Block> {
  const [cursor, rewriter] = [new BlockCursor(), new BlockRewriter()];
  const uow = { ...checkpoint, id: '', user: '', commitTimeUs: BigInt(Date.now()) * 1000n, load: true as const };
  const loadUow = () => uow;
  for await (const { bytes } of blocks) {
    for (cursor.open(bytes); cursor.next();) {
      if (!isChange(cursor.kind)) rewriter.shape(cursor.handle, shape);
      else if (!mapper || mapper.accept(cursor)) rewriter.change(cursor, mapper, loadUow);
    }
    yield rewriter.take();
  }
}
