import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { Installation } from '@/demo/installation';
import { isChange } from '@/server/changes/block';
import { BlockCursor } from '@/server/changes/block-cursor';
import { readRow } from '@/server/changes/row';
import { LogFolder } from '@/server/log/folder';
import { findLogEnd, LogReader } from '@/server/log/reader';
import { measureTailrace, type Usage } from './measure';
import { type Bench, memoryResult } from './suite';

/** These take an installation with one group, `source`. */
export function runLogger(tailrace: Installation): Promise<Usage> {
  return measureTailrace(tailrace, 'logger', 'run', 'source', '--until-end');
}

export async function forEachLogged({ home }: Installation, use: (change: BlockCursor) => void): Promise<void> {
  const [captureId = ''] = await readdir(join(home, 'logs'));
  const folder = new LogFolder(join(home, 'logs', captureId), captureId);
  const until = await findLogEnd(folder, 'closed');
  const cursor = new BlockCursor();
  for await (const { bytes } of new LogReader(folder, { until, signal: new AbortController().signal })) {
    for (cursor.open(bytes); cursor.next();) if (isChange(cursor.kind)) use(cursor);
  }
}

/** The backlog is one transaction, of inserts with the ids from 1 up. */
export async function logOneTransaction(bench: Bench, source: string, tailrace: Installation, rows: number) {
  const { seconds, childPeakMegabytes } = await runLogger(tailrace);
  let count = 0;
  await forEachLogged(tailrace, ({ bytes, after }) => {
    if (readRow(bytes, after)[0] !== String(++count)) throw new Error(`Row ${count} is wrong.`);
  });
  if (count !== rows) throw new Error(`The log holds ${count} of ${rows} rows.`);
  const detail = `${rows} rows in ${seconds.toFixed(1)} s`;
  bench.report(memoryResult(`${source} Logger, one transaction`, childPeakMegabytes, detail));
}
