import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { createScratch } from '@/demo/servers/scratch';
import { fileOptions } from '@/server/schemas/file-options';
import type { ConfiguredTarget } from '@/server/targets';
import { tableFolder } from '@/server/targets/files/location';
import { insert, remove, shapeOf, truncate, update } from '@/tests/support/blocks';
import { connectTarget, targetContract, Writer } from '../contract';
import { Consumer, readAvroRecords } from './consumer';

const FORMATS = ['avro', 'jsonl', 'csv'];
const orders = shapeOf('orders', { id: 'integer', note: 'text' });
const FIRST_FILE = 'public.orders/public.orders.0000000001';

async function newSite(options: object = {}, overrides: Partial<ConfiguredTarget> = {}) {
  const scratch = await createScratch('files');
  onTestFinished(() => scratch.remove());
  const url = pathToFileURL(join(scratch.path, 'out é')).href;
  const consumer = new Consumer(join(scratch.path, 'out é', 'app'));
  return {
    spec: { url, options: fileOptions.parse(options), ...overrides },
    consumer,
    path: (...parts: string[]) => join(consumer.folder, ...parts),
    changes: async ({ name }: { name: string }) => (await consumer.take()).changesOf(name),
  };
}

describe.each(FORMATS)('files in %s', (format) => {
  targetContract(() => newSite({ format }));

  test('any text, NULL and absent stay apart, in both images', async () => {
    const site = await newSite({ format });
    const note = fc.oneof(
      fc.string({ unit: fc.constantFrom(...'",\\\n\r\0 =é😀\uFEFFN') }),
      fc.constantFrom(null, undefined),
    );
    const pairs = fc.sample(fc.tuple(note, note), { seed: 1, numRuns: 300 });
    const changes = pairs.map(([before, after]) => update(orders, { id: '2', note: after }, { id: '1', note: before }));
    await (await Writer.start(site.spec, [orders])).deliver(changes);
    expect(await site.changes(orders)).toEqual(
      changes.map(({ op, before, after }) => ({ table: 'orders', op, before, after })),
    );
  });

  test('a file ends at its size, and when the columns change, even back again', async () => {
    const site = await newSite({ format, fileMegabytes: 1 });
    const wider = shapeOf('orders', { id: 'integer', note: 'text', added: 'text' });
    const writer = await Writer.start(site.spec, [orders]);
    await writer.write([orders, wider, orders].map((shape, id) => insert(shape, { id, note: 'n', added: 'a' })));
    await writer.deliver([3, 4, 5, 6].map((id) => insert(orders, { id, note: 'x'.repeat(400_000) })));
    const changes = await site.changes(orders);
    expect(changes.map(({ after }) => after!.id + (after!.added ?? ''))).toEqual(['0', '1a', '2', '3', '4', '5', '6']);
    expect(site.consumer.manifests[0].files.map(({ rows }) => rows)).toEqual([1, 1, 4, 1]);
  });
});

