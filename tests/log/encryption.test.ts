import { copyFile, mkdir, readFile, writeFile } from 'node:fs/promises';
import { crc32 } from 'node:zlib';
import { expect, test } from 'vitest';
import { lockKey, newLogKey, unlockKey } from '@/server/log/encryption';
import { LogFolder } from '@/server/log/folder';
import { PREAMBLE_BYTES } from '@/server/log/format';
import { insert } from '@/tests/support/blocks';
import { copyOf, newFolder, numbersOf, openWriter, orders, readLog } from './log';

const withKey = (folder, key) => new LogFolder(folder.path, folder.captureId, key);
const golden = (name) => new URL(`golden/${name}`, import.meta.url).pathname;

async function written(encoding, key = newLogKey(1)) {
  const folder = withKey(await newFolder(), key);
  const log = await openWriter(folder, {}, encoding);
  await log.write(log.stream.uow(insert(orders, { id: 1, note: 'confidential'.repeat(200_000) })).take());
  await log.writeUows(2);
  return { folder, ...log };
}

test.each([{ bits: 128 }, { bits: 192, compression: 'lz4' }, { bits: 256 }])(
  'with %j, rows are hidden and survive a crash',
  async (encoding) => {
    const { folder } = await written(encoding);
    const bytes = await readFile(folder.pathOf(1));
    expect(bytes.includes('confidential') || bytes.includes('orders')).toBe(false);
    expect(bytes.length < 100_000).toBe(encoding.compression === 'lz4');
    const crashed = withKey(await copyOf(folder), folder.key);
    await (await openWriter(crashed, {}, encoding)).writeUows(1);
    expect(numbersOf(await readLog(crashed))).toEqual([1, 2, 3, 4]);
  },
);

test('a file that was altered with its checksums put right is refused', async () => {
  const { folder, writer } = await written({ compression: 'lz4' });
  await writer.close();
  const original = await readFile(folder.pathOf(1));
  const frames = [];
  for (let at = PREAMBLE_BYTES; at < original.length; at += 16 + original.readUInt32BE(at + 4)) frames.push(at);
  const alterations = [
    [frames[0], original.indexOf('openedAtMs') + 20],
    ...frames.slice(1).flatMap((frame) => [
      [frame, frame + 15],
      [frame, frame + 20],
    ]),
  ];
  for (const [frame, place] of alterations) {
    const bytes = Buffer.from(original);
    bytes[place] ^= 1;
    bytes.writeUInt32BE(crc32(bytes.subarray(frame + 4, frame + 16 + bytes.readUInt32BE(frame + 4))), frame);
    await writeFile(folder.pathOf(1), bytes);
    await expect(readLog(folder)).rejects.toThrow(/it was altered/);
  }
});

test('no key, another key and a file in clear are each refused by name', async () => {
  const { folder, writer } = await written({});
  await writer.close();
  await expect(readLog(withKey(folder, undefined))).rejects.toThrow(/its key is missing/);
  await expect(readLog(withKey(folder, newLogKey(1)))).rejects.toThrow(/another key/);
  const clear = await newFolder();
  await (await openWriter(clear)).writeUows(1);
  await expect(readLog(withKey(clear, newLogKey(1)))).rejects.toThrow(/not encrypted/);
  expect(numbersOf(await readLog(withKey(clear, newLogKey(2))))).toEqual([1]);
});

test('a key opens only with its password, and only for its own first file', async () => {
  const key = newLogKey(3);
  const locked = await lockKey(key, 'pässword');
  expect(await unlockKey(locked, 'pässword'.normalize('NFD'))).toEqual(key);
  await expect(unlockKey(locked, 'password')).rejects.toThrow(/does not open/);
  await expect(unlockKey({ ...locked, firstFile: 9 }, 'pässword')).rejects.toThrow(/does not open/);
});

test('the golden encrypted and compressed log opens with its password', async () => {
  const folder = await newFolder();
  await mkdir(folder.path);
  await writeFile(
    folder.pathOf(1),
    Buffer.from((await readFile(golden('encrypted-log.hex'), 'utf8')).replaceAll('\n', ''), 'hex'),
  );
  await copyFile(golden('encrypted-seal.txt'), folder.pathOf(1, 'seal'));
  await copyFile(golden('encrypted-key.txt'), `${folder.path}/key`);
  const { changes } = await readLog(withKey(folder, await unlockKey(folder.readLockedKey(), 'golden')));
  expect(changes).toEqual([{ table: 'orders', op: 'insert', after: { id: '1', note: 'é' } }]);
});
