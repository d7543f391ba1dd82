import { expect, test } from 'vitest';
import { ByteWriter } from '@/server/changes/byte-writer';
import type { TableShape } from '@/server/changes/table';
import { debeziumFormat } from '@/server/targets/formats/debezium-messages';
import { Event } from '@/server/targets/formats/template';
import { PACKED_DIGITS, packMoment } from '@/server/targets/formats/temporal';
import { type ColumnSpec, shapeOf } from '@/tests/support/blocks';
import { messageOf } from './encode';

const UOW = { index: 2, restart: 'AA', id: '10.22.988', user: 'APP', commitTimeUs: 1_704_067_200_000_000n };

function publish(database: TableShape['database'], position: string, column: ColumnSpec = 'text', value = 'x') {
  const shape = shapeOf('t', { id: 'integer', value: column }, { database, schema: 'APP' });
  const options = { name: 'shop', database: 'SHOP', schemas: true, decimals: 'precise', beforeImages: true } as const;
  const [format, out] = [debeziumFormat(shape, options), new ByteWriter()];
  const row = { id: 1, value };
  format.write(out, messageOf(shape, { event: Event.Insert, row, before: undefined, origin: { ...UOW, position } }));
  const text = out.take().toString();
  const { schema, payload } = JSON.parse(text);
  const { type, name = '' } = schema.fields[1].fields[1];
  return {
    source: payload.source,
    struct: schema.fields[2],
    // As text, since JSON.parse would round it.
    sent: [type, name.replace('io.debezium.', ''), /"id":1,"value":(.*?)\},"source"/.exec(text)![1]],
    unconverted: [...format.unconverted!.values()],
  };
}

test.each([
  ['postgres', '0000000000000010', { connector: 'postgresql', lsn: 16 }],
  ['mysql', '0000000000000010', { connector: 'mysql', db: 'APP', row: 2 }],
  ['oracle', '1000000000000001000A0016000003DC', { commit_scn: '1152921504606846977', user_name: 'APP', db: 'SHOP' }],
  ['sqlserver', '0000003B000001F00004', { commit_lsn: '0000003b:000001f0:0004', event_serial_no: 3, schema: 'APP' }],
  ['db2', '000000000000A1B200000000003C4D5E', { commit_lsn: '00000000:0000a1b2:00000000003c4d5e', table: 't' }],
] as const)('the source of a message from %s has the fields that its schema names', (database, position, expected) => {
  // PostgreSQL's transaction id is a number.
  UOW.id = database === 'postgres' ? '7' : '10.22.988';
  const { source, struct } = publish(database, position);
  expect(source).toMatchObject({ ...expected, ts_ms: 1_704_067_200_000 });
  expect(struct.name).toBe(`io.debezium.connector.${source.connector}.Source`);
  expect(Object.keys(source)).toEqual(struct.fields.map(({ field }) => field));
  for (const { field, type, optional } of struct.fields) {
    if (source[field] !== null || !optional) expect(typeof source[field]).toBe(type === 'string' ? type : 'number');
  }
});

const timestamp = (precision: number) => ({ type: { kind: 'timestamp', precision, zone: false } }) as const;

test.each([
  ['oracle', { type: { kind: 'integer', bits: 16 }, nativeType: 'NUMBER(2,0)' }, '-99', ['int8', '', '-99']],
  ['oracle', timestamp(0), '1970-01-02 00:00:00', ['int64', 'time.Timestamp', '86400000']],
  ['oracle', timestamp(9), '2024-01-01 00:00:00.123456789', ['int64', 'time.NanoTimestamp', '1704067200123456789']],
  ['sqlserver', { type: { kind: 'time', precision: 7 } }, '00:00:01.0000001', ['int64', 'time.NanoTime', '1000000100']],
  ['sqlserver', { type: { kind: 'integer', bits: 8, unsigned: true } }, '255', ['int16', '', '255']],
  [
    'sqlserver',
    'uuid',
    '00ffffff-ffff-ffff-ffff-ffffffffffff',
    ['string', '', '"00FFFFFF-FFFF-FFFF-FFFF-FFFFFFFFFFFF"'],
  ],
] as const)('%s: %j takes the type that Debezium gives it', (database, column, value, expected) => {
  expect(publish(database, '10'.repeat(16), column, value).sent).toEqual(expected);
});

test.each([
  [timestamp(7), '9999-12-31 23:59:59.9999999'],
  [timestamp(12), '2024-01-01 00:00:00.123456789012'],
  ['interval', '00:00:01.123456789'],
] as const)('a value that the type cannot hold is null and named, and never rounded: %j', (column, value) => {
  const { sent, unconverted } = publish('db2', '10'.repeat(16), column, value);
  expect([sent[2], unconverted]).toEqual(['null', [value]]);
});

test("PowerExchange's ten digits of fraction do not take Db2's twelve", () => {
  const packs = (text: string) => packMoment(Buffer.alloc(PACKED_DIGITS), Buffer.from(text), 0, text.length);
  expect([packs('2024-01-01 00:00:00.1234567891'), packs('2024-01-01 00:00:00.12345678912')]).toEqual([true, false]);
});
