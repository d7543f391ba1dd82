import { expect, onTestFinished, test } from 'vitest';
import type { LogFolder } from '@/server/log/folder';
import { findLogEnd, LogReader } from '@/server/log/reader';
import { checkpointAt, Decoded, decodeStream, insert, shapeOf } from '@/tests/support/blocks';
import { newFolder, numbersOf, openWriter, orders, range, readLog } from './log';

function follow(folder: LogFolder, after: number) {
  const [stop, decoded] = [new AbortController(), new Decoded()];
  onTestFinished(() => stop.abort());
  const ended = (async () => {
    const reader = new LogReader(folder, { after: checkpointAt(after).position, signal: stop.signal });
    for await (const block of reader) decoded.add(block);
  })();
  const reaches = (last: number) => expect.poll(() => numbersOf(decoded).at(-1), { timeout: 30_000 }).toBe(last);
  return { decoded, ended, stop, reaches };
}

test('a reader that starts before the folder exists follows through switches and a crash, until aborted', async () => {
  const folder = await newFolder();
  const { decoded, ended, stop, reaches } = follow(folder, 0);
  const first = await openWriter(folder, { records: 7 });
  await first.writeUows(30);
  await reaches(30);
  const torn = first.stream.uow(range(1, 4).map((id) => insert(orders, { id, note: 'x'.repeat(400_000) })));
  await first.write(torn.take().slice(0, -1));
  await (await openWriter(folder, { records: 7 })).writeUows(30);
  await reaches(60);
  stop.abort();
  await ended;
  expect(decoded.changes.map(({ after }) => Number(after!.id))).toEqual(range(1, 60));
});

test('a reader that is ahead of the log waits for it', async () => {
  const folder = await newFolder();
  const { writeUows } = await openWriter(folder, { records: 2 });
  await writeUows(2);
  const { decoded, reaches } = follow(folder, 5);
  await writeUows(6);
  await reaches(8);
  expect(numbersOf(decoded).slice(-3)).toEqual([6, 7, 8]);
});

test('a reader stops where the log ended when it was asked', async () => {
  const folder = await newFolder();
  expect((await readLog(folder)).uows).toEqual([]);
  const { writeUows } = await openWriter(folder, { records: 4 });
  await writeUows(5);
  const until = await findLogEnd(folder, 'open');
  await writeUows(5);
  const reader = new LogReader(folder, { until, signal: new AbortController().signal });
  expect(numbersOf(await decodeStream(reader))).toEqual(range(1, 5));
});

test('each file can be read alone, and each row has the shape that it was written with', async () => {
  const folder = await newFolder();
  const wider = shapeOf('orders', { id: 'integer', note: 'text', added: 'date' });
  const { stream, write } = await openWriter(folder, { records: 1 });
  for (const shape of [orders, orders, wider, wider]) stream.uow(insert(shape, { id: 1 }));
  await write(stream.take());
  expect((await readLog(folder, 1)).uows.map(({ shapes }) => shapes)).toEqual([[orders], [wider], [wider]]);
  expect((await readLog(folder, 3)).uows.map(({ shapes }) => shapes)).toEqual([[wider]]);
});
