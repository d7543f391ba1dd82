import { createHmac } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { chooseTables } from '@/components/settings/delivered-tables';
import { compileMapping, mappingFingerprint } from '@/server/mapping/extraction-map';
import { exposedColumn } from '@/server/mapping/fingerprint';
import { mapSnapshotBlocks } from '@/server/pipeline/map-snapshot';
import { kafkaOptions } from '@/server/schemas/kafka-options';
import { publisherSpecOf, requireDistinctTopics, topicOf } from '@/server/targets/kafka/settings';
import {
  checkpointAt,
  decodeStream,
  insert,
  remove,
  shapeOf,
  snapshotBlocks,
  truncate,
  update,
} from '@/tests/support/blocks';
import { compile, mapChanges, mappingOf, MASK_KEY } from './support';

const COLUMNS = { id: 'integer', email: 'text', country: 'text', amount: 'numeric(12,2)' } as const;
const people = shapeOf('people', COLUMNS, { fullImages: true });
/** As PostgreSQL logs it by default. */
const narrow = shapeOf('people', COLUMNS);
const ann = { id: '1', email: 'ann@example.com', country: 'DE', amount: '1.50' };
const hmac = (text: string, key = MASK_KEY) => createHmac('sha256', key).update(text).digest('hex');
const renaming = (shape, names) => ({
  ...shape,
  columns: shape.columns.map((column) => ({ ...column, name: names[column.name] ?? column.name })),
});

describe('columns', () => {
  test('a rename and a target name leave the rows as they are', () => {
    const { shape, unchanged } = compile(people, {
      targetName: 'crm.{schema}_{table}',
      columns: { ID: { name: 'no' } },
    });
    expect([unchanged, shape.name, shape.target]).toEqual([true, 'people', { schema: 'crm', name: 'public_people' }]);
    expect(shape.columns[0]).toMatchObject({ id: 1, name: 'no' });
  });

  test('a target name names the topic', () => {
    const spec = publisherSpecOf({ group: 'g' } as never, kafkaOptions.parse({ topic: 'shop.{table}' }));
    const { shape } = compile(people, { targetName: 'clients' });
    expect(topicOf(spec, shape)).toBe('shop.clients');
    expect(() => requireDistinctTopics(spec, [shape, shapeOf('clients', COLUMNS)])).toThrow('collides');
  });

  test('they are cast, replaced, added and dropped, and new ones have types of the source database', () => {
    const columns = {
      email: { value: 'upper(email)' },
      amount: { type: 'INTEGER' },
      country: { drop: true },
      home: { value: "country = 'DE'" },
    };
    expect(mapChanges(compile(people, { columns }), insert(people, ann))).toEqual([
      { op: 'insert', after: { id: '1', email: 'ANN@EXAMPLE.COM', amount: '2', home: 't' } },
    ]);
    const inMysql = compile({ ...people, database: 'mysql' }, { columns }).shape;
    expect(inMysql.columns.slice(1).map(({ nativeType }) => nativeType)).toEqual(['longtext', 'int', 'tinyint(1)']);
  });

  test.each([
    ['postgres', { kind: 'time', precision: 3, zone: true }, 'time(3) with time zone'],
    ['postgres', { kind: 'bits', length: 3 }, 'bit(3)'],
    ['mysql', { kind: 'time', precision: 3 }, 'time(3)'],
    ['mysql', { kind: 'bits', length: 3 }, 'bit(3)'],
  ] as const)('in %s, one that is computed as %j is a %s', (database, type, nativeType) => {
    const shape = shapeOf('t', { id: 'integer', a: { type } }, { database });
    expect(compile(shape, { columns: { b: { value: 'a' } } }).shape.columns[2].nativeType).toBe(nativeType);
  });

  test.each([
    [{ email: { name: 'Country' } }, 'adds country, which the table has'],
    [{ email: { name: '_tailrace_x' } }, 'only generated columns'],
    [{ mail: { mask: 'hash' } }, 'names mail, which is not one of its columns'],
    [{ email: { mask: 'hash' }, EMAIL: { name: 'x' } }, 'lists email twice'],
    [{ id: { mask: 'partial' } }, 'could give two rows one key'],
    [{ id: { type: 'boolean' } }, 'could give two rows one key'],
    [{ id: { value: 'id % 2' } }, 'could give two rows one key'],
    [{ email: { mask: 'hash' }, domain: { value: "split_part(email, '@', 2)" } }, 'domain could give it away'],
  ])('%j is refused', (columns, message) => {
    expect(() => compile(people, { columns })).toThrow(message);
  });

  test('a value that an update left out is never guessed', () => {
    const mapping = compile(narrow, { columns: { email: { mask: 'hash' }, big: { value: 'upper(country)' } } });
    expect(mapChanges(mapping, update(narrow, { id: 1, amount: '2.00' }), remove(narrow, { id: 1 }))).toEqual([
      { op: 'update', after: { id: '1', amount: '2.00' } },
      { op: 'delete', before: { id: '1' } },
    ]);
    expect(() => compile(narrow, { columns: { both: { value: 'email || amount' } } })).toThrow(
      'old rows are not logged',
    );
    expect(compile(narrow, { columns: { both: { value: 'id * amount' } } }).shape.columns).toHaveLength(5);
  });
});

