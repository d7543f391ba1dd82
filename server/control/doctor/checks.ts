import { existsSync } from 'node:fs';
import { stat, statfs } from 'node:fs/promises';
import { join } from 'node:path';
import { type Check, check } from '@/server/checks';
import { type Actor, authorize } from '@/server/control/actor';
import type { SubjectCheck } from '@/server/control/config/changes';
import { type Definitions, readStoredDefinitions } from '@/server/control/config/definitions';
import { planConfig } from '@/server/control/config/plan';
import { joinSecrets } from '@/server/control/config/secret-values';
import { homeFolder, isConsoleBuilt, packageRoot } from '@/server/control/home';
import { logRoot } from '@/server/control/hosts/this-host';
import { metadata } from '@/server/control/metadata';
import { readiness } from '@/server/control/metrics/health';
import { keyFile } from '@/server/control/secrets';
import { workerStatuses } from '@/server/control/status';
import { toProblem } from '@/server/errors';
import { formatBytes } from '@/server/schemas/figures';

const LOW_DISK_BYTES = 1 << 30;
const REINSTALL = 'Install Tailrace again, on this machine and with its optional dependencies.';

/** What a Viewer is shown holds no row data, and so can be sent to others. */
export const asViewer = (actor: Actor): Actor => ({ ...actor, role: 'viewer' });

/** Checks this host and the metadata, then every source and target. It changes none of them. */
export async function runChecks(actor: Actor): Promise<SubjectCheck[]> {
  authorize(actor, 'admin');
  const checks: SubjectCheck[] = [];
  /** A step that throws is a failed check. False then. */
  const step = async (subject: string, name: string, work: () => Promise<Check[]>) => {
    try {
      checks.push(...(await work()).map((found) => ({ subject, ...found })));
      return true;
    } catch (error) {
      const { message, fix } = toProblem(error);
      checks.push({ subject, name, result: 'failed', message, fix });
      return false;
    }
  };

  await step('program', 'program', programChecks);
  if (!(await step('host', 'home', homeChecks)) || !(await step('metadata', 'metadata', metadataChecks))) return checks;
  let stored!: Definitions;
  const opened = await step('metadata', 'secret-key', async () => {
    stored = await readStoredDefinitions();
    return [check('secret-key', 'The secret key opens the stored secrets.', false)];
  });
  await step('workers', 'workers', () => workerChecks(asViewer(actor)));
  for (const name of opened ? stored.groups.keys() : []) {
    // Planning a group as it is stored checks its source, and the targets of its readers.
    const values = { groups: { [name]: joinSecrets(stored.groups.get(name)!) } };
    await step(`group ${name}`, 'plan', async () => (await planConfig(actor, { values })).checks);
  }
  return checks;
}

async function programChecks(): Promise<Check[]> {
  const [major = 0, minor = 0] = process.versions.node.split('.').map(Number);
  const loads = {
    libsql: import('libsql'),
    argon2: import('@node-rs/argon2'),
    crc32: import('@node-rs/crc32'),
    lz4: import('lz4-napi'),
  };
  const outcomes = await Promise.allSettled(Object.values(loads));
  const broken = Object.keys(loads).filter((_, at) => outcomes[at]!.status === 'rejected');
  return [
    check(
      'node',
      `Node ${process.versions.node} is supported.`,
      major * 1000 + minor < 20_019 && {
        message: `Node ${process.versions.node} is too old.`,
        fix: 'Use 20.19 or later.',
      },
    ),
    check(
      'native-modules',
      'The native modules load.',
      broken.length > 0 && { message: `These native modules do not load: ${broken.join(', ')}.`, fix: REINSTALL },
    ),
    check(
      'console',
      'The console is built.',
      !isConsoleBuilt() && {
        message: 'The console is not built, so only `tailrace start --no-console` works.',
        fix: `Run "npm run build" in ${packageRoot()}.`,
        warning: true,
      },
    ),
  ];
}

async function homeChecks(): Promise<Check[]> {
  const home = homeFolder();
  const isExposed = async (path: string) => existsSync(path) && ((await stat(path)).mode & 0o004) !== 0;
  const secrets = [keyFile(), join(home, 'metadata.db')];
  const exposed = (await Promise.all(secrets.map(async (path) => ((await isExposed(path)) ? [path] : [])))).flat();
  const disks = (process.env.TAILRACE_LOG_DIR ? [home, logRoot()] : [home]).map(async (folder) => {
    const { bavail, bsize } = await statfs(folder);
    const message = `${folder} has ${formatBytes(bavail * bsize)} free.`;
    const fix = 'Free some space, or keep log files for a shorter time.';
    return check('disk', message, bavail * bsize < LOW_DISK_BYTES && { message, fix, warning: true });
  });
  return [
    check(
      'file-modes',
      'Other users cannot read the secret key or the metadata.',
      exposed.length > 0 && {
        message: `Every user may read ${exposed.join(' and ')}.`,
        fix: 'Take that away with chmod 600.',
        warning: true,
      },
    ),
    ...(await Promise.all(disks)),
  ];
}

async function metadataChecks(): Promise<Check[]> {
  const database = await metadata();
  if (process.env.TAILRACE_DATABASE_URL) return [check('metadata', 'The metadata in PostgreSQL answers.', false)];
  const [verdict] = await database.$queryRaw<{ quick_check: string }[]>`PRAGMA quick_check(1)`;
  const damage = { message: 'The metadata in SQLite is damaged.', fix: 'Restore a backup with `tailrace restore`.' };
  return [check('metadata', 'The metadata in SQLite is sound.', verdict?.quick_check !== 'ok' && damage)];
}

async function workerChecks(reader: Actor): Promise<Check[]> {
  const idle = { message: 'No Listener is running.', fix: 'Run `tailrace start`.', warning: true };
  const workers = (await workerStatuses(reader)).map(({ kind, name, state, error, fix }) => {
    const message = `The ${kind} ${name} ${state === 'failed' ? 'has' : 'is'} ${state}.`;
    const fault = {
      message: `${message} ${error}`,
      fix: fix ?? 'See its log in the console.',
      warning: state !== 'failed',
    };
    return check('worker', message, error !== null && fault);
  });
  return [check('listener', 'A Listener is running.', !(await readiness()).listener && idle), ...workers];
}
