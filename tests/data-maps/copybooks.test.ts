import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { TailraceError } from '@/server/errors';
import { open, places } from './records';

const LINES = [
  '01  ORDER-RECORD.',
  '    05  ORDER-ID        PIC 9(6).',
  "    05  STATE           PIC X VALUE 'A'.",
  "        88  IS-OPEN     VALUE 'A' THRU 'C', 'X. Y'.",
  '    05  FILLER          PIC X(2) VALUE ALL "*>".',
  '    05  AMOUNT          PIC S9(7)V99',
  '                        USAGE IS COMP-3.',
];
const EXPECTED = ['ORDER_ID 0+6', 'STATE 6+1', 'AMOUNT 9+5'];
const each = (change: (line: string, at: number) => string, end = '\n') => LINES.map(change).join(end);
const sequence = (at: number) => String(100 * (at + 1)).padStart(6, '0');

describe('a copybook reads the same', () => {
  test.each(
    Object.entries({
      'in free format': LINES.join('\n'),
      'on one line': LINES.join(' '),
      'in fixed format': each((line) => `       ${line}`),
      'with sequence numbers': each((line, at) => `${sequence(at)} ${line}`),
      'with change tags': each((line, at) => `${at % 2 ? 'CHG-01' : '      '} ${line}`),
      'with text in columns 73 to 80': each((line, at) => `${sequence(at)} ${line.padEnd(65)}ORDREC0${at}`),
      'with numbers in columns 73 to 80 only': each((line, at) => `       ${line.padEnd(65)}00${sequence(at)}`),
      'with a period in column 72': each((line, at) => `       ${line.padStart(65)}00${sequence(at)}`),
      'with code past column 72': each((line, at) => `${sequence(at)} ${line.padStart(75)}`),
      'after YAML has stripped its indent': each((line, at) => `${line.padEnd(65)}00${sequence(at)}`),
      'from Windows': `\ufeff${each((line) => `       ${line}`, '\r\n')}\r\n\x1a`,
      'with carriage returns only': LINES.join('\r'),
      'with tabs': each((line) => `\t${line.replace(/ {2,}/g, '\t')}`),
      'from a word processor': each((line) => line.replaceAll(' ', '\u00a0').replace(/'(.*?)'/g, '‘$1’')),
      'with comments': each((line) => `      * 05 DON'T PIC X.\n      /\n       ${line} *> it's 9(4).\n       EJECT`),
      'with debugging lines': each((line) => `       ${line}\n      D    05  TRACE PIC X.`),
      'with continued lines': each((line) => `       ${line}`)
        .replace("'X. Y'", "'X.\n      -    ' Y'")
        .replace('S9(7)V99', 'S9(7)\n      -    V99'),
      'with optional words': LINES.join('\n').replaceAll('PIC ', 'PICTURE IS ').replace('COMP', 'COMPUTATIONAL'),
      'without its 01 level': LINES.slice(1).join('\n'),
      'after a DCLGEN declaration': `EXEC SQL DECLARE A.B TABLE\n( ID DECIMAL(6, 0) NOT NULL ) END-EXEC.\n${LINES.join('\n')}`,
      'with placeholders': LINES.join('\n').replace('ORDER-ID', ':ORDER:-ID'),
    }),
  )('%s', (_, copybook) => expect(places(copybook)).toEqual(EXPECTED));

  test('in lower case, which its names keep', () => {
    expect(places(LINES.join('\n').toLowerCase())).toEqual(EXPECTED.map((place) => place.toLowerCase()));
  });
});

test('occurrences are numbered, and names that clash take their groups', () => {
  const copybook = `01 R. 05 HOME. 10 CITY PIC X. 05 WORK OCCURS 2 ASCENDING KEY IS TEL INDEXED BY W. 10 TEL PIC X OCCURS 2.
    05 OLD. 10 CITY PIC X. 05 TWIN PIC X. 05 TWIN PIC X.`;
  expect(places(copybook).join()).toBe(
    'HOME_CITY 0+1,TEL_1_1 1+1,TEL_1_2 2+1,TEL_2_1 3+1,TEL_2_2 4+1,OLD_CITY 5+1,R_TWIN 6+1,R_TWIN__2 7+1',
  );
});

