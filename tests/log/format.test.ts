import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { PREAMBLE_BYTES } from '@/server/log/format';
import { insert, remove, truncate, update } from '@/tests/support/blocks';
import { newFolder, openWriter, orders, readLog } from './log';

const golden = (name: string) => new URL(`golden/${name}`, import.meta.url).pathname;

async function goldenFolder() {
  const folder = await newFolder();
  await mkdir(folder.path);
  const bytes = Buffer.from((await readFile(golden('log.hex'), 'utf8')).replaceAll('\n', ''), 'hex');
  await writeFile(folder.pathOf(1), bytes);
  await writeFile(folder.pathOf(1, 'seal'), await readFile(golden('seal.txt')));
  return { folder, bytes };
}

test('the writer gives the golden file, byte for byte', async () => {
  vi.setSystemTime('2024-01-01T00:01:00Z');
  onTestFinished(() => void vi.useRealTimers());
  const folder = await newFolder();
  const { writer, stream, write } = await openWriter(folder);
  await write(stream.uow(insert(orders, { id: 1, note: 'é' }), insert(orders, { id: 2, note: null })).take());
  stream.uow(update(orders, { id: 3 }, { id: 1 }), remove(orders, { id: 2 })).uow(truncate(orders));
  await write(stream.progress().take());
  await writer.close();
  const hex = (await readFile(folder.pathOf(1), 'hex')).replace(/.{1,64}/g, '$&\n');
  await expect(hex).toMatchFileSnapshot(golden('log.hex'));
  await expect(await readFile(folder.pathOf(1, 'seal'), 'utf8')).toMatchFileSnapshot(golden('seal.txt'));
});

test('the reader reads the golden file', async () => {
  const { changes, uows, shapes } = await readLog((await goldenFolder()).folder);
  expect(shapes).toEqual([orders]);
  expect(changes).toEqual([
    { table: 'orders', op: 'insert', after: { id: '1', note: 'é' } },
    { table: 'orders', op: 'insert', after: { id: '2', note: null } },
    { table: 'orders', op: 'update', before: { id: '1' }, after: { id: '3' } },
    { table: 'orders', op: 'delete', before: { id: '2' } },
    { table: 'orders', op: 'truncate' },
  ]);
  expect(uows[1]).toMatchObject({
    id: '2',
    commitTimeUs: 1_704_067_202_000_000n,
    sequences: ['000000000000000200000000', '000000000000000200000001'],
  });
});

test('a file of a later format is refused by its version', async () => {
  const { folder, bytes } = await goldenFolder();
  bytes[PREAMBLE_BYTES - 1]++;
  await writeFile(folder.pathOf(1), bytes);
  await expect(readLog(folder)).rejects.toMatchObject({ code: 'unsupported', fix: 'Upgrade Tailrace on this host.' });
});
