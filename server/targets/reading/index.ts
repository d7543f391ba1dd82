import { TailraceError } from '@/server/errors';
import { connectionKind } from '@/server/schemas/connection-kind';
import type { SqlOptions } from '@/server/schemas/sql-options';
import type { ConfiguredTarget } from '@/server/targets';
import type { SqlConnection, SqlTargetSpec } from '@/server/targets/sql/dialect';
import { TargetTables } from '@/server/targets/sql/tables';

/** A SQL target as a database, for work that is not delivery. */
export interface TargetDatabase {
  spec: SqlTargetSpec;
  database: 'postgres' | 'mysql';
  connection: SqlConnection;
  tables: TargetTables;
}

export function requireRowTarget({ url, application }: ConfiguredTarget): TargetDatabase['database'] {
  const kind = connectionKind(url);
  if (kind === 'postgres' || kind === 'mysql') return kind;
  throw new TailraceError(
    'bad-config',
    `${application} delivers changes to ${kind === 'kafka' ? 'Kafka' : 'files'}, where there are no rows to compare with the source.`,
    'Name an extraction whose target is PostgreSQL or MySQL.',
  );
}

/** Closing it cuts short whatever `work` has left running. */
export async function usingDatabase<Result>(
  target: ConfiguredTarget,
  work: (opened: TargetDatabase) => Promise<Result>,
): Promise<Result> {
  const database = requireRowTarget(target);
  const { options, ...rest } = target;
  const spec = { ...(options as SqlOptions), ...rest };
  const dialect =
    database === 'postgres'
      ? (await import('@/server/targets/sql/postgres/connection')).postgresDialect(spec)
      : (await import('@/server/targets/sql/mysql/connection')).mysqlDialect(spec);
  try {
    const connection = await dialect.connect();
    const { defaultSchema } = await connection.describeServer();
    const tables = new TargetTables(spec, { connection, database, defaultSchema });
    return await work({ spec, database, connection, tables });
  } finally {
    await dialect.close();
  }
}
