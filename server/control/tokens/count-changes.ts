import { isChange, readBoundary, RecordKind } from '@/server/changes/block';
import { qualifiedName, type TableShape } from '@/server/changes/table';
import { type SequenceToken, sequenceToken, splitToken, tokenThrough } from '@/server/changes/token';
import type { LogFiles } from '@/server/log/files';
import { scanRecords } from '@/server/log/seek';

/** The changes after `low`, up to and including `high`. */
export interface TokenRange {
  low: SequenceToken;
  high: SequenceToken;
}

/** Counts each table's logged changes within its range. Only files that a range ends in are read. */
export async function countChanges(folder: LogFiles, ranges: Map<string, TokenRange>): Promise<Map<string, number>> {
  const counts = new Map([...ranges.keys()].map((table) => [table, 0]));
  const add = (table: string, count: number) => counts.set(table, counts.get(table)! + count);
  const highest =
    [...ranges.values()]
      .map(({ high }) => splitToken(high).position)
      .sort()
      .at(-1) ?? '';

  for (const number of await folder.list()) {
    const seal = await folder.readSeal(number);
    if (seal && seal.start.position >= highest) break;
    const partly = new Map(seal ? [] : ranges);
    for (const [table, { inserts, updates, deletes, truncates }] of Object.entries(seal?.tables ?? {})) {
      const [range, start, end] = [
        ranges.get(table),
        tokenThrough(seal!.start.position),
        tokenThrough(seal!.end.position),
      ];
      if (!range || end <= range.low || start >= range.high) continue;
      if (start >= range.low && end <= range.high) add(table, inserts + updates + deletes + truncates);
      else partly.set(table, range);
    }
    if (partly.size === 0) continue;

    const names = new Map<TableShape, string>();
    let position = '';
    await scanRecords(folder, number, ({ kind, bytes, start, shape, index }) => {
      if (kind === RecordKind.Begin) position = readBoundary(bytes, start).position;
      if (kind === RecordKind.Shape) names.set(shape, qualifiedName(shape));
      const range = isChange(kind) && partly.get(names.get(shape)!);
      const token = range && sequenceToken(position, index);
      if (range && token && token > range.low && token <= range.high) add(names.get(shape)!, 1);
      return false;
    });
  }
  return counts;
}
