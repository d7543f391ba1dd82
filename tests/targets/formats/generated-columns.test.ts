import { expect, test } from 'vitest';
import { isChange, RecordKind } from '@/server/changes/block';
import { BlockCursor } from '@/server/changes/block-cursor';
import { ByteWriter } from '@/server/changes/byte-writer';
import { readImage } from '@/server/changes/row';
import { compileMapping } from '@/server/mapping/extraction-map';
import { extractionMap } from '@/server/schemas/extraction-map';
import { insert, remove, shapeOf, TestStream, update } from '@/tests/support/blocks';

const people = shapeOf('people', { id: 'integer', name: 'text', secret: 'text' }, { fullImages: true });
const compile = (map: object, shape = people) =>
  compileMapping(shape, { map: { ...extractionMap.parse(map), dropIds: [] } });

/** Each change's rows, mapped. */
function mapped(map: object, ...changes) {
  const { shape, writeRow } = compile(map);
  const cursor = new BlockCursor().open(new TestStream().uow(...changes).take()[0].bytes);
  const results = [];
  for (let uow; cursor.next();) {
    if (cursor.kind === RecordKind.Begin) uow = cursor.readUow();
    if (!isChange(cursor.kind)) continue;
    const [before, after] = (['before', 'after'] as const).map((side) => {
      const out = new ByteWriter();
      writeRow(out, cursor, side, () => uow);
      return out.length > 0 ? readImage(shape, out.bytes, 0) : undefined;
    });
    results.push({ before, after });
  }
  return results;
}

const ann = { id: '1', name: 'Ann', secret: 's' };

test('a map can include the generated columns, which describe the change and not its old row', () => {
  const include = ['action', 'RESTART1', 'RESTART2', 'ROWID', 'TIMESTAMP', 'UOW', 'USER'].map(
    (name) => `DTL__CAPX${name}`,
  );
  const [inserted, updated, deleted] = mapped(
    { include },
    insert(people, ann),
    update(people, ann, ann),
    remove(people, ann),
  );
  expect(inserted.after).toEqual({
    ...ann,
    DTL__CAPXACTION: 'I',
    DTL__CAPXRESTART1: '\\x000000000000000100000000',
    DTL__CAPXRESTART2: '\\xaa0000000000000000',
    DTL__CAPXROWID: null,
    DTL__CAPXTIMESTAMP: '202401010000010000000000',
    DTL__CAPXUOW: '\\x31',
    DTL__CAPXUSER: null,
  });
  expect([updated.before, updated.after.DTL__CAPXACTION]).toEqual([ann, 'U']);
  expect(deleted.before).toMatchObject({ DTL__CAPXACTION: 'D', DTL__CAPXRESTART1: '\\x000000000000000100000002' });
});

test('before images and change indicators are filled for updates only', () => {
  const map = { beforeImages: 'NAME', changeIndicators: ['id', 'name'] };
  const [inserted, updated] = mapped(map, insert(people, ann), update(people, { ...ann, name: null }, ann));
  expect(inserted.after).toEqual({ ...ann, DTL__BI_name: null, DTL__CI_id: null, DTL__CI_name: null });
  expect(updated.after).toEqual({ ...ann, name: null, DTL__BI_name: 'Ann', DTL__CI_id: 'N', DTL__CI_name: 'Y' });
});

test('a dropped column does not come back as a before image', () => {
  expect(compile({ drop: 'secret', beforeImages: 'secret' }).shape.columns.map(({ name }) => name)).toEqual([
    'id',
    'name',
  ]);
});

test('before images are refused where old rows are not logged, and a name that the table has is refused', () => {
  expect(() => compile({ changeIndicators: 'name' }, { ...people, fullImages: false })).toThrow(
    'old rows are not logged',
  );
  const chained = shapeOf('chained', { id: 'integer', DTL__CAPXUSER: 'text' });
  expect(() => compile({ include: 'DTL__CAPXUSER' }, chained)).toThrow('which the table has');
});
