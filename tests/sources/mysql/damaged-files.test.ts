import { readdirSync } from 'node:fs';
import { crc32, gzipSync } from 'node:zlib';
import { afterAll, describe, expect, test } from 'vitest';
import { createScratch } from '@/demo/servers/scratch';
import { toProblem } from '@/server/errors';
import { readBinlogFile } from '@/server/sources/mysql/binlog-file';
import { seededRandom } from '@/tests/sources/contract-workload';
import { Decoded } from '@/tests/support/blocks';
import { hasSamples, readSample, SAMPLES } from './samples';

const scratch = await createScratch('binlogs');
afterAll(() => scratch.remove());

async function read(bytes: Buffer) {
  const decoded = new Decoded();
  try {
    for await (const block of readBinlogFile(await scratch.write('binlog', bytes))) decoded.add(block);
    return { changes: decoded.changes, problem: undefined };
  } catch (error) {
    return { changes: decoded.changes, problem: toProblem(error) };
  }
}

function eventsOf(file: Buffer): Buffer[] {
  const events = [];
  for (let at = 4; at < file.length; at += events.at(-1)!.length)
    events.push(file.subarray(at, at + file.readUInt32LE(at + 9)));
  return events;
}

function seal(event: Buffer): Buffer {
  event.writeUInt32LE(crc32(event.subarray(0, -4)), event.length - 4);
  return event;
}

const CLEAR = { code: expect.stringMatching(/^(damaged-log|unsupported|gap)$/), fix: expect.any(String) };
const ROUNDS = Number(process.env.FUZZ_ROUNDS ?? 150);

describe.skipIf(!hasSamples)('a damaged binlog file', () => {
  const samples = hasSamples ? readdirSync(SAMPLES).filter((name) => name.endsWith('.binlog')) : [];

  test.each(samples)(
    '%s, with a bit flipped or its end cut off, gives a clear error and no wrong row',
    async (sample) => {
      const sound = readSample(sample);
      const { changes } = await read(sound);
      const random = seededRandom(sound.length);
      const boundaries = eventsOf(sound).map((event) => event.byteOffset - sound.byteOffset);
      for (let round = 0; round < ROUNDS; round++) {
        const [at, bit] = [random(sound.length), random(8)];
        const cut = round % 4 === 0;
        const bytes = Buffer.from(cut ? sound.subarray(0, at) : sound);
        if (!cut) bytes[at] ^= 1 << bit;
        const found = await read(bytes);
        expect(found.changes).toEqual(changes.slice(0, found.changes.length));
        // A file may end between transactions, and its first event may say that it is still in use.
        const harmless = cut ? boundaries.includes(at) : at === 21 && bit === 0;
        if (!harmless) expect(found.problem, `${cut ? 'cut' : 'flipped'} at ${at}`).toMatchObject(CLEAR);
      }
    },
  );

  test.each(samples)('%s, with nonsense under a right checksum, never hangs or crashes the decoder', async (sample) => {
    const sound = readSample(sample);
    const random = seededRandom(sound.length);
    for (let round = 0; round < ROUNDS; round++) {
      const bytes = Buffer.from(sound);
      const events = eventsOf(bytes).slice(1);
      const withRows = events.filter((event) => [19, 23, 30, 31, 32, 39, 40, 42].includes(event[4]));
      const event = (round % 4 ? withRows : events).at(random(round % 4 ? withRows.length : events.length))!;
      for (let left = 1 + random(3); left > 0; left--) {
        event[random(20) ? 19 + random(event.length - 19) : 4] = [0, 0xff, 0xfe, random(32), random(256)][random(5)];
      }
      seal(event);
      const { problem } = await read(bytes);
      if (problem) expect(problem, `round ${round}: ${problem.message}`).toMatchObject(CLEAR);
    }
  });

  test('stops at an incident and at an unknown event, unless that is marked as ignorable', async () => {
    const sound = readSample('mysql80-enum-set.binlog');
    const withEvent = (type: number, flags = 0) => {
      const event = Buffer.alloc(26);
      [event[4], event[9], event[17]] = [type, event.length, flags];
      return read(Buffer.concat([sound, seal(event)]));
    };
    expect(await withEvent(26)).toMatchObject({ changes: { length: 3 }, problem: { code: 'gap' } });
    expect((await withEvent(172)).problem).toMatchObject({
      code: 'unsupported',
      message: expect.stringContaining('172'),
    });
    expect((await withEvent(172, 0x80)).problem).toBeUndefined();
  });

  test('names the cause when it is no binlog, encrypted, badly zipped or not there', async () => {
    for (const [bytes, cause] of [
      [Buffer.alloc(0), 'does not start as'],
      [Buffer.from('./binlog.000001\n'), 'does not start as'],
      [Buffer.from('fd62696e01', 'hex'), 'is encrypted'],
      [gzipSync(readSample('mysql80-enum-set.binlog')).subarray(0, -20), 'does not unzip'],
    ] as const) {
      expect((await read(bytes)).problem).toMatchObject({ ...CLEAR, message: expect.stringContaining(cause) });
    }
    await expect(readBinlogFile(scratch.path).next()).rejects.toMatchObject({ code: 'bad-config' });
  });
});
