import { rm } from 'node:fs/promises';
import { expect, test } from 'vitest';
import { fileAfter, seekTime, seekUow } from '@/server/log/seek';
import { checkpointAt, commitTimeUsAt } from '@/tests/support/blocks';
import { newFolder, numbersOf, openWriter, range, readLog } from './log';

const timeOf = (uow) => Number(commitTimeUsAt(uow) / 1000n);

async function logOf(uows) {
  const folder = await newFolder();
  await (await openWriter(folder, { records: 2 })).writeUows(uows);
  return folder;
}

test('every token, time and UOW is found, also once the oldest files have expired', async () => {
  const folder = await logOf(41);
  for (const expired of [0, 6]) {
    for (const number of range(1, expired)) await folder.expire(number);
    for (const uow of range(2 * expired + 1, 41)) {
      expect(await fileAfter(folder, checkpointAt(uow - 1).position)).toBe(Math.ceil(uow / 2));
      expect(await seekTime(folder, timeOf(uow))).toEqual(checkpointAt(uow - 1));
    }
  }
  expect(await seekTime(folder, timeOf(99))).toEqual(checkpointAt(41));
  expect(await seekUow(folder, '20')).toEqual(checkpointAt(19));
  expect(await seekUow(folder, '2')).toBeUndefined();
});

test('a lost file hinders only the readers that need it', async () => {
  for (const lost of [2, 5, 8]) {
    const folder = await logOf(17);
    for (const kind of ['log', 'seal']) await rm(folder.pathOf(lost, kind));
    expect(numbersOf(await readLog(folder, 16))).toEqual([17]);
    await expect(readLog(folder, 2 * lost - 1)).rejects.toMatchObject({ code: 'gap' });
  }
});
