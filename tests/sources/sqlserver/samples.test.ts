import { describe, expect, test } from 'vitest';
import { isChanged } from '@/server/sources/sqlserver/cdc/feed';
import { Replica } from '../contract-workload';
import { captured, insert } from '../models/harness';
import { hasSamples, listSamples, parseExactly, readSample } from '../models/samples';
import type { ModelColumn } from '../models/server';
import { cdcSite } from '../models/sites';

const FOLDER = 'sqlserver/estuary';
const SCALES = { money: 4, smallmoney: 4, time: 7, datetime: 3, datetime2: 7, datetimeoffset: 7 };

function readTranscript(file: string) {
  const text = readSample(`${FOLDER}/${file}`);
  const definitions = /CREATE TABLE \S+ \((.*?)\)\n(?:sql>|===)/s.exec(text)![1].split(/,(?!\d)/);
  const added = [...text.matchAll(/ALTER TABLE \S+ ADD (.*)/g)].map(([, definition]) => definition);
  const columns = [...definitions, ...added].map((definition): ModelColumn => {
    const [, name, spelt, size = 16, scale] = /(\w+) (\w+)(?:\((\d+)(?:,(\d+))?\))?/.exec(definition)!;
    const type = spelt.toLowerCase().replace('integer', 'int').replace('rowversion', 'timestamp');
    return { name, type, length: Number(size), precision: Number(size), scale: Number(scale ?? SCALES[type] ?? 0) };
  });
  return { columns, documents: [...text.matchAll(/^\[\n.*?^\]/gms)].map(([json]) => parseExactly(json)[1]) };
}

/** A recorded value as the server prints it, and in our form. The recorder gave local times a zone. */
function formsOf({ type, scale = 0 }: ModelColumn, value): [printed: string | null, ours: string | null] {
  if (value == null || value === '<REDACTED>') return [null, null];
  if (type === 'bit') return value ? ['1', 't'] : ['0', 'f'];
  if (type === 'uniqueidentifier') return [value.toUpperCase(), value];
  if (/binary|image/.test(type)) return ((hex) => [hex, `\\x${hex}`])(Buffer.from(value, 'base64').toString('hex'));
  if (!type.includes('time')) return [value, value];
  const [, whole, fraction = '', zone] = /^(.*?:\d\d:\d\d)(?:\.(\d+))?(.*)$/.exec(value.replace('T', ' '))!;
  const printed = `${whole}.${fraction.padEnd(Math.max(scale, 3), '0')}`;
  const ours = (seconds: string) => seconds + (fraction && `.${fraction}`);
  if (type !== 'datetimeoffset') return [printed, ours(whole)];
  return [
    `${printed} ${zone.replace('Z', '+00:00')}`,
    `${ours(new Date(value).toISOString().slice(0, 19).replace('T', ' '))}+00`,
  ];
}

describe.skipIf(!hasSamples(FOLDER))('recordings from a real SQL Server', () => {
  test.each(listSamples(FOLDER).filter((file) => file.startsWith('Test')))(
    '%s: each value, in a change and in a load',
    async (file) => {
      const { columns, documents } = readTranscript(file);
      const { model, capture } = await captured(cdcSite(), [{ name: 'row', type: 'int' }, ...columns]);
      const [printed, ours] = [0, 1].map((form) =>
        documents.map((document, at) => ({
          row: `${at}`,
          ...Object.fromEntries(columns.map((column) => [column.name, formsOf(column, document[column.name])[form]])),
        })),
      );
      model.run(insert(...printed));
      expect(ours.length).toBeGreaterThan(2);
      expect((await capture.read()).changes.map(({ after }) => after)).toEqual(ours);
      const { rows } = await capture.load();
      expect(rows.t.toSorted((a, b) => Number(a.row) - Number(b.row))).toEqual(ours);
    },
  );

  test.each([
    ['TestBasics-ReplicationUpdates.txt', ['data']],
    ['TestDatatypes-RowversionTypes-rowversion.txt', ['data', 'rv']],
  ])('%s: an update mask names the changed columns', (file, expected) => {
    const { columns, documents } = readTranscript(file);
    const { updateMask } = documents.find(({ _meta }) => _meta.op === 'u')._meta.source;
    const changed = columns.filter((_, at) => isChanged(Buffer.from(updateMask, 'base64'), at + 1));
    expect(changed.map(({ name }) => name)).toEqual(expected);
  });

  test('the model gives what the server did for a change of key, and for a deleted text column', async () => {
    const { columns, documents } = readTranscript('TestCapture-PrimaryKeyUpdate.txt');
    const { model, capture } = await captured(cdcSite(), columns);
    model.run(insert({ id: 1, data: 'one' }), { op: 'update', table: 't', id: 1, set: { id: 6 } });
    const { changes } = await capture.read();
    const recorded = (op: string, id: string) => {
      const { _meta, ...values } = documents.find((found) => found._meta.op === op && found.id === id);
      return values;
    };
    expect(changes.slice(1).map(({ before, after }) => before ?? after)).toEqual([
      recorded('d', '1'),
      recorded('c', '6'),
    ]);
    expect(Object.keys(new Replica().apply(changes).rows)).toEqual(['t 6']);
  });
});
