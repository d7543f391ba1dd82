import { dirname } from 'node:path';
import { messageOf } from '@/server/errors';
import { embeddedPostgresBinDir } from './embedded-postgres';
import { executables } from './installers';
import { postgresVersions } from './postgres-program';
import { findProgram, getProgram } from './programs';

/** The newest PostgreSQL that is already here, else conda-forge's, else the one that came through npm. */
export async function anyPostgresBinDir(): Promise<string> {
  for (const version of postgresVersions.toReversed()) {
    const postgres = findProgram(`postgres-${version}`);
    if (postgres) return dirname(postgres);
  }
  if (executables('micromamba').length > 0) {
    try {
      return dirname(await getProgram('postgres-18'));
    } catch (error) {
      console.error(`${messageOf(error)}\nUsing embedded-postgres instead.`);
    }
  }
  return embeddedPostgresBinDir();
}
