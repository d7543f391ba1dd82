import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Column } from '@/server/changes/table';
import { widens } from '@/server/changes/widening';
import { resolveType } from '@/server/databases/mysql/types';
import { pinnedChoice, withPinnedNames } from '@/server/mapping/pinned-columns';
import { columnsAfter, columnsAfterNotice, compareColumns, knownColumns } from '@/server/targets/column-history';
import { shapeOf } from '@/tests/support/blocks';

/** `a1 b0` is a with the id 1, and b with none. */
const columns = (text: string): Column[] =>
  text.split(' ').map(([name, id]) => ({ ...shapeOf('t', { name: 'text' }).columns[0], name, id: Number(id) }));

test.each([
  ['a1 b2', 'a1 c2', { renamed: [['b', 'c']], added: [], dropped: [], reused: [], ambiguous: false }],
  ['a1 b2', 'a1 c3', { renamed: [], added: ['c'], dropped: ['b'], ambiguous: false }],
  ['a1 b2', 'a1 b3', { added: ['b'], dropped: ['b'], reused: ['b'] }],
  ['a1 b2', 'b1 a2', { reused: ['b', 'a'] }],
  ['a1 b2', 'a1 b0', { added: [], dropped: [] }],
  ['a1 b2', 'a1 c0', { ambiguous: true }],
  ['a0 b0', 'a0 c0', { ambiguous: true }],
  ['a0 b0', 'a0 b0 c0', { added: ['c'], ambiguous: false }],
])('from %s to %s', (before, after, expected) => {
  expect(compareColumns(knownColumns(columns(before)), columns(after))).toMatchObject(expected);
});

test("MySQL's DDL, statement by statement, tells what its next shape does not", () => {
  const ddl: [string, string | null][][] = [
    [['B', 'x']],
    [
      ['x', 'y'],
      ['c', null],
    ],
  ];
  const known = ddl.reduce(
    (all, changed) => columnsAfterNotice(all, { position: '', columns: changed, unlogged: [] }),
    knownColumns(columns('a0 b0 c0')),
  );
  expect(compareColumns(known, columns('a0 y0 d0'))).toMatchObject({
    renamed: [['b', 'y']],
    dropped: ['c'],
    ambiguous: false,
  });
  expect(compareColumns(known, columns('a0 y0 c0')).reused).toEqual(['c']);
});

test('through any DDL, no column inherits the values of another unnoticed', () => {
  const step = fc.tuple(fc.constantFrom('add', 'drop', 'rename'), fc.nat(), fc.constantFrom(...'abcde'));
  fc.assert(
    fc.property(fc.array(fc.array(step, { maxLength: 3 }), { maxLength: 6 }), (rounds) => {
      let [source, lastId] = [columns('a1 b2'), 2];
      let known = knownColumns(source);
      // By name, whose values each of the target's columns holds.
      const target = new Map(source.map(({ name, id }) => [name, id]));
      for (const round of rounds) {
        for (const [kind, pick, name] of round) {
          const chosen = source[pick % source.length];
          if (kind === 'drop' && source.length > 1) source = source.filter((column) => column !== chosen);
          else if (source.some((column) => column.name === name)) continue;
          else if (kind === 'add') source = [...source, { ...chosen, name, id: ++lastId }];
          else source = source.map((column) => (column === chosen ? { ...column, name } : column));
        }
        const { renamed, reused } = compareColumns(known, source);
        for (const [from, to] of renamed) if (!reused.includes(to)) target.set(to, target.get(from)!).delete(from);
        for (const { name, id } of source) if (reused.length > 0 || !target.has(name)) target.set(name, id);
        known = columnsAfter(known, source);
        expect(source.map(({ name }) => target.get(name))).toEqual(source.map(({ id }) => id));
      }
    }),
    { seed: 8, numRuns: 500 },
  );
});

test('a pin follows a rename, and leaves out a newer column that takes the old name', () => {
  const pinned = columns('a1 b2').map(({ id, name }): [number, string] => [id, name]);
  const shape = withPinnedNames({ ...shapeOf('t', {}), columns: columns('a1 x2 b3 c4') }, pinned);
  const chosen = pinnedChoice(undefined, pinned)!;
  expect(shape.columns.filter(({ name }) => chosen.includes(name))).toMatchObject(columns('a1 b2'));
});

test.each([
  [{ dataType: 'int' }, { dataType: 'bigint' }, true],
  [{ dataType: 'int' }, { dataType: 'bigint', unsigned: true }, false],
  [{ dataType: 'int', unsigned: true }, { dataType: 'int' }, false],
  [{ dataType: 'int' }, { dataType: 'decimal', precision: 12, scale: 2 }, true],
  [{ dataType: 'decimal', precision: 10, scale: 2 }, { dataType: 'decimal', precision: 10, scale: 3 }, false],
  [{ dataType: 'varchar', length: 5 }, { dataType: 'text' }, true],
  [{ dataType: 'varchar', length: 5 }, { dataType: 'char', length: 9 }, false],
  [{ dataType: 'binary', length: 5 }, { dataType: 'binary', length: 9 }, false],
  [{ dataType: 'enum', labels: ['a'] }, { dataType: 'enum', labels: ['a', 'b'] }, true],
  [{ dataType: 'enum', labels: ['a'] }, { dataType: 'enum', labels: ['A'] }, false],
  [{ dataType: 'datetime' }, { dataType: 'timestamp' }, false],
  [{ dataType: 'float' }, { dataType: 'double' }, false],
])('%j to %j keeps every value: %s', (from, to, expected) => {
  expect(widens(resolveType(from), resolveType(to))).toBe(expected);
});
