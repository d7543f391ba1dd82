import { setImmediate as nextTurn } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, onTestFinished, test, vi } from 'vitest';
import { type Block, isChange } from '@/server/changes/block';
import { BlockCursor } from '@/server/changes/block-cursor';
import { ByteWriter } from '@/server/changes/byte-writer';
import type { TableShape } from '@/server/changes/table';
import { keepMemoryLevel } from '@/server/garbage';
import { ChangeOrigin } from '@/server/mapping/change-origin';
import { fileOptions } from '@/server/schemas/file-options';
import { kafkaOptions } from '@/server/schemas/kafka-options';
import { FileSet } from '@/server/targets/files/file-set';
import { structureOf } from '@/server/targets/formats/structure';
import { Outbox } from '@/server/targets/kafka/outbox';
import { publisherSpecOf } from '@/server/targets/kafka/settings';
import { formatOf } from '@/server/targets/kafka/table-format';
import { TablePublisher } from '@/server/targets/kafka/table-publisher';
import { compile } from '@/tests/mapping/support';
import { shapeOf, TestStream, update } from '@/tests/support/blocks';

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc');

/** Takes one table's block, and returns what lasts for as long as the table is delivered. */
type Consumer = (block: Block, shape: TableShape) => unknown;

function changeIn({ bytes }: Block): BlockCursor {
  const cursor = new BlockCursor().open(bytes);
  while (cursor.next() && !isChange(cursor.kind));
  return cursor;
}

function mapping(transform: object, map?: object): Consumer {
  return (block, shape) => {
    const [{ mapper }, change] = [compile(shape, transform, map), changeIn(block)];
    if (mapper.accept(change)) mapper.write(new ByteWriter(), change, undefined);
    return mapper;
  };
}

function files(): Consumer {
  const set = new FileSet(fileOptions.parse({ format: 'avro' }), 0, () => undefined);
  return (block) => (set.write(block), set);
}

const publisher: Consumer = (block, shape) => {
  const spec = publisherSpecOf({ group: 'shop' } as never, kafkaOptions.parse({}));
  const route = { shape, format: formatOf(spec, shape, structureOf(shape)), partitions: [{ topic: 't', index: 0 }] };
  const own = new TablePublisher(spec, route, new Outbox(() => async () => undefined), new ChangeOrigin());
  own.change(changeIn(block));
  return own;
};

const dataMaps = { column: 'note', copybook: '01 R. 05 TEXT PIC X(9000).', encoding: 'utf8' };

test.each([
  ['a mask', mapping({ columns: { note: { mask: 'redact' } } })],
  ['a filter that passes nothing', mapping({ filter: 'id < 0' })],
  ['a data map', mapping({}, { dataMaps })],
  ['files', files()],
  ['a publisher', publisher],
])('with %s, a table that has gone quiet does not keep its last block in memory', async (_, consume) => {
  const stream = new TestStream();
  const tables = Array.from({ length: 10 }, (_, at) => {
    const shape = shapeOf(`t${at}`, { id: 'integer', note: 'text' }, { fullImages: true });
    const row = { id: 1, note: 'x'.repeat(9000) };
    const [block] = stream.uow(update(shape, row, row)).take();
    return { lasting: consume(block, shape), memory: new WeakRef(block.bytes.buffer) };
  });
  await nextTurn();
  collectGarbage();
  expect(tables.slice(0, -1).filter(({ memory }) => memory.deref())).toHaveLength(0);
});

test('garbage that has grown old is collected within 15 s, though nothing else is allocated', async () => {
  vi.useFakeTimers({ toFake: ['setInterval'] });
  onTestFinished(() => void vi.useRealTimers());
  collectGarbage();
  await nextTurn();
  collectGarbage();
  keepMemoryLevel();
  const held = [new ArrayBuffer(8 << 20)];
  const garbage = new WeakRef(held[0]);
  collectGarbage();
  held.pop();
  await nextTurn();
  vi.advanceTimersByTime(15_000);
  expect(garbage.deref()).toBeUndefined();
});
