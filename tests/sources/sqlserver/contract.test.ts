import { describe } from 'vitest';
import { sourceContract } from '../contract';
import { liveContract } from '../live/live';
import { liveSqlServer } from '../live/sqlserver';
import { modelAdapter } from '../models/harness';
import { cdcSite, distributionSite } from '../models/sites';

describe("a model of SQL Server's CDC as a source", () => {
  sourceContract(modelAdapter((seed) => cdcSite(seed)));
});

describe("a model of SQL Server's CDC as a source, with snapshot isolation", () => {
  sourceContract(modelAdapter((seed) => cdcSite(100 + seed, 1)));
});

describe("a model of SQL Server's distribution database as a source", () => {
  sourceContract(modelAdapter((seed) => distributionSite(seed)));
});

liveContract('SQLSERVER', liveSqlServer, ['truncate', 'add-column']);