describe('masks', () => {
  const masked = (settings: object, column: string, value: string | null) =>
    mapChanges(compile(people, { columns: { [column]: settings } }), insert(people, { ...ann, [column]: value }))[0]
      .after[column];

  test('each kind hides what it should, and NULL stays NULL', () => {
    expect([masked({ mask: 'redact' }, 'email', 'a'), masked({ mask: 'redact' }, 'amount', '1.00')]).toEqual([
      '****',
      null,
    ]);
    expect(masked({ mask: 'partial', keepFirst: 1, keepLast: 2 }, 'email', 'é😀ßxyü')).toBe('é***yü');
    expect([masked({ mask: 'partial' }, 'email', '1234'), masked({ mask: 'partial' }, 'amount', '123.45')]).toEqual([
      '****',
      '**3.45',
    ]);
    expect(masked({ mask: 'hash', value: 'lower(email)' }, 'email', 'A')).toBe(hmac('a'));
    for (const mask of ['redact', 'partial', 'hash']) expect(masked({ mask }, 'email', null)).toBeNull();
  });

  test('a hash is HMAC-SHA-256, for keys and values of any length', () => {
    const texts = Array.from(
      { length: 130 },
      (_, length) => 'é😀'.repeat(length >> 4) + 'x'.repeat(length - 6 * (length >> 4)),
    );
    const rows = texts.map((email) => insert(people, { ...ann, email }));
    const { map } = mappingOf({ columns: { email: { mask: 'hash' } } });
    for (const maskKey of [16, 63, 64, 65, 129].map((length) => texts[length])) {
      const mapping = compileMapping(people, { map: { ...map, transform: { ...map.transform, maskKey } } });
      expect(mapChanges(mapping, ...rows).map(({ after }) => after.email)).toEqual(
        texts.map((text) => hmac(text, maskKey)),
      );
    }
  });

  test('a masked value shows in no old row, before image, key or error', () => {
    const keyed = shapeOf('people', COLUMNS, { key: ['email'], fullImages: true });
    const columns = { email: { mask: 'hash', name: 'who' }, share: { value: '1 / amount' } };
    const mapping = compile(keyed, { columns }, { beforeImages: 'email', changeIndicators: 'email' });
    const moved = { ...ann, email: 'new@example.com' };
    const changes = mapChanges(mapping, insert(keyed, ann), update(keyed, moved, ann), remove(keyed, moved));
    expect(JSON.stringify(changes)).not.toContain('example');
    expect(changes[1].after).toMatchObject({ who: hmac(moved.email), DTL__BI_who: hmac(ann.email), DTL__CI_who: 'Y' });
    for (const shape of [keyed, shapeOf('people', COLUMNS, { key: [] })]) {
      expect(() => mapChanges(compile(shape, { columns }), insert(shape, { ...ann, amount: '0.00' }))).toThrow(
        /^A row of public.people cannot be mapped: in the column share, it divides by zero.$/,
      );
    }
  });

  test('a mask follows its column through a rename, or else stops delivery', () => {
    const mapping = { ...mappingOf({ columns: { email: { mask: 'redact' } } }), shape: people };
    const renamed = renaming(people, { email: 'mail' });
    const [{ after }] = mapChanges(compileMapping(renamed, mapping), insert(renamed, { ...ann, mail: 'x' }));
    expect(after.mail).toBe('****');
    expect(() => compileMapping(renamed, { ...mapping, shape: renamed })).toThrow('names email');
    const reused = { ...mapping, shape: renaming(people, { email: 'old_email', country: 'email' }) };
    expect([mapping, reused].map((now) => exposedColumn(now, mappingFingerprint(mapping)))).toEqual([
      undefined,
      'old_email',
    ]);
  });

  describe('on the fields of a data map', () => {
    const records = shapeOf('records', { id: 'integer', body: 'text' }, { fullImages: true });
    const split = (columns: object, ...layouts: object[]) =>
      compile(
        records,
        { columns: { card: { mask: 'redact' }, ...columns } },
        { dataMaps: layouts.map((layout) => ({ column: 'body', encoding: 'ascii', ...layout })) },
      );
    const copybook = `01 R. 05 WHOLE. 10 KIND PIC X. 10 CARD PIC X(4). 10 CITY PIC X(2).
      05 PARTS REDEFINES WHOLE. 10 LEAD PIC X. 10 PAIR PIC X(2) OCCURS 3. 05 REST PIC X.`;
    const counted = `01 R. 05 N PIC 9. 05 ONE. 10 CARD PIC X(2). 10 FILLER PIC X(2).
      05 TWO REDEFINES ONE. 10 FILLER PIC X OCCURS 2 DEPENDING ON N. 10 TAIL PIC X(2).`;
    const pairs = { pair_1: { drop: true }, pair_2: { mask: 'redact' } };

    test.each([
      ['PAIR_1, PAIR_2', {}, [{ copybook }]],
      ['copy', { ...pairs, pair_2: { drop: true }, copy: { value: 'pair_1' } }, [{ copybook }]],
      ['OTHER', {}, [{ copybook: '01 A. 05 CARD PIC X(4). 01 B. 05 OTHER PIC 9(2).' }]],
      ['OTHER', {}, [{ copybook: '01 A. 05 CARD PIC X(4).' }, { copybook: '01 B. 05 OTHER PIC 9(4).' }]],
      ['TAIL', {}, [{ copybook: counted }]],
    ])('%s is refused, as it has bytes of a masked one', (names, columns, layouts) => {
      expect(() => split(columns, ...layouts)).toThrow(
        `masks CARD, and ${names} could give it away, being read from the same bytes.`,
      );
    });

    test('the fields beside it are delivered', () => {
      const [{ after }] = mapChanges(split(pairs, { copybook }), insert(records, { id: 1, body: 'V1234NY.' }));
      expect(Object.values(after).join()).toBe('1,V,****,NY,V,****,NY,.');
      expect(split({}, { copybook: counted, dependingOn: 'pad' }).shape.columns.at(-1).name).toBe('TAIL');
    });
  });

  test('choosing tables in the console keeps their masks', () => {
    const tables = ['a', 'b'].map((name) => ({ schema: 's', name, maps: ['default'] }));
    const own = { name: 's.a', columns: { x: { mask: 'hash' } } };
    const onlyB = new Map([['s.b', 'default']]);
    expect(chooseTables(tables, [{ name: '*' }, own], onlyB, true)).toEqual({ listed: ['*', own], exclude: ['s.a'] });
    expect(chooseTables(tables, [{ ...own, name: '*' }], onlyB, false).listed).toEqual([own, { ...own, name: 's.b' }]);
  });
});

