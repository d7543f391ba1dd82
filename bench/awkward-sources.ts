import { startPostgres } from '@/demo/servers/postgres';
import type { SqlSpelling } from './awkward-inputs';
import { repeatSql, series, startBenchMysql } from './mysql-workloads';
import type { Bench } from './suite';

/** A server that holds both the source database and its copy. */
export interface AwkwardSource extends SqlSpelling {
  url(database: string): string;
  /** Without a database, in the server's own. */
  run(sql: string, database?: string): Promise<unknown>;
  everyTable(database: string): string;
}

export const awkwardSources: Record<string, (bench: Bench) => Promise<AwkwardSource>> = {
  async PostgreSQL(bench) {
    const settings = { max_wal_size: '8GB', max_locks_per_transaction: '512' };
    const server = await startPostgres({ durable: true, settings });
    bench.onEnd(() => server.stop());
    return {
      url: (database) => server.url(database),
      run: (sql, database = 'postgres') => server.query(database, sql),
      everyTable: () => 'public.*',
      series: (count) => `generate_series(1, ${count}) n`,
      eachCommitted: (count, sql) =>
        `DO $$ BEGIN ANALYZE; SET synchronous_commit = off; FOR n IN 1..${count} LOOP ${sql}; COMMIT; END LOOP; END $$`,
      dynamic: (text) => `EXECUTE ${text}`,
      longText: 'text STORAGE EXTERNAL',
      logsCascades: true,
    };
  },
  async MySQL(bench) {
    const server = await startBenchMysql(bench, { 'local-infile': 'ON' });
    return {
      url: (database) => server.url(database),
      run: (sql, database = '') => server.query(database, sql),
      everyTable: (database) => `${database}.*`,
      series,
      eachCommitted: (count, sql) => repeatSql(count, `BEGIN DECLARE n int DEFAULT step + 1; ${sql}; END`),
      dynamic: (text) => `SET @text = ${text}; PREPARE statement FROM @text; EXECUTE statement`,
      longText: 'mediumtext',
      logsCascades: false,
    };
  },
};
