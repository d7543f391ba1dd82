import { messageOf } from '@/server/errors';
import { aptProgram, condaProgram, executables, type Program } from './installers';
import { javaProgram } from './java-program';
import { debeziumProgram, kafkaProgram } from './kafka-program';
import { mariadbProgram, mysqlProgram, oldMysqlbinlogProgram } from './mysql-program';
import { postgresProgram } from './postgres-program';

/** Every outside program that the demo, the tests or the benchmarks run. `npm test` gets them all. */
export const programs = {
  'postgres-15': postgresProgram(15),
  'postgres-16': postgresProgram(16),
  'postgres-17': postgresProgram(17),
  'postgres-18': postgresProgram(18),
  'mysql-8.4': mysqlProgram('8.4'),
  'mysql-9': mysqlProgram('9'),
  'mariadb-10.11': mariadbProgram,
  'mysqlbinlog-8.0': oldMysqlbinlogProgram,
  java: javaProgram,
  kafka: kafkaProgram,
  debezium: debeziumProgram,
  seaweedfs: condaProgram({ name: 'seaweedfs', packages: ['seaweedfs'], executable: 'weed' }),
  openssl: condaProgram({ name: 'openssl', packages: ['openssl'], executable: 'openssl' }),
  ps: aptProgram({ packages: ['procps'], find: () => executables('ps')[0] }),
  chromium: aptProgram({
    packages: ['chromium', 'fonts-liberation'],
    find: () =>
      [
        ...['chromium', 'chromium-browser', 'google-chrome'].flatMap((name) => executables(name)),
        ...executables('Google Chrome', ['/Applications/Google Chrome.app/Contents/MacOS']),
      ][0],
  }),
} satisfies Record<string, Program>;

export type ProgramName = keyof typeof programs;

export const programNames = Object.keys(programs) as ProgramName[];

/** The path of the program's main executable, if it is here. */
export function findProgram(name: ProgramName): string | undefined {
  return programs[name].find();
}

/** The path of the program's main executable, installing it first if need be. */
export async function getProgram(name: ProgramName): Promise<string> {
  const program = programs[name];
  const present = program.find();
  if (present) return present;
  try {
    console.error(`Installing ${name}...`);
    await program.install();
    const installed = program.find();
    if (!installed) throw new Error('Its installer left no executable.');
    return installed;
  } catch (cause) {
    throw new Error(`Could not install ${name}: ${messageOf(cause)}\nFix: ${program.installCommand}`, { cause });
  }
}
