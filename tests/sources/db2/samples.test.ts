import { describe, expect, test } from 'vitest';
import { captured, insert } from '../models/harness';
import { hasSamples, parseExactly, readSample } from '../models/samples';
import { db2Site } from '../models/sites';

const SCALES = { DECIMAL_COL: 2, DECIMAL_PRECISE_COL: 8, TIMESTAMP_COL: 6 };

/** A recorded value as the server prints it, and a test of what we make of it. */
function formsOf(type: string, value: string): [printed: string, isRight: (ours: string) => boolean] {
  const exactly = (expected: string) => (ours: string) => ours === expected;
  if (type.endsWith('BINARY')) {
    const hex = Buffer.from(value, 'base64').toString('hex');
    return [hex.toUpperCase(), exactly(`\\x${hex}`)];
  }
  if (type === 'TIMESTAMP') {
    const [whole, fraction = ''] = value.slice(0, -1).split('.');
    return [
      `${whole.replace('T', '-').replaceAll(':', '.')}.${fraction.padEnd(6, '0')}`,
      exactly(value.slice(0, -1).replace('T', ' ')),
    ];
  }
  if (type === 'TIME') return [value.replaceAll(':', '.'), exactly(value)];
  if (type === 'REAL') return [value, (ours) => Math.fround(Number(ours)) === Number(value) && ours.length <= 14];
  if (type === 'DOUBLE') return [value, (ours) => Number(ours) === Number(value)];
  const [, sign, digits, exponent] = (type === 'DECFLOAT' && /^(-?)([\d.]+)E(.*)$/.exec(value)) || [];
  if (!exponent) return [value, exactly(value)];
  const plain = digits.replace('.', '');
  return [
    value,
    exactly(
      sign + (exponent[0] === '-' ? `0.${plain.padStart(-exponent, '0')}` : plain.padEnd(Number(exponent) + 1, '0')),
    ),
  ];
}

describe.skipIf(!hasSamples('db2'))('recordings from a real Db2 server', () => {
  test.each(['Numeric', 'Temporal', 'String', 'Binary'])('%s types, in a change and in a load', async (kind) => {
    const text = readSample(`db2/estuary/Test${kind}Types-Capture.txt`);
    const [schema, ...documents] = [...text.matchAll(/^\{\n.*?^\}/gms)].map(([json]) => parseExactly(json));
    const columns = Object.entries<{ description?: string }>(schema.properties)
      .map(([name, { description = '' }]) => ({
        name,
        type: /(\w*)\)?$/.exec(description)![1],
        length: 100,
        scale: SCALES[name],
      }))
      .filter(({ type }) => type !== '' && !type.endsWith('LOB'))
      .sort((a, b) => Number(b.name === 'ID') - Number(a.name === 'ID'))
      .map((column) => ({ ...column, type: column.type.replace('CHARACTER', 'CHAR') }));
    const { model, capture } = await captured(db2Site(), columns);
    const printed = (document) =>
      Object.fromEntries(
        columns.map(({ name, type }) => [name, document[name] === null ? null : formsOf(type, document[name])[0]]),
      );
    model.run(insert(...documents.map(printed)));
    const rows = (await capture.read()).changes.map(({ after }) => after!);
    expect(rows.length).toBeGreaterThan(7);
    expect((await capture.load()).rows.t).toEqual(rows);
    documents.forEach((document, at) => {
      for (const { name, type } of columns) {
        if (document[name] === null) expect(rows[at][name]).toBeNull();
        else expect(rows[at][name], name).toSatisfy(formsOf(type, document[name])[1]);
      }
    });
  });
});
