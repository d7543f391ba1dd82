import { type Block, isChange, OPERATION_NAMES, RecordKind } from '@/server/changes/block';
import { BlockCursor, NO_ROW, type Uow } from '@/server/changes/block-cursor';
import { readImage, type RowImage } from '@/server/changes/row';
import { qualifiedName } from '@/server/changes/table';
import { type SequenceToken, sequenceToken } from '@/server/changes/token';
import { findLogEnd, LogReader } from '@/server/log/reader';
import { type Actor, authorize } from './actor';
import { audit } from './audit';
import { requireGroup } from './groups';
import { logOf } from './hosts/logs';

export interface DumpedChange {
  table: string;
  op: (typeof OPERATION_NAMES)[keyof typeof OPERATION_NAMES];
  sequence: SequenceToken;
  uow: string;
  before: RowImage | null;
  after: RowImage | null;
}

/** Everything that a group's log holds now, a block's worth at a time. */
export async function dumpLog(
  actor: Actor,
  groupName: string,
  signal: AbortSignal,
): Promise<AsyncGenerator<DumpedChange[]>> {
  authorize(actor, 'dba');
  const log = await logOf(await requireGroup(groupName));
  await audit(actor, 'view rows', `group ${groupName}`);
  return dumpBlocks(new LogReader(log, { until: await findLogEnd(log, 'open'), signal }));
}

export async function* dumpBlocks(blocks: AsyncIterable<Block>): AsyncGenerator<DumpedChange[]> {
  const cursor = new BlockCursor();
  let uow: Uow | undefined;
  for await (const { bytes } of blocks) {
    const changes: DumpedChange[] = [];
    const image = (row: number) => (row === NO_ROW ? null : readImage(cursor.shape, bytes, row));
    for (cursor.open(bytes); cursor.next();) {
      if (cursor.kind === RecordKind.Begin) uow = cursor.readUow();
      if (!isChange(cursor.kind)) continue;
      changes.push({
        table: qualifiedName(cursor.shape),
        op: OPERATION_NAMES[cursor.kind],
        sequence: sequenceToken(uow!.position, cursor.index),
        uow: uow!.id,
        before: image(cursor.before),
        after: image(cursor.after),
      });
    }
    yield changes;
  }
}
