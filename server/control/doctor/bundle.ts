import { arch, availableParallelism, platform, release, totalmem } from 'node:os';
import manifest from '@/package.json';
import { type Actor, authorize } from '@/server/control/actor';
import type { SubjectCheck } from '@/server/control/config/changes';
import { exportConfig } from '@/server/control/config/export';
import { metadata } from '@/server/control/metadata';
import { workerLog } from '@/server/control/metrics/worker-log';
import { writeNewFile } from '@/server/control/new-file';
import { workerStatuses } from '@/server/control/status';
import { toProblem } from '@/server/errors';
import { asViewer } from './checks';

/** Settings whose text is a name or a choice. Any other text, such as a filter's, may hold a secret or a row's value. */
const PLAIN_KEYS = new Set(
  `name connection group target targetSchema host tables exclude columns drop map topic publication
   mode state status condense images replicaIdentity compression format encoding style`.split(/\s+/),
);

function outline(value: unknown, key = ''): unknown {
  if (typeof value === 'string') return PLAIN_KEYS.has(key) ? value : '(left out)';
  if (Array.isArray(value)) return value.map((item) => outline(item, key));
  if (!value || typeof value !== 'object') return value;
  return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, outline(item, name)]));
}

/** Writes one JSON file for whoever helps with a fault. It names hosts and tables, and holds no secret or row. */
export async function writeSupportBundle(actor: Actor, file: string, checks: SubjectCheck[]): Promise<void> {
  authorize(actor, 'admin');
  const bundle = {
    createdAt: new Date().toISOString(),
    program: {
      version: manifest.version,
      node: process.version,
      metadata: process.env.TAILRACE_DATABASE_URL ? 'postgresql' : 'sqlite',
    },
    machine: {
      platform: platform(),
      release: release(),
      arch: arch(),
      cores: availableParallelism(),
      memoryBytes: totalmem(),
    },
    variablesSet: Object.keys(process.env).filter((name) => name.startsWith('TAILRACE_')),
    checks,
    // A broken installation is the one that needs a bundle, and the checks say what is broken.
    installation: await describeInstallation(actor).catch((error: unknown) => ({ unreadable: toProblem(error).code })),
  };
  await writeNewFile(file, `${JSON.stringify(bundle, null, 2)}\n`);
}

async function describeInstallation(actor: Actor) {
  const database = await metadata();
  const { connections: _urls, ...config } = await exportConfig(actor);
  const workers = [];
  for (const { activity, ...worker } of await workerStatuses(asViewer(actor))) {
    workers.push({ ...worker, activity: outline(activity), log: (await workerLog(asViewer(actor), worker)).items });
  }
  const files = await database.logFile.groupBy({ by: ['groupName'], _count: true, _sum: { bytes: true } });
  return {
    connections: await database.connection.findMany({ select: { name: true, kind: true, address: true } }),
    config: outline(config),
    workers,
    logFiles: files.map(({ groupName, _count, _sum }) => ({
      group: groupName,
      files: _count,
      bytes: Number(_sum.bytes),
    })),
  };
}
