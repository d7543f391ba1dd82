import { expect, test } from 'vitest';
import { OracleError } from '@/server/databases/oracle/errors';
import { captured, failure, insert, prepare, stopped } from '../models/harness';
import { oracleSite, usualColumns } from '../models/sites';

test.each([
  [{ threads: 2 }, 'single-instance', /Oracle RAC is not supported/],
  [{ role: 'PHYSICAL STANDBY' }, 'primary-database', /Use the primary/],
  [{ logMode: 'NOARCHIVELOG' }, 'archive-log', /ALTER DATABASE ARCHIVELOG/],
  [{ minimalLogging: 'NO' }, 'supplemental-logging', /ADD SUPPLEMENTAL LOG DATA;/],
])('a database with %j fails its check', async (facts, name, text) => {
  const { model, faults } = await prepare(oracleSite());
  Object.assign(model.facts, facts);
  expect(await faults()).toEqual([failure(name, text)]);
});

test.each([
  [{ logGroups: 0 }, 'table-logging', /ALTER TABLE "APP"."t" ADD SUPPLEMENTAL LOG DATA \(ALL\) COLUMNS/, 'failed'],
  [{ logging: 'NO' }, 'force-logging', /FORCE LOGGING/, 'failed'],
  [{ iotType: 'IOT' }, 'minable', /index-organized/, 'failed'],
  [{ identity: 'YES' }, 'minable', /identity column/, 'warning'],
])('a table with %j does not pass', async (facts, name, text, result) => {
  const { model, faults } = await prepare(oracleSite());
  model.tableFacts.t = facts;
  expect(await faults()).toEqual([failure(name, text, result)]);
});

test.each([
  [/SET CONTAINER/, 'mining-grants', /CDB\$ROOT.*GRANT SET CONTAINER, LOGMINING.* TO "C##CDC" CONTAINER=ALL/],
  [/AS OF SCN/, 'table-grants', /GRANT SELECT, FLASHBACK ON "APP"."t" TO "C##CDC"/],
])('a refusal of %s names the grant', async (statement, name, text) => {
  const { model, faults } = await prepare(oracleSite());
  model.beforeStatement = (sql) => statement.test(sql) && Promise.reject(new OracleError(1031, 'ORA-01031'));
  expect(await faults()).toEqual([failure(name, text)]);
});

test.each([
  [{ name: 'x'.repeat(31), type: 'DATE' }, /over 30 characters/],
  [{ name: 'flag', type: 'BOOLEAN' }, /of type BOOLEAN/],
  [{ name: 'long', type: 'VARCHAR2', length: 32_767 }, /extended string/],
])('a table with the column %j is refused even without it', async (column, text) => {
  const site = oracleSite();
  const { faults } = await prepare(site, [...usualColumns(site), column]);
  expect(await faults({ columns: ['id'] })).toEqual([failure('minable', text)]);
});

test('an XMLTYPE column is refused until it is left out', async () => {
  const site = oracleSite();
  const { faults } = await prepare(site, [...usualColumns(site), { name: 'doc', type: 'XMLTYPE' }]);
  expect(await faults()).toEqual([failure('column-types', /doc .* XMLTYPE.*Leave it out/)]);
  expect(await faults({ columns: ['id', 'name'] })).toEqual([]);
});

test('a second redo thread stops a running capture', async () => {
  const { model, capture } = await captured(oracleSite());
  model.switchLog();
  model.logs[0].thread = 2;
  await expect(capture.read()).rejects.toMatchObject(stopped('unsupported', /RAC/));
});

test.each([
  ['', { kind: 'decimal' }],
  ['&unbounded_number=text', { kind: 'text', length: 172 }],
])('an unbounded NUMBER keeps every digit in a load and in the stream (%s)', async (parameters, type) => {
  const site = oracleSite(1, undefined, parameters);
  const { model, capture } = await captured(site, [usualColumns(site)[0], { name: 'n', type: 'NUMBER' }]);
  const rows = ['9'.repeat(38), `-0.${'0'.repeat(90)}${'1'.repeat(39)}`].map((n, id) => ({ id: `${id}`, n }));
  model.run(insert(...rows));
  const { changes, shapes } = await capture.read();
  expect(shapes[0].columns[1].type).toEqual(type);
  expect([changes.map(({ after }) => after), (await capture.load()).rows.t]).toEqual([rows, rows]);
});
