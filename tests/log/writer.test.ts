import { open, stat } from 'node:fs/promises';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { toProblem } from '@/server/errors';
import { scanFile } from '@/server/log/recovery';
import { checkpointAt, decode, insert, remove, shapeOf, truncate, update } from '@/tests/support/blocks';
import { newFolder, numbersOf, openWriter, orders, range, readLog } from './log';

const lines = shapeOf('lines', { id: 'integer' });
const large = (id: number) => insert(orders, { id, note: 'x'.repeat(400_000) });

async function spyOnFiles(method: 'datasync' | 'writev') {
  const file = await open(import.meta.filename);
  await file.close();
  const original = Object.getPrototypeOf(file)[method];
  const spy = vi.spyOn(Object.getPrototypeOf(file), method);
  onTestFinished(() => spy.mockRestore());
  return { spy, original };
}

test('whatever the UOWs, batches, switches and restarts, a reader gets what was written', async () => {
  const uow = fc.record({
    sizes: fc.array(fc.constantFrom(0, 1, 70, 5000, 5000, 600_000), { maxLength: 4 }),
    then: fc.constantFrom('nothing', 'nothing', 'write', 'progress', 'restart'),
  });
  const fileSwitch = fc.record({ bytes: fc.constantFrom(1, 6000, 1e9), records: fc.constantFrom(1, 3, undefined) });
  const property = fc.asyncProperty(
    fc.array(uow, { minLength: 1 }),
    fileSwitch,
    fc.nat(),
    async (uows, limits, pick) => {
      const folder = await newFolder();
      let log = await openWriter(folder, limits);
      const written = [];
      const write = () => {
        const blocks = log.stream.take();
        written.push(...blocks);
        return log.write(blocks);
      };
      for (const { sizes, then } of uows) {
        log.stream.uow(
          sizes.map((size, id) => (size ? insert(orders, { id, note: 'x'.repeat(size) }) : truncate(lines))),
        );
        if (then === 'progress') log.stream.progress();
        if (then === 'write' || then === 'restart') await write();
        if (then === 'restart') log = await openWriter(folder, limits);
      }
      await write();
      await log.writer.close();

      const expected = decode(written).uows;
      expect((await readLog(folder)).uows).toEqual(expected);
      const after = pick % (log.stream.last + 1);
      const isLater = ({ id }) => Number(id) > after;
      expect((await readLog(folder, after)).uows.filter(isLater)).toEqual(expected.filter(isLater));
      for (const number of await folder.list()) {
        expect(folder.readSeal(number)).toEqual({
          ...(await scanFile(folder, number)),
          closedAtMs: expect.any(Number),
        });
      }
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 25 });
});

test('a seal counts the changes of each table, and is private like its file', async () => {
  const folder = await newFolder();
  const { writer, stream, write, onSealed, onShape, onDurable } = await openWriter(folder);
  stream.uow(insert(orders, { id: 1 }), update(orders, { id: 1 })).uow(remove(orders, { id: 1 }), truncate(lines));
  await write(stream.progress().take());
  await writer.close();
  expect(onSealed.mock.calls).toEqual([[folder.readSeal(1)]]);
  expect(folder.readSeal(1)).toMatchObject({
    start: checkpointAt(0),
    end: checkpointAt(3),
    uows: 2,
    changes: 4,
    firstCommitMs: Date.parse('2024-01-01T00:00:01Z'),
    lastCommitMs: Date.parse('2024-01-01T00:00:02Z'),
    tables: {
      'public.orders': { inserts: 1, updates: 1, deletes: 1, truncates: 0 },
      'public.lines': { inserts: 0, updates: 0, deletes: 0, truncates: 1 },
    },
  });
  expect(onShape.mock.calls).toEqual([
    [orders, checkpointAt(1).position],
    [lines, checkpointAt(2).position],
  ]);
  expect(onDurable).toHaveBeenLastCalledWith(expect.objectContaining(checkpointAt(3)), 4);
  for (const path of [folder.path, folder.pathOf(1), folder.pathOf(1, 'seal')]) {
    expect((await stat(path)).mode & 0o077).toBe(0);
  }
});

test('a file switches at the UOW that reaches the record count, even inside a block', async () => {
  const folder = await newFolder();
  const { stream, write, onSealed } = await openWriter(folder, { records: 3 });
  for (const count of [1, 1, 1, 2, 2, 5, 1]) stream.uow(range(1, count).map((id) => insert(orders, { id })));
  await write(stream.take());
  expect(onSealed.mock.calls.map(([{ changes }]) => changes)).toEqual([3, 4, 5]);
  expect(numbersOf(await readLog(folder, undefined, 'closed'))).toEqual(range(1, 6));
  expect(numbersOf(await readLog(folder))).toEqual(range(1, 7));
});

test('a file switches by size, but never inside a UOW', async () => {
  const folder = await newFolder();
  const { stream, write, onSealed } = await openWriter(folder, { bytes: 1 << 20 });
  await write(stream.uow(range(1, 7).map(large)).take());
  for (const id of range(1, 4)) await write(stream.uow(large(id)).take());
  expect(onSealed.mock.calls.map(([{ changes }]) => changes)).toEqual([7, 3]);
});

