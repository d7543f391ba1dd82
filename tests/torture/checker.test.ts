import { describe, expect, test } from 'vitest';
import { Bank, type Change, describe as describeRow } from '@/torture/bank';
import { Checker, Violation } from '@/torture/checker';

const [LOADED, LAST] = [10, 30];
const bank = new Bank('checker');
const range = (first: number, last: number) => Array.from({ length: last - first + 1 }, (_, at) => first + at);
const changesOf = (first: number, last: number) => range(first, last).flatMap((uow) => bank.uow(uow).changes);
const entriesOf = (first: number, last: number) => changesOf(first, last).filter(({ table }) => table === 'entries');
const ROLLED_BACK = { text: describeRow('entries', { uow: 12, line: 0, account: 0, amount: 1, memo: 'x' }) } as Change;

function anomalyIn(work: (checker: Checker) => void): string | undefined {
  const checker = new Checker(bank);
  try {
    work(checker);
    checker.finish(LAST);
  } catch (error) {
    if (error instanceof Violation) return error.anomaly;
    throw error;
  }
}

test('a seed fixes the history, in which no money is made or lost', () => {
  expect(new Bank('checker').uow(LAST)).toEqual(bank.uow(LAST));
  expect(new Bank('other').uow(LAST).changes).not.toEqual(bank.uow(LAST).changes);
  const total = (uow: number) =>
    bank.uow(uow).state.reduce((sum, { text }) => sum + Number(/balance=(-?\d+)/.exec(text)?.[1] ?? 0), 0);
  expect(new Set(range(0, LAST).map(total)).size).toBe(1);
});

describe('in a stream', () => {
  const load = [...bank.uow(LOADED).state, ...entriesOf(0, LOADED)];
  const stream = changesOf(LOADED + 1, LAST);
  const places = [...stream.keys()];
  const anomalyOf = (reads: Change[][], loaded = load) =>
    anomalyIn((checker) => {
      for (const { text } of loaded) checker.loaded(text);
      for (const read of reads) {
        for (const { text } of read) checker.changed(text, true);
        checker.endRead();
      }
    });

  test('a read may end after any UOW, and is torn anywhere else', () => {
    for (const at of places) {
      const whole = stream[at - 1]?.uow !== stream[at].uow;
      expect(anomalyOf([stream.slice(0, at), stream.slice(at)])).toBe(whole ? undefined : 'torn');
    }
  });

  test('any one lost change is caught', () => {
    for (const at of places)
      expect(anomalyOf([stream.toSpliced(at, 1)])).toMatch(stream[at].uow < LAST ? /lost/ : /lost|torn/);
  });

  test('any lost UOW is caught, the first after the load and the last included', () => {
    for (const lost of range(LOADED + 1, LAST))
      expect(anomalyOf([stream.filter(({ uow }) => uow !== lost)])).toBe('lost');
  });

  test('any doubled change is caught, at once or in a later read', () => {
    for (const at of places) {
      expect(anomalyOf([stream.toSpliced(at, 0, stream[at])])).toBe('doubled');
      expect(anomalyOf([stream, [stream[at]]])).toBe('doubled');
    }
  });

  test('any two neighbours that swap are caught, unless they are of one UOW and two tables', () => {
    for (const at of places.slice(1)) {
      const [first, second] = [stream[at - 1], stream[at]];
      const free = first.uow === second.uow && first.table !== second.table;
      expect(anomalyOf([stream.toSpliced(at - 1, 2, second, first)])).toBe(free ? undefined : 'reordered');
    }
  });

  test('a load that lacks or repeats any row, or overlaps the stream, is caught', () => {
    for (const at of load.keys()) {
      expect(anomalyOf([stream], load.toSpliced(at, 1))).toMatch(/lost|torn/);
      expect(anomalyOf([stream], [...load, load[at]])).toBe('doubled');
    }
    expect(anomalyOf([changesOf(LOADED, LAST)])).toBe('doubled');
  });

  test('work that was rolled back is caught', () => {
    expect(anomalyOf([[...stream, ROLLED_BACK]])).toBe('wrong');
  });
});

describe('in tables', () => {
  const first = [...bank.uow(LOADED).state, ...entriesOf(0, LOADED)];
  const { state } = bank.uow(LAST);
  const entries = entriesOf(LOADED + 1, LAST);
  const anomalyOf = (...reads: Change[][]) =>
    anomalyIn((checker) => [first, ...reads].forEach((rows) => checker.snapshot(rows.map(({ text }) => text))));

  test('the state after any UOW passes, with its rows in any order', () => {
    const reads = range(LOADED + 1, LAST).map((uow) => [...bank.uow(uow).state, ...entriesOf(uow, uow)].reverse());
    expect(anomalyOf(...reads, state)).toBeUndefined();
  });

  test('a lost insert, update, delete or ending is caught', () => {
    expect(anomalyOf([...state, ...entries.slice(1)])).toBe('lost');
    const updated = state.find(({ table, uow }) => table === 'accounts' && uow > LOADED && uow < LAST)!;
    const stale = first.find(({ text }) => text.split(' ')[0] === updated.text.split(' ')[0])!;
    expect(anomalyOf([...state.filter((row) => row !== updated), stale, ...entries])).toBe('lost');
    expect(anomalyOf([...state, ...entries, first.find(({ table }) => table === 'receipts')!])).toBe('lost');
    expect(anomalyOf()).toBe('lost');
  });

  test('any doubled entry is caught', () => {
    for (const entry of entriesOf(0, LAST)) expect(anomalyOf([...state, ...entries, entry])).toBe('doubled');
  });

  test('an older update that comes last is caught, and so is a target that goes back', () => {
    const row = state.find(({ table, uow }) => table === 'accounts' && uow > 0 && uow < LAST)!;
    const older = bank.uow(0).state.find(({ text }) => text.split(' ')[0] === row.text.split(' ')[0])!;
    expect(anomalyOf([...state, ...entries], state.with(state.indexOf(row), older))).toBe('reordered');
    expect(anomalyOf([...state, ...entries], bank.uow(LAST - 1).state)).toBe('reordered');
  });

  test('a read with only some tables of a UOW is torn', () => {
    const before = [...bank.uow(LAST - 1).state, ...entriesOf(LOADED + 1, LAST - 1)];
    const after = [...state, ...entries];
    for (const table of ['accounts', 'entries', 'receipts']) {
      const mixed = [...before.filter((row) => row.table === table), ...after.filter((row) => row.table !== table)];
      expect(anomalyOf(mixed), table).toBe('torn');
    }
  });

  test('work that was rolled back is caught', () => {
    expect(anomalyOf([...state, ...entries, ROLLED_BACK])).toBe('wrong');
  });
});
