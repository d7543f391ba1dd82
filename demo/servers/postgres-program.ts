import { spawnSync } from 'node:child_process';
import { existsSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { condaProgram, executables, type Program } from './installers';
import { serverCanReach } from './unprivileged';

export const postgresVersions = [15, 16, 17, 18] as const;
export type PostgresVersion = (typeof postgresVersions)[number];

export function majorVersionOf(postgres: string): number {
  const { stdout } = spawnSync(postgres, ['--version'], { encoding: 'utf8' });
  return Number(/\(PostgreSQL\) (\d+)/.exec(stdout)?.[1]);
}

function findOwn(version: PostgresVersion): string | undefined {
  const offPath = [
    `/usr/lib/postgresql/${version}/bin`,
    `/usr/pgsql-${version}/bin`,
    `/opt/homebrew/opt/postgresql@${version}/bin`,
    `/usr/local/opt/postgresql@${version}/bin`,
  ];
  return executables('postgres', offPath)
    .map((file) => realpathSync(file))
    .filter((file) => serverCanReach(dirname(file)) && existsSync(join(dirname(file), 'initdb')))
    .find((file) => majorVersionOf(file) === version);
}

export function postgresProgram(version: PostgresVersion): Program {
  return condaProgram({
    name: `postgres-${version}`,
    packages: [`postgresql=${version}`],
    executable: 'postgres',
    findOwn: () => findOwn(version),
  });
}
