import { expect, test } from 'vitest';
import { type OpenedApplication, targetSpecOf } from '@/server/control/applications';
import { effectsOf } from '@/server/control/schema-changes/effects';
import { judge } from '@/server/control/schema-changes/record';
import type { RecordedChange } from '@/server/control/schema-changes/stance';
import { requireHiddenAfter } from '@/server/pipeline/mapping-guards';
import { applicationConfig } from '@/server/schemas/config';
import { extractionMap } from '@/server/schemas/extraction-map';
import { shapeOf } from '@/tests/support/blocks';

const before = shapeOf('orders', { id: 'integer', total: 'integer' });
const after = shapeOf('orders', { id: 'integer', total: 'bigint', note: 'text' });

function effects(keys: object, map: object = {}): string[] {
  const config = applicationConfig('kafka').parse({ group: 'shop', target: 'events', topic: '{table}', ...keys });
  const target = targetSpecOf(
    { name: 'p', kind: 'publisher', config, template: {}, secrets: {} },
    'kafka://localhost:9092',
    'id',
  );
  const change = { before, after, unlogged: [], load: 'no' } as unknown as RecordedChange;
  return effectsOf({ target } as OpenedApplication, change, { map: { ...extractionMap.parse(map), dropIds: [] } });
}

test("a change is told in the fields of a publisher's messages", () => {
  expect(effects({})).toEqual(['Keeps the message schema until it is refreshed']);
  expect(effects({ onShapeChange: 'evolve' })).toContain('Adds the field note: null or string');
  expect(effects({ onShapeChange: 'evolve' }, { drop: 'note' }).join()).not.toContain('note');
  expect(effects({ format: 'debezium' })).toEqual(
    expect.arrayContaining(['Changes the field after.total to int64', 'Adds the field after.note: string']),
  );
});

test('a MySQL rename cannot bring back a column that is left out or masked', () => {
  const notice = { position: '', columns: [['SSN', 'tax_id']] as [string, string][], unlogged: [] };
  const under = (drop, columns?) => () => requireHiddenAfter('hr.people', notice, { drop, transform: { columns } });
  expect(under(['ssn'])).toThrow('leaves out SSN');
  expect(under(['ssn', 'tax_id'])).not.toThrow();
  expect(under([], { ssn: { mask: 'hash' } })).toThrow('hides SSN');
  expect(under([], { ssn: { mask: 'hash' }, tax_id: { name: 'tax' } })).toThrow('hides SSN');
  expect(under([], { ssn: { mask: 'hash' }, tax_id: { mask: 'none' } })).not.toThrow();
});

test('nobody is asked about a change that the mapping was already written for', () => {
  const config = applicationConfig('postgres').parse({ group: 'shop', target: 'warehouse' });
  const map = { ...extractionMap.parse({}), dropIds: [], transform: { columns: { note: { name: 'remark' } } } };
  const verdict = (change) => judge(config, { ...change, unlogged: [] }, { map }, { mirrored: true, reloads: true });
  expect(verdict({ before, after })).toBeUndefined();
  expect(verdict({ before: after, after: before })).toMatchObject({ state: 'asking' });
});
