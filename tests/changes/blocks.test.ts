import fc from 'fast-check';
import { expect, test } from 'vitest';
import { BLOCK_BYTES, readBoundary } from '@/server/changes/block';
import { BlockBuilder } from '@/server/changes/block-builder';
import { BlockCursor } from '@/server/changes/block-cursor';
import { ByteWriter } from '@/server/changes/byte-writer';
import { cellOffsets, describeKey, locateCells, readRow, writeProjectedRow, writeRow } from '@/server/changes/row';
import { projectShape, qualifiedName } from '@/server/changes/table';
import { LAST_INDEX, sequenceToken, splitToken, tokenThrough } from '@/server/changes/token';
import { checkpointAt, decode, insert, remove, shapeOf, TestStream, truncate, update } from '@/tests/support/blocks';

const seeded = { seed: 1, numRuns: 100 };
const cell = fc.oneof(fc.string({ unit: 'binary', maxLength: 80, size: 'max' }), fc.constantFrom(null, undefined, ''));
const shapes = ['a', 'b'].map((name) => shapeOf(name, { id: 'text', note: 'text' }));

test('any changes come back from blocks as they went in, numbered per table and UOW', () => {
  const row = fc.record({ id: cell, note: cell });
  const shape = fc.constantFrom(...shapes);
  const change = fc.oneof(
    fc.tuple(shape, row).map((parts) => insert(...parts)),
    fc.tuple(shape, row, fc.option(row, { nil: undefined })).map((parts) => update(...parts)),
    fc.tuple(shape, row).map((parts) => remove(...parts)),
    shape.map(truncate),
  );
  const property = fc.property(fc.array(fc.array(change)), (uows) => {
    const stream = new TestStream();
    for (const changes of uows) stream.uow(changes);
    const expected = uows.map((changes, at) => ({
      end: checkpointAt(at + 1),
      changes: changes.map(({ shape, ...change }) => ({ table: shape.name, ...change })),
      sequences: changes.map(({ shape }, index) =>
        sequenceToken(checkpointAt(at + 1).position, changes.slice(0, index).filter((c) => c.shape === shape).length),
      ),
    }));
    expect(decode(stream.take()).uows.map(({ end, changes, sequences }) => ({ end, changes, sequences }))).toEqual(
      expected,
    );
  });
  fc.assert(property, { ...seeded, numRuns: 40 });
});

test('a block ends at a boundary, or holds nothing but part of one UOW', () => {
  const sizes = fc.array(fc.constantFrom(10, 300_000, BLOCK_BYTES + 1), { maxLength: 4 });
  const property = fc.property(fc.array(sizes, { maxLength: 6 }), (uows) => {
    const stream = new TestStream();
    for (const rows of uows) stream.uow(rows.map((size) => insert(shapes[0], { note: 'x'.repeat(size) })));
    const [decoded, blocks] = [decode([]), stream.take()];
    for (const block of blocks) {
      const before = decoded.boundaries.length;
      decoded.add(block);
      if (block.end) expect(readBoundary(block.bytes, block.end.offset)).toMatchObject(decoded.boundaries.at(-1)!);
      else expect(decoded.boundaries).toHaveLength(before);
    }
    expect(decoded.uows.map(({ changes }) => changes.map(({ after }) => after!.note!.length))).toEqual(uows);
  });
  fc.assert(property, { ...seeded, numRuns: 20 });
});

test('a Begin keeps its id, user and a time before 1970', () => {
  const builder = new BlockBuilder();
  builder.begin(Buffer.from([0xab]), Buffer.alloc(70_000, 0xcd), -1500n, 'é:1', 'jiří');
  builder.commit(Buffer.from([1]));
  builder.flush();
  const cursor = new BlockCursor().open(builder.ready[0].bytes);
  cursor.next();
  const restart = 'CD'.repeat(70_000);
  expect(cursor.readUow()).toEqual({ position: 'AB', restart, id: 'é:1', user: 'jiří', commitTimeUs: -1500n });
  expect(builder.ready[0].end).toMatchObject({ position: 'AB', restart: '01', timeMs: -2 });
});

test('a projected row has the kept cells, with NULL, empty and absent apart', () => {
  const property = fc.property(fc.array(fc.tuple(cell, fc.boolean())), (cells) => {
    const [whole, projected, offsets] = [new ByteWriter(1), new ByteWriter(1), cellOffsets(cells.length)];
    const values = cells.map(([value]) => value);
    const kept = [...cells.keys()].filter((at) => cells[at][1]);
    writeRow(whole, values);
    expect(locateCells(whole.bytes, 0, offsets)).toBe(whole.length);
    writeProjectedRow(projected, whole.bytes, offsets, kept);
    expect(readRow(projected.take(), 0)).toStrictEqual(kept.map((at) => values[at]));
  });
  fc.assert(property, seeded);
});

test('tokens sort as position and index do', () => {
  const place = fc.tuple(fc.nat(300), fc.integer({ min: 0, max: LAST_INDEX }));
  const token = ([number, index]: number[]) => sequenceToken(checkpointAt(number).position, index);
  const property = fc.property(place, place, (first, second) => {
    expect(token(first) < token(second)).toBe((first[0] - second[0] || first[1] - second[1]) < 0);
    expect(splitToken(token(first))).toEqual({ position: checkpointAt(first[0]).position, index: first[1] });
    expect(token(first) <= tokenThrough(checkpointAt(first[0]).position)).toBe(true);
  });
  fc.assert(property, seeded);
});

test('a byte writer gives back the memory of one huge value', () => {
  const out = new ByteWriter(16);
  out.copy(Buffer.alloc(20 << 20));
  out.text('tail');
  out.discard(20 << 20);
  expect([out.bytes.length, out.take().toString()]).toEqual([16, 'tail']);
});

test('names are quoted only where they would be ambiguous, and a key that loses a column is no key', () => {
  expect(qualifiedName({ schema: 'Shop', name: 'žluť 1' })).toBe('Shop.žluť 1');
  expect(qualifiedName({ schema: 'a.b', name: 'c"*' })).toBe('"a.b"."c""*"');
  const shape = shapeOf('t', { a: 'text', b: 'text', c: 'text' }, { key: ['c', 'b'] });
  expect(projectShape(shape, [1, 2]).key).toEqual([1, 0]);
  expect(projectShape(shape, [0, 2]).key).toEqual([]);
  const out = new ByteWriter();
  writeRow(out, ['a', null, 'x'.repeat(100)]);
  expect(describeKey(shape, out.bytes, 0)).toBe(`(c, b)=(${'x'.repeat(80)}…, NULL)`);
});
