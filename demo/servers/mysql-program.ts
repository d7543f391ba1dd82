import { spawnSync } from 'node:child_process';
import { aptProgram, condaProgram, executables, type Program } from './installers';

export const mysqlVersions = ['mysql-8.4', 'mysql-9', 'mariadb-10.11'] as const;
export type MysqlVersion = (typeof mysqlVersions)[number];

export function versionTextOf(server: string): string {
  return spawnSync(server, ['--no-defaults', '--version'], { encoding: 'utf8' }).stdout ?? '';
}

/** The client package brings `mysqlbinlog`, which the tests and benchmarks compare with. */
export function mysqlProgram(version: '8.4' | '9'): Program {
  return condaProgram({
    name: `mysql-${version}`,
    packages: [`mysql-server=${version}`, `mysql-client=${version}`],
    executable: 'mysqld',
    findOwn: () => executables('mysqld').find((file) => versionTextOf(file).includes(`Ver ${version}.`)),
  });
}

/** The last `mysqlbinlog` that reads the rows of MySQL 5.5 and MariaDB. */
export const oldMysqlbinlogProgram = condaProgram({
  name: 'mysqlbinlog-8.0',
  packages: ['mysql-client=8.0'],
  executable: 'mysqlbinlog',
  findOwn: () => executables('mysqlbinlog').find((file) => versionTextOf(file).includes('Ver 8.0.')),
});

export const mariadbProgram = aptProgram({
  packages: ['mariadb-server-core', 'mariadb-client-core'],
  find: () => executables('mariadbd', ['/usr/sbin'])[0],
});
