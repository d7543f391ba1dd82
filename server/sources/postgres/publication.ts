import { setTimeout as sleep } from 'node:timers/promises';
import type { TableName } from '@/server/changes/table';
import { type CatalogTable, findTables, identityOf } from '@/server/databases/postgres/catalog';
import { hasSqlState } from '@/server/databases/postgres/errors';
import { quoteName, quoteTable } from '@/server/databases/postgres/quoting';
import type { PostgresSession } from '@/server/databases/postgres/session';
import type { Notify, SourceSpec } from '@/server/sources/source';

export interface Membership {
  /** Changes when the table leaves the publication and joins again. */
  id: number;
  columns: string[];
  hasColumnList: boolean;
  rowFilter: string | null;
}

export interface Publication {
  name: string;
  /** Tailrace makes and changes it. Otherwise it is a DBA's. */
  managed: boolean;
  exists: boolean;
  allOperations: boolean;
  viaRoot: boolean;
  generatedColumns: boolean;
  /** Whether the server fails updates when the replica identity has a generated column that is not published. */
  refusesUnpublishedIdentity: boolean;
  /** By table oid. */
  members: Map<number, Membership>;
}

const PUBLISHES_GENERATED_FROM = 180000;
const LOCK_NOT_AVAILABLE = '55P03';
const POLL_MS = 200;

export function publicationName(spec: SourceSpec): string {
  return spec.publication ?? `tailrace_${spec.captureId}`;
}

export async function serverVersion(session: PostgresSession): Promise<number> {
  return (await session.queryOne<{ version: number }>(`SELECT current_setting('server_version_num')::int AS version`))
    .version;
}

/** A managed publication that does not exist yet is described as it will be. */
export async function readPublication(session: PostgresSession, spec: SourceSpec): Promise<Publication> {
  const name = publicationName(spec);
  const [row] = await session.query<Pick<Publication, 'allOperations' | 'viaRoot' | 'generatedColumns'>>(
    `SELECT pubinsert AND pubupdate AND pubdelete AND pubtruncate AS "allOperations", pubviaroot AS "viaRoot",
            coalesce(to_jsonb(p) ->> 'pubgencols' = 's', false) AS "generatedColumns"
     FROM pg_publication p WHERE pubname = $1`,
    [name],
  );
  const members = await session.query<Membership & { oid: number }>(
    `SELECT c.oid, coalesce(r.oid, s.oid, p.oid) AS id, to_json(t.attnames) AS columns, r.prattrs IS NOT NULL AS "hasColumnList",
            t.rowfilter AS "rowFilter"
     FROM pg_publication_tables t JOIN pg_publication p USING (pubname)
     JOIN pg_namespace n ON n.nspname = t.schemaname JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = t.tablename
     LEFT JOIN pg_publication_rel r ON r.prpubid = p.oid AND r.prrelid = c.oid
     LEFT JOIN pg_publication_namespace s ON s.pnpubid = p.oid AND s.pnnspid = n.oid WHERE pubname = $1`,
    [name],
  );
  const knowsGenerated = (await serverVersion(session)) >= PUBLISHES_GENERATED_FROM;
  return {
    name,
    refusesUnpublishedIdentity: knowsGenerated,
    managed: spec.publication === undefined,
    exists: row !== undefined,
    members: new Map(members.map((member) => [member.oid, member])),
    ...(row ?? {
      allOperations: true,
      viaRoot: true,
      generatedColumns: knowsGenerated,
    }),
  };
}

export function publicationOptions({ generatedColumns }: Publication): string {
  return `publish_via_partition_root = true${generatedColumns ? ', publish_generated_columns = stored' : ''}`;
}

/** The table and those of its partitions that `replicaIdentity: full` has yet to change. */
export function lackingFullIdentity(table: CatalogTable): TableName[] {
  return [...(table.partitioned ? [table] : []), ...table.leaves].filter((part) => identityOf(part) !== 'full');
}

