import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decimalText, Unreadable } from '@/server/sources/driver/canonical';
import { effectOf } from '@/server/sources/oracle/ddl';
import { parseLobCalls } from '@/server/sources/oracle/lob-calls';
import { damaged, FUZZ } from '../models/fuzz';
import { redoText, storedBy } from '../models/oracle-text';
import { codecFor, parserFor } from './parser';

const awkward = fc
  .array(
    fc.constantFrom("'", "''", '"', '||', ')', ',', ' and ', ' where ', 'NULL', 'UNISTR(', '\\', '\n', '😀', 'é', 'a'),
    { minLength: 1 },
  )
  .map((parts) => parts.join(''));

test('any text comes back from an insert, an update and a delete, printed or stored', () => {
  const parse = parserFor({ a: 'VARCHAR2', b: 'VARCHAR2' });
  const columns = ['a', 'b'].map((name) => ({ name, type: 'VARCHAR2' }));
  const image = fc.record({ a: awkward, b: fc.option(awkward) });
  const property = fc.property(image, image, fc.boolean(), (before, after, stored) => {
    const read = (old?: typeof before, row?: typeof after) => parse(redoText('t', columns, old, row, stored));
    const [old, row] = [Object.values(before), Object.values(after)];
    expect(read(undefined, after)).toEqual({ after: row });
    expect(read(before, after)).toMatchObject({ before: old, after: row });
    expect(read(before)).toEqual({ before: old });
  });
  fc.assert(property, FUZZ);
});

test.each([
  ['NVARCHAR2', String.raw`UNISTR('a\\b''\D83D') || UNISTR('\DE00 || ')`, "a\\b'😀 || "],
  ['VARCHAR2', `/* JSON */ '{}'`, '{}'],
  ['NUMBER(10,2)', "'-.5'", '-0.50'],
  ['NUMBER(3,-2)', "'1.23E+04'", '12300'],
  ['BINARY_DOUBLE', "'-Inf'", '-Infinity'],
  ['BINARY_FLOAT', "'Nan'", 'NaN'],
  ['DATE', "TO_DATE('-0044-03-15 12:00:00', 'SYYYY-MM-DD HH24:MI:SS')", '0044-03-15 12:00:00 BC'],
  ['TIMESTAMP(0)', "TO_TIMESTAMP(' 2030-01-02 03:04:05.')", '2030-01-02 03:04:05'],
  [
    'TIMESTAMP(9) WITH TIME ZONE',
    "TO_TIMESTAMP_TZ(' 0001-01-01 00:30:00.000000007 +01:00')",
    '0001-12-31 23:30:00.000000007+00 BC',
  ],
  ['INTERVAL DAY(2) TO SECOND(6)', "TO_DSINTERVAL('-00002 01:00:00.500000')", '-2 days -01:00:00.5'],
])('%s %s', (type, literal, expected) => {
  const parse = parserFor({ V: type });
  expect(parse(`insert into "A"."T" ("V") values (${literal})`).after).toEqual([expected]);
  expect(parse(`update "A"."T" a set a."V" = ${literal} where a."V" IS NULL`).after).toEqual([expected]);
});

test("stored numbers and floats, as Oracle's own driver encodes them, read back exactly", () => {
  const [number, double] = [codecFor('NUMBER'), codecFor('BINARY_DOUBLE')];
  const digits = fc.bigInt(1n - 10n ** 38n, 10n ** 38n - 1n);
  const property = fc.property(
    digits,
    fc.integer({ min: -80, max: 80 }),
    fc.double({ noNaN: true }),
    (whole, exponent, float) => {
      const text = decimalText(`${whole}E${exponent}`);
      expect(number.fromBytes(storedBy('writeOracleNumber', text, false))).toBe(number.fromText(text));
      expect(Number(double.fromBytes(storedBy('writeBinaryDouble', float)))).toBe(float);
    },
  );
  fc.assert(property, FUZZ);
});

test('a damaged statement is read or refused, and nothing else', () => {
  const parse = parserFor({
    N: 'NUMBER',
    T: 'NVARCHAR2',
    Z: 'TIMESTAMP WITH TIME ZONE',
    R: 'RAW',
    I: 'INTERVAL YEAR TO MONTH',
    C: 'CLOB',
  });
  const where = `"N" = '1.5' and "T" = UNISTR('\\00E9') and "Z" = TO_TIMESTAMP_TZ('2030-01-02 03:04:05.6 +09:00') and "R" = HEXTORAW('0a') and "I" = TO_YMINTERVAL('+0001-06')`;
  const statements = damaged(
    `update "A"."T" set "C" = EMPTY_CLOB(), "N" = NULL where ${where}`,
    `insert into "A"."T"("COL 1","COL 2","COL 3","COL 5") values (HEXTORAW('c102'),HEXTORAW('00e9'),HEXTORAW('78820102040506000000001d3c'),HEXTORAW('8000000142'))`,
    `DECLARE loc_c CLOB; BEGIN select "C" into loc_c from "A"."T" where ${where} for update; buf_c := 'x'; dbms_lob.write(loc_c, 1, 1, buf_c); END;`,
    'alter table "A"."T" add (a number default null, b date) drop column c',
  );
  const property = fc.property(statements, (sql) => {
    expect(effectOf(sql).kind).toBeTypeOf('string');
    for (const read of [parse, (text: string) => parseLobCalls(text, parse.parser)]) {
      try {
        read(sql);
      } catch (error) {
        expect(error).toBeInstanceOf(Unreadable);
      }
    }
  });
  fc.assert(property, { ...FUZZ, numRuns: 2000 });
});
