import { expect, test } from 'vitest';
import { compileMapping } from '@/server/mapping/extraction-map';
import { extractionMap } from '@/server/schemas/extraction-map';
import { mapChanges } from '@/tests/mapping/support';
import { insert, remove, shapeOf, update } from '@/tests/support/blocks';

const people = shapeOf('people', { id: 'integer', name: 'text', secret: 'text' }, { fullImages: true });
const compile = (map: object, shape = people) =>
  compileMapping(shape, { map: { ...extractionMap.parse(map), dropIds: [] } });

const mapped = (map: object, ...changes) => mapChanges(compile(map), ...changes);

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
