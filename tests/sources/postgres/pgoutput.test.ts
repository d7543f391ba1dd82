import fc from 'fast-check';
import { expect, test } from 'vitest';
import { BlockBuilder } from '@/server/changes/block-builder';
import { PgoutputDecoder } from '@/server/sources/postgres/pgoutput';
import { checkpointBefore, formatLsn, parseLsn, parseRestart } from '@/server/sources/postgres/positions';

const server = { systemId: 2n ** 64n - 1n, timeline: 7 };

function decode(message: string) {
  const builder = new BlockBuilder();
  const bytes = Buffer.from(message, 'latin1');
  new PgoutputDecoder(builder, { ...server, lsn: 1n }).decode(bytes, 0, bytes.length);
  return builder.out.length;
}

test('positions sort as LSNs do over all 64 bits, and restart tokens read back', () => {
  const lsn = fc.bigInt({ min: 1n, max: 2n ** 64n - 1n });
  const property = fc.property(lsn, lsn, (first, second) => {
    const { position, restart } = checkpointBefore(first, server);
    expect(position < checkpointBefore(second, server).position).toBe(first < second);
    expect(parseRestart(restart)).toEqual({ ...server, lsn: first });
    expect(parseLsn(formatLsn(first))).toBe(first);
  });
  fc.assert(property, { seed: 1 });
});

test('a stray Stream Abort is ignored, and anything else unexpected stops capture', () => {
  expect(decode('A\0\0\0\x01\0\0\0\x01')).toBe(0);
  expect(() => decode('S\0\0\0\x01\x01')).toThrow('unknown pgoutput message');
  expect(() => decode('I\0\0\0\x09N\0\0')).toThrow('undescribed relation 9');
});
