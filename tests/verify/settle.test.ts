import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { type Block, isChange, type Operation, RecordKind } from '@/server/changes/block';
import { BlockBuilder } from '@/server/changes/block-builder';
import { BlockCursor } from '@/server/changes/block-cursor';
import type { ColumnType } from '@/server/changes/column-type';
import { type CellValue, writeRow } from '@/server/changes/row';
import type { TableShape } from '@/server/changes/table';
import { compileMapping } from '@/server/mapping/extraction-map';
import { ComparedTable } from '@/server/pipeline/verify/compared-table';
import { PendingChanges } from '@/server/pipeline/verify/pending';
import { Scan } from '@/server/pipeline/verify/scan';
import type { Finding } from '@/server/pipeline/verify/settle';
import { respellingFor } from '@/server/pipeline/verify/spelling';
import { Piles } from '@/server/pipeline/verify/spool';
import { extractionMap } from '@/server/schemas/extraction-map';
import type { TargetDatabase } from '@/server/targets/reading';

type Row = CellValue[];
type Change = { kind: Operation; before?: Row; after?: Row };

function shapeOf(keyed: boolean, fullImages: boolean): TableShape {
  const type = { kind: 'text' } as const;
  const columns = ['id', 'small', 'large'].map((name, at) => ({
    id: at + 1,
    name,
    type,
    nativeType: 'text',
    nullable: true,
  }));
  const key = keyed ? [0] : [];
  return { schema: 's', name: 't', database: 'postgres', tableId: '1', columns, key, primaryKey: key, fullImages };
}

function blocksOf(shape: TableShape, changes: Change[]): Block[] {
  const builder = new BlockBuilder();
  builder.shape(0, shape);
  for (const { kind, before, after } of changes) {
    builder.startChange(kind, 0);
    if (before) writeRow(builder.out, before);
    builder.startAfter();
    if (after) writeRow(builder.out, after);
    builder.endChange();
  }
  builder.finish();
  return builder.ready;
}

async function findings(shape: TableShape, target: Row[], changes: Change[], source: Row[]): Promise<Finding[]> {
  const stored = { ...shape, limits: () => [] };
  const database = { database: 'postgres', spec: {}, tables: { misfit: () => undefined, get: () => stored } };
  const mapping = compileMapping(shape, { map: { ...extractionMap.parse({}), dropIds: [] } });
  const table = new ComparedTable(0, mapping, database as unknown as TargetDatabase, 7);
  const [pending, piles, cursor] = [new PendingChanges([table], 'copy'), new Piles(), new BlockCursor()];
  for (const { bytes } of blocksOf(shape, changes))
    for (cursor.open(bytes); cursor.next();) if (isChange(cursor.kind)) pending.add(cursor);
  async function* read(rows: Row[]) {
    yield* blocksOf(
      shape,
      rows.map((after) => ({ kind: RecordKind.Insert, after })),
    );
  }
  const sides = {
    source: {
      checkpoint: { position: '01', restart: '' },
      parts: [{ shape, estimatedRows: 0, read: () => read(source) }],
      close: async () => {},
    },
    target: { begin: async () => {}, cascades: async () => [], read: () => read(target) },
  };
  const scan = new Scan([table], sides, pending, piles, { signal: new AbortController().signal, onProgress() {} });
  const found: Finding[] = [];
  await scan.run();
  await scan.settle((finding) => found.push(finding));
  piles.close();
  return found;
}

/** A table that takes changes strictly, as a target does. */
class Model {
  constructor(
    readonly keyed: boolean,
    public rows: Row[],
  ) {}

  find(row: Row): number {
    return this.rows.findIndex((other) => (this.keyed ? other[0] === row[0] : `${other}` === `${row}`));
  }

  /** False if it is refused. */
  apply({ kind, before, after }: Change): boolean {
    if (kind === RecordKind.Truncate) return ((this.rows = []), true);
    const at = kind === RecordKind.Insert ? this.rows.length : this.find(before ?? after!);
    const row = after?.map((value, column) => (value === undefined ? this.rows[at]?.[column] : value));
    if (at < 0 || (row && this.keyed && ![-1, at].includes(this.find(row)))) return false;
    this.rows = row ? this.rows.toSpliced(at, 1, row) : this.rows.toSpliced(at, 1);
    return true;
  }

  get sorted(): string[] {
    return this.rows.map((row) => JSON.stringify(row)).sort();
  }
}

const anyRow = fc.tuple(fc.constantFrom(...'abcdef'), fc.constantFrom('x', 'y', null), fc.constantFrom('p', 'q'));
const anyStep = fc.record({ kind: fc.nat(19), pick: fc.nat(), row: anyRow });

/** Takes the steps that the model allows, and returns them as its source would log them. */
function play(model: Model, steps: { kind: number; pick: number; row: Row }[], fullImages: boolean): Change[] {
  return steps.flatMap(({ kind, pick, row }) => {
    const old = model.rows[pick % model.rows.length];
    const before = old && (fullImages ? old : [old[0], undefined, undefined]);
    let change: Change = { kind: RecordKind.Insert, after: row };
    if (kind === 0) change = { kind: RecordKind.Truncate };
    else if (old && kind < 5) change = { kind: RecordKind.Delete, before };
    else if (old && kind < 14) {
      const after = [kind < 8 ? row[0] : old[0], row[1], !fullImages && row[2] === old[2] ? undefined : row[2]];
      change = { kind: RecordKind.Update, before: fullImages || after[0] !== old[0] ? before : undefined, after };
    }
    return model.apply(change) ? [change] : [];
  });
}

