import fc from 'fast-check';
import { expect, test } from 'vitest';
import { qualifiedName } from '@/server/changes/table';
import { sequenceToken, tokensAt } from '@/server/changes/token';
import { Committer } from '@/server/pipeline/committer';
import { Delivery } from '@/server/pipeline/delivery';
import { Ledger, stateOf } from '@/server/pipeline/ledger';
import { Limits } from '@/server/pipeline/limits';
import { Meter } from '@/server/pipeline/meter';
import { extractionMap } from '@/server/schemas/extraction-map';
import { runSettings } from '@/server/schemas/run-settings';
import {
  checkpointAt,
  commitTimeUsAt,
  Decoded,
  decode,
  insert,
  shapeOf,
  TestStream,
  update,
} from '@/tests/support/blocks';

const [a, b, other] = ['a', 'b', 'other'].map((name) =>
  shapeOf(name, { id: 'integer', note: 'text' }, { fullImages: true }),
);
const tableOf = (shape, map = {}) => ({
  registrationId: shape.name,
  shape,
  since: checkpointAt(0),
  map: { ...extractionMap.parse(map), dropIds: [] },
});

function stateAt(tokens) {
  const base = { registrationId: '', destination: '', selection: '', columns: [], phase: 'streaming' };
  return stateOf(
    Object.fromEntries([a, b].map((shape, at) => [qualifiedName(shape), { ...base, ...tokens[at] }])),
    checkpointAt(0),
  );
}
const START = stateAt([tokensAt(checkpointAt(0)), tokensAt(checkpointAt(0))]);

/** Runs blocks into a target that notes, at each commit, the state and how many changes it had. */
async function deliver(blocks, { state = START, settings = {}, tables = [tableOf(a), tableOf(b)] } = {}) {
  const parsed = runSettings.parse(settings);
  const [ledger, limits, decoded, commits] = [new Ledger(state, 'app', true), new Limits(parsed), new Decoded(), []];
  let written = 0;
  const target = {
    async write(parcel) {
      decoded.add(parcel);
      written += parcel.changes;
    },
    commit: async (committed) => void commits.push({ state: committed, written }),
  };
  const meter = new Meter(() => {});
  const committer = new Committer(target, { idleMs: 60_000, busyMs: 60_000 }, ledger, meter, {
    onCommit: limits.resetCounts,
    onCommitted() {},
    onFailure() {},
  });
  const delivery = new Delivery(tables, parsed, ledger, limits);
  for (const block of blocks) for (const parcel of delivery.select(block)) await committer.write(parcel);
  await committer.settle();
  meter.stop();
  return { decoded, commits, counts: [...new Set(commits.map((commit) => commit.written))] };
}

function streamOf(sizes) {
  const stream = new TestStream();
  for (const size of sizes) stream.uow(Array.from({ length: size }, (_, id) => insert(a, { id })));
  return stream.take();
}

test('a run that resumes from any commit delivers exactly the rest, whatever the tokens and limits', async () => {
  const uow = fc.array(fc.record({ table: fc.constantFrom(a, b, other), large: fc.nat(15) }), {
    minLength: 1,
    maxLength: 6,
  });
  const token = fc.record({ uow: fc.nat(4), index: fc.option(fc.nat(2)) });
  const commit = fc.option(fc.record({ maxRows: fc.integer({ min: 1, max: 5 }), splitUows: fc.boolean() }), {
    nil: undefined,
  });
  const large = 'x'.repeat(600_000);
  await fc.assert(
    fc.asyncProperty(
      fc.array(uow, { maxLength: 8 }),
      fc.tuple(token, token),
      commit,
      fc.nat(),
      async (uows, starts, commit, pick) => {
        const stream = new TestStream();
        let id = 0;
        for (const changes of uows)
          stream.uow(changes.map((change) => insert(change.table, { id: id++, note: change.large ? 'n' : large })));
        const blocks = stream.progress().take();
        const tokens = starts.map(({ uow, index }) =>
          index === null
            ? tokensAt(checkpointAt(uow))
            : { sequence: sequenceToken(checkpointAt(uow + 1).position, index), restart: 'AA' },
        );
        const floor = { a: tokens[0].sequence, b: tokens[1].sequence, other: 'G' };
        const expected = decode(blocks).uows.flatMap(({ changes, sequences }) =>
          changes.filter(({ table }, at) => sequences[at] > floor[table]).map(({ after }) => after.id),
        );

        const first = await deliver(blocks, { state: stateAt(tokens), settings: { commit } });
        expect(first.decoded.changes.map(({ after }) => after.id)).toEqual(expected);
        if (first.commits.length === 0) return;
        const { state, written } = first.commits[pick % first.commits.length];
        const resumed = await deliver(blocks, { state });
        expect(resumed.decoded.changes.map(({ after }) => after.id)).toEqual(expected.slice(written));
      },
    ),
    { seed: 7, numRuns: 150 },
  );
});

test.each([
  [{ uows: 2 }, [7, 10, 14]],
  [{ maxRows: 4 }, [7, 14]],
  [{ minRows: 3 }, [3, 7, 10, 14]],
  [{ minRows: 3, uows: 2 }, [7, 14]],
  [{ maxRows: 3, splitUows: true }, [3, 6, 9, 12, 14]],
])('commit limits %j act on UOWs of 3, 4, 1, 2 and 4 rows', async (commit, counts) => {
  expect((await deliver(streamOf([3, 4, 1, 2, 4]), { settings: { commit } })).counts).toEqual(counts);
});

test('a run ends before the first UOW after its moment', async () => {
  const until = new Date(Number(commitTimeUsAt(2) / 1000n)).toISOString();
  const { commits } = await deliver(streamOf([1, 2, 4]), { settings: { until } });
  expect(commits.at(-1)).toMatchObject({ written: 3, state: { checkpoint: checkpointAt(2) } });
});

test('image type ba makes an update a delete and an insert, and needs whole old rows', async () => {
  const blocks = new TestStream().uow(update(a, { id: 1, note: 'new' }, { id: 1, note: 'old' })).take();
  const { decoded } = await deliver(blocks, { settings: { imageType: 'BA' } });
  expect(decoded.changes).toEqual([
    { table: 'a', op: 'delete', before: { id: '1', note: 'old' } },
    { table: 'a', op: 'insert', after: { id: '1', note: 'new' } },
  ]);
  const keyOnly = new TestStream().uow(update({ ...a, fullImages: false }, { id: 1 })).take();
  await expect(deliver(keyOnly, { settings: { imageType: 'ba' } })).rejects.toThrow(/whole old rows/);
});

test('a column that goes and comes back stops a mirror, which would keep its old values', async () => {
  const without = shapeOf('a', { id: 'integer' });
  const blocks = new TestStream()
    .uow(insert(a, { id: 1 }))
    .uow(insert(without, { id: 2 }))
    .uow(insert({ ...a }, { id: 3 }))
    .take();
  await expect(deliver(blocks)).rejects.toMatchObject({
    code: 'shape-mismatch',
    fix: expect.stringContaining('extract reload app public.a'),
  });
});
