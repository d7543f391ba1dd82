import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseOracleUrl } from '@/server/databases/oracle/connection-url';
import { parseSqlServerUrl } from '@/server/databases/sqlserver/connection-url';
import { decimalText, floatText, Unreadable, utcTimestampText } from '@/server/sources/driver/canonical';
import { damaged, FUZZ } from './models/fuzz';
import { captured, insert, row, stopped } from './models/harness';
import { cdcSite } from './models/sites';

test('a decimal has one form however it is printed, and is refused rather than rounded', () => {
  const property = fc.property(
    fc.bigInt(-(10n ** 38n), 10n ** 38n),
    fc.integer({ min: 1, max: 40 }),
    (units, scale) => {
      const digits = String(units < 0n ? -units : units).padStart(scale + 1, '0');
      const plain = `${units < 0n ? '-' : ''}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
      const forms = [
        plain,
        `${units}E-${scale}`,
        plain.replace(/^(-?)0\./, '$1.'),
        `${plain.replace('.', ',')} `,
        `${plain}00`,
      ];
      expect(forms.map((text) => decimalText(text, scale))).toEqual(forms.map(() => plain));
      expect(() => decimalText(`${plain}1`, scale)).toThrow(Unreadable);
    },
  );
  fc.assert(property, FUZZ);
});

test('a float reads back as itself', () => {
  const property = fc.property(fc.float(), fc.double(), (single, double) => {
    expect([Math.fround(Number(floatText(single, 32))), Number(floatText(double, 64))]).toEqual([single, double]);
  });
  fc.assert(property, FUZZ);
});

test('damaged numbers and times are read or refused', () => {
  const property = fc.property(damaged('-12.50E+03', '2030-01-02 03:04:05.678 -09:30'), (text) => {
    for (const read of [decimalText, utcTimestampText]) {
      try {
        expect(read(text)).toMatch(/^-?\d[\d :.-]*(\+00)?( BC)?$/);
      } catch (error) {
        expect(error).toBeInstanceOf(Unreadable);
      }
    }
  });
  fc.assert(property, { ...FUZZ, numRuns: 1000 });
});

test('half of a UTF-16 pair stops capture, and does not become U+FFFD', async () => {
  const { model, capture } = await captured(cdcSite());
  model.run(insert(row(1, 'cut \uD83D')));
  await expect(capture.read()).rejects.toMatchObject(stopped('unsupported', /dbo.t in name .*half of a UTF-16 pair/));
});

test.each([
  ['oracle://u:p@h', /names no database/],
  ['oracle://u:p@h/s?unbounded_number=float', /unbounded_number=float is not supported/],
  ['oracle://u:p@h/s?poll_interval=0', /not a number of seconds/],
  ['sqlserver://u:p@h/d?publication=p', /not for CDC capture/],
  ['sqlserver://u:p@h/d?capture=distribution', /names no publication/],
])('%s is refused', (url, message) => {
  expect(() => (url.startsWith('oracle') ? parseOracleUrl : parseSqlServerUrl)(url)).toThrow(message);
});