test('a file switches by time while the source is quiet, unless it holds no change', async () => {
  vi.useFakeTimers({ toFake: ['Date', 'setInterval', 'clearInterval'] });
  onTestFinished(() => void vi.useRealTimers());
  const { writer, stream, write, writeUows, onSealed } = await openWriter(await newFolder(), { seconds: 60 });
  const sealedAfter = async (seconds: number) => {
    vi.advanceTimersByTime(seconds * 1000);
    await writer.flush();
    return onSealed.mock.calls.length;
  };
  await write(stream.progress().take());
  expect(await sealedAfter(100)).toBe(0);
  await writeUows(1);
  expect(await sealedAfter(59)).toBe(0);
  expect(await sealedAfter(2)).toBe(1);
});

test('a UOW with no commit is neither reported, read nor kept', async () => {
  const folder = await newFolder();
  const { writer, stream, write, writeUows, onDurable } = await openWriter(folder);
  await writeUows(1);
  await write(stream.uow(range(1, 7).map(large)).take().slice(0, -1));
  expect(onDurable).toHaveBeenCalledTimes(1);
  expect((await readLog(folder)).boundaries).toEqual([checkpointAt(1)]);
  await writer.close();
  expect(folder.readSeal(1)).toMatchObject({ changes: 1, bytes: (await stat(folder.pathOf(1))).size });
});

test('nothing is reported or read before its fsync returns', async () => {
  const folder = await newFolder();
  const { writeUows, onDurable } = await openWriter(folder);
  await writeUows(1);
  const { spy } = await spyOnFiles('datasync');
  const finish = await new Promise<() => void>((syncing) => {
    spy.mockImplementationOnce(() => new Promise<void>(syncing));
    void writeUows(1);
  });
  expect(numbersOf(await readLog(folder))).toEqual([1]);
  expect(onDurable).toHaveBeenCalledTimes(1);
  finish();
  await expect.poll(() => onDurable.mock.calls.length).toBe(2);
});

test('after a failed fsync, the next writer does not trust what was written', async () => {
  const folder = await newFolder();
  const { writeUows, onFailure } = await openWriter(folder);
  await writeUows(2);
  (await spyOnFiles('datasync')).spy.mockRejectedValueOnce(new Error('EIO'));
  await expect(writeUows(1)).rejects.toThrow('EIO');
  expect(onFailure).toHaveBeenCalledOnce();
  expect((await openWriter(folder)).writer.end).toEqual(checkpointAt(2));
});

test('a short write is completed, and a full disk loses nothing', async () => {
  const folder = await newFolder();
  const { writeUows } = await openWriter(folder);
  const { spy, original } = await spyOnFiles('writev');
  spy.mockImplementationOnce(function (this: unknown, buffers) {
    return original.call(this, buffers.slice(0, 1));
  });
  await writeUows(2);
  spy.mockRejectedValueOnce(Object.assign(new Error('no space'), { code: 'ENOSPC' }));
  expect(await writeUows(1).catch(toProblem)).toMatchObject({ code: 'disk-full', retried: true });
  await (await openWriter(folder)).writeUows(2);
  expect(numbersOf(await readLog(folder))).toEqual(range(1, 4));
});

test('a new writer fences out the old one, whose later writes nobody sees', async () => {
  const folder = await newFolder();
  const [idle, old] = [await openWriter(folder), await openWriter(folder)];
  await old.writeUows(2);
  const next = await openWriter(folder);
  await expect(old.write(old.stream.uow(truncate(lines)).take())).rejects.toMatchObject({ code: 'fenced' });
  await expect(idle.writeUows(1)).rejects.toMatchObject({ code: 'fenced' });
  expect(old.onDurable).toHaveBeenCalledTimes(2);
  await next.writeUows(1);
  expect((await readLog(folder)).changes.map(({ after }) => after?.id)).toEqual(['1', '2', '3']);
});

test("a writer that hangs after taking its epoch does not seal its successor's file when it wakes", async () => {
  const folder = await newFolder();
  const takeEpoch = folder.takeEpoch.bind(folder);
  let next!: Awaited<ReturnType<typeof openWriter>>;
  vi.spyOn(folder, 'takeEpoch').mockImplementationOnce(async () => {
    const requireEpoch = await takeEpoch();
    next = await openWriter(folder);
    await next.writeUows(2);
    return requireEpoch;
  });
  const woken = await openWriter(folder).catch(toProblem);
  await next.writeUows(2);
  expect(numbersOf(await readLog(folder))).toEqual(range(1, 4));
  expect(woken).toMatchObject({ code: 'fenced' });
});

test('of writers that start together, at most one gets to write', async () => {
  const folder = await newFolder();
  const opened = await Promise.allSettled(range(1, 4).map(() => openWriter(folder)));
  const writes = await Promise.allSettled(
    opened.map((result) => (result.status === 'fulfilled' ? result.value.writeUows(1) : Promise.reject(result.reason))),
  );
  expect(writes.flatMap((result) => (result.status === 'rejected' ? [result.reason.code] : []))).toEqual(
    Array(3).fill('fenced'),
  );
  expect(numbersOf(await readLog(folder))).toEqual([1]);
});