describe('filters', () => {
  const filter = "country = 'DE'";

  test('an update that crosses the filter becomes an insert or a delete, which shows nothing of its other row', () => {
    const abroad = { ...ann, country: null };
    const mapping = compile(people, { filter }, { include: 'DTL__CAPXACTION', beforeImages: 'country' });
    const changes = [
      insert(people, abroad),
      update(people, ann, abroad),
      update(people, abroad, ann),
      remove(people, abroad),
    ];
    expect(mapChanges(mapping, ...changes, update(people, abroad, abroad), truncate(people))).toEqual([
      { op: 'insert', after: { ...ann, DTL__CAPXACTION: 'I', DTL__BI_country: null } },
      { op: 'delete', before: { ...ann, DTL__CAPXACTION: 'D', DTL__BI_country: null } },
      { op: 'truncate' },
    ]);
  });

  test('without whole old rows it may read only the key, and stops at an insert that would lack a value', () => {
    expect(() => compile(narrow, { filter })).toThrow('filters on country, but the table');
    const mapping = compile(narrow, { filter: 'id < 10' });
    expect(mapping.doubtful).toBe('email');
    const changes = [update(narrow, { id: 11 }), update(narrow, { id: 2 }), update(narrow, { id: 12 }, { id: 2 })];
    expect(mapChanges(mapping, ...changes).map(({ op }) => op)).toEqual(['update', 'delete']);
    expect(() => mapChanges(mapping, update(narrow, { ...ann, email: undefined }, { id: 11 }))).toThrow(
      'its insert needs email',
    );
  });

  test('a filter must be a condition', () => {
    expect(() => compile(people, { filter: 'amount' })).toThrow('a filter needs a boolean, and is given a number');
  });

  test('it reads the fields of a data map, and passes over records of another layout', () => {
    const records = shapeOf('records', { id: 'integer', kind: 'text', body: 'text' }, { fullImages: true });
    const copybook = '       01 REC.\n          05 WHO PIC X(3).\n          05 OWED PIC 9(3)V99.\n';
    const map = { dataMaps: { column: 'body', copybook, encoding: 'ascii' } };
    const columns = { who: { mask: 'redact' }, twice: { value: 'owed * 2' } };
    const mapping = compile(records, { filter: "kind = 'A'", columns }, map);
    const rows = [
      { id: 1, kind: 'A', body: 'Ann00150' },
      { id: 2, kind: 'B', body: 'not this' },
    ].map((row) => insert(records, row));
    expect(mapChanges(mapping, ...rows)).toEqual([
      { op: 'insert', after: { id: '1', kind: 'A', WHO: '****', OWED: '1.50', twice: '3.00' } },
    ]);
    expect(() => mapChanges(compile(records, { filter: 'owed > 1' }, map), ...rows)).toThrow(/\(id\)=\(2\).*OWED/);
  });
});

