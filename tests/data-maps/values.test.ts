import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { ByteWriter } from '@/server/changes/byte-writer';
import type { ColumnType } from '@/server/changes/column-type';
import { type CellValue, readRow, ROW_HEADER_BYTES, writeRow } from '@/server/changes/row';
import { tryDataMap } from '@/server/control/data-maps';
import { compileDataMap } from '@/server/mapping/data-map';
import { dataMap, dataMapTrial } from '@/server/schemas/data-map';
import { hex, open, type Options, read } from './records';

const ASCII = { encoding: 'ascii' };
const valueOf = (clauses: string, data: Buffer, options?: Options) => read(`01 F ${clauses}.`, data, options)[0].F;
const ascii = (copybook: string, text: string, options?: Options) =>
  read(copybook, Buffer.from(text), { ...ASCII, ...options });

test.each<[string, string, string | null, Options?]>([
  ['PIC S9(3)V99', 'f0f0f1f2d5', '-1.25'],
  ['PIC S9(3)', 'f0f0d0', '0'],
  ['PIC 9(3)', '4040f7', '7'],
  ['PIC 9(3)', '404040', null],
  ['PIC 9V9 BLANK WHEN ZERO', '4040', '0.0'],
  ['PIC S99 SIGN LEADING', 'b1f2', '-12'],
  ['PIC S9(4) COMP-3', '01234d', '-1234'],
  ['PIC S9(4) COMP-3', '000000', null],
  ['PIC S9(4) COMP-3', 'ffffff', null],
  ['PIC 9(4) COMP-6', '1234', '1234'],
  ['PIC 99PPP COMP-3', '000f', '0'],
  ['PIC S9(4) COMP', '8000', '-32768'],
  ['PIC 9(4) COMP', 'ffff', '65535'],
  ['PIC S9(18) COMP', '8000000000000000', '-9223372036854775808'],
  ['PIC S9(4)V9 COMP-5', 'feffffff', '-0.2', { byteOrder: 'little' }],
  ['PIC X(3) COMP-X', '010000', '65536'],
  ['COMP-1', 'c276a000', '-118.625'],
  ['COMP-1', '7fffffff', '7.2370051459731155e+75'],
  ['COMP-2', '401999999999999a', '0.1'],
  ['COMP-1', 'cdcccc3d', '0.1', { float: 'ieee', byteOrder: 'little' }],
  ['PIC X(6)', '40c100c24000', ' A B'],
  ['PIC X(2)', 'c125', 'A\n'],
  ['PIC X(3)', '4ac0a1', 'Ääß', { encoding: 'IBM-273' }],
  ['PIC X(2)', 'adbd', '[]', { encoding: 'CCSID 1047' }],
  ['PIC X', '9f', '€', { encoding: 'cp1140' }],
  ['PIC X', '9f', '¤'],
  ['PIC X', '80', '€', { encoding: 'windows-1252' }],
  ['PIC X(5)', '41e282ac20', 'A€', { encoding: 'UTF-8' }],
  ['PIC N(3)', '65e5672c0020', '日本'],
  ['PIC G(1) DISPLAY-1', '4562', '\\x4562'],
])('%s with the bytes %s is %j', (clauses, bytes, value, options) => {
  expect(valueOf(clauses, hex(bytes), options)).toBe(value);
});

test.each<[string, string, string | null, Options?]>([
  ['S999', '12}', '-120'],
  ['S999', '12I', '129'],
  ['S999', '12w', '-127'],
  ['S999', '12P', '-127'],
  ['S999', '12P', '-120', { asciiSigns: 'fujitsu' }],
  ['$$$,$$9.99CR', ' $1,234.50CR', '-1234.50'],
  ['$$$,$$9.99CR', '   $234.50  ', '234.50'],
  ['-,---,--9', '     -123', '-123'],
  ['**,***.99DB', '****12.00DB', '-12.00'],
  ['ZZZ.ZZ', '   .05', '0.05'],
  ['ZZZ.ZZ', '      ', '0.00'],
  ['ZZ9.99', '      ', null],
  ['9(4).99', '-7.5   ', '-7.50'],
  ['Z.ZZ9,99-', '1.234,50-', '-1234.50'],
  ['ZZ9,99', ' 12,50', '12.50'],
  ['ZZ,ZZ9', '12,500', '12500'],
  ['99/99/99', '01/02/03', '01/02/03'],
])('PIC %s with the text %j is %j', (picture, text, value, options) => {
  expect(valueOf(`PIC ${picture}`, Buffer.from(text), { ...ASCII, ...options })).toBe(value);
});

