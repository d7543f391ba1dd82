import { TailraceError } from '@/server/errors';
import { type ConnectionKind, connectionKind } from '@/server/schemas/connection-kind';
import type { Source, SourceSpec } from './source';

/** Each is imported on first use, so that a worker loads one driver only. */
const sources: Partial<Record<ConnectionKind, (spec: SourceSpec) => Promise<Source>>> = {
  postgres: async (spec) => new (await import('./postgres')).PostgresSource(spec),
  mysql: async (spec) => new (await import('./mysql')).MysqlSource(spec),
  oracle: async (spec) => new (await import('./oracle')).OracleSource(spec),
  sqlserver: async (spec) => (await import('./sqlserver')).openSqlServer(spec),
  db2: async (spec) => (await import('./db2')).openDb2(spec),
};

export async function openSource(spec: SourceSpec): Promise<Source> {
  const kind = connectionKind(spec.url);
  const open = kind && sources[kind];
  if (open) return open(spec);
  const kinds = Object.keys(sources).join(', ');
  throw new TailraceError('bad-config', `A ${kind} connection cannot be a source.`, `Use one of ${kinds}.`);
}

export async function usingSource<Result>(
  spec: SourceSpec,
  work: (source: Source) => Promise<Result>,
): Promise<Result> {
  const source = await openSource(spec);
  try {
    return await work(source);
  } finally {
    await source.close();
  }
}
