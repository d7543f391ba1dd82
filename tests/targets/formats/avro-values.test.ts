import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { ByteWriter } from '@/server/changes/byte-writer';
import type { ColumnType } from '@/server/changes/column-type';
import { parseArrayLiteral } from '@/server/targets/formats/array-literal';
import { AVRO_ENCODINGS } from '@/server/targets/formats/avro-encoding';
import { avroTypesOf, formsOf, unionSchemaOf } from '@/server/targets/formats/avro-values';
import { decoderOf } from './decode';
import { OPTIONS } from './encode';

const check = (property) => fc.assert(property, { seed: 4, numRuns: 1000 });

/** Writes canonical text as a field of this type, and gives the bytes and what avsc reads from them. */
function fieldOf(type: ColumnType, own = {}) {
  const options = { ...OPTIONS, types: 'native' as const, ...own };
  const branches = avroTypesOf(type, options);
  const forms = formsOf(branches, type, AVRO_ENCODINGS[options.encoding], options);
  const write = (text: string) => {
    const bytes = Buffer.from(`99${text}99`);
    for (const { open, write, close } of forms) {
      const out = new ByteWriter(1);
      out.copy(Buffer.from(open, 'latin1'));
      if (write(out, bytes, 2, bytes.length - 2)) return Buffer.concat([out.take(), Buffer.from(close, 'latin1')]);
    }
    throw new Error(`Nothing holds ${text}`);
  };
  const decode = decoderOf(unionSchemaOf(branches), options.encoding);
  return Object.assign((text: string) => decode(write(text)), { write, branches });
}

const unscaledOf = (bytes: Buffer) => BigInt.asIntN(8 * bytes.length, BigInt(`0x${bytes.toString('hex')}`));

describe('native types', () => {
  test('64-bit integers are exact, in both encodings', () => {
    const [binary, json] = ['binary', 'json'].map((encoding) => fieldOf({ kind: 'integer', bits: 64 }, { encoding }));
    const edges = [31n, 52n, 53n, 63n].flatMap((bits) => [2n ** bits - 1n, -(2n ** bits), 1n - 2n ** bits]);
    const anyWidth = fc
      .integer({ min: 1, max: 64 })
      .chain((bits) => fc.bigInt(-(2n ** BigInt(bits - 1)), 2n ** BigInt(bits - 1) - 1n));
    check(
      fc.property(fc.oneof(anyWidth, fc.constantFrom(...edges, 0n, 1_000_000_000n)), (value) => {
        expect(binary(String(value))).toBe(value);
        expect(String(json.write(String(value)))).toBe(`{"long":${value}}`);
      }),
    );
  });

  test('unsigned integers get a type that is wide enough', () => {
    expect(fieldOf({ kind: 'integer', bits: 32, unsigned: true })('4294967295')).toBe(4294967295n);
    expect(unscaledOf(fieldOf({ kind: 'integer', bits: 64, unsigned: true })('18446744073709551615'))).toBe(
      2n ** 64n - 1n,
    );
  });

  test("decimals are the shortest two's complement of their unscaled value", () => {
    const decimal = fieldOf({ kind: 'decimal', precision: 40, scale: 2 });
    expect(['1.28', '-1.28', '0.00', '1.27'].map((text) => decimal(text).toString('hex'))).toEqual([
      '0080',
      '80',
      '00',
      '7f',
    ]);
    const anyWidth = fc
      .integer({ min: 1, max: 40 })
      .chain((digits) => fc.bigInt(1n - 10n ** BigInt(digits), 10n ** BigInt(digits) - 1n));
    check(
      fc.property(anyWidth, (value) => {
        const digits = String(value < 0n ? -value : value).padStart(3, '0');
        const bytes = decimal(`${value < 0n ? '-' : ''}${digits.slice(0, -2)}.${digits.slice(-2)}`);
        expect(unscaledOf(bytes)).toBe(value);
        if (bytes.length > 1) expect(unscaledOf(bytes.subarray(1))).not.toBe(value);
      }),
    );
  });

  test('floats keep their bits', () => {
    const [single, double] = ([32, 64] as const).map((bits) => fieldOf({ kind: 'float', bits }));
    check(fc.property(fc.double(), (value) => Object.is(double(Object.is(value, -0) ? '-0' : String(value)), value)));
    check(fc.property(fc.float({ noNaN: true }), (value) => single(value.toPrecision(9)) === value));
    // By way of a double, this one would round to its neighbour.
    expect(single.write('7.038531e-26').readUInt32LE(1)).toBe(0x15ae43fd);
    expect(String(fieldOf({ kind: 'float', bits: 64 }, { encoding: 'json' }).write('NaN'))).toBe('{"double":"NaN"}');
  });

  test('dates and timestamps agree with the calendar, before Christ too', () => {
    const date = fieldOf({ kind: 'date' });
    const timestamp = fieldOf({ kind: 'timestamp', precision: 6, zone: true });
    const moments = fc.oneof(
      fc.date({ min: new Date('-004713-01-01'), noInvalidDate: true }),
      fc.date({ min: new Date('1600-01-01'), max: new Date('2400-01-01'), noInvalidDate: true }),
    );
    check(
      fc.property(moments, fc.integer({ min: 0, max: 999 }), (moment, micros) => {
        const year = moment.getUTCFullYear();
        const [, monthDay, clock] = /(-\d\d-\d\d)T(.*)Z/.exec(moment.toISOString())!;
        const day = String(year > 0 ? year : 1 - year).padStart(4, '0') + monthDay;
        const era = year > 0 ? '' : ' BC';
        const time = `${clock}${String(micros).padStart(3, '0')}`.replace(/\.?0*$/, '');
        expect(date(day + era)).toBe(Math.floor(moment.getTime() / 86_400_000));
        expect(timestamp(`${day} ${time}+00${era}`)).toBe(BigInt(moment.getTime()) * 1000n + BigInt(micros));
      }),
    );
  });

  test.each([
    [{ kind: 'decimal', precision: 5, scale: 2 }, ['NaN']],
    [{ kind: 'decimal' }, ['1.5', '-Infinity']],
    [{ kind: 'decimal', precision: 2, scale: -3 }, ['12000']],
    [{ kind: 'date' }, ['infinity', '-infinity', '0000-00-00', '2024-00-10', '2023-02-29', '2024-04-31']],
    [{ kind: 'time', precision: 6 }, ['24:00:00', '-00:00:00.5', '838:59:59']],
    [{ kind: 'time', precision: 6, zone: true }, ['01:02:03+02']],
    [{ kind: 'timestamp', precision: 6 }, ['infinity', '0000-00-00 00:00:00', '294276-12-31 23:59:59.999999']],
    [{ kind: 'timestamp', precision: 9 }, ['2024-01-01 00:00:00.123456789']],
  ])('what %j cannot hold as a logical type is sent as its text', (type, texts) => {
    expect(texts.map((text) => fieldOf(type)(text))).toEqual(texts);
  });

  test('zone-less timestamps are local, and times count from midnight', () => {
    expect(fieldOf({ kind: 'timestamp', precision: 3 }).branches[0].logicalType).toBe('local-timestamp-micros');
    expect(fieldOf({ kind: 'time', precision: 6 })('23:59:59.999999')).toBe(86_399_999_999n);
  });
});