describe('the layout', () => {
  async function written(options: object) {
    const site = await newSite(options);
    const writer = await Writer.start(site.spec, [orders]);
    await writer.deliver(insert(orders, { id: -1, note: '=1,"é"' }), update(orders, { id: 2, note: '' }, { id: -1 }));
    await writer.deliver(truncate(orders));
    return (extension: string) => readFileSync(site.path(`${FIRST_FILE}.${extension}`), 'utf8').split('\n');
  }
  const TIME = '202401010000010000000000';

  test('of CSV', async () => {
    expect((await written({ format: 'csv' }))('csv')).toEqual([
      '"DTL__CAPXACTION","DTL__CAPXRESTART1","DTL__CAPXRESTART2","DTL__CAPXROWID","DTL__CAPXTIMESTAMP","DTL__CAPXUOW","DTL__CAPXUSER","id","note","DTL__BI_id","DTL__BI_note","DTL__STATES"',
      `"I","000000000000000100000000","AA0000000000000000",,"${TIME}","1",,"-1","=1,""é""",,,VVAA`,
      `"U","000000000000000100000001","AA0000000000000000",,"${TIME}","1",,"2","","-1",,VVVA`,
      '',
    ]);
    expect((await written({ format: 'csv', escapeFormulas: true }))('csv')[1]).toContain(`,"-1","'=1,""é""",`);
  });

  test('of JSON lines', async () => {
    expect(JSON.parse((await written({ format: 'jsonl' }))('jsonl')[1])).toEqual({
      DTL__CAPXACTION: 'U',
      DTL__CAPXRESTART1: '000000000000000100000001',
      DTL__CAPXRESTART2: 'AA0000000000000000',
      DTL__CAPXROWID: null,
      DTL__CAPXTIMESTAMP: TIME,
      DTL__CAPXUOW: '1',
      DTL__CAPXUSER: null,
      id: '2',
      note: '',
      DTL__BI_id: '-1',
    });
  });

  test('of Avro has native types, and text for a value that they cannot hold', async () => {
    const site = await newSite();
    const typed = shapeOf('orders', { id: 'bigint', day: 'date', paid: 'boolean' });
    const rows = [
      { id: 1, day: '1970-01-03', paid: 't' },
      { id: 2, day: 'infinity', paid: null },
    ];
    await (await Writer.start(site.spec, [typed])).deliver(rows.map((row) => insert(typed, row)));
    expect(await readAvroRecords(site.path(`${FIRST_FILE}.avro`))).toMatchObject([
      { id: 1n, day: 2, paid: true },
      { id: 2n, day: 'infinity', paid: null, paid_Present: true },
    ]);
  });

  test('gives a column whose name is taken another one', async () => {
    const site = await newSite({ format: 'jsonl' });
    const odd = shapeOf('orders', { id: 'text', DTL__BI_id: 'text', DTL__CAPXACTION: 'text' });
    await (
      await Writer.start(site.spec, [odd])
    ).deliver(update(odd, { id: 'a', DTL__BI_id: 'b', DTL__CAPXACTION: 'c' }, { id: 'd' }));
    expect((await site.consumer.take()).rowsOf('orders')).toMatchObject([
      { DTL__CAPXACTION: 'U', id: 'a', DTL__BI_id: 'b', DTL__CAPXACTION_: 'c', DTL__BI_id_: 'd' },
    ]);
  });

  test('gives each table a folder of its own, whatever its name', () => {
    const part = fc.string({ unit: fc.constantFrom(...'./\\_%2E \0漢a'), minLength: 1, maxLength: 64, size: 'max' });
    const names = fc.sample(fc.record({ schema: part, name: part }), { seed: 1, numRuns: 500 });
    const folders = names.map(tableFolder);
    expect(new Set(folders).size).toBe(new Set(names.map((name) => JSON.stringify(name))).size);
    for (const folder of folders)
      expect([Buffer.byteLength(folder) <= 200, /^[._]|[/\\\0]/.test(folder)]).toEqual([true, false]);
    expect(tableFolder({ schema: 'my_shop', name: '訂單 ../x' })).toBe('my_shop.訂單 %2E%2E%2Fx');
  });
});

describe('manifests', () => {
  test('a batch run ends with one, even if it is empty, and it lists what a crashed run left', async () => {
    const { spec, consumer } = await newSite({}, { mode: 'batch' });
    const crashed = await Writer.start(spec, [orders], { orders: [{ id: 1 }, { id: 2 }] });
    await crashed.deliver(insert(orders, { id: 3 }));
    expect((await consumer.take()).manifests).toEqual([]);

    const second = await Writer.start(spec, [orders]);
    await second.write(update(orders, { id: 3 }));
    await second.deliver(remove(orders, { id: 3 }), truncate(orders));
    await second.target.finish!(second.state);
    const third = await Writer.start(spec, [orders]);
    await third.target.finish!(third.state);

    const [full, empty] = (await consumer.take()).manifests;
    consumer.expectAllListed();
    expect(full).toMatchObject({
      application: 'app',
      group: 'shop',
      number: 1,
      rows: 6,
      throughToken: '0000000000000003FFFFFFFF',
    });
    expect(full.files).toMatchObject([
      { table: 'public.orders', counts: { loaded: 2, inserts: 0 } },
      { counts: { loaded: 0, inserts: 1 } },
      {
        counts: { updates: 1, deletes: 1, truncates: 1 },
        firstCommitTime: '2024-01-01T00:00:02.000Z',
        lastCommitTime: '2024-01-01T00:00:03.000Z',
      },
    ]);
    expect(empty).toMatchObject({
      number: 2,
      rows: 0,
      files: [],
      firstCommitTime: null,
      afterToken: full.throughToken,
    });
  });

  test('a continuous run writes one for each commit that has files', async () => {
    const { spec, consumer } = await newSite();
    const writer = await Writer.start(spec, [orders]);
    for (const id of [1, 2]) {
      await writer.deliver(insert(orders, { id }));
      await writer.commit();
    }
    await writer.target.finish!(writer.state);
    expect((await consumer.take()).manifests.map(({ rows }) => rows)).toEqual([1, 1]);
  });
});

