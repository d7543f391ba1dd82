import { existsSync, readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { ByteWriter } from '@/server/changes/byte-writer';
import { avroFormat } from '@/server/targets/formats/avro-messages';
import { avroSchemaOf } from '@/server/targets/formats/avro-schemas';
import { evolve, structureOf } from '@/server/targets/formats/structure';
import { Event } from '@/server/targets/formats/template';
import { shapeOf } from '@/tests/support/blocks';
import { changeOf, decoderOf, typeOf } from './decode';
import { encode, messageOf, OPTIONS, tableOf } from './encode';

const samples = new URL('../../../../shared/samples/powerexchange/', import.meta.url);
const sample = (name: string) => readFileSync(new URL(name, samples), 'utf8').trim();

/** The UOW and the index that give a sample's tokens. */
function originOf(sequence: Buffer, restart: Buffer, id: Buffer, user: string, timestamp: string) {
  const iso = timestamp.replace(/^(....)(..)(..)(..)(..)(..).*/, '$1-$2-$3T$4:$5:$6Z');
  return {
    position: sequence.subarray(0, -4).toString('hex'),
    index: sequence.readUInt32BE(sequence.length - 4),
    restart: restart.toString('hex'),
    id: id.toString(),
    user,
    commitTimeUs: BigInt(Date.parse(iso)) * 1000n,
  };
}

describe.skipIf(!existsSync(samples))("PowerExchange's own messages", () => {
  test.each([
    [0, Event.Insert, { ID: '1', NAME: 'aa' }, undefined],
    [1, Event.Update, { ID: '1', NAME: 'aaaa' }, { ID: '1', NAME: 'aa' }],
    [2, Event.Delete, { ID: '1', NAME: 'aaaa' }, undefined],
  ])('flat message %i is matched byte for byte, and has the same binary form', (line, event, row, before) => {
    const text = sample('flat-messages.jsonl').split('\n')[line];
    const fields = JSON.parse(text);
    const [sequence, restart, id] = ['RESTART1', 'RESTART2', 'UOW'].map((name) =>
      Buffer.from(fields[`DTL__CAPX${name}`].bytes, 'latin1'),
    );
    const origin = originOf(sequence, restart, id, 'C##USER', fields.DTL__CAPXTIMESTAMP.string);
    const shape = shapeOf('USERINFO_TB', { ID: 'numeric', NAME: 'text' });
    const change = { event, row, before, origin, mapName: 'd8orcl.orcl11_USERINFO_TB' };
    expect(String(encode(shape, change, { encoding: 'json' }).bytes)).toBe(text);
    const { bytes, schema } = encode(shape, change);
    expect(bytes).toEqual(typeOf(schema).toBuffer(typeOf(schema).fromString(text)));
  });

  test('the generic message is matched byte for byte, its dates too', () => {
    const text = sample('generic-update.json');
    const { meta_data: entries, columns } = JSON.parse(text);
    const meta = Object.fromEntries(entries.map(({ name, value }) => [name.string, value?.string]));
    const [sequence, restart, id] = ['RESTART1', 'RESTART2', 'UOW'].map((name) =>
      Buffer.from(meta[`DTL__CAPX${name}`], 'base64'),
    );
    const isDate = (name: string) => name.endsWith('DATE');
    const shape = shapeOf(
      'LKTRANSSTATUS',
      Object.fromEntries(columns.array.map(({ name }) => [name.string, isDate(name.string) ? 'timestamp' : 'text'])),
    );
    const image = (part: string) =>
      Object.fromEntries(
        columns.array.map((column) => [
          column.name.string,
          isDate(column.name.string) ? '2022-04-06 00:00:00' : (column[part]?.string ?? null),
        ]),
      );
    const origin = originOf(sequence, restart, id, 'APPUSER', meta.DTL__CAPXTIMESTAMP);
    const change = {
      event: Event.Update,
      row: image('value'),
      before: image('beforeImage'),
      origin,
      mapName: meta.INFA_TABLE_NAME,
    };
    expect(String(encode(shape, change, { format: 'generic', encoding: 'json' }).bytes)).toBe(text);
    const { bytes, schema } = encode(shape, change, { format: 'generic' });
    expect(bytes).toEqual(typeOf(schema).toBuffer(typeOf(schema).fromString(text)));
  });
});

const notes = shapeOf('notes', { id: 'integer', note: 'text', large: 'text' });
const edit = { event: Event.Update, row: { id: 1, note: null }, before: { id: 1, note: 'old' } };

describe.each(['binary', 'json'])('in the %s encoding', (encoding) => {
  const decoded = (change, options = {}) => {
    const { bytes, schema } = encode(notes, change, { encoding, ...options });
    return decoderOf(schema, encoding)(bytes);
  };

  test('NULL is present, and an absent value is not', () => {
    expect(decoded(edit)).toMatchObject({ note: null, note_Present: true, large: null, large_Present: false });
  });

  test('a before image is never invented, and can be left out', () => {
    expect(changeOf(decoded({ ...edit, before: undefined })).before).toBeUndefined();
    expect(Object.keys(decoded(edit, { beforeImages: false })).join()).not.toContain('BeforeImage');
    expect(decoded(edit, { beforeImages: false, format: 'generic' }).columns[1]).toMatchObject({
      beforeImage: null,
      isPresentBeforeImage: false,
    });
  });

  test('the nested format has four records after the metadata', () => {
    expect(Object.entries(decoded(edit, { format: 'nested' })).slice(9)).toEqual([
      ['INFA_TABLE_NAME', 'd8shop.notes'],
      ['columns', { id: '1', note: null, large: null }],
      ['isPresent', { id_Present: true, note_Present: true, large_Present: false }],
      ['beforeImageValues', { id_BeforeImage: '1', note_BeforeImage: 'old', large_BeforeImage: null }],
      [
        'isPresentIndicatorsForBeforeImages',
        { id_BeforeImage_Present: true, note_BeforeImage_Present: true, large_BeforeImage_Present: false },
      ],
    ]);
  });

  test.each(['flat', 'nested', 'generic'])('a wrapper holds the %s message as Avro JSON', (format) => {
    const { ChildSchema: child, ...outer } = decoded(edit, { format, wrapper: true });
    expect(Object.keys(outer)).toEqual(['INFA_SEQUENCE', 'INFA_TABLE_NAME', 'INFA_OP_TYPE']);
    expect(outer.INFA_OP_TYPE).toBe('UPDATE_EVENT');
    const schema = avroSchemaOf(tableOf(notes), { ...OPTIONS, format });
    expect(decoderOf(schema, 'json')(Buffer.from(child))).toEqual(decoded(edit, { format }));
  });

  test('a truncate has no values, and the commit time keeps its microseconds', () => {
    expect(decoded({ event: Event.Truncate })).toMatchObject({
      INFA_OP_TYPE: 'TRUNCATE_EVENT',
      DTL__CAPXTIMESTAMP: '202401010000000001230000',
      DTL__CAPXUSER: null,
      id_Present: false,
    });
  });
});

describe('names', () => {
  const columns = ['a-b', 'a_b', 'a_b_Present', '1st', '名前', '住所', 'INFA_SEQUENCE', '__proto__x'];
  const odd = shapeOf('string', Object.fromEntries(columns.map((name) => [name, 'text' as const])));

  test('become valid and distinct, and a valid name keeps itself', () => {
    const schema = avroSchemaOf(tableOf(odd), OPTIONS);
    expect(structureOf(odd).fields.map(({ name }) => name)).toEqual([
      'a_b_2',
      'a_b',
      'a_b_Present_2',
      '_1st',
      '_u540d_u524d',
      '_u4f4f_u6240',
      'INFA_SEQUENCE_2',
      '__proto__x',
    ]);
    expect(schema.fields[10]).toMatchObject({ name: 'a_b_2', sourceName: 'a-b', default: null });
    expect(() => typeOf(schema)).not.toThrow();
  });

  test('stay as they are when a column that would have taken one is added', () => {
    const structure = evolve(
      structureOf(shapeOf('t', { 'a-b': 'text' })),
      shapeOf('t', { a_b: 'text', 'a-b': 'text' }),
    );
    expect(structure.fields.map(({ name, column }) => `${column} ${name}`)).toEqual(['a-b a_b', 'a_b a_b_2']);
  });
});

test('after any change of type, the evolved schema reads the old message and holds the new value', () => {
  const values = {
    boolean: 't',
    integer: '7',
    bigint: '9007199254740993',
    'numeric(12,2)': '1.25',
    real: '1.5',
    'double precision': '0.1',
    text: 'x',
    bytea: '\\x00ff',
    date: '2024-02-29',
    timestamp: '2024-02-29 01:02:03',
    timestamptz: '2024-02-29 01:02:03+00',
    uuid: 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11',
  } as const;
  const options = { ...OPTIONS, types: 'native' as const };
  for (const [from, to] of Object.keys(values).flatMap((from) => Object.keys(values).map((to) => [from, to]))) {
    const [older, newer] = [from, to].map((type) => shapeOf('t', { v: type }));
    const old = encode(older, { event: Event.Insert, row: { v: values[from] } }, options);
    const format = avroFormat(newer, { ...tableOf(newer), structure: evolve(structureOf(older), newer) }, options);
    const reader = typeOf(format.schema);
    expect(
      reader.fromBuffer(old.bytes, reader.createResolver(typeOf(old.schema))).v,
      `${from} to ${to}`,
    ).not.toBeNull();
    const out = new ByteWriter();
    format.write(out, messageOf(newer, { event: Event.Insert, row: { v: values[to] } }));
    expect(reader.fromBuffer(out.take()).v, `${from} to ${to}`).not.toBeNull();
  }
});
