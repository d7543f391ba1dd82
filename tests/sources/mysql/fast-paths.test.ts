import { crc32 } from 'node:zlib';
import { expect, test } from 'vitest';
import { ByteWriter } from '@/server/changes/byte-writer';
import { checksumOf } from '@/server/sources/mysql/binlog/checksum';
import { writeOrdinaryDouble } from '@/server/sources/mysql/values/doubles';
import { seededRandom } from '@/tests/sources/contract-workload';

test('a double gets the digits that String gives it', () => {
  const random = seededRandom(7);
  const bits = new DataView(new ArrayBuffer(8));
  const beside = (value: number, steps: bigint) => {
    bits.setFloat64(0, value);
    bits.setBigUint64(0, bits.getBigUint64(0) + steps);
    return bits.getFloat64(0);
  };
  const edges = Array.from({ length: 70 }, (_, at) => [2 ** (at - 15), Number(`1e${(at % 22) - 5}`)]).flat();
  const values = edges.flatMap((edge) => [-2n, -1n, 0n, 1n, 2n].map((steps) => beside(edge, steps)));
  for (let round = 0; round < 200_000; round++) {
    values.push((1 + random(2 ** 26) / 2 ** 26 + random(2 ** 26) / 2 ** 52) * 2 ** (random(63) - 13));
    values.push(-(1 + random(10 ** (1 + random(9)))) / 10 ** random(5));
  }
  const out = new ByteWriter();
  const texts = values.map((value) => (writeOrdinaryDouble(out, value) ? out.take().toString() : undefined));
  expect(values.filter((value, at) => texts[at] !== undefined && texts[at] !== String(value))).toEqual([]);
  expect(texts.filter(Boolean).length / values.length).toBeGreaterThan(0.95);
});

test("an event's checksum is zlib's, at every length", () => {
  const random = seededRandom(8);
  const bytes = Buffer.from(Array.from({ length: 500 }, () => random(256)));
  for (let end = 3; end < bytes.length; end++) expect(checksumOf(bytes, 3, end)).toBe(crc32(bytes.subarray(3, end)));
});
