import { type Block, RECORD_HEADER_BYTES, RecordKind } from '@/server/changes/block';
import { readUint32 } from '@/server/changes/byte-writer';

/** Cuts a block so that each UOW with a Shape in it comes first in its part. */
export function* splitBeforeShapes({ bytes, backlog }: Block): Generator<Omit<Block, 'end'>> {
  let [partStart, boundaryEnd] = [0, 0];
  for (let at = 0, next; at < bytes.length; at = next) {
    const kind = bytes[at];
    next = at + RECORD_HEADER_BYTES + readUint32(bytes, at + 1);
    if (kind === RecordKind.Commit || kind === RecordKind.Progress) {
      boundaryEnd = next;
    } else if (kind === RecordKind.Shape && boundaryEnd > partStart) {
      yield { bytes: bytes.subarray(partStart, boundaryEnd), backlog: true };
      partStart = boundaryEnd;
    }
  }
  yield { bytes: bytes.subarray(partStart), backlog };
}
