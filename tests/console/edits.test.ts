import { describe, expect, test } from 'vitest';
import { freeName, urlOf, wishOf } from '@/components/connections/connection-url';
import { applicationFields, groupFields } from '@/components/settings/field-specs';
import { editTables } from '@/server/control/setup/table-edits';

describe('an edit of single tables', () => {
  const registered = ['orders', 'people', 'Odd.name'].map((name) => ({ schema: 'public', name }));
  const pattern = { name: 'public.*', maps: { default: { drop: ['ssn'] } } };

  test('keeps what a pattern said of the table, so that a dropped column stays dropped', () => {
    const tables = [{ name: 'public.people', maps: { slim: { drop: ['bio'] } } }];
    expect(editTables({ tables: pattern }, registered, { tables })).toEqual({
      tables: [pattern, { name: 'public.people', maps: { ...pattern.maps, slim: { drop: ['bio'] } } }],
    });
  });

  test('finds an entry however it was spelt, and removes keys and maps that are null', () => {
    const written = { tables: [{ name: 'ORDERS', columns: ['id'], maps: { slim: {} } }, 'public.people'] };
    expect(
      editTables(written, registered, { tables: [{ name: 'public.orders', columns: null, maps: { slim: null } }] }),
    ).toEqual({
      tables: ['public.orders', 'public.people'],
    });
  });

  test('excludes a removed table only if a pattern would bring it back, and can undo that', () => {
    const name = 'public."Odd.name"';
    expect(editTables({ tables: [name, 'people'] }, registered, { remove: [name] })).toEqual({ tables: ['people'] });
    const removed = editTables({ tables: ['public.*', name] }, registered, { remove: [name] });
    expect(removed).toEqual({ tables: ['public.*'], exclude: [name] });
    expect(editTables(removed, registered.slice(0, 2), { tables: [{ name }] })).toEqual({ tables: ['public.*', name] });
    expect(() => editTables(removed, registered, { remove: ['gone'] })).toThrow('gone is not registered');
  });
});

test('a connection form makes a URL of any host, name and password', () => {
  const fields = {
    kind: 'postgres',
    host: ' ::1 ',
    path: 'my db',
    user: 'a@b',
    password: ' $&/#',
    sslmode: 'require',
    parameters: '?x=1',
  };
  expect(urlOf(fields)).toBe('postgres://a%40b:%20%24%26%2F%23@[::1]:5432/my%20db?sslmode=require&x=1');
  expect(urlOf({ kind: 'kafka', host: 'broker:9093' })).toBe('kafka://broker:9093');
  expect(urlOf({ kind: 'file', path: '/data/a#b' })).toBe('file:///data/a%23b');
  expect(urlOf({ url: 'mysql://u:${OLD}@h/db', password: 'n:w' })).toBe('mysql://u:n%3Aw@h/db');
  expect(() => urlOf({ url: 'mysql://h/db', password: 'p' })).toThrow('names no user');
  expect(freeName(wishOf('postgres://u:p@h/shop?a=/b'), ['shop'])).toBe('shop-2');
  expect(wishOf('kafka://broker:9092')).toBe('kafka');
});

test('forms get a control for each key of a schema', () => {
  const typeOf = (fields, key) => fields.find((field) => field.key === key)?.type;
  expect(
    ['topic', 'partitions', 'format', 'debezium', 'perTable'].map((key) => typeOf(applicationFields.kafka, key)),
  ).toEqual(['text', 'number', 'choice', 'group', 'yaml']);
  expect(typeOf(groupFields.find(({ key }) => key === 'encryption').fields, 'password')).toBe('password');
});
