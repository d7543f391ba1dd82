import { expect, test } from 'vitest';
import { failure, prepare } from './models/harness';
import { cdcSite, db2Site, distributionSite, oracleSite } from './models/sites';

test.each([
  ['Oracle', () => oracleSite(), /GRANT EXEMPT ACCESS POLICY TO "C##CDC"/, 'failed'],
  ["SQL Server's CDC", () => cdcSite(), /filter predicate passes every row for cdc/, 'warning'],
  ["SQL Server's distribution database", () => distributionSite(), /filter predicate/, 'warning'],
  ['Db2', () => db2Site(), /row permissions and column masks give "CDC" every row/, 'warning'],
])('on %s, set-up finds a policy that can hide rows from a load', async (_, site, fix, result) => {
  const { model, faults } = await prepare(site());
  expect(await faults()).not.toContainEqual(expect.objectContaining({ name: 'row-policies' }));
  model.hasRowPolicies = true;
  expect(await faults()).toContainEqual(failure('row-policies', fix, result));
});
