import fc from 'fast-check';
import { expect, test } from 'vitest';
import { EventReader, type RawEvents } from '@/server/sources/mysql/binlog/events';
import { FieldReader } from '@/server/sources/mysql/binlog/field-reader';
import { MariadbGtidPosition, MysqlGtidSet } from '@/server/sources/mysql/binlog/gtids';
import { checkpointAt, parseRestart, positionOf } from '@/server/sources/mysql/positions';

const UUID = '3e11fa47-71ca-11e1-9e33-c80aa9429562';
const gtids = fc.array(
  fc.record({
    origin: fc.constantFrom(UUID, `${UUID}:tag`, UUID.replace('3e', '00')),
    number: fc.oneof(fc.bigInt(1n, 12n), fc.bigInt(2n ** 62n, 2n ** 62n + 3n)),
  }),
  { maxLength: 40 },
);

test('a GTID set counts, subtracts and encodes as a plain set of its members would', () => {
  fc.assert(
    fc.property(gtids, gtids, (...lists) => {
      const [[a, plainA], [b, plainB]] = lists.map((list) => {
        const [set, plain] = [new MysqlGtidSet(), new Set<string>()];
        for (const gtid of list) {
          expect(set.add(gtid)).toBe(plain.size < plain.add(`${gtid.origin}:${gtid.number}`).size);
          expect(String(MysqlGtidSet.decode(new FieldReader(set.encode())))).toBe(
            String(MysqlGtidSet.parse([...plain].join())),
          );
        }
        return [set, plain] as const;
      });
      expect(a.count).toBe(BigInt(plainA.size));
      expect(String(a.without(b))).toBe(
        String(MysqlGtidSet.parse([...plainA].filter((gtid) => !plainB.has(gtid)).join())),
      );
    }),
    { seed: 1 },
  );
});

test("a GTID set is read in the server's own spelling", () => {
  const set = MysqlGtidSet.parse(`${UUID.toUpperCase()}:1-5:7:mytag:1-2,\n${UUID.replace('3e', '00')}:9`);
  expect(set.count).toBe(9n);
  expect(String(set)).toBe(`${UUID.replace('3e', '00')}:9,${UUID}:1-5:7,${UUID}:mytag:1-2`);
  expect(MysqlGtidSet.parse('').count).toBe(0n);
});

test("MariaDB's position grows across domains and servers, and refuses to go back", () => {
  const position = MariadbGtidPosition.parse('0-1-10,7-1-5');
  expect(position.add({ origin: '0-2', number: 11n })).toBe(true);
  expect(position.add({ origin: '7-2', number: 5n })).toBe(false);
  expect([position.count, String(position)]).toEqual([16n, '0-2-11,7-1-5']);
});

test('positions sort past a millionth file and past 4 GB, and a restart token holds its whole place', () => {
  const base = { server: Buffer.alloc(8, 1), fileCreated: 5, vacated: ['a.b', 'ž.c'], gtids: undefined };
  const places = [
    { ...base, file: 'bin.999999', offset: 2 ** 32 - 1 },
    { ...base, file: 'bin.999999', offset: 2 ** 32 + 4 },
    { ...base, file: 'bin.1000000', offset: 4 },
  ];
  expect(places.map(positionOf)).toEqual(places.map(positionOf).sort());
  for (const place of places) expect(parseRestart(checkpointAt(place).restart)).toEqual(place);
});

test('offsets go on where header positions wrap at 4 GB or are zero', () => {
  const event = (type: number, position: number, body = Buffer.alloc(81)) => {
    const header = Buffer.alloc(19);
    header[4] = type;
    header.writeUInt32LE(19 + body.length, 9);
    header.writeUInt32LE(position, 13);
    return Buffer.concat([header, body]);
  };
  const start = 2 ** 32 - 150;
  const rotate = Buffer.from('00000000bin.000007');
  rotate.writeBigUInt64LE(BigInt(start));
  const queue = [
    event(4, 0, rotate),
    event(30, start + 100),
    event(30, 50),
    event(27, 9),
    event(30, 0),
    event(16, 250),
  ];
  const raw = {
    start: 0,
    next: () => queue.length > 0 && Object.assign(raw, { end: queue[0].length, bytes: queue.shift() }),
  };
  const events = new EventReader(raw as unknown as RawEvents);
  const offsets = [];
  while (events.next()) offsets.push(events.offset - start);
  expect([events.file, ...offsets]).toEqual(['bin.000007', 0, 100, 200, 200, 300, 400]);
});
