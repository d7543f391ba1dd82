import fc from 'fast-check';
import { expect, test } from 'vitest';
import { TailraceError } from '@/server/errors';
import { shapeOf } from '@/tests/support/blocks';
import { compile, evaluate } from './support';

const table = shapeOf(
  'things',
  {
    id: 'bigint',
    price: 'numeric(12,2)',
    free: 'numeric',
    ratio: 'double precision',
    name: 'text',
    nothing: 'text',
    code: { type: { kind: 'text', length: 5, padded: true } },
    status: { type: { kind: 'other' }, nativeType: 'public.status' },
    paid: 'boolean',
    day: 'date',
    at: 'timestamptz',
    ref: 'uuid',
    doc: 'jsonb',
    Größe: 'integer',
    'order "no"': 'integer',
  },
  { fullImages: true },
);
const row = {
  id: '9007199254740993',
  price: '0.10',
  free: 'NaN',
  ratio: '1e+15',
  name: 'Zoë 😀 x',
  nothing: null,
  code: 'ab   ',
  status: 'open',
  paid: 't',
  day: '0044-03-15 BC',
  at: '2024-02-29 23:30:00.25+00',
  ref: '123e4567-e89b-12d3-a456-426614174000',
  doc: '{"a": 1.10}',
  Größe: 3,
  'order "no"': 4,
};
const valueOf = (expression: string) => evaluate(table, expression, row).values[0];

test.each([
  ['id + 1', '9007199254740994'],
  ['price + 0.2', '0.30'],
  ['price * 0.123456789012345678901234567', '0.01234567890123456789012345670'],
  ['id-1', '9007199254740992'],
  ['2 / 3', '0.6666666666666667'],
  ['-2.5::int', '-3'],
  ['1e3 + .5', '1000.5'],
  ['round(1250, -2)', '1300'],
  ['ratio * 10', '1e+16'],
  ['größe + "order ""no"""', '7'],
  ['NAME || nothing', null],
  ['concat(name, nothing, price, paid)', 'Zoë 😀 x0.10true'],
  ['substring(name, 5, 1)', '😀'],
  ["code || '|'", 'ab|'],
  ["status IN ('open', 'held')", 't'],
  ["name > 'Zoë \uffff'", 't'],
  ["nothing = 'a' OR paid", 't'],
  ["nothing = 'a' AND paid", null],
  ["NOT (nothing = 'a' AND NOT paid)", 't'],
  ["name NOT IN ('a', NULL)", null],
  ["name LIKE 'Zo_ _ %' AND name NOT LIKE 'z%' AND name ILIKE 'zoË%X'", 't'],
  ["'50%' LIKE '50\\%' AND 'a.c' NOT LIKE 'a.' AND '' LIKE '%'", 't'],
  ["day < DATE '0001-01-01'", 't'],
  ['extract(year from day)', '-44'],
  ["at > '2024-03-01 01:30+02:00' AND at < '2024-03-01'", 't'],
  ['at::date', '2024-02-29'],
  ['CAST(at AS timestamp(0))', '2024-02-29 23:30:00'],
  ['at::timestamp(1) with time zone', '2024-02-29 23:30:00.2+00'],
  ["ref = '123E4567E89B12D3A456426614174000'", 't'],
  ['doc::text', '{"a": 1.10}'],
  ["free IS NOT NULL AND free::text <> 'NaN' AND free > 0", 'f'],
  ['CASE WHEN price = 0.1 THEN 1 ELSE 1 / 0 END', '1.0000000000000000'],
  ["CASE status WHEN 'held' THEN 1 END -- no ELSE", null],
  ["'it''s -- $0'", "it's -- $0"],
  ['price\u00a0>\r\n\t0', 't'],
])('%s is %s', (expression, expected) => {
  expect(valueOf(expression)).toBe(expected);
});

test('a result has a type that holds every value, so arithmetic cannot overflow', () => {
  const types = ['größe * 2', 'id * id', 'price * größe', 'round(price / 3, 2)', 'free + 1', 'coalesce(price, 0)'];
  expect(types.map((expression) => evaluate(table, expression).type)).toEqual([
    'bigint',
    'numeric(38,0)',
    'numeric(22,2)',
    'numeric(14,2)',
    'numeric',
    'numeric(12,2)',
  ]);
});

test.each([
  ['name + 1', '+ needs a number, and is given text'],
  ['price = name', '= mixes a number and text'],
  ['price = NULL', 'never true'],
  ["day > '2023-02-29'", '2023-02-29 is not a valid date'],
  ['doc = doc', 'cannot compare json'],
  ['nmae', 'names nmae, which is not one of its columns'],
  ['lower(name, 1)', 'lower takes 1 argument, and is given 2'],
  ['now()', 'there is no function now'],
  ['current_date', 'another result each time'],
  ['constructor(1)', 'there is no function constructor'],
  ["pg_read_file('notes.txt')", 'there is no function pg_read_file'],
  ['(SELECT 1)', 'SELECT at character 2 is not expected'],
  ['things.id', '. at character 7 is not expected'],
  ['id; id', '; at character 3'],
  ['price > > 1', '> at character 9 is not expected'],
  ['price >', 'not complete'],
  ["name = 'a", 'the quote at character 8 is not closed'],
  ['name = ‘a’', '‘ at character 8'],
  ['id::money', 'there is no type money'],
  [`${'('.repeat(33)}1${')'.repeat(33)}`, 'nested more than 32 deep'],
  [`${'NOT '.repeat(40)}paid`, 'nested more than 32 deep'],
  [`${'('.repeat(20)}paid${' BETWEEN false AND true)'.repeat(20)}`, 'more than 5000 parts'],
  [`id${' + 1'.repeat(1000)}`, 'at most 4000 characters'],
])('%s is refused before any row', (value, message) => {
  expect(() => compile(table, { columns: { result: { value } } })).toThrow(message);
});

test('long lists and chains within the limit are taken', () => {
  expect(valueOf(`größe IN (${[...Array(700).keys()].join()})`)).toBe('t');
  expect(valueOf(Array(200).fill('id = 1').join(' OR '))).toBe('f');
  expect(evaluate(table, `name LIKE '${'%a'.repeat(500)}b'`, { ...row, name: 'a'.repeat(100_000) }).values).toEqual([
    'f',
  ]);
});

test.each([
  ['price / (größe - 3)', 'it divides by zero'],
  ['free + 1', 'free is not a finite number'],
  ['name::integer', 'a value is not a valid integer'],
  ['id::integer', 'a value is too large for integer'],
  ['name::varchar(6)', 'a value is too large for character varying(6)'],
  ['lpad(name, 999999999)', 'it makes a text of more than 16777216 characters'],
])('%s stops at the row, which it names by its key alone', (expression, cause) => {
  const message = `The row (id)=(9007199254740993) of public.things cannot be mapped: in the column result, ${cause}.`;
  expect(() => valueOf(expression)).toThrow(message);
});

test('any run of tokens gives a value or an explained error', () => {
  const words =
    "id price name day paid doc ratio ( ) ( ) , + - * / % || = < :: 1 0 2.5 'a' '1' NULL true AND OR NOT IS IN LIKE BETWEEN CASE WHEN THEN ELSE END CAST AS text int date round left substring coalesce extract year FROM";
  const tokens = fc.array(fc.constantFrom(...words.split(' ')), { minLength: 1, maxLength: 5 });
  fc.assert(
    fc.property(tokens, (some) => {
      try {
        valueOf(some.join(' '));
      } catch (error) {
        expect(error).toBeInstanceOf(TailraceError);
      }
    }),
    { seed: 8, numRuns: 400 },
  );
});