test.each<[string, string, Options?]>([
  ['PIC 999', 'f1c2f3'],
  ['PIC 999', 'f140f3'],
  ['PIC 999', 'f1f2d3'],
  ['PIC S99 SIGN TRAILING SEPARATE', 'f1f2f3'],
  ['PIC S999 COMP-3', '1a3c'],
  ['PIC S999 COMP-3', '1234'],
  ['PIC S99 COMP-3', '123c'],
  ['PIC 999 COMP-3', '123d'],
  ['PIC 9.99', '31323334', ASCII],
  ['PIC ZZ9', '312033', ASCII],
  ['PIC X', 'e9', ASCII],
  ['PIC X(2)', '41e2', { encoding: 'utf8' }],
  ['PIC N', 'd800'],
])('%s with the bytes %s is bad data', (clauses, bytes, options) => {
  expect(() => valueOf(clauses, hex(bytes), options)).toThrow('Record 1, field F, offset 0: it is not a valid');
  expect(valueOf(clauses, hex(bytes), { ...options, invalid: 'null' })).toBeNull();
});

test('any number reads back exactly from zoned, packed and binary', () => {
  const shape = fc.integer({ min: 1, max: 18 }).chain((digits) => {
    const limit = 10n ** BigInt(digits) - 1n;
    return fc.tuple(fc.constant(digits), fc.nat(digits), fc.bigInt(-limit, limit));
  });
  const property = fc.property(shape, ([digits, scale, value]) => {
    const picture = `PIC S${'9'.repeat(digits - scale)}V${'9'.repeat(scale)}`;
    const figures = String(value < 0n ? -value : value).padStart(digits, '0');
    const sign = value < 0n ? 'd' : 'c';
    const whole = BigInt(figures.slice(0, digits - scale));
    const expected = `${value < 0n ? '-' : ''}${whole}${scale ? `.${figures.slice(-scale)}` : ''}`;
    const size = digits <= 4 ? 2 : digits <= 9 ? 4 : 8;
    const data = [
      figures.replace(/\d/g, 'f$&').replace(/f(?=\d$)/, sign),
      `${digits % 2 ? '' : '0'}${figures}${sign}`,
      BigInt.asUintN(8 * size, value)
        .toString(16)
        .padStart(2 * size, '0'),
    ];
    expect(read(`05 Z ${picture}. 05 P ${picture} COMP-3. 05 B ${picture} COMP.`, hex(data.join('')))).toEqual([
      { Z: expected, P: expected, B: expected },
    ]);
  });
  fc.assert(property, { seed: 8, numRuns: 300 });
});

test.each<[string, ColumnType]>([
  ['PIC 9(4)', { kind: 'integer', bits: 16 }],
  ['PIC S9(7)PPP COMP-3', { kind: 'integer', bits: 64 }],
  ['PIC 9(19)', { kind: 'decimal', precision: 19, scale: 0 }],
  ['PIC S9(7)V99 COMP-3', { kind: 'decimal', precision: 9, scale: 2 }],
  ['PIC PP99', { kind: 'decimal', precision: 4, scale: 4 }],
  ['PIC 9(4) COMP', { kind: 'integer', bits: 32 }],
  ['PIC 9(18) COMP', { kind: 'integer', bits: 64, unsigned: true }],
  ['PIC S99V99 COMP', { kind: 'decimal', precision: 5, scale: 2 }],
  ['COMP-1', { kind: 'float', bits: 64 }],
  ['PIC X(8)', { kind: 'text', length: 8 }],
])('the column of %s holds all that its bytes can', (clauses, type) => {
  expect(open(`01 F ${clauses}.`).decoder.fields[0].type).toEqual(type);
});

describe('tables and shared bytes', () => {
  const COUNTED = '01 R. 05 N PIC 9. 05 T PIC 9 OCCURS 1 TO 3 DEPENDING ON N. 05 LAST PIC X.';

  test('what follows a counted table moves with it, unless tables are padded', () => {
    expect(ascii(COUNTED, '17Z??')).toEqual([{ N: '1', T_1: '7', LAST: 'Z' }]);
    expect(ascii(COUNTED, '17??Z', { dependingOn: 'pad' })).toEqual([{ N: '1', T_1: '7', LAST: 'Z' }]);
    expect(ascii(COUNTED, '2??Y0Z', { omit: ['N', 'T'], records: 'variable' })).toEqual([{ LAST: 'Y' }, { LAST: 'Z' }]);
  });

  test('a bad count never yields the fields after it', () => {
    expect(() => ascii(COUNTED, '17Z  4123Z')).toThrow('Record 2, field N, offset 0: it is not a count from 0 to 3');
    expect(ascii(COUNTED, '4123Z', { invalid: 'null' })).toEqual([{ N: '4', LAST: null }]);
    expect(() => ascii(COUNTED, '4123Z', { invalid: 'null', records: 'variable' })).toThrow('it is not a count');
  });

  test('a description that does not fit shared bytes is NULL, until the others are omitted', () => {
    const copybook = '01 R. 05 A PIC 99. 05 B REDEFINES A PIC XX.';
    expect(ascii(copybook, '12no')).toEqual([
      { A: '12', B: '12' },
      { A: null, B: 'no' },
    ]);
    expect(() => ascii(copybook, '12no', { omit: 'B' })).toThrow(
      "Record 2, field A, offset 0: it is not a valid PIC 99 in ascii (X'6E6F', at byte 2",
    );
  });
});

