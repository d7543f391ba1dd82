import { expect, onTestFinished, test, vi } from 'vitest';
import { BLOCK_BYTES } from '@/server/changes/block';
import { toProblem } from '@/server/errors';
import type { SourceSpec } from '@/server/sources/source';
import { decode, Decoded, decodeStream } from '@/tests/support/blocks';
import { newId, quiet, type SourceAdapter, type Step, TestCapture } from './contract-adapter';
import { RandomWriter, Replica } from './contract-workload';

const [begin, commit, rollback] = [{ op: 'begin' }, { op: 'commit' }, { op: 'rollback' }] as const;
const row = (id: number) => ({ id: `${id}`, name: `row ${id}`, amount: '1.50' });
const add = (table: string, ...ids: number[]): Step => ({ op: 'insert', table, rows: ids.map(row) });
const idsOf = ({ uows }: Decoded) => uows.map(({ changes }) => changes.map(({ after }) => Number(after!.id)));
const tokensOf = (uows: Decoded['uows']) => uows.map(({ sequences, changes }) => ({ sequences, changes }));

/** What every source must do. Call it inside a `describe`. */
export function sourceContract(adapter: SourceAdapter): void {
  /** A database with the tables `a` and `b`, of which `captured` are registered. */
  async function setUp(captured = ['a', 'b'], options: Partial<SourceSpec> = {}) {
    const database = await adapter.createDatabase();
    for (const name of ['a', 'b']) await database.createTable(name);
    const table = (name: string) => ({ schema: database.schema, name });
    async function connect() {
      const runStep = await database.connect();
      return async (...steps: Step[]) => {
        for (const step of steps) await runStep(step);
      };
    }
    const capture = await TestCapture.open(database, options);
    if (captured.length > 0) await capture.register(captured.map(table));
    return { database, capture, source: capture.source, table, connect, run: await connect() };
  }

  test('lists, checks and describes tables, with the shapes that the stream and a snapshot give', async () => {
    const { capture, source, table, run } = await setUp([]);
    expect(await source.listTables()).toContainEqual({ ...table('a'), byPattern: true });
    const checks = await source.check([table('a'), table('b')], 1);
    expect(checks.filter(({ result }) => result === 'failed')).toEqual([]);
    expect(checks.length).toBeGreaterThan(0);
    expect(await source.instance()).toBe(await source.instance());
    await expect(source.describe([table('nowhere')])).rejects.toMatchObject({ code: 'prerequisite' });

    await capture.register([table('a'), table('b')]);
    const [b, a] = await source.describe([table('b'), table('a')]);
    expect(b.name).toBe('b');
    expect(a).toMatchObject({ ...table('a'), key: [0], primaryKey: [0], fullImages: true });
    expect(a.columns).toMatchObject([
      { name: 'id', nullable: false },
      { name: 'name', nullable: true, type: { kind: 'text', length: 200 } },
      { name: 'amount', type: { kind: 'decimal', precision: 12, scale: 2 } },
    ]);
    await run(add('a', 1));
    expect((await capture.read()).uows[0].shapes).toEqual([a]);
    expect((await capture.load()).parts.map(({ shape }) => shape)).toEqual(expect.arrayContaining([a, b]));
  });

  test('gives inserts, updates and deletes with both images and exact values', async () => {
    const { capture, run } = await setUp();
    const first = { id: '1', name: "\uFEFFit's\t😀\nžluť ", amount: '9999999999.90' };
    const second = { id: '1', name: null, amount: '-0.01' };
    await run({ op: 'insert', table: 'a', rows: [first] });
    expect((await capture.load()).rows).toEqual({ a: [first], b: [] });
    await run({ op: 'update', table: 'a', id: 1, set: { name: null, amount: '-0.01' } });
    await run({ op: 'delete', table: 'a', id: 1 });
    const { changes, uows } = await capture.read();
    expect(changes).toEqual([
      { table: 'a', op: 'insert', after: first },
      { table: 'a', op: 'update', before: first, after: second },
      { table: 'a', op: 'delete', before: second },
    ]);
    expect(uows).toHaveLength(3);
    expect(Math.abs(Number(uows[0].commitTimeUs / 1000n) - Date.now())).toBeLessThan(600_000);
  });

  test('gives overlapping transactions whole and in commit order, and nothing that was undone', async () => {
    const { capture, run, connect } = await setUp();
    const other = await connect();
    await run(begin, add('a', 1));
    await other(begin, add('a', 2), rollback, begin, add('b', 3), add('a', 4), commit);
    await run({ op: 'savepoint' }, add('a', 5), { op: 'rollback-to-savepoint' }, add('b', 6), commit);
    await other(begin, add('a', 7));
    const decoded = await capture.read();
    expect(idsOf(decoded)).toEqual([
      [3, 4],
      [1, 6],
    ]);
    const positions = decoded.boundaries.map(({ position }) => position);
    expect(positions).toEqual([...new Set(positions)].sort());
    expect(positions[0] > capture.origin.position).toBe(true);
    for (const position of positions) expect(position).toMatch(new RegExp(`^[0-9A-F]{${positions[0].length}}$`));

    await other(commit);
    expect(idsOf(await capture.read({ from: decoded.boundaries.at(-1) }))).toEqual([[7]]);
  });

  test('resumes after any UOW with the same tokens, and reads a UOW again from its own restart token', async () => {
    const { capture, run, connect } = await setUp();
    const other = await connect();
    await other(begin, add('b', 9));
    await run(add('a', 1, 2), add('a', 3));
    await other(commit);
    await run(add('a', 4));
    const { uows } = await capture.read();
    expect(uows).toHaveLength(4);
    for (const [at, { end }] of uows.entries()) {
      expect(tokensOf((await capture.read({ from: end })).uows)).toEqual(tokensOf(uows.slice(at + 1)));
    }
    const from = { position: uows[1].position, restart: uows[2].restart };
    expect(tokensOf((await capture.read({ from })).uows)).toEqual(tokensOf(uows.slice(2)));
  });

  test('gives a change the same token whatever else is captured, and to every reader', async () => {
    const { capture, source, run } = await setUp();
    const readerId = newId();
    const from = await source.createReader(readerId, quiet);
    await run(add('b', 1), begin, add('b', 2), add('a', 3), add('b', 4), add('a', 5), commit);
    const { sequences } = (await capture.read()).uows[1];
    const alone = await capture.read({ readerId, from, tables: capture.tables.slice(0, 1) });
    expect(idsOf(alone)).toEqual([[3, 5]]);
    expect(alone.uows[0].sequences).toEqual([sequences[1], sequences[3]]);
  });

  test('captures a table from the moment it is added until it is removed', async () => {
    const { capture, source, table, run } = await setUp(['a']);
    await run(begin, add('a', 1), add('b', 2), commit);
    await capture.register([table('b')]);
    await run(begin, add('a', 3), add('b', 4), commit);
    const before = await capture.read();
    expect(idsOf(before)).toEqual([[1], [3, 4]]);

    await source.removeTables([table('a')]);
    await run(begin, add('a', 5), add('b', 6), commit);
    expect(idsOf(await capture.read({ from: before.boundaries.at(-1), tables: capture.tables.slice(1) }))).toEqual([
      [6],
    ]);
  });

  test('keeps only the chosen columns, and with after images only an old key that changed', async () => {
    const { capture, table, run } = await setUp([], { images: 'after' });
    await capture.register([{ ...table('a'), columns: ['id', 'amount'] }]);
    await run(add('a', 1), { op: 'update', table: 'a', id: 1, set: { amount: 2 } });
    await run({ op: 'update', table: 'a', id: 1, set: { id: 2 } });
    const { changes, shapes } = await capture.read();
    expect(shapes[0]).toMatchObject({ fullImages: false, key: [0], columns: [{ name: 'id' }, { name: 'amount' }] });
    expect(changes[1]).toEqual({ table: 'a', op: 'update', after: { id: '1', amount: '2.00' } });
    expect(new Replica().apply(changes).rows).toEqual({ 'a 2': { id: '2', amount: '2.00' } });
    expect((await capture.load()).rows.a).toEqual([{ id: '2', amount: '2.00' }]);
  });

  if (!adapter.lacks?.includes('truncate')) {
    test('gives a truncate in its place, and the table stays the same table', async () => {
      const { capture, source, run } = await setUp(['a']);
      await run(add('a', 1), { op: 'truncate', table: 'b' }, { op: 'truncate', table: 'a' }, add('a', 1));
      const inserted = { table: 'a', op: 'insert', after: row(1) };
      expect((await capture.read()).changes).toEqual([inserted, { table: 'a', op: 'truncate' }, inserted]);
      expect((await source.describe(capture.tables))[0].tableId).toBe(capture.tables[0].tableId);
    });
  }

  if (!adapter.lacks?.includes('add-column')) {
    test('reads each row with the shape that its table had then', async () => {
      const { capture, source, run } = await setUp(['a']);
      await run(add('a', 1), { op: 'add-column', table: 'a' });
      await run({ op: 'insert', table: 'a', rows: [{ ...row(2), extra: 7 }] });
      const { changes, uows } = await capture.read();
      expect(changes.map(({ after }) => after)).toEqual([row(1), { ...row(2), extra: '7' }]);
      const [today] = await source.describe(capture.tables);
      expect(uows[1].shapes).toEqual([today]);
      expect(today.tableId).toBe(capture.tables[0].tableId);
    });
  }

  test('cuts a large UOW into blocks, of which only the last ends at a boundary', async () => {
    const { capture, source, run } = await setUp();
    const batch = (start: number) =>
      Array.from({ length: 1000 }, (_, at) => ({ id: start + at, name: 'x'.repeat(200) }));
    const steps = Array.from({ length: 12 }, (_, at): Step => ({ op: 'insert', table: 'a', rows: batch(at * 1000) }));
    await run(begin, ...steps, commit);
    const until = await source.currentPosition();
    const blocks = [];
    for await (const block of capture.stream()) {
      blocks.push(block);
      if (block.end && block.end.position >= until) break;
    }
    expect(blocks.filter(({ end }) => !end).length).toBeGreaterThanOrEqual(2);
    expect(Math.max(...blocks.map(({ bytes }) => bytes.length))).toBeLessThan(BLOCK_BYTES * 1.1);
    const { uows } = decode(blocks);
    expect(uows).toHaveLength(1);
    expect(new Set(uows[0].sequences).size).toBe(12_000);
    expect(uows[0].sequences).toEqual(uows[0].sequences.toSorted());
  });

  test('follows the source, moves on while its tables are idle, and ends quietly when aborted', async () => {
    const { capture, source, run } = await setUp(['a']);
    const [stop, decoded, onHealth] = [new AbortController(), new Decoded(), vi.fn()];
    onTestFinished(() => stop.abort());
    const reading = (async () => {
      for await (const block of capture.stream({ signal: stop.signal, onHealth })) decoded.add(block);
    })();
    await run(add('a', 1));
    await expect.poll(() => idsOf(decoded), { timeout: 30_000 }).toEqual([[1]]);
    await run(add('b', 2));
    const position = await source.currentPosition();
    expect(position > decoded.uows[0].position).toBe(true);
    await expect.poll(() => decoded.boundaries.at(-1)!.position >= position, { timeout: 30_000 }).toBe(true);
    stop.abort();
    await reading;
    expect(decoded.uows).toHaveLength(1);
    expect(onHealth).toHaveBeenCalled();
  });

  test('fails so as to be retried when its connection drops, and then goes on from what was confirmed', async () => {
    const { database, capture, run } = await setUp();
    await run(add('a', 1));
    const [stream, decoded] = [capture.stream(), new Decoded()];
    const failure = await (async () => {
      let dropped = false;
      for await (const block of stream) {
        if (dropped || decoded.add(block).uows.length === 0) continue;
        stream.confirm(decoded.uows[0].end);
        await database.dropConnections();
        dropped = true;
      }
    })().catch(toProblem);
    expect(failure).toMatchObject({ code: 'connection-failed', retried: true });
    await run(add('a', 2));
    const again = await TestCapture.open(database, capture.spec);
    expect(idsOf(await again.read({ from: decoded.uows[0].end, tables: capture.tables }))).toEqual([[2]]);
  });

  test('joins a snapshot to the stream with no gap and no duplicate, under random writes', async () => {
    const { database, capture } = await setUp();
    const writers = [];
    for (const seed of [1, 2, 3]) writers.push(new RandomWriter(await database.connect(), ['a', 'b'], seed));
    let writing = true;
    const writes = writers.map(async (writer) => {
      while (writing || writer.transactions < 30) await writer.transact();
    });
    const loads = [];
    try {
      while (loads.length < 3) loads.push(await capture.load());
    } finally {
      writing = false;
      await Promise.all(writes);
    }
    const expected = new Replica().apply(writers.flatMap(({ committed }) => committed)).rows;
    const { uows, changes } = await capture.read();
    expect(new Replica().apply(changes).rows).toEqual(expected);
    for (const { rows, checkpoint } of loads) {
      const later = uows.filter(({ position }) => position > checkpoint.position).flatMap(({ changes }) => changes);
      expect(new Replica(rows).apply(later).rows).toEqual(expected);
    }
    const [{ rows, checkpoint }] = loads;
    expect(new Replica(rows).apply((await capture.read({ from: checkpoint })).changes).rows).toEqual(expected);
  });

  test('stops with a gap, and the way out, when the log that it needs is gone', async () => {
    const { database, capture, source, run } = await setUp();
    await source.verifyReader(capture.readerId, capture.origin);
    await run(add('a', 1));
    await database.loseLog(capture.readerId);
    await run(add('a', 2));
    const until = await source.currentPosition();
    await expect(decodeStream(capture.stream(), until)).rejects.toMatchObject({ code: 'gap', fix: expect.any(String) });
  });

  test('can repeat every step of setting up and tearing down', async () => {
    const { capture, source, table, run } = await setUp();
    await run(add('a', 1));
    await source.addTables([table('a'), table('b')], quiet);
    await source.createReader(capture.readerId, quiet);
    expect(idsOf(await capture.read())).toEqual([[1]]);
    for (let round = 0; round < 2; round++) {
      await source.removeTables([table('a')]);
      await source.dropReader(capture.readerId);
      await source.dropCapture();
    }
    await run({ op: 'delete', table: 'a', id: 1 });
  });
}
