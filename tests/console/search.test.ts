import fc from 'fast-check';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { viewOf } from '@/server/control/browse/change-view';
import { keyText, parseKey } from '@/server/control/browse/key-text';
import { scanFile } from '@/server/control/browse/scan-file';
import { findChanges } from '@/server/control/browse/search';
import { parseTime } from '@/server/control/browse/time-text';
import { storeLogFile } from '@/server/control/cdct';
import { closeMetadata, metadata } from '@/server/control/metadata';
import { newFolder, openWriter, orders, range } from '@/tests/log/log';
import { commitTimeUsAt, insert, remove, shapeOf, truncate, update } from '@/tests/support/blocks';

const lines = shapeOf('lines', { order: 'text', line: 'integer' }, { key: ['order', 'line'] });

afterEach(() => vi.restoreAllMocks());

/** UOW n inserts order n and, if n is a multiple of 10, one of its lines. A file holds about 7 changes. */
async function shop() {
  const folder = await newFolder();
  vi.stubEnv('TAILRACE_HOME', `${folder.path}-home`);
  onTestFinished(() => closeMetadata());
  const connection = { create: { name: 'shop', kind: 'postgres', sealedUrl: '', template: '', address: '' } };
  const row = await (
    await metadata()
  ).group.create({ data: { name: 'shop', captureId: 'shop', mode: 'batch', config: {}, connection } });
  const { writer, stream, write, onSealed } = await openWriter(folder, { records: 7 });
  for (const id of range(1, 40))
    stream.uow(insert(orders, { id, note: 'n' }), id % 10 ? [] : insert(lines, { order: `a, ${id}`, line: 1 }));
  await write(stream.take());
  await writer.close();
  for (const [entry] of onSealed.mock.calls) await storeLogFile('shop', entry);

  return async function search(filter, order = 'oldest', limit = 4) {
    const keys = [];
    for (let resume; resume !== null;) {
      const { changes, next } = await findChanges({ row, folder }, { filter, order, limit }, { resume });
      keys.push(...changes.map((change) => viewOf(change).key));
      resume = next;
    }
    return keys;
  };
}

describe('a search of the log', () => {
  const ordersOnly = { tables: new Set(['public.orders']) };

  test('gives each match once, in either order, whatever the page size', async () => {
    const search = await shop();
    const all = range(1, 40).map(String);
    for (const limit of [1, 6, 7, 40, 50]) {
      expect(await search(ordersOnly, 'oldest', limit)).toEqual(all);
      expect(await search(ordersOnly, 'newest', limit)).toEqual(all.toReversed());
    }
  });

  test('misses nothing when its time runs out after every file', async () => {
    const search = await shop();
    let nowMs = Date.now();
    vi.spyOn(Date, 'now').mockImplementation(() => (nowMs += 2000));
    expect(await search({ tables: new Set(['public.lines']) }, 'newest')).toEqual(
      [40, 30, 20, 10].map((id) => `"a, ${id}", 1`),
    );
  });

  test('goes by commit time, and by a whole key or its start', async () => {
    const search = await shop();
    const msAt = (uow) => Number(commitTimeUsAt(uow) / 1000n);
    expect(await search({ ...ordersOnly, fromMs: msAt(6), toMs: msAt(9) })).toEqual(['6', '7', '8', '9']);
    expect(await search({ ...ordersOnly, fromMs: msAt(38) }, 'newest', 1)).toEqual(['40', '39', '38']);
    expect(await search({ fromMs: msAt(40) + 3_600_000 })).toEqual([]);
    expect(await search({ key: '3' })).toEqual(['3']);
    expect(await search({ key: '"a, 20",1' })).toEqual(['"a, 20", 1']);
    expect(await search({ key: '"a, 20"' })).toEqual(['"a, 20", 1']);
  });

  test('finds a row under its old key and its new one, in the open file, and shows long and absent values as such', async () => {
    const folder = await newFolder();
    const { stream, write } = await openWriter(folder);
    const long = 'é'.repeat(2000);
    stream.uow(insert(orders, { id: 1, note: `x${long}` }), insert(orders, { id: 11, note: null }));
    stream
      .uow(update(orders, { id: 2, note: undefined }, { id: 1 }))
      .uow(remove(orders, { id: 2 }))
      .uow(truncate(orders));
    await write(stream.take());
    const history = async (key) =>
      (await scanFile(folder, 1, { filter: { ...ordersOnly, key }, order: 'oldest', limit: 9 })).map((change) =>
        viewOf(change),
      );

    const [inserted, moved, ...rest] = await history('1');
    expect(rest.map(({ op }) => op)).toEqual(['truncate']);
    expect(inserted.cells[1].after).toEqual({ start: `x${'é'.repeat(499)}`, bytes: 4001 });
    expect(moved.cells).toEqual([
      { column: 'id', key: true, before: '1', after: '2', changed: true },
      { column: 'note', key: false, changed: false },
    ]);
    expect((await history('2')).map(({ op }) => op)).toEqual(['update', 'delete', 'truncate']);
  });
});

test('any key reads back from its text', () => {
  const value = fc.string({ unit: fc.constantFrom(...'a1 ,"\n') });
  const readsBack = (values) => void expect(parseKey(keyText(values), values.length)).toEqual(values);
  fc.assert(fc.property(fc.array(value, { minLength: 1, maxLength: 3 }), readsBack), { seed: 1, numRuns: 2000 });
});

test('a typed time covers the whole of its last unit', () => {
  const span = (text) => Object.values(parseTime(text)).map((ms) => new Date(ms).toISOString());
  expect(span(' 2027-01-31 ')).toEqual(['2027-01-31T00:00:00.000Z', '2027-01-31T23:59:59.999Z']);
  expect(span('2027-01-31 14:05')).toEqual(['2027-01-31T14:05:00.000Z', '2027-01-31T14:05:59.999Z']);
  expect(span('2027-01-31 14:05:07.123456+02')).toEqual(['2027-01-31T12:05:07.123Z', '2027-01-31T12:05:07.123Z']);
  for (const text of ['2027-02-30', '2027-13-01', '31/01/2027', '2027-01-31 25:00'])
    expect(() => parseTime(text)).toThrow('is not a time');
});