test('records that are cut short or too long are named', () => {
  const copybook = '01 R. 05 A PIC XX. 05 B PIC 999. 05 FILLER PIC X.';
  expect(ascii(copybook, 'ab123 \r\n')).toHaveLength(1);
  expect(ascii(copybook, '\ufeffab123\r\n\r\nc', { records: 'lines' })).toEqual([
    { A: 'ab', B: '123' },
    { A: 'c', B: null },
  ]);
  expect(() => ascii(copybook, 'ab123 cd4')).toThrow('has 3 of its 6 bytes, and ends at field B, offset 2');
  expect(() => ascii(copybook, 'ab123 cd4', { records: 'variable' })).toThrow(
    'Record 2, field B, offset 2: the record has only 3 bytes',
  );
  expect(() => ascii(copybook, 'ab123 cd456')).toThrow('Record 2, at byte 6 of the data, has 5 of its 6 bytes');
  expect(() => ascii(copybook, 'ab123 more\n', { records: 'lines' })).toThrow(
    'Record 1, offset 6: the layout ends here',
  );
  expect(() => ascii(copybook, 'ab123 ', { records: 'rdw' })).toThrow('no record descriptor word');
  expect(() => open(copybook, { encoding: 'shift_jis' })).toThrow('not an encoding that a data map can read');
});

describe('a column', () => {
  function split(kind: ColumnType['kind'], value: CellValue, options: object = {}) {
    const copybook = '01 R. 05 N PIC S99. 05 NAME PIC X(4). 05 C PIC 9. 05 T PIC X OCCURS 2 DEPENDING ON C.';
    const column = { id: 1, name: 'record', type: { kind } as ColumnType, nativeType: kind, nullable: true };
    const map = compileDataMap(dataMap.parse({ column: 'record', copybook, ...options }), column);
    const [row, out] = [new ByteWriter(), new ByteWriter(2)];
    writeRow(row, [value]);
    out.uint16(map.columns.length);
    map.writeCells(out, row.bytes, ROW_HEADER_BYTES);
    return readRow(out.bytes, 0);
  }

  test('of bytes or of text gives the same cells', () => {
    const cells = ['-12', 'Zoë', '1', 'x', null];
    expect(split('binary', '\\xf1d2e9965340f1a7')).toEqual(cells);
    for (const encoding of ['cp037', 'latin1']) expect(split('text', '1KZoë 1x', { encoding })).toEqual(cells);
    expect(split('text', '1KZoë1x', { encoding: 'utf8' })).toEqual(cells);
  });

  test('that is NULL or absent makes each field so', () => {
    expect(split('text', null)).toEqual(Array(5).fill(null));
    expect(split('binary', undefined)).toEqual(Array(5).fill(undefined));
  });

  test('with bad data names the field and the offset, and none of the data', () => {
    expect(() => split('text', '1K€😀  0')).toThrow(
      /^A record, field NAME, offset 2: it has a character that cp037 lacks.$/,
    );
    expect(split('text', '1K€😀  0', { invalid: 'null' })).toEqual(['-12', null, '0', null, null]);
    expect(() => split('binary', '\\xf1d2e9')).toThrow(
      /^A record, field NAME, offset 2: the record has only 3 bytes.$/,
    );
    expect(() => split('json', '{}')).toThrow('cannot split record, which is json');
  });
});

test('a trial names the first bad data, and is for DBAs', () => {
  const trial = (text: string, partial = false) =>
    dataMapTrial.parse({ copybook: '01 F PIC 99.', ...ASCII, data: btoa(text), partial });
  const dba = { name: 'ada', role: 'dba' } as const;
  expect(tryDataMap(dba, trial('01x2'))).toMatchObject({
    records: [{ F: '1' }, { F: null }],
    problem: { message: expect.stringContaining('Record 2, field F') },
  });
  expect(tryDataMap(dba, trial('010', true))).toEqual(expect.objectContaining({ records: [{ F: '1' }], more: true }));
  expect(tryDataMap(dba, trial('01'.repeat(500))).records).toHaveLength(100);
  expect(() => tryDataMap({ name: 'eve', role: 'operator' }, trial('01'))).toThrow('needs the DBA role');
});
