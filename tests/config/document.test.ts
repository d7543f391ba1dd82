import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { qualifiedName } from '@/server/changes/table';
import { declaredDefinitions } from '@/server/control/config/definitions';
import { readConfig } from '@/server/control/config/document';
import { moment } from '@/server/schemas/common';
import { TableIndex } from '@/server/schemas/table-pattern';

const CLEAN = `connections:
  shop: { url: "postgres://cdc:\${PASSWORD}@db/shop" }
  warehouse: { url: "postgres://etl:hunter2@db/warehouse?sslpassword=hunter3" }
groups:
  shop:
    connection: shop
    tables: [public.orders]
extractions:
  copy:
    group: shop
    target: warehouse
    mode: real-time
    initialLoad: false
`;
const declare = (text, environment = { PASSWORD: 'p' }) =>
  declaredDefinitions(readConfig(text, environment), undefined);
const meaning = (text) =>
  Object.values(declare(text)).flatMap((section) => [...section.values()].map(({ url, config }) => url ?? config));

describe('tailrace.yaml', () => {
  test.each(
    Object.entries({
      'a byte order mark': `\uFEFF${CLEAN}`,
      CRLF: CLEAN.replaceAll('\n', '\r\n'),
      'CR alone': CLEAN.replaceAll('\n', '\r'),
      'a title and empty sections': `# Production\n---\n${CLEAN}\npublishers:\n`,
      'capitals and no': CLEAN.replace('real-time', 'Real-Time').replace('false', 'No'),
      'one table without a list': CLEAN.replace('[public.orders]', 'public.orders'),
      'an empty list item': CLEAN.replace('[public.orders]', '\n      - public.orders\n      -'),
    }),
  )('with %s means the same', (_, text) => expect(meaning(text)).toEqual(meaning(CLEAN)));

  test.each([
    ['', /is empty/],
    [CLEAN.replace('mode:', 'Mode:'), /extractions\.copy: There is no key "Mode"\. The keys are .*mode/],
    [CLEAN.replace('real-time', 'fast'), /extractions\.copy\.mode: .*"continuous"/],
    [CLEAN.replace('    connection: shop\n', ''), /groups\.shop\.connection: It is missing/],
    [CLEAN.replace('target: warehouse', 'target: lake'), /There is no connection lake/],
    [CLEAN.replace('PASSWORD', 'UNSET'), /connections\.shop\.url needs the environment variable UNSET/],
    [CLEAN.replace('public.orders', 'a.b.c'), /tables\[0\]\.name: A table is written/],
    [CLEAN.replace('hunter3"', 'hunter3'), /not valid YAML at line/],
    [CLEAN.replace('hunter2', 'hunter2/x'), /connections\.warehouse\.url: The connection URL is not valid/],
    [CLEAN.replace('postgres://etl', 'mongodb://etl'), /A URL starts with postgres:/],
    [CLEAN.replace('connection: ', 'connection:\u00A0'), /line 6: it holds a no-break space/],
    [CLEAN + CLEAN, /not valid YAML at line 14/],
    ['a: &a [*a]', /not valid YAML/],
    [Buffer.from(CLEAN, 'utf16le').toString(), /not UTF-8/],
    ['#'.repeat(5 << 20), /larger than 4 MB/],
  ])('a fault is named, and no password is (%#)', (text, message) => {
    expect(() => declare(text)).toThrow(
      expect.objectContaining({ code: 'bad-config', message: expect.stringMatching(message) }),
    );
    expect(() => declare(text)).not.toThrow(/hunter/);
  });

  test('any password survives a variable, and none reaches a template', () => {
    fc.assert(
      fc.property(fc.string({ unit: 'grapheme', minLength: 1 }), (password) => {
        const { shop, warehouse } = Object.fromEntries(declare(CLEAN, { PASSWORD: password }).connections);
        expect(decodeURIComponent(new URL(shop.url).password)).toBe(password);
        expect([shop.template, shop.address]).toEqual(['postgres://cdc:${PASSWORD}@db/shop', 'postgres://db/shop']);
        expect(warehouse.template).toBe(
          'postgres://etl:${WAREHOUSE_PASSWORD}@db/warehouse?sslpassword=${WAREHOUSE_SSLPASSWORD}',
        );
      }),
      { seed: 1, numRuns: 50 },
    );
  });
});

describe('table names', () => {
  const tables = ['public.orders', 'public.Orders', 'public.order_lines', 'sales.leads', 'sales.orders'].map((text) => {
    const [schema, name] = text.split('.');
    return { schema, name };
  });
  const find = (text) => new TableIndex(tables).find(text).map(qualifiedName);

  test('letter case counts only where it tells tables apart', () => {
    expect(find('SALES.Leads')).toEqual(['sales.leads']);
    expect(find('leads')).toEqual(['sales.leads']);
    expect(find('public.Orders')).toEqual(['public.Orders']);
    expect(() => find('public.ORDERS')).toThrow('could mean public.orders or public.Orders');
    expect(find('*.ord*s')).toEqual(['public.orders', 'public.order_lines', 'sales.orders']);
  });

  test('any name finds its own table', () => {
    const part = fc.string({ unit: fc.constantFrom(...'aB."* é\t\\='), minLength: 1 });
    fc.assert(
      fc.property(fc.record({ schema: part, name: part }), (table) => {
        expect(new TableIndex([table, ...tables]).find(qualifiedName(table))).toEqual([table]);
      }),
      { seed: 2, numRuns: 500 },
    );
  });
});

test('a time is read however its zone is spelt, and refused without one', () => {
  for (const text of [
    '2027-01-31T14:30:00Z',
    '2027-01-31 14:30z',
    '2027-01-31 14:30:00.000 UTC',
    '2027-01-31 15:30:00+01',
    '2027-01-31 09:30 -0500',
  ]) {
    expect(new Date(moment.parse(text)).toISOString(), text).toBe('2027-01-31T14:30:00.000Z');
  }
  for (const text of ['2027-01-31 14:30', '2027-01-31', '01/02/2027 14:30Z', '2027-02-30 14:30Z'])
    expect(() => moment.parse(text), text).toThrow(/with its zone/);
});
