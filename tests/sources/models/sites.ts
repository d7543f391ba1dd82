import { openDb2 } from '@/server/sources/db2';
import type { Connect } from '@/server/sources/driver/session';
import { OracleSource } from '@/server/sources/oracle';
import type { Source, SourceSpec } from '@/server/sources/source';
import { openSqlServer } from '@/server/sources/sqlserver';
import { Db2Model } from './db2';
import { OracleModel } from './oracle';
import type { ModelColumn, ModelServer } from './server';
import { CdcModel } from './sqlserver-cdc';
import { DistributionModel } from './sqlserver-distribution';

/** A model with a source on it. Nothing connects to the URL. */
export interface Site<Model extends ModelServer = ModelServer> {
  model: Model;
  url: string;
  schema: string;
  types: { integer: Omit<ModelColumn, 'name'>; text: string; decimal: string };
  open(spec: SourceSpec, connect?: Connect): Source;
  /** Also does what a DBA must before it can be captured. */
  createTable(name: string, columns: ModelColumn[], key?: string[]): void;
  loseLog(): void;
}

const urlOf = (scheme: string, more = '') => `${scheme}://cdc:secret@127.0.0.1/shop?poll_interval=0.002${more}`;

export function oracleSite(seed = 1, memoryBytes?: number, parameters = ''): Site<OracleModel> {
  const model = new OracleModel(seed);
  return {
    model,
    url: urlOf('oracle', parameters),
    schema: 'APP',
    types: { integer: { type: 'NUMBER', precision: 9, scale: 0 }, text: 'VARCHAR2', decimal: 'NUMBER' },
    open: (spec, connect = model.connect) => new OracleSource(spec, connect, memoryBytes),
    createTable: (name, columns, key) => void model.createTable(name, columns, key),
    loseLog: () => model.loseLogs(),
  };
}

const SQL_SERVER = { schema: 'dbo', types: { integer: { type: 'int' }, text: 'nvarchar', decimal: 'decimal' } };

export function cdcSite(seed = 1, snapshotIsolation = 0): Site<CdcModel> {
  const model = new CdcModel(seed);
  model.facts.snapshotIsolation = snapshotIsolation;
  return {
    ...SQL_SERVER,
    model,
    url: urlOf('sqlserver'),
    open: (spec, connect = model.connect) => openSqlServer(spec, connect),
    createTable: (name, columns, key) => model.enable(model.createTable(name, columns, key).name),
    loseLog: () => model.cleanUp(),
  };
}

export function distributionSite(
  seed = 1,
  settings: Partial<Pick<DistributionModel, 'styles' | 'doublesQuotes'>> = {},
): Site<DistributionModel> {
  const model = Object.assign(new DistributionModel(seed), settings);
  return {
    ...SQL_SERVER,
    model,
    url: urlOf('sqlserver', '&capture=distribution&publication=shop'),
    open: (spec, connect = model.connect) => openSqlServer(spec, connect),
    createTable: (name, columns, key) => void model.createTable(name, columns, key),
    loseLog: () => model.cleanUp(),
  };
}

export function db2Site(
  seed = 1,
  platform: Db2Model['platform'] = 'luw',
  style: Parameters<Db2Model['register']>[1] = 'before-images',
): Site<Db2Model> {
  const model = new Db2Model(seed, platform);
  return {
    model,
    url: urlOf('db2', `&platform=${platform}`),
    schema: 'APP',
    types: { integer: { type: 'INTEGER' }, text: 'VARCHAR', decimal: 'DECIMAL' },
    open: (spec, connect = model.connect) => openDb2(spec, connect),
    createTable: (name, columns, key) => model.register(model.createTable(name, columns, key).name, style),
    loseLog: () => model.expire(),
  };
}

/** The contract suite's table. */
export function usualColumns({ types }: Pick<Site, 'types'>): ModelColumn[] {
  return [
    { name: 'id', ...types.integer },
    { name: 'name', type: types.text, length: 200 },
    { name: 'amount', type: types.decimal, precision: 12, scale: 2 },
  ];
}