describe('the folder', () => {
  test('a reload starts with a truncate', async () => {
    const site = await newSite();
    await Writer.start(site.spec, [orders], { orders: [{ id: 1 }] });
    await Writer.start(site.spec, [orders], { orders: [{ id: 1 }, { id: 2 }] });
    expect((await site.changes(orders)).map(({ op }) => op)).toEqual(['insert', 'truncate', 'insert', 'insert']);
  });

  test('many tables share a bounded amount of memory, and nothing shows before the commit', async () => {
    const site = await newSite({ format: 'csv' });
    const shapes = Array.from({ length: 40 }, (_, at) => shapeOf(`t${at}`, { id: 'integer', note: 'text' }));
    const writer = await Writer.start(site.spec, shapes);
    await writer.write(shapes.map((shape) => insert(shape, { id: 1, note: 'x'.repeat(300_000) })));
    const [staging] = readdirSync(site.path('.tailrace'));
    expect(readdirSync(site.path('.tailrace', staging)).length).toBeGreaterThan(20);
    expect(readdirSync(site.path())).toEqual(['.tailrace']);
    await writer.commit();
    expect((await site.consumer.take()).manifests).toMatchObject([{ rows: 40 }]);
  });

  test('lost tokens stop it, and with overwrite no name is used twice', async () => {
    const { spec, path, consumer } = await newSite();
    const writer = await Writer.start(spec, [orders]);
    await writer.deliver(insert(orders, { id: 1 }));
    rmSync(path('.tailrace'), { recursive: true });
    await expect(writer.deliver(insert(orders, { id: 2 }))).rejects.toMatchObject({ code: 'fenced' });
    await expect(Writer.start(spec, [orders])).rejects.toMatchObject({ code: 'gap' });
    await (await Writer.start({ ...spec, overwrite: true }, [orders])).deliver(insert(orders, { id: 1 }));
    expect(readdirSync(path('public.orders'))).toHaveLength(2);
    expect(readdirSync(path('_manifests'))).toHaveLength(2);

    rmSync(consumer.folder, { recursive: true });
    await expect(Writer.start({ ...spec, delivered: true }, [orders])).rejects.toMatchObject({ code: 'gap' });
  });

  test('damaged tokens stop it', async () => {
    const { spec, path } = await newSite();
    await (await Writer.start(spec, [orders])).commit();
    const state = path('.tailrace', readdirSync(path('.tailrace'))[0], 'state');
    writeFileSync(state, readFileSync(state, 'utf8').replace('0', '1'));
    await expect(Writer.start(spec, [orders])).rejects.toThrow('is damaged');
  });

  test('can be moved with its tokens', async () => {
    const [from, to] = [await newSite(), await newSite()];
    const writer = await Writer.start(from.spec, [orders]);
    await writer.deliver(insert(orders, { id: 1 }));
    cpSync(from.path(), to.path(), { recursive: true });
    const moved = await Writer.start(to.spec, [orders]);
    expect(moved.stored).toEqual(writer.state);
    expect(await moved.target.locate([orders])).toEqual(await writer.target.locate([orders]));
  });

  test('a namesake is refused without disturbing the writer', async () => {
    const { spec } = await newSite();
    const writer = await Writer.start(spec, [orders]);
    await writer.commit();
    const namesake = await connectTarget({ ...spec, applicationId: 'other' });
    expect(await namesake.check({ tables: [], loads: [], sourceInstance: '' })).toMatchObject([
      { result: 'passed' },
      { name: 'folder-owner', result: 'failed' },
    ]);
    await namesake.forget();
    await expect(namesake.open()).rejects.toMatchObject({ code: 'target-not-empty' });
    await writer.deliver(insert(orders, { id: 1 }));
  });

  test('of writers that start together, one commits', async () => {
    const site = await newSite();
    const started = await Promise.allSettled([1, 2, 3].map(() => Writer.start(site.spec, [orders])));
    const writers = started.flatMap((result) => (result.status === 'fulfilled' ? [result.value] : []));
    await Promise.allSettled(writers.map((writer) => writer.deliver(insert(orders, { id: 1 }))));
    expect(await site.changes(orders)).toHaveLength(1);
  });

  test('a URL that is no absolute folder is refused with the fix', async () => {
    const options = fileOptions.parse({});
    for (const url of ['file://out/files', 'file:out', 'file:///out?format=csv', 'file:///100%']) {
      await expect(connectTarget({ url, options })).rejects.toMatchObject({
        code: 'bad-config',
        fix: expect.stringContaining('file:///'),
      });
    }
    const target = await connectTarget({ url: import.meta.url, options });
    expect(await target.check({ tables: [], loads: [], sourceInstance: '' })).toMatchObject([
      { name: 'folder-writable', result: 'failed', message: expect.stringContaining('not a folder') },
    ]);
  });
});
