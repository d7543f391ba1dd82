import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ByteWriter } from '@/server/changes/byte-writer';
import { readRow, writeRow } from '@/server/changes/row';
import { rowFromCopyText, rowToCopyText } from '@/server/databases/postgres/copy-text';

test("any row survives PostgreSQL's COPY text", () => {
  const text = fc.string({ unit: fc.constantFrom(...'\\N.\t\n\r\b\f\v\x01 aé😀') });
  const property = fc.property(fc.array(fc.option(text), { minLength: 1 }), (values) => {
    const [row, line, back] = [new ByteWriter(1), new ByteWriter(1), new ByteWriter(1)];
    writeRow(row, values);
    expect(rowToCopyText(line, row.bytes, 0, new Uint8Array(values.length).fill(1))).toBe(-1);
    rowFromCopyText(back, line.bytes, 0, line.length, values.length);
    expect(readRow(back.take(), 0)).toEqual(values);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test('a row with an absent value is not written, unless that column is left out', () => {
  const [row, line] = [new ByteWriter(), new ByteWriter()];
  writeRow(row, ['a', undefined, null]);
  expect([rowToCopyText(line, row.bytes, 0, Uint8Array.of(1, 1, 1)), line.length]).toEqual([1, 0]);
  rowToCopyText(line, row.bytes, 0, Uint8Array.of(1, 0, 1));
  expect(line.take().toString()).toBe('a\t\\N\n');
});
