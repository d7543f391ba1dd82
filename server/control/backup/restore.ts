import { existsSync, readFileSync, renameSync } from 'node:fs';
import { type Actor, authorize } from '@/server/control/actor';
import { auditEntry } from '@/server/control/audit';
import { createOnce } from '@/server/control/home';
import { fromJson, metadata, type MetadataTransaction } from '@/server/control/metadata';
import { knownMigrations } from '@/server/control/metadata/migrations';
import { keyFile } from '@/server/control/secrets';
import { isHeld } from '@/server/control/workers/lease';
import { TailraceError } from '@/server/errors';
import { type Part, readArchive } from './archive';
import { LONG_TRANSACTION } from './backup';
import { delegateOf, fromStored, metadataTables } from './tables';

type Head = Extract<Part, { kind: 'head' }>;

/** More than an application is ever given between a backup and its restore. */
const DIRECTIVE_LEAP = 100_000;

export interface Restored {
  createdAt: string;
  version: string;
  groups: string[];
  /** Applications that had a reload or a move of their tokens still to carry out. It is dropped. */
  droppedOrders: string[];
}

/** Fills an installation that has no connections yet from a backup: all of it, or nothing. */
export async function restore(
  actor: Actor,
  file: string,
  password: string,
  { paused = false } = {},
): Promise<Restored> {
  authorize(actor, 'admin');
  const head = await verified(file, password);
  const tables = metadataTables();
  return (await metadata()).$transaction(async (database) => {
    await refuseIfInUse(database);
    for (const table of tables.toReversed()) await delegateOf(database, table).deleteMany();
    for await (const part of readArchive(file, password)) {
      if (part.kind !== 'rows') continue;
      const table = tables.find(({ name }) => name === part.table)!;
      await delegateOf(database, table).createMany({ data: part.rows.map((row) => fromStored(table, row)) });
    }
    for (const { name, serial } of process.env.TAILRACE_DATABASE_URL ? tables : []) {
      if (!serial) continue;
      const table = `tailrace."${name}"`;
      await database.$executeRawUnsafe(
        `SELECT setval(pg_get_serial_sequence('${table}', '${serial}'), max("${serial}")) FROM ${table}`,
      );
    }
    const droppedOrders = await forgetWorkInHand(database);
    if (paused) await pauseEverything(database);
    await database.auditRecord.create(auditEntry(actor, 'restore', file, { after: { createdAt: head.createdAt } }));
    const groups = (await database.group.findMany({ select: { name: true } })).map(({ name }) => name);
    // Before the commit, so that no crash leaves secrets without their key.
    adoptKey(head.secretKey);
    return { createdAt: head.createdAt, version: head.version, groups, droppedOrders };
  }, LONG_TRANSACTION);
}

/** For a copy that must not reach the sources and targets of an installation that still runs. */
async function pauseEverything(database: MetadataTransaction): Promise<void> {
  const loggers = (await database.group.findMany()).map(({ name }) => ({ kind: 'logger', name }));
  for (const { kind, name } of [...loggers, ...(await database.application.findMany())]) {
    const create = { kind, name, state: 'stopped', paused: true };
    await database.worker.upsert({ where: { kind_name: { kind, name } }, create, update: { paused: true } });
  }
  await database.workflow.updateMany({ data: { paused: true, nextRunAt: null } });
}

/** Reads the whole file, so that a fault in it is found before anything changes. */
async function verified(file: string, password: string): Promise<Head> {
  let head!: Head;
  for await (const part of readArchive(file, password)) if (part.kind === 'head') head = part;
  if (head.migrations.join() !== knownMigrations().join()) {
    throw new TailraceError(
      'unsupported',
      `${file} is from Tailrace ${head.version}, whose metadata is laid out differently.`,
      `Restore it with Tailrace ${head.version}, and then upgrade.`,
    );
  }
  const given = process.env.TAILRACE_SECRET_KEY?.trim();
  if (given && given !== head.secretKey) {
    throw new TailraceError(
      'bad-config',
      'TAILRACE_SECRET_KEY is not the key in the backup.',
      `Restore without that variable, and then set it to the contents of ${keyFile()}.`,
    );
  }
  return head;
}

async function refuseIfInUse(database: MetadataTransaction): Promise<void> {
  const running = (await database.worker.findMany()).find(isHeld);
  if (running) {
    const message = `Tailrace is running on this metadata, as process ${running.holderPid} on ${running.holderHost}.`;
    throw new TailraceError('already-running', message, 'Stop it, on every host, and restore again.');
  }
  if ((await database.connection.count()) === 0) return;
  throw new TailraceError(
    'target-not-empty',
    'This installation has connections already, and a restore never replaces them.',
    process.env.TAILRACE_DATABASE_URL
      ? 'Point TAILRACE_DATABASE_URL at an empty database.'
      : 'Move the files metadata.db* out of the home folder, or set TAILRACE_HOME to a new one.',
  );
}

/** What was under way at the backup may have been done since, and must not be done again. */
async function forgetWorkInHand(database: MetadataTransaction): Promise<string[]> {
  await database.worker.updateMany({ data: { holderId: null, once: false } });
  const cancelled = { state: 'cancelled', activeName: null, endedAt: new Date() };
  await database.workflowRun.updateMany({ where: { activeName: { not: null } }, data: cancelled });
  const applications = await database.application.findMany({ select: { name: true, directives: true } });
  // A target remembers the number of its last directive, and would pass over a new one that had the same.
  await database.application.updateMany({ data: { directives: {}, lastDirective: { increment: DIRECTIVE_LEAP } } });
  return applications.filter(({ directives }) => Object.keys(fromJson(directives)).length > 0).map(({ name }) => name);
}

function adoptKey(key: string): void {
  if (process.env.TAILRACE_SECRET_KEY) return;
  const file = keyFile();
  if (existsSync(file) && readFileSync(file, 'utf8').trim() !== key) renameSync(file, `${file}.before-${Date.now()}`);
  createOnce(file, `${key}\n`);
}