test('groups hand down their usage and sign', () => {
  const copybook = `01 R. 05 P COMP-3. 10 A PIC 9(5). 05 S SIGN LEADING SEPARATE. 10 B PIC S99. 10 C PIC 99. 05 D PIC X.`;
  expect(places(copybook)).toEqual(['A 0+3', 'B 3+3', 'C 6+2', 'D 8+1']);
});

test('SYNCHRONIZED adds slack before fields and after occurrences', () => {
  const copybook = `01 R. 05 A PIC X. 05 T OCCURS 2. 10 B PIC X. 10 C PIC S9(4)V99 COMP SYNC. 10 D PIC S9(4) COMP SYNC.
    10 E PIC X(5). 05 F COMP-2 SYNC.`;
  expect(places(copybook).join()).toBe(
    'A 0+1,B_1 1+1,C_1 4+4,D_1 8+2,E_1 10+5,B_2 17+1,C_2 20+4,D_2 24+2,E_2 26+5,F 40+8',
  );
});

test('an area is as long as its longest description, and each 01 level starts the record again', () => {
  const copybook = '01 R. 05 A PIC X(2). 05 B REDEFINES A PIC X(4). 05 C REDEFINES A PIC X. 05 D PIC X. 01 S PIC X(3).';
  expect(places(copybook)).toEqual(['A 0+2', 'B 0+4', 'C 0+1', 'D 4+1', 'S 0+3']);
  expect(places(copybook, { omit: ['b', 'S'] })).toEqual(['A 0+2', 'C 0+1', 'D 4+1']);
});

test.each([
  ['01 R.\n05 A PIC X\n05 B PIC X.', 'line 3: expected a clause, or the period that ends the entry, but found "05"'],
  ['000100 01 R.\n000200 05 A PIC X.\n000300 05 B PIC X COMP-9.', 'line 3: expected a clause'],
  ['01 R.\n05 A PIC X.\n88 Y VALUE 1\n05 B PIC X.', 'line 4: expected the period that ends the entry before'],
  ['01 R.\n05 A PIC X(2)', 'but found the end'],
  ['01 R.\n05 A PIC 9(3)Q.', 'line 2: the picture 9(3)Q is not valid'],
  ['01 R.\n05 A PIC 9V9V9.', 'is not valid'],
  ['01 R.\n05 A PIC S9(39).', 'has over 38 digits'],
  ['01 R.\n05 A PIC X COMP-3.', 'A is PIC X COMP-3, with clauses that cannot be read together'],
  ['01 R.\n05 A.', 'line 2: A has neither a picture nor fields under it'],
  ['01 R.\n05 A PIC X.\n10 B PIC X.', 'line 3: A has a picture'],
  ['01 R.\n05 A PIC X.\n05 B PIC X.\n05 C REDEFINES A PIC X.', 'line 4: A is not the item just before'],
  [
    '01 R.\n05 T PIC X OCCURS 3 DEPENDING ON N.\n05 N PIC 9.',
    'line 2: the table depends on N, which is no field before',
  ],
  ['01 R.\n05 N PIC X.\n05 T PIC X OCCURS 3 DEPENDING ON N.', 'is not a whole number'],
  ['01 R. 05 A. 10 N PIC 9. 05 B. 10 N PIC 9. 05 T PIC X OCCURS 3 DEPENDING N.', 'names several fields'],
  ['01 R. 05 N PIC 9 OCCURS 2. 05 T PIC X OCCURS 3 DEPENDING N.', 'is in another table'],
  ['01 R.\n   05 DATE PIC X Y.\n       05 B PIC X.', 'line 2: expected a clause'],
  ['01 R.\nCOPY OTHER.', 'line 2: COPY is not followed'],
  ["01 R.\n05 A PIC X VALUE 'A.", 'line 2: a quoted value has no closing quote'],
  ['01 R. 05 A PIC X(999999999).', 'longer than a record may be'],
  ['01 R. 05 T OCCURS 999999999. 10 A PIC X OCCURS 999999999.', 'grows past 1 MB'],
  ['01 R. 05 A PIC X OCCURS 10001.', 'gives 10001 fields'],
  ['01 R. 05 FILLER PIC X.', 'gives no field'],
  ['* nothing', 'has no fields'],
  [Buffer.from('01 R PIC X.', 'utf16le').toString(), 'is not UTF-8 text'],
  [Buffer.from('40404040404040f0f140d940d7c9c340e74b', 'hex').toString(), 'is not UTF-8 text'],
])('%j is refused', (copybook, message) => expect(() => open(copybook)).toThrow(message));

