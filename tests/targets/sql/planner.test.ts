import { expect, test } from 'vitest';
import { isChange, OPERATION_NAMES, RecordKind } from '@/server/changes/block';
import { BlockCursor, NO_ROW } from '@/server/changes/block-cursor';
import { readImage, type RowImage } from '@/server/changes/row';
import type { TableShape } from '@/server/changes/table';
import type { Ordering, SqlConnection, Step, TableWriter } from '@/server/targets/sql/dialect';
import { planChanges, runPlan, type TableChange } from '@/server/targets/sql/planner';
import { type Change, insert, remove, shapeOf, TestStream, update } from '@/tests/support/blocks';
import { ModelTable, randomChange, seededRandom, sorted } from '../contract-model';

/** Tables with no index at all, in which a statement finds all its rows before it changes any. */
class ModelDatabase {
  tables: Record<string, RowImage[]> = {};
  readonly statements: string[] = [];
  #saved = this.tables;

  readonly connection = {
    control: async (sql: string) => {
      if (sql.startsWith('SAVEPOINT')) this.#saved = structuredClone(this.tables);
      if (sql.startsWith('ROLLBACK')) this.tables = this.#saved;
    },
  } as SqlConnection;

  async apply(changes: Change[], orderings: Record<string, Ordering> = {}): Promise<void> {
    const writers = new Map<TableShape, TableWriter>();
    const decoded: TableChange[] = [];
    const cursor = new BlockCursor();
    for (const { bytes } of new TestStream().uow(changes).take()) {
      for (cursor.open(bytes); cursor.next();) {
        const { kind: operation, shape, before, after } = cursor;
        if (!isChange(operation)) continue;
        const encode = (step: Step) => async () => this.#run(shape, step);
        const table = writers.get(shape) ?? {
          shape,
          ordering: orderings[shape.name] ?? 'none',
          encode,
          load: async () => {},
        };
        writers.set(shape, table);
        const oldRow = operation === RecordKind.Update && before === NO_ROW ? after : before;
        decoded.push({ operation, oldBytes: bytes, oldRow, newBytes: bytes, newRow: after, movesKey: false, table });
      }
    }
    await runPlan(this.connection, planChanges(decoded), false);
  }

  #run(shape: TableShape, { operation, edits, columns }: Step): number {
    this.statements.push(`${OPERATION_NAMES[operation]} ${edits.length} ${shape.name}`);
    const rows = (this.tables[shape.name] ??= []);
    if (operation === RecordKind.Truncate) return rows.splice(0).length;
    if (operation === RecordKind.Insert) {
      rows.push(...edits.map(({ newBytes, newRow }) => readImage(shape, newBytes, newRow)));
      return edits.length;
    }
    const matched = (shape.key.length > 0 ? shape.key : [...shape.columns.keys()]).map((at) => shape.columns[at].name);
    const taken = new Set<RowImage>();
    const found = edits.map(({ oldBytes, oldRow }) => {
      const old = readImage(shape, oldBytes, oldRow);
      const same = rows.filter((row) => !taken.has(row) && matched.every((name) => row[name] === old[name]));
      const touched = shape.key.length > 0 ? same : same.slice(0, 1);
      for (const row of touched) taken.add(row);
      return touched;
    });
    if (operation === RecordKind.Delete) this.tables[shape.name] = rows.filter((row) => !taken.has(row));
    else {
      edits.forEach(({ newBytes, newRow }, at) => {
        const image = readImage(shape, newBytes, newRow);
        for (const { name } of columns.map((column) => shape.columns[column]))
          for (const row of found[at]) row[name] = image[name];
      });
    }
    return taken.size;
  }
}

const columns = { id: 'integer', a: 'integer', b: 'integer' } as const;
const keyed = shapeOf('keyed', columns);
const other = shapeOf('other', columns);

test('collapsing gives what applying each change in order would', async () => {
  const shapes = [
    keyed,
    shapeOf('pair', columns, { key: ['b', 'id'], fullImages: true }),
    shapeOf('keyless', columns, { key: [] }),
  ];
  for (let seed = 1; seed <= 300; seed++) {
    const random = seededRandom(seed);
    const [database, tables] = [new ModelDatabase(), shapes.map((shape) => new ModelTable(shape))];
    const workload = { keys: 2 + random(10), absent: true };
    const ordering = (['none', 'none', 'removals', 'all'] as const)[random(4)];
    for (let batch = 0; batch < 4; batch++) {
      const changes = Array.from({ length: 1 + random(60) }, () => randomChange(tables[random(3)], random, workload));
      await database.apply(changes, { keyed: ordering });
    }
    for (const { shape, rows } of tables)
      expect(sorted(database.tables[shape.name] ?? []), `seed ${seed}`).toEqual(sorted(rows));
  }
});

test('many changes to a few rows become one statement of each kind', async () => {
  const database = new ModelDatabase();
  await database.apply([1, 2, 3].map((id) => insert(keyed, { id, a: 0, b: 0 })));
  const updates = Array.from({ length: 90 }, (_, at) => update(keyed, { id: 1 + (at % 3), a: at, b: at }));
  await database.apply([
    ...updates,
    remove(keyed, { id: 3 }),
    insert(keyed, { id: 4, a: 0, b: 0 }),
    update(keyed, { id: 4, a: 1 }),
  ]);
  expect(database.statements.slice(1)).toEqual(['delete 1 keyed', 'update 2 keyed', 'insert 1 keyed']);
  expect(database.tables.keyed.at(-1)).toEqual({ id: '4', a: '1', b: '0' });
});

test('a row that moves onto a key does not stand in for a missing row that left it', async () => {
  const database = new ModelDatabase();
  await database.apply([1, 5].map((id) => insert(keyed, { id, a: 0, b: 0 })));
  const changes = [
    update(keyed, { id: 6, a: 1 }, { id: 5 }),
    update(keyed, { id: 3, b: 1 }, { id: 2 }),
    update(keyed, { id: 2, a: 1 }, { id: 1 }),
  ];
  await expect(database.apply(changes)).rejects.toThrow('update of public.keyed with key (id)=(2): it matches no row');
});

test('a minimal after image keeps the key of its before image', async () => {
  const database = new ModelDatabase();
  await database.apply([insert(keyed, { id: 1, a: 0, b: 0 })]);
  await database.apply([update(keyed, { a: 1 }, { id: 1 }), update(keyed, { b: 2 }, { id: 1 })]);
  expect(database.tables.keyed).toEqual([{ id: '1', a: '1', b: '2' }]);
  expect(database.statements).toHaveLength(2);
});

test('deletes that cascade keep their place among other tables, and plain updates do not', async () => {
  const database = new ModelDatabase();
  const row = (id: number) => ({ id, a: 0, b: 0 });
  const changes = [1, 2].flatMap((id) => [insert(keyed, row(id)), insert(other, row(id)), update(keyed, row(id))]);
  await database.apply([...changes, remove(keyed, { id: 1 }), remove(keyed, { id: 2 }), insert(other, row(3))], {
    keyed: 'removals',
  });
  expect(database.statements).toEqual(['insert 2 keyed', 'insert 2 other', 'delete 2 keyed', 'insert 1 other']);
});