describe('styles', () => {
  const at = '2024-01-01 00:00:01+00';

  test('soft delete marks a deleted row, and the old row of a key that moves', () => {
    const mapping = compile(narrow, { style: 'soft-delete' });
    expect(mapChanges(mapping, remove(narrow, { id: 2 }), update(narrow, ann, { id: 3 }), update(narrow, ann))).toEqual(
      [
        { op: 'update', before: { id: '2' }, after: { id: '2', _tailrace_deleted_at: at } },
        { op: 'update', before: { id: '3' }, after: { id: '3', _tailrace_deleted_at: at } },
        { op: 'insert', after: { ...ann, _tailrace_deleted_at: null } },
        { op: 'update', after: { ...ann, _tailrace_deleted_at: null } },
      ],
    );
    expect(() => mapChanges(mapping, truncate(narrow))).toThrow('was truncated');
    expect(() => compile(shapeOf('log', COLUMNS, { key: [] }), { style: 'soft-delete' })).toThrow('it has none');
  });

  test('a history has one insert for each change, in the order of its sequence column', async () => {
    const mapping = compile(people, { style: 'history' });
    const moved = { ...ann, id: '2' };
    const { rows: loaded } = await decodeStream(
      mapSnapshotBlocks(snapshotBlocks(people, [ann]), mapping, checkpointAt(0)),
    );
    const changes = mapChanges(
      mapping,
      update(people, ann, ann),
      update(people, moved, ann),
      remove(people, moved),
      truncate(people),
    );
    const rows = [...loaded, ...changes.map(({ after }) => after)];
    expect(changes.every(({ op, after }) => op === 'insert' && after._tailrace_changed_at === at)).toBe(true);
    expect(rows.map((row) => `${row._tailrace_action} ${row.id}`)).toEqual([
      'L 1',
      'U 1',
      'D 1',
      'I 2',
      'D 2',
      'T null',
    ]);
    const sequences = rows.map((row) => row._tailrace_sequence);
    expect([...new Set(sequences)].sort()).toEqual(sequences);
    expect(() => compile(narrow, { style: 'history' })).toThrow('old rows are not logged');
  });
});

test('the fingerprint changes with what is delivered, and not with how it is written', () => {
  const columns = { email: { mask: 'hash' }, amount: { type: 'text' } };
  const print = (transform: object) => mappingFingerprint(mappingOf({ filter: 'id > 1', columns, ...transform }));
  expect(mappingFingerprint(mappingOf({ targetName: 'x', style: 'mirror' }))).toBe('');
  expect(print({ filter: 'ID>1 -- why', columns: { amount: columns.amount, email: columns.email } })).toBe(print({}));
  const { map } = mappingOf({ filter: 'id > 1', columns });
  const rekeyed = mappingFingerprint({ map: { ...map, transform: { ...map.transform, maskKey: 'another' } } });
  const others = [print({ filter: 'id > 2' }), print({ style: 'history' }), print({ columns: {} }), rekeyed];
  expect(new Set([print({}), ...others]).size).toBe(5);
});
