import { describe } from 'vitest';
import { sourceContract } from '../contract';
import { liveContract } from '../live/live';
import { liveOracle } from '../live/oracle';
import { modelAdapter } from '../models/harness';
import { oracleSite } from '../models/sites';

function ddl({ model, types }, { op, table }) {
  if (op === 'truncate') model.ddl(table, `truncate table "${table}"`);
  else
    model.ddl(table, `ALTER TABLE "${table}" ADD "extra" integer`, (old) => [
      ...old,
      { name: 'extra', ...types.integer },
    ]);
}

describe('a model of Oracle as a source', () => {
  sourceContract(modelAdapter((seed) => oracleSite(seed), ddl));
});

describe('a model of Oracle as a source, with nearly every change spilled to disk', () => {
  sourceContract(modelAdapter((seed) => oracleSite(100 + seed, 600), ddl));
});

liveContract('ORACLE', liveOracle);
