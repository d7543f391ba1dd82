import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { root } from '@/scripts/paths';
import { install } from '@/tests/e2e/flow';
import { open, type Options, read } from './records';

const SAMPLES = join(root, '../shared/samples/copybooks');
const text = (set: string, file: string) => readFileSync(join(SAMPLES, set, file), 'utf8');
const data = (set: string) => readFileSync(join(SAMPLES, set, 'data.bin'));

type Leaf = [name: string, value: unknown];

/** The leaves of another decoder's JSON, in order and under our names. Numbers stay text. */
function leavesOf(json: string, pick = (value) => [value]): Leaf[][] {
  const flatten = (value: unknown, name: string, suffix: string): Leaf[] => {
    if (Array.isArray(value)) return value.flatMap((item, at) => flatten(item, name, `${suffix}_${at + 1}`));
    if (typeof value !== 'object') return /^(File|Record)_Id$/.test(name) ? [] : [[name + suffix, value]];
    return Object.entries(value!).flatMap(([key, item]) => flatten(item, key, suffix));
  };
  return pick(JSON.parse(json.replace(/(?<=" ?: ?)-?\d[\d.E+-]*/g, '"$&"'))).map((record) => flatten(record, '', ''));
}

const jsonLines = (set: string) =>
  text(set, 'expected.jsonl')
    .trim()
    .split('\n')
    .flatMap((line) => leavesOf(line));

const FLOATS: Record<string, (text: unknown) => number> = {
  FLOAT_01: (text) => Math.fround(Number(text)),
  DOUBLE_01: Number,
};
const comparable = (leaves: Leaf[]) => leaves.map(([name, value]) => [name, FLOATS[name]?.(value) ?? value]);

const SETS: [set: string, count: number, options: Options, expected: (set: string) => Leaf[][]][] = [
  ['accounts-odo', 10, {}, jsonLines],
  ['numeric-variety', 80, { float: 'ieee' }, jsonLines],
  ['nested-odo-ascii', 5, { encoding: 'ascii', records: 'variable' }, jsonLines],
  [
    'fixed-occurs-ascii',
    2,
    { encoding: 'ascii', records: 'lines' },
    (set) => leavesOf(text(set, 'expected.json'), (file) => file.ArrayCopybook),
  ],
];

describe.skipIf(!existsSync(SAMPLES))('the samples of other projects', () => {
  test.each(SETS)('%s reads as its own project reads it, in pieces of any size', (set, count, options, expected) => {
    const records = read(text(set, 'layout.cpy'), data(set), options);
    expect(records).toHaveLength(count);
    expect(records.map((record) => comparable(Object.entries(record)))).toEqual(expected(set).map(comparable));

    const [file, bytes] = [open(text(set, 'layout.cpy'), options), data(set)];
    const pieces = Array.from({ length: Math.ceil(bytes.length / 7) }, (_, at) => bytes.subarray(7 * at, 7 * at + 7));
    const pieced = pieces.flatMap((piece) => [...file.read(piece, false)]);
    expect([...pieced, ...file.read(Buffer.alloc(0), true)].map(({ values }) => values)).toEqual(records);
  });

  test('display-numbers reads as its own project reads it, and its letters in numbers are named', () => {
    const records = [...open(text('display-numbers', 'layout.cpy')).read(data('display-numbers'), true)];
    const expected = jsonLines('display-numbers');
    // That project leaves out nulls. It reads a blank integer as null, but this blank decimal as 0.00,
    // which would be an amount that the record does not hold.
    expected[5] = expected[5].filter(([name]) => name !== 'WS_AMOUNT_FRACTION');
    expect(records.map(({ values }) => Object.entries(values).filter(([, value]) => value !== null))).toEqual(expected);
    expect(records.flatMap(({ faults }) => faults.map(({ message }) => message.split(':')[0]))).toEqual([
      'Record 7, field WS_DATE_NUM, offset 0',
      'Record 7, field WS_AMOUNT_NUMERIC, offset 29',
      'Record 7, field WS_AMOUNT_FRACTION, offset 40',
    ]);
  });

  test.each(['numeric-variety', 'display-numbers'])('%s has its fields where its own project has them', (set) => {
    const rows = [...text(set, 'offsets.txt').matchAll(/^ +\d+ (?!FILLER)(\w+) +\d+ +(\d+) +\d+ +(\d+)\s*$/gm)];
    const { fields } = open(text(set, 'layout.cpy')).decoder;
    expect(fields.map(({ name, offset, size }) => [name, offset + 1, size])).toEqual(
      rows.map(([, name, start, size]) => [name, Number(start), Number(size)]),
    );
  });

  test('rdw-odo goes through the command line, which names a damaged field', async () => {
    const tailrace = await install();
    const damaged = Buffer.concat([data('rdw-odo'), data('rdw-odo').subarray(0, 40).fill(0xc1, 12, 13)]);
    const file = await tailrace.scratch.write('data.bin', damaged);
    const copybook = join(SAMPLES, 'rdw-odo/layout.cpy');
    const { code, stdout, stderr } = await tailrace.attempt(
      'datamap',
      'test',
      '--copybook',
      copybook,
      '--records',
      'rdw',
      file,
    );

    const lines = (all: string) => all.trim().split(/\r?\n/);
    // That project prints numbers with their leading zeros, and the first field is text.
    const expected = lines(text('rdw-odo', 'expected.psv')).map((line) =>
      line.replace(/\|+$/, '').replace(/(?<=\|)0+(?=\d)/g, ''),
    );
    expect(lines(stdout).map((line) => Object.values(JSON.parse(line)).join('|'))).toEqual([
      ...expected,
      expected[0].replace('|1|1|1|', '|1|1||'),
    ]);
    expect(stderr).toContain('Record 21, field OUT_REC_NO_1, offset 6: it is not a valid PIC 9(09) in cp037');
    expect(code).toBe(1);
  });
});
