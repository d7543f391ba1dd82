import { copyFile, readFile, rm, stat, truncate, writeFile } from 'node:fs/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { LogFolder } from '@/server/log/folder';
import { encodeChecked } from '@/server/log/format';
import { scanFile } from '@/server/log/recovery';
import { checkpointAt } from '@/tests/support/blocks';
import { copyOf, newFolder, numbersOf, openWriter, range, readLog } from './log';

/** An unsealed file of four UOWs. `ends[n]` is where the nth ends. */
async function openFile() {
  const folder = await newFolder();
  const { writeUows } = await openWriter(folder);
  const ends = [];
  for (const number of range(1, 4)) {
    await writeUows(1);
    ends[number] = folder.readMark(1);
  }
  const bytes = await readFile(folder.pathOf(1));
  ends[0] = bytes.indexOf('}', bytes.indexOf('openedAtMs')) + 1;
  return { folder, bytes, ends, wholeAt: (length: number) => ends.findLastIndex((end) => end <= length) };
}

/** Three sealed files of two UOWs each. */
async function sealedFiles() {
  const folder = await newFolder();
  await (await openWriter(folder, { records: 2 })).writeUows(6);
  return folder;
}

async function flipBit(folder: LogFolder, number: number, bit: number) {
  const bytes = await readFile(folder.pathOf(number));
  bytes[(bit >> 3) % bytes.length] ^= 1 << (bit & 7);
  await writeFile(folder.pathOf(number), bytes);
}

test('a file cut at any byte keeps exactly its whole UOWs', async () => {
  const { folder, bytes, ends, wholeAt } = await openFile();
  for (let length = bytes.length; length >= ends[0]; length--) {
    await truncate(folder.pathOf(1), length);
    const uows = wholeAt(length);
    expect(await scanFile(folder, 1)).toMatchObject({ uows, end: checkpointAt(uows), bytes: ends[uows] });
  }
});

test('after a torn tail of any kind, the log goes on with no gap and no duplicate', async () => {
  const { folder, bytes, ends, wholeAt } = await openFile();
  const tear = fc.constantFrom('cut', 'zeros', 'hole', 'noise');
  const property = fc.asyncProperty(fc.nat({ max: bytes.length - ends[1] - 1 }), tear, async (past, kind) => {
    const at = ends[1] + past;
    const torn = Buffer.from(bytes).fill(kind === 'noise' ? 0xf7 : 0, at, kind === 'hole' ? at + 1 : bytes.length);
    const firstLost = kind === 'cut' ? at : torn.findIndex((byte, offset) => byte !== bytes[offset]);
    const crashed = await copyOf(folder);
    await writeFile(crashed.pathOf(1), kind === 'cut' ? bytes.subarray(0, at) : torn);
    await writeFile(crashed.pathOf(1, 'mark'), encodeChecked(ends[1]));

    const { writer, writeUows } = await openWriter(crashed);
    const kept = firstLost < 0 ? 4 : wholeAt(firstLost);
    expect(writer.end).toEqual(checkpointAt(kept));
    expect((await stat(crashed.pathOf(1))).size).toBe(ends[kept]);
    await writeUows(5 - kept);
    expect(numbersOf(await readLog(crashed))).toEqual(range(1, 5));
  });
  await fc.assert(property, { seed: 2, numRuns: 30 });
});

test('damage to what an unsealed file had reported as durable stops the writer, and the file is left alone', async () => {
  const { folder, bytes } = await openFile();
  const property = fc.asyncProperty(fc.integer({ min: 80, max: bytes.length * 8 - 1 }), async (bit) => {
    const crashed = await copyOf(folder);
    await flipBit(crashed, 1, bit);
    await expect(openWriter(crashed)).rejects.toMatchObject({ code: 'damaged-log' });
    expect((await stat(crashed.pathOf(1))).size).toBe(bytes.length);
    expect(crashed.readSeal(1)).toBeUndefined();
  });
  await fc.assert(property, { seed: 3, numRuns: 30 });
});

test('if the mark was lost too, the log ends before the damage, so the source is asked for the rest again', async () => {
  const { folder, ends } = await openFile();
  const crashed = await copyOf(folder);
  await flipBit(crashed, 1, (ends[2] + 30) * 8);
  await writeFile(crashed.pathOf(1, 'mark'), '');
  expect((await openWriter(crashed)).writer.end).toEqual(checkpointAt(2));
});

test('a lost open file is reported, since readers may have been promised its changes', async () => {
  const crashed = await copyOf((await openFile()).folder);
  await rm(crashed.pathOf(1));
  await expect(openWriter(crashed)).rejects.toMatchObject({ code: 'gap', message: expect.stringContaining('1.log') });
});

test('any flipped bit in a sealed file stops a reader', async () => {
  const folder = await sealedFiles();
  const property = fc.asyncProperty(fc.nat(), async (bit) => {
    await flipBit(folder, 2, bit);
    await expect(readLog(folder)).rejects.toMatchObject({ code: expect.stringMatching(/damaged-log|unsupported/) });
    expect(numbersOf(await readLog(folder, 4))).toEqual([5, 6]);
    await flipBit(folder, 2, bit);
  });
  await fc.assert(property, { seed: 4, numRuns: 100 });
});

test('a sealed file that is cut short, or replaced by another, stops a reader', async () => {
  const folder = await sealedFiles();
  await truncate(folder.pathOf(3), folder.readSeal(3)!.bytes - 1);
  await expect(readLog(folder, 4)).rejects.toMatchObject({ code: 'damaged-log' });
  await copyFile(folder.pathOf(1), folder.pathOf(2));
  await expect(readLog(folder)).rejects.toThrow('it is a copy of another log file');
});

test.each([1, 2, 3])(
  'missing file %i is a gap for the readers that need it, and its number is not reused',
  async (lost) => {
    const folder = await sealedFiles();
    await rm(folder.pathOf(lost));
    await (await openWriter(folder)).writeUows(1);
    await expect(readLog(folder, 2 * lost - 1)).rejects.toMatchObject({ code: 'gap' });
    expect(numbersOf(await readLog(folder, 2 * lost))).toEqual(range(2 * lost + 1, 7));
  },
);

test.each([1, 2])('file %i missing with its seal is a gap too', async (lost) => {
  const folder = await sealedFiles();
  await Promise.all([rm(folder.pathOf(lost)), rm(folder.pathOf(lost, 'seal'))]);
  await expect(readLog(folder, 0)).rejects.toMatchObject({ code: 'gap' });
  expect(numbersOf(await readLog(folder, 2 * lost))).toEqual(range(2 * lost + 1, 6));
});

test('a missing or damaged seal stops a reader until the writer has written it again', async () => {
  const folder = await sealedFiles();
  const seal = folder.readSeal(2);
  await writeFile(folder.pathOf(2, 'seal'), 'junk');
  await expect(readLog(folder)).rejects.toThrow('2.seal is damaged');
  await rm(folder.pathOf(2, 'seal'));
  await expect(readLog(folder)).rejects.toThrow('2.seal is missing');
  await openWriter(folder);
  expect(folder.readSeal(2)).toEqual({ ...seal, closedAtMs: expect.any(Number) });
  expect(numbersOf(await readLog(folder))).toEqual(range(1, 6));
});

test('a damaged file that is sealed again is a gap, not a shorter file', async () => {
  const folder = await sealedFiles();
  await flipBit(folder, 2, folder.readSeal(2)!.bytes * 8 - 1);
  await rm(folder.pathOf(2, 'seal'));
  await openWriter(folder);
  await expect(readLog(folder)).rejects.toMatchObject({ code: 'gap' });
});
