import { join } from 'node:path';
import { homeFolder } from '@/server/control/home';
import { codeOf, messageOf } from '@/server/errors';
import type { Prisma, PrismaClient } from './generated/sqlite/client';
import type { LightReader } from './light-reader';

/** In a `data` or `where`, the SQL NULL of a nullable Json column. It reads back as `null`. */
export { DbNull } from '@prisma/client/runtime/client';
export type {
  Alert,
  AlertNotice,
  ApiToken,
  Application,
  AuditRecord,
  Connection,
  ExtractionMap,
  Group,
  Host,
  LogFile,
  Prisma,
  Registration,
  RegistrationVersion,
  TokenHistory,
  User,
  Verification,
  Worker,
  WorkerSample,
  Workflow,
  WorkflowRun,
} from './generated/sqlite/client';

/** Typed as SQLite's client, whose features PostgreSQL's all has. */
export type Metadata = PrismaClient;
/** A statement that fails spoils its whole transaction. On SQLite, a transaction holds off every other writer. */
export type MetadataTransaction = Prisma.TransactionClient;

// Next bundles this module more than once, and all copies must share one client.
const shared = globalThis as { tailraceMetadata?: Map<string, Promise<Metadata>> };
const clients = (shared.tailraceMetadata ??= new Map<string, Promise<Metadata>>());

const sqliteFile = () => join(homeFolder(), 'metadata.db');

/** This process's client of the metadata database, which is created and migrated first if need be. */
export async function metadata(): Promise<Metadata> {
  const url = process.env.TAILRACE_DATABASE_URL;
  const place = url || sqliteFile();
  let client = clients.get(place);
  if (!client) {
    client = url
      ? import('./postgresql').then(({ openPostgresql }) => openPostgresql(url))
      : import('./sqlite').then(({ openSqlite }) => openSqlite(place));
    clients.set(place, client);
    client.catch(() => clients.delete(place));
  }
  return client;
}

let lightReader: Promise<LightReader> | undefined;

/** For a loop that polls. Its `sql` is constant, and the same in both databases. */
export async function poll<Row>(sql: string): Promise<Row[]> {
  const url = process.env.TAILRACE_DATABASE_URL;
  lightReader ??= metadata()
    .then(() => import('./light-reader'))
    .then(({ readPostgresql, readSqlite }) => (url ? readPostgresql(url) : readSqlite(sqliteFile())));
  const reader = await lightReader.catch((error: unknown) => {
    lightReader = undefined;
    throw error;
  });
  return (await reader.query(sql)) as Row[];
}

export async function closeMetadata(): Promise<void> {
  // Not waited for, since its query may be waiting for a database that hangs.
  void lightReader?.then((reader) => reader.close()).catch(() => undefined);
  lightReader = undefined;
  const open = [...clients.values()];
  clients.clear();
  await Promise.allSettled(open.map(async (client) => (await client).$disconnect()));
}

/** Whether a query failed because the database is away or locked: Prisma's P1 codes, its pool's and a lost socket. */
export function isOutage(error: unknown): boolean {
  return /^(P1\d{3}|P2024|P2037)$/.test(codeOf(error) ?? '') || /^Connection terminated/.test(messageOf(error));
}

/** Whether a write broke a unique key. */
export const isDuplicate = (error: unknown) => codeOf(error) === 'P2002';

/** Typed data for a Json column. Prisma's own type refuses interfaces and optional fields. */
export function toJson(value: object): Prisma.InputJsonValue {
  return value;
}

/** What `toJson` stored. PostgreSQL does not keep the order of keys. */
export function fromJson<T>(value: Prisma.JsonValue): T {
  return value as T;
}
