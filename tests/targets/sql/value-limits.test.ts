import { expect, test } from 'vitest';
import {
  datesBetween,
  decimalDigits,
  finiteFloats,
  noEscapedNul,
  noTrailingSpace,
  numbersAsDoubles,
  realDates,
  sizeLimits,
  timeOfDay,
  type ValueLimit,
} from '@/server/targets/sql/value-limits';

/** `fits`, or else the policy and the nearest value. */
function judge(limit: ValueLimit, value: string): string {
  const bytes = Buffer.from(`??${value}??`);
  const breach = limit.suspects(bytes, 2, bytes.length - 2) && limit.breach(value);
  return breach ? `${breach.policy} ${breach.nearest ?? breach.remove}` : 'fits';
}

const limits = {
  realDates,
  timeOfDay,
  noEscapedNul,
  noTrailingSpace,
  numbersAsDoubles,
  datetime: datesBetween('0001-01-01 00:00:00', '9999-12-31 23:59:59'),
  timestamp: datesBetween('1970-01-01 00:00:01', '2038-01-19 03:14:07'),
  'decimal(4,2)': decimalDigits(4, 2, false),
  'decimal(2,-1)': decimalDigits(2, -1, true),
  float: finiteFloats(32),
  'tinyint unsigned': sizeLimits({ kind: 'integer', bits: 32 }, { kind: 'integer', bits: 8, unsigned: true })[0],
  'varchar(2)': sizeLimits({ kind: 'text' }, { kind: 'text', length: 2 })[0],
  'varbinary(1)': sizeLimits({ kind: 'binary' }, { kind: 'binary', length: 1 })[0],
};

test.each([
  ['realDates', '2024-02-29', 'fits'],
  ['realDates', '0001-12-31 00:00:00', 'fits'],
  ['realDates', '1900-02-29', 'zeroDate 1900-02-28'],
  ['realDates', '2024-04-31 10:00:00', 'zeroDate 2024-04-30 10:00:00'],
  ['realDates', '2024-00-10', 'zeroDate 2024-01-10'],
  ['realDates', '0000-00-00 00:00:00+00', 'zeroDate 0001-01-01 00:00:00+00'],
  ['timeOfDay', '24:00:00', 'fits'],
  ['timeOfDay', '24:00:00.1', 'overflow 24:00:00'],
  ['timeOfDay', '100:00:00', 'overflow 24:00:00'],
  ['timeOfDay', '-00:00:00.01', 'overflow 00:00:00'],
  ['noEscapedNul', '"a\\\\u0000"', 'fits'],
  ['noEscapedNul', '"a\\u0000b"', 'nulInText "ab"'],
  ['noTrailingSpace', ' a  ', 'overflow  a'],
  [
    'numbersAsDoubles',
    '[18446744073709551615, 0.1, 1.50, 0.30000000000000004, 1e300, "0.12345678901234567890"]',
    'fits',
  ],
  ['numbersAsDoubles', '[18446744073709551617]', 'overflow [18446744073709551617]'],
  ['numbersAsDoubles', '["\\"", 0.12345678901234567891]', 'overflow ["\\"", 0.12345678901234567891]'],
  ['numbersAsDoubles', '1e-400', 'overflow 1e-400'],
  ['numbersAsDoubles', '1e400', 'overflow undefined'],
  ['datetime', '9999-12-31 23:59:59+00', 'fits'],
  ['datetime', '10000-01-01 00:00:00', 'overflow 9999-12-31 23:59:59'],
  ['datetime', '0044-03-15 00:00:00+00 BC', 'overflow 0001-01-01 00:00:00'],
  ['datetime', '-infinity', 'infinity 0001-01-01 00:00:00'],
  ['timestamp', '0000-00-00 00:00:00', 'fits'],
  ['timestamp', '1970-01-01 00:00:00+00', 'overflow 1970-01-01 00:00:01'],
  ['timestamp', '2038-01-19 03:14:08', 'overflow 2038-01-19 03:14:07'],
  ['decimal(4,2)', '-99.990000', 'fits'],
  ['decimal(4,2)', '-0.125', 'overflow -0.13'],
  ['decimal(4,2)', '99.995', 'overflow 99.99'],
  ['decimal(4,2)', '100', 'overflow 99.99'],
  ['decimal(4,2)', 'NaN', 'infinity undefined'],
  ['decimal(2,-1)', '990', 'fits'],
  ['decimal(2,-1)', 'NaN', 'fits'],
  ['decimal(2,-1)', '15', 'overflow 20'],
  ['float', '1e+38', 'fits'],
  ['float', '-Infinity', 'infinity -3.4028235e+38'],
  ['tinyint unsigned', '255', 'fits'],
  ['tinyint unsigned', '256', 'overflow 255'],
  ['tinyint unsigned', '-1', 'overflow 0'],
  ['varchar(2)', '😀😀', 'fits'],
  ['varchar(2)', '😀😀 ', 'overflow 😀😀'],
  ['varbinary(1)', '\\x00ff', 'overflow \\x00'],
] as const)('%s and %s: %s', (name, value, expected) => {
  expect(judge(limits[name], value)).toBe(expected);
});