describe('a comparison', () => {
  test.each([
    ['a keyed table with whole old rows', true, true],
    ['a keyed table whose updates leave values out', true, false],
    ['a table with no key', false, true],
  ])('of %s finds a difference exactly if the stream would stop or end wrong, and mends it', async (_, keyed, full) => {
    const shape = shapeOf(keyed, full);
    const steps = (maxLength: number) => fc.array(anyStep, { maxLength });
    const property = fc.asyncProperty(fc.array(anyRow), steps(3), steps(8), async (rows, damage, later) => {
      const source = new Model(keyed, []);
      for (const after of rows) source.apply({ kind: RecordKind.Insert, after });
      const target = new Model(keyed, source.rows);
      play(target, damage, true);
      const changes = play(source, later, full);
      const found = await findings(shape, target.rows, changes, source.rows);

      const untouched = new Model(keyed, target.rows);
      const endsRight =
        changes.every((change) => untouched.apply(change)) && `${untouched.sorted}` === `${source.sorted}`;
      expect(found.length === 0).toBe(endsRight);

      const mends = found.map(({ mend }) => mend!);
      for (const [action, kind] of [
        ['delete', RecordKind.Delete],
        ['update', RecordKind.Update],
        ['insert', RecordKind.Insert],
      ] as const) {
        for (const mend of mends) {
          if (mend.action !== action) continue;
          expect(target.apply({ kind, [action === 'delete' ? 'before' : 'after']: mend.row })).toBe(true);
        }
      }
      const isLenient = mends.some(({ action }) => action === 'excuse');
      if (full) expect(isLenient).toBe(false);
      for (const change of changes) {
        if (target.apply(change)) continue;
        expect(isLenient).toBe(true);
        if (change.after && !change.after.includes(undefined))
          target.apply({ kind: RecordKind.Insert, after: change.after });
      }
      expect(target.sorted).toEqual(source.sorted);
    });
    await fc.assert(property, { seed: 8, numRuns: 80 });
  });

  test('reports a change that the log lacks, and knows that no mend would last', async () => {
    const update = { kind: RecordKind.Update, after: ['a', 'y', 'p'] };
    const found = await findings(shapeOf(true, false), [['a', 'x', 'p']], [update], [['a', 'z', 'p']]);
    expect(found).toMatchObject([{ kind: 'different', columns: [1], mend: undefined }]);
  });

  test('tells apart NULL, empty text, shifted borders and values that two rows have swapped', async () => {
    const source = [
      ['a', null, ''],
      ['b', 'xy', 'z'],
      ['c', '1', 'p'],
      ['d', '2', 'p'],
    ];
    const target = [
      ['a', '', null],
      ['b', 'x', 'yz'],
      ['c', '2', 'p'],
      ['d', '1', 'p'],
    ];
    expect(await findings(shapeOf(true, true), target, [], source)).toHaveLength(4);
    expect(await findings(shapeOf(false, true), target, [], source)).toHaveLength(8);
  });
});

test('piles that are too large are split, and keep the notes of a key together and in order', async () => {
  const [piles, bytes] = [new Piles(), Buffer.alloc(1000)];
  for (let at = 0; at < 12_000; at++)
    piles.add({ kind: 0, table: at, hash: (at % 100) * 64, truncates: 0, bytes, start: 0, end: bytes.length });
  const byKey = new Map<number, number[]>();
  for await (const pile of piles.take(async () => {})) {
    expect(pile.size).toBeLessThan(1 << 20);
    const notes = [...pile.batches()].flat();
    expect(notes.filter(({ hash }) => byKey.has(hash))).toEqual([]);
    for (const { hash, table } of notes) byKey.set(hash, [...(byKey.get(hash) ?? []), table]);
  }
  piles.close();
  expect(byKey.size).toBe(100);
  expect(byKey.get(64)).toEqual(Array.from({ length: 120 }, (_, at) => at * 100 + 1));
});

test.each<[ColumnType['kind'], string, string, string, string]>([
  ['decimal', 'decimal(65,30)', '100', '100.000', '1'],
  ['decimal', 'decimal(65,30)', '-0.105', '-0.10500', '-0.15'],
  [
    'json',
    'json',
    '{"a": [1.50, 1e2], "b": "\\u00e9 1.0"}',
    '{"a":[1.5,100],"b":"é 1.0"}',
    '{"a":[1.5,100],"b":"é 1"}',
  ],
  ['json', 'json', '["\\" ", 18446744073709551615]', '["\\" ",18446744073709551615]', '["\\" ",18446744073709551614]'],
])('a %s in MySQL as %s: %s equals %s and not %s', (kind, nativeType, value, same, other) => {
  const type = { kind } as ColumnType;
  const respell = respellingFor(
    { database: 'postgres', column: { type, nativeType: '' } },
    { database: 'mysql', column: { type, nativeType } },
  )!;
  expect(respell(same)).toBe(respell(value));
  expect(respell(other)).not.toBe(respell(value));
});