test('the largest hostile copybooks are answered quickly', () => {
  const started = performance.now();
  for (const unit of [
    '05 A PIC X. ',
    "'",
    '\t',
    '9',
    ' ',
    '(1) ',
    '\n      -    X',
    '05 T PIC 9 OCCURS 1 DEPENDING T OF R. ',
  ]) {
    const copybook = `01 R. 05 B PIC ${unit.includes('.') ? 'X. ' : ''}${unit.repeat(1e6 / unit.length)}`;
    expect(() => open(copybook), unit).toThrow(TailraceError);
  }
  expect(performance.now() - started).toBeLessThan(20_000);
});

test('a damaged copybook, on any data, gives records or an error with a fix', () => {
  const words =
    `01 R . 05 N PIC 9 . 05 T OCCURS 0 TO 3 DEPENDING ON N . 10 A PIC S9(3)V9 COMP-3 . 10 B REDEFINES A PIC X(3) .
    05 E PIC $$,$$9.99CR . 05 F COMP-1 SYNC . 05 G PIC S99 SIGN LEADING SEPARATE . 05 H PIC N(2) . 05 I PIC 9(18) COMP .`.split(
      /\s+/,
    );
  const picture = fc.string({
    unit: fc.constantFrom(...'99999SVPZ*+-$,.B0X', 'CR', '(2)'),
    minLength: 1,
    maxLength: 6,
  });
  const edit = fc.tuple(fc.nat(words.length - 1), fc.oneof(fc.constantFrom('', ...words), picture));
  const bytes = fc.array(fc.oneof(fc.constantFrom(0xf0, 0xf1, 0x40, 0x1c, 0), fc.nat(255)), {
    maxLength: 90,
    size: 'max',
  });
  const options = fc.record({
    records: fc.constantFrom('fixed', 'rdw', 'lines', 'variable'),
    invalid: fc.constantFrom('stop', 'null'),
    encoding: fc.constantFrom('cp037', 'ascii', 'utf8'),
  });
  let records = 0;
  const property = fc.property(fc.array(edit, { maxLength: 2 }), bytes, options, (edits, data, chosen) => {
    const copybook = edits.reduce((all, [at, word]) => all.with(at, word), words).join(' ');
    try {
      const file = open(copybook, chosen);
      for (const { values: record } of file.read(Buffer.from(data), true)) {
        records++;
        for (const { name, type } of file.decoder.fields) {
          if (record[name] && type.kind === 'integer') expect(record[name]).toMatch(/^(0|-?[1-9]\d*)$/);
          if (!record[name] || type.kind !== 'decimal') continue;
          const [whole, fraction = ''] = record[name].replace(/^-?0?/, '').split('.');
          expect([fraction.length, whole.length <= type.precision - type.scale]).toEqual([type.scale, true]);
        }
      }
    } catch (error) {
      if (!(error instanceof TailraceError && error.fix)) throw error;
    }
  });
  fc.assert(property, { seed: 8, numRuns: 1500 });
  expect(records).toBeGreaterThan(50);
});
