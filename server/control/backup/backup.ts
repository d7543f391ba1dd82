import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import manifest from '@/package.json';
import { type Actor, authorize } from '@/server/control/actor';
import { audit } from '@/server/control/audit';
import { homeFolder } from '@/server/control/home';
import { metadata, type MetadataTransaction } from '@/server/control/metadata';
import { knownMigrations } from '@/server/control/metadata/migrations';
import { writeNewFile } from '@/server/control/new-file';
import { openSecret, secretKey } from '@/server/control/secrets';
import { TailraceError } from '@/server/errors';
import { archiveLines, type Part } from './archive';
import { delegateOf, metadataTables, toStored } from './tables';

const MIN_PASSWORD_LENGTH = 12;
const PAGE_ROWS = 2000;
export const LONG_TRANSACTION = { timeout: 3_600_000 };

/** Logins, charts, and what running processes say of themselves. */
const LEFT_OUT = ['Session', 'Host', 'WorkerSample', 'WorkerLogLine'];

export interface BackupSummary {
  file: string;
  /** By table. */
  rows: Record<string, number>;
}

/** Writes the metadata as of one moment, with the secret key, under a password. Workers go on meanwhile. */
export async function backUp(actor: Actor, file: string, password: string): Promise<BackupSummary> {
  authorize(actor, 'admin');
  if (password.length < MIN_PASSWORD_LENGTH) {
    const message = `A backup's password has at least ${MIN_PASSWORD_LENGTH} characters.`;
    throw new TailraceError('bad-config', message, 'Use a longer one: it guards every stored password.');
  }
  // A wrong TAILRACE_HOME must not give a backup of nothing.
  if (!process.env.TAILRACE_DATABASE_URL && !existsSync(join(homeFolder(), 'metadata.db'))) {
    const message = `There is no installation in ${homeFolder()}.`;
    throw new TailraceError(
      'not-found',
      message,
      'Set TAILRACE_HOME, or TAILRACE_DATABASE_URL, as the Listener has it.',
    );
  }
  const rows: BackupSummary['rows'] = {};
  await atOneMoment((database) => writeNewFile(file, archiveLines(partsOf(database, rows), password)));
  await audit(actor, 'backup', file);
  return { file, rows };
}

async function atOneMoment(work: (database: MetadataTransaction) => Promise<void>): Promise<void> {
  const database = await metadata();
  if (process.env.TAILRACE_DATABASE_URL)
    return database.$transaction(work, { ...LONG_TRANSACTION, isolationLevel: 'Serializable' });
  // On SQLite a transaction would hold off every writer, so a copy is read instead.
  const folder = join(homeFolder(), `backup-${randomUUID()}.tmp`);
  await mkdir(folder, { mode: 0o700 });
  try {
    await database.$executeRaw`VACUUM INTO ${join(folder, 'metadata.db')}`;
    const { openSqlite } = await import('@/server/control/metadata/sqlite');
    const copy = await openSqlite(join(folder, 'metadata.db'));
    await work(copy).finally(() => copy.$disconnect());
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

async function* partsOf(database: MetadataTransaction, counts: BackupSummary['rows']): AsyncGenerator<Part> {
  // With the wrong key, the backup would turn out useless on the day that it is needed.
  for (const { sealedUrl } of await database.connection.findMany()) openSecret(sealedUrl);
  const createdAt = new Date().toISOString();
  yield {
    kind: 'head',
    version: manifest.version,
    createdAt,
    migrations: knownMigrations(),
    secretKey: secretKey({ create: true }),
  };

  for (const table of metadataTables().filter(({ name }) => !LEFT_OUT.includes(name))) {
    const orderBy = table.key.map((field) => ({ [field]: 'asc' }));
    for (let skip = 0, more = true; more; skip += PAGE_ROWS) {
      const rows = await delegateOf(database, table).findMany({ orderBy, skip, take: PAGE_ROWS });
      counts[table.name] = skip + rows.length;
      more = rows.length === PAGE_ROWS;
      if (rows.length > 0) yield { kind: 'rows', table: table.name, rows: rows.map(toStored) };
    }
  }
  yield { kind: 'end' };
}
