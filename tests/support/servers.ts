import { expect } from 'vitest';
import { findProgram, programs, type ProgramName } from '@/demo/servers/programs';
import { noteSkip } from '@/scripts/skipped-suites';

export { startKafka, type KafkaServer } from '@/demo/servers/kafka';
export { mysqlVersions, startMysql, type MysqlServer, type MysqlVersion } from '@/demo/servers/mysql';
export { postgresVersions, startPostgres, type PostgresServer, type PostgresVersion } from '@/demo/servers/postgres';

/**
 * Declares the programs that a suite needs: `describe.skipIf(missing('postgres-18'))`. A suite skipped this way is
 * named at the end of the run, with the install command. In CI nothing may be skipped, so it fails instead.
 */
export function missing(...names: ProgramName[]): boolean {
  const absent = names.filter((name) => !findProgram(name));
  for (const program of absent) {
    if (process.env.CI === 'true') {
      throw new Error(`${program} is missing, and CI skips nothing.\nFix: ${programs[program].installCommand}`);
    }
    noteSkip({ suite: expect.getState().testPath ?? 'a suite', program });
  }
  return absent.length > 0;
}