export async function setFullIdentity(session: PostgresSession, table: CatalogTable, notify: Notify): Promise<void> {
  for (const part of lackingFullIdentity(table)) {
    await alterWithoutQueueing(session, `ALTER TABLE ${quoteTable(part)} REPLICA IDENTITY FULL`, notify);
  }
}

export async function publish(
  session: PostgresSession,
  publication: Publication,
  tables: CatalogTable[],
  notify: Notify,
): Promise<void> {
  const name = quoteName(publication.name);
  const options = publicationOptions(publication);
  if (!publication.exists) await session.execute(`CREATE PUBLICATION ${name} WITH (${options})`);
  await alterMembers(
    session,
    `${name} ADD`,
    tables.filter(({ oid }) => !publication.members.has(oid)),
    notify,
  );
}

export async function unpublish(session: PostgresSession, publication: Publication, names: TableName[]): Promise<void> {
  const tables = (await findTables(session, names)).flatMap((table) =>
    table && publication.members.has(table.oid) ? [table] : [],
  );
  await alterMembers(session, `${quoteName(publication.name)} DROP`, tables, () => undefined);
}

/** Each table takes a slot in the server's lock table until its statement commits. */
const TABLES_PER_STATEMENT = 500;

async function alterMembers(session: PostgresSession, action: string, tables: TableName[], notify: Notify) {
  for (let at = 0; at < tables.length; at += TABLES_PER_STATEMENT) {
    const list = tables.slice(at, at + TABLES_PER_STATEMENT).map((table) => `ONLY ${quoteTable(table)}`);
    await alterWithoutQueueing(session, `ALTER PUBLICATION ${action} TABLE ${list.join(', ')}`, notify);
  }
}

/**
 * A statement that waits for a lock makes the application's statements wait behind it, so it gives up and tries again.
 * The timeout is just long enough for the server to cancel an autovacuum in its way.
 */
async function alterWithoutQueueing(session: PostgresSession, sql: string, notify: Notify): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    try {
      await session.execute(`SET LOCAL lock_timeout = ${attempt % 10 === 0 ? 1500 : 100}; ${sql}`);
      return;
    } catch (error) {
      if (!hasSqlState(error, LOCK_NOT_AVAILABLE)) throw error;
      notify(`a moment when no transaction locks the table, to run: ${sql.slice(0, 160)}`);
      await sleep(1000);
    }
  }
}

/** Changes made before a table was published are not sent, so their transactions must end before capture begins. */
export async function awaitEarlierWriters(
  session: PostgresSession,
  publication: Publication,
  tables: CatalogTable[],
  notify: Notify,
): Promise<void> {
  const oids = tables.flatMap(({ oid, leaves }) => [oid, ...leaves.map((leaf) => leaf.oid)]);
  const writers = () =>
    session.query<{ id: string; pid: number | null }>(
      `SELECT DISTINCT virtualtransaction AS id, pid FROM pg_locks
       WHERE relation = ANY ($1::oid[]) AND mode = 'RowExclusiveLock' AND granted
         AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
         AND (pid IS NULL OR pid NOT IN (SELECT pid FROM pg_stat_activity WHERE backend_type = 'autovacuum worker'))`,
      [oids],
    );
  let waiting = await writers();
  if (waiting.length === 0) return;
  for (let poll = 0; waiting.length > 0; poll++) {
    if (poll >= 5) notify(`transactions that write to the new tables to end (${describeProcesses(waiting)})`);
    await sleep(POLL_MS);
    const open = new Set((await writers()).map(({ id }) => id));
    waiting = waiting.filter(({ id }) => open.has(id));
  }
  // Servers from before May 2025 can go on treating a table as unpublished after decoding such a transaction.
  if (publication.managed) {
    await session.execute(`ALTER PUBLICATION ${quoteName(publication.name)} SET (${publicationOptions(publication)})`);
  }
}

export function describeProcesses(transactions: { pid: number | null }[]): string {
  return transactions.map(({ pid }) => (pid === null ? 'a prepared transaction' : `pid ${pid}`)).join(', ');
}
