import fc from 'fast-check';
import { expect, test } from 'vitest';
import { toProblem } from '@/server/errors';
import { parseCall } from '@/server/sources/sqlserver/distribution/literals';
import { Replica } from '../contract-workload';
import { damaged, FUZZ } from '../models/fuzz';
import { captured, failure, insert, prepare, remove, row, stopped, update } from '../models/harness';
import { distributionSite, usualColumns } from '../models/sites';

async function prepared(...more: { name: string; type: string; length?: number }[]) {
  const site = distributionSite();
  site.model.facts.snapshotIsolation = 1;
  return prepare(site, [...usualColumns(site), ...more]);
}

test.each(['float', 'money', 'datetime2', 'varbinary', 'xml'])(
  '%s is refused at registration, even if left out',
  async (type) => {
    const { faults, capture, t } = await prepared({ name: 'odd', type });
    expect(await faults({ columns: ['id'] })).toEqual([failure('articles', /column odd of type .*Use CDC capture/)]);
    await expect(capture.register([t])).rejects.toMatchObject({ code: 'unsupported' });
  },
);

test.each([
  ['no publication', (model) => (model.facts.published = false), 'published', /remove capture=distribution/],
  ['no minimum retention', (model) => (model.retentionHours = 0), 'distribution-retention', /min_distretention/],
  ['a row filter', (model) => (model.articleFacts.t = { whole: 0 }), 'articles', /is filtered/],
  ['plain SQL commands', (model) => (model.articleFacts.t = { update: 'SQL' }), 'articles', /its own procedure/],
])('the checks find %s', async (_, harm, name, text) => {
  const { model, faults } = await prepared();
  harm(model);
  expect(await faults()).toEqual([failure(name, text)]);
});

test.each(['CALL', 'SCALL', 'MCALL'])('%s updates give the same table, without old values', async (style) => {
  const { model, capture } = await captured(distributionSite(1, { styles: { update: style, delete: 'CALL' } }));
  model.run(insert(row(1), row(2)), update(1, { name: null }), update(1, { amount: '2.25' }), remove(2));
  const { changes, shapes } = await capture.read();
  expect(shapes[0].fullImages).toBe(false);
  expect(new Replica().apply(changes).rows).toEqual({ 't 1': { id: '1', name: null, amount: '2.25' } });
  if (style === 'SCALL') expect(changes[2].after).toStrictEqual({ id: '1', name: null });
});

test.each([
  [30, "{CALL [sp_MSins_dbot] (1,N'a')}", /not a call of the article's procedures/],
  [30, "{CALL [sp_MSins_dbot] (1,N'a',1.5)}", /amount is not in the form/],
  [30, 'insert into [dbo].[t] values (1)', /not a call/],
  [8, 'ALTER TABLE [dbo].[t] ADD x int', /of type 8/],
])('a command that is not fully understood stops capture: %i %s', async (type, text, message) => {
  const { model, capture } = await captured(distributionSite());
  model.distribute({ article: model.table('t').id, type, text });
  await expect(capture.read()).rejects.toMatchObject(stopped('unsupported', message));
});

test('a newly published column stops capture until the table is registered afresh', async () => {
  const { model, capture } = await captured(distributionSite());
  model.alter('t', (columns) => [...columns, { name: 'extra', type: 'int' }]);
  await expect(capture.read()).rejects.toMatchObject(stopped('gap', /published with other columns/));
});

async function readTexts(doublesQuotes: boolean, rows: (string | null)[][]) {
  const columns = ['a', 'b', 'c'].map((name) => ({ name, type: 'nvarchar', length: 99 }));
  const { model, capture } = await captured(distributionSite(1, { doublesQuotes }), [
    { name: 'id', type: 'int' },
    ...columns,
  ]);
  rows.forEach(([a, b, c], id) => model.run(insert({ id, a, b, c })));
  const read = ({ changes }) => changes.map(({ after }) => [after.a, after.b, after.c]);
  return capture.read().then(read, (error) => toProblem(error).code);
}

test('text that imitates other arguments is never misread by a server that leaves quotes single', async () => {
  const plain = ["O'Hara", ',x', null];
  expect(await readTexts(false, [plain, plain])).toEqual([plain, plain]);
  expect(await readTexts(false, [plain, ["a',NULL,", null, 'b']])).toBe('unsupported');
  expect(await readTexts(false, [["a',", null, ",'b"]])).toBe('unsupported');
});

test('any text is read exactly or stops capture, however the server quotes it', async () => {
  const text = fc
    .array(fc.constantFrom("'", ',', "',", "N'", 'NULL', ')}', 'a'), { maxLength: 3 })
    .map((parts) => parts.join(''));
  const values = fc.array(fc.option(text), { minLength: 3, maxLength: 3 });
  const property = fc.asyncProperty(fc.boolean(), values, async (doubles, given) => {
    const rows = [["O'Hara", '', null], given];
    const read = await readTexts(doubles, rows);
    if (doubles || read !== 'unsupported') expect(read).toEqual(rows);
  });
  await fc.assert(property, { ...FUZZ, numRuns: FUZZ.numRuns / 5 });
});

test('a damaged command is parsed or refused without an error', () => {
  const commands = damaged("{CALL [dbo].[sp_MSupd_a]]b] (,N'n''t',,2030-01-03 00:00:00.000,{00FF},7,0x0a)}");
  const property = fc.property(commands, fc.constantFrom('plain', 'doubled'), (command, quoting) => {
    const call = parseCall(command, quoting);
    expect(call?.arguments.join('').length ?? 0).toBeLessThan(command.length);
  });
  fc.assert(property, { ...FUZZ, numRuns: 2000 });
});
