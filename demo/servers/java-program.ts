import { spawnSync } from 'node:child_process';
import { rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { run } from './child';
import { condaProgram, executables, type Program } from './installers';
import { addToCache, cached } from './program-cache';
import { serverCanReach } from './unprivileged';

const OLDEST_JAVA = 17;
let ownJava: { file: string | undefined } | undefined;

function isRecent(java: string): boolean {
  const { stderr } = spawnSync(java, ['-version'], { encoding: 'utf8' });
  return Number(/version "(\d+)/.exec(stderr ?? '')?.[1]) >= OLDEST_JAVA;
}

export const javaProgram = condaProgram({
  name: 'java',
  packages: ['openjdk=21'],
  executable: 'java',
  findOwn: () =>
    (ownJava ??= { file: executables('java').find((file) => serverCanReach(dirname(file)) && isRecent(file)) }).file,
});

const maven = condaProgram({ name: 'maven', packages: ['maven', 'openjdk=21'], executable: 'mvn' });

async function obtain(program: Program): Promise<string> {
  if (!program.find()) await program.install();
  return program.find()!;
}

function pomOf(artifacts: string[]): string {
  const dependencies = artifacts.map((artifact) => {
    const [group, id, version] = artifact.split(':');
    return `<dependency><groupId>${group}</groupId><artifactId>${id}</artifactId><version>${version}</version></dependency>`;
  });
  return `<project><modelVersion>4.0.0</modelVersion><groupId>tailrace</groupId><artifactId>jars</artifactId>
    <version>1</version><dependencies>${dependencies.join('')}</dependencies></project>`;
}

interface MavenRecipe {
  name: string;
  /** Each is group:artifact:version. */
  artifacts: string[];
  /** Groups whose jars are left out. */
  without?: string[];
}

/** Jars from Maven Central, with all that they need. Its "executable" is the folder that holds them. */
export function mavenProgram({ name, artifacts, without = [] }: MavenRecipe): Program {
  return {
    installCommand: `npm run programs -- ${name} (needs Java ${OLDEST_JAVA} and Maven, or micromamba, on the PATH)`,
    find() {
      const folder = cached(name);
      return folder && javaProgram.find() && join(folder, 'libs');
    },
    async install() {
      await obtain(javaProgram);
      if (cached(name)) return;
      const mvn = await obtain(maven);
      await addToCache(name, async (folder) => {
        await writeFile(join(folder, 'pom.xml'), pomOf(artifacts));
        const copy = ['dependency:copy-dependencies', '-DoutputDirectory=libs', '-DincludeScope=runtime'];
        if (without.length > 0) copy.push(`-DexcludeGroupIds=${without.join(',')}`);
        // conda's Maven finds its Java on the PATH, and the server's account must be able to read the jars.
        const env = { ...process.env, PATH: `${dirname(mvn)}:${process.env.PATH}` };
        const command = ['-c', 'umask 022 && exec "$@"', 'sh', mvn, '--batch-mode', '--quiet', ...copy];
        await run('/bin/sh', command, { cwd: folder, env });
        await rm(join(folder, 'target'), { recursive: true, force: true });
      });
    },
  };
}

/** The text of a Java properties file. */
export function propertiesText(properties: Record<string, string | number | boolean>): string {
  return Object.entries(properties)
    .map(([key, value]) => `${key}=${String(value).replaceAll('\\', '\\\\')}\n`)
    .join('');
}