describe('text', () => {
  test("dates have PowerExchange's 24 digits where they fit, or stay as they are", () => {
    const texts = [
      '2024-02-29 13:05:00.25+00',
      '2024-02-29 13:05:00+00',
      '2024-01-01 00:00:00.123456789',
      '0000-00-00 00:00:00',
    ];
    const others = ['infinity', '-infinity', '0044-03-15 00:00:00 BC', '12024-01-01 00:00:00'];
    expect(
      [...texts, '2024-02-29', ...others].map((text) =>
        fieldOf({ kind: 'timestamp', precision: 9 }, { types: 'text' })(text),
      ),
    ).toEqual([
      '202402291305002500000000',
      '202402291305000000000000',
      '202401010000001234567890',
      '000000000000000000000000',
      '202402290000000000000000',
      ...others,
    ]);
    expect(fieldOf({ kind: 'timestamp', precision: 6 }, { types: 'iso-text' })(texts[0])).toBe(texts[0]);
  });

  test.each(['binary', 'json'])('any string and any bytes survive the %s encoding', (encoding) => {
    const text = fieldOf({ kind: 'text' }, { encoding });
    const [bytes, base64, hex] = ['bytes', 'base64', 'hex'].map((binary) =>
      fieldOf({ kind: 'binary' }, { encoding, binary }),
    );
    check(
      fc.property(
        fc.string({ unit: fc.oneof(fc.string({ unit: 'binary' }), fc.string({ unit: 'binary-ascii' })) }),
        (value) => text(value) === value,
      ),
    );
    check(
      fc.property(fc.uint8Array({ maxLength: 200, size: 'max' }), (array) => {
        const value = Buffer.from(array);
        const canonical = `\\x${value.toString('hex')}`;
        expect(bytes(canonical).equals(value)).toBe(true);
        expect([base64(canonical), hex(canonical)]).toEqual([
          value.toString('base64'),
          value.toString('hex').toUpperCase(),
        ]);
      }),
    );
  });
});

test('array literals are split into their items, however long one is', () => {
  expect(parseArrayLiteral('[0:1][1:2]={{a,"b,\\"c"},{NULL,"NULL"}}')).toEqual([
    ['a', 'b,"c'],
    [null, 'NULL'],
  ]);
  expect(parseArrayLiteral(`{"${'a\\"'.repeat(500_000)}"}`)[0]).toHaveLength(1_000_000);
});
