import { mkdirSync, writeFileSync } from 'node:fs';
import { RecordKind } from '@/server/changes/block';
import { BlockBuilder } from '@/server/changes/block-builder';
import { writeRow } from '@/server/changes/row';
import type { TableShape } from '@/server/changes/table';
import type { Checkpoint } from '@/server/changes/token';
import type { LogFolder } from '@/server/log/folder';
import { encodeChecked, encodeFileHeader, frameHeader, totalLength } from '@/server/log/format';
import { Tally } from '@/server/log/tally';

const shape: TableShape = {
  schema: 'past',
  name: 'events',
  database: 'postgres',
  tableId: '0',
  columns: [{ id: 1, name: 'id', type: { kind: 'text' }, nativeType: 'text', nullable: false }],
  key: [0],
  primaryKey: [0],
  fullImages: false,
};

/** File n of a long log holds one UOW, at position n and n milliseconds after `startMs`. */
export const positionOf = (number: number) => number.toString(16).toUpperCase().padStart(16, '0');

/** Writes many small closed files without a Logger, which would spend minutes on their fsyncs. They end at `end`. */
export function writeLongLog(folder: LogFolder, files: number, startMs: number, end: Checkpoint): void {
  mkdirSync(folder.path, { recursive: true });
  const [builder, tally, restart] = [new BlockBuilder(), new Tally(), Buffer.from(end.restart, 'hex')];
  for (let number = 1; number <= files; number++) {
    const timeUs = BigInt(startMs + number) * 1000n;
    builder.shape(0, shape);
    builder.begin(Buffer.from(positionOf(number), 'hex'), restart, timeUs, String(number));
    builder.startChange(RecordKind.Insert, 0);
    builder.startAfter();
    writeRow(builder.out, [String(number)]);
    builder.endChange();
    builder.commit(restart);
    if (number === files) builder.progress(end, timeUs);
    builder.flush();

    const block = builder.ready.pop()!;
    const header = {
      captureId: folder.captureId,
      number,
      start: { ...end, position: positionOf(number - 1) },
      openedAtMs: startMs,
    };
    const parts = [encodeFileHeader(header), frameHeader([block.bytes], 1, block.end!.offset), block.bytes];
    tally.startFile(header, 0);
    tally.placed(tally.add(block), totalLength(parts));
    writeFileSync(folder.pathOf(number), Buffer.concat(parts));
    writeFileSync(folder.pathOf(number, 'seal'), encodeChecked({ ...tally.entry(), closedAtMs: startMs }));
  }
}
