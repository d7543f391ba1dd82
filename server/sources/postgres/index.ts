import type { ChangeStream } from '@/server/changes/change-stream';
import type { TableName, TableShape } from '@/server/changes/table';
import type { Checkpoint, Position } from '@/server/changes/token';
import type { Check } from '@/server/checks';
import { quoteName } from '@/server/databases/postgres/quoting';
import { instanceOf, SessionSet } from '@/server/databases/postgres/session';
import type { Footprint, FootprintRequest } from '@/server/sources/footprint';
import type {
  Notify,
  Snapshot,
  Source,
  SourceHealth,
  SourceSpec,
  StreamOptions,
  TableSelection,
} from '@/server/sources/source';
import { checkFailover, FAILOVER_SLOTS_FROM, readStandbys } from './failover';
import { readFootprints } from './footprints';
import { checkpointBefore, identifySystem, parseLsn, parseRestart, positionBefore, writeMarker } from './positions';
import {
  awaitEarlierWriters,
  publicationName,
  publish,
  readPublication,
  serverVersion,
  setFullIdentity,
  unpublish,
} from './publication';
import { checkServer, checkVersion, readServerFacts } from './server-checks';
import { requireTables, shapeFromCatalog } from './shapes';
import { createSlot, dropSlot, readSlot, requireSameHistory, requireSlot, slotHealth, slotName } from './slot';
import { openSnapshot } from './snapshot';
import { PostgresStream } from './stream';
import { checkTables } from './table-checks';

export class PostgresSource implements Source {
  readonly #spec: SourceSpec;
  readonly #sessions: SessionSet;

  constructor(spec: SourceSpec) {
    this.#spec = spec;
    // Type names and reg* values come out with their schemas.
    this.#sessions = new SessionSet(spec.url, { search_path: 'pg_catalog' });
  }

  async instance(): Promise<string> {
    return instanceOf(await this.#sessions.shared());
  }

  async listTables(): Promise<(TableName & { byPattern: boolean })[]> {
    return (await this.#sessions.shared()).query(`
      SELECT nspname AS schema, relname AS name,
             relkind IN ('r', 'p') AND NOT relispartition AND NOT EXISTS (
               SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e') AS "byPattern"
      FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
      WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname !~ '^pg_' AND nspname <> 'information_schema'
      ORDER BY 1, 2`);
  }

  async check(selections: TableSelection[], newReaders: number): Promise<Check[]> {
    const session = await this.#sessions.shared();
    const facts = await readServerFacts(session);
    const version = checkVersion(facts);
    if (version.result === 'failed') return [version];
    const publication = await readPublication(session, this.#spec);
    const tables = await requireTables(session, selections);
    return [
      version,
      ...(await checkServer(this.#sessions, facts, publication, newReaders)),
      checkFailover(await readStandbys(session)),
      ...checkTables(
        tables.map((table, at) => [selections[at]!, table]),
        { user: facts.user, publication },
      ),
    ];
  }

  async describe(selections: TableSelection[]): Promise<TableShape[]> {
    const session = await this.#sessions.shared();
    const publication = await readPublication(session, this.#spec);
    const tables = await requireTables(session, selections);
    return tables.map((table, at) => shapeFromCatalog(selections[at]!, table, publication, this.#spec.images));
  }

  async footprints(tables: FootprintRequest[]): Promise<(Footprint | undefined)[]> {
    return readFootprints(await this.#sessions.shared(), tables);
  }

  async addTables(selections: TableSelection[], notify: Notify): Promise<Checkpoint> {
    const session = await this.#sessions.shared();
    const publication = await readPublication(session, this.#spec);
    const tables = await requireTables(session, selections);
    for (const [at, table] of tables.entries()) {
      if (selections[at]!.replicaIdentity === 'full') await setFullIdentity(session, table, notify);
    }
    if (publication.managed) await publish(session, publication, tables, notify);
    await awaitEarlierWriters(session, publication, tables, notify);
    const server = await this.#sessions.using({ replication: true }, identifySystem);
    return checkpointBefore(await writeMarker(session), server);
  }

  async removeTables(tables: TableName[]): Promise<void> {
    const session = await this.#sessions.shared();
    const publication = await readPublication(session, this.#spec);
    if (publication.managed) await unpublish(session, publication, tables);
  }

  async createReader(readerId: string, notify: Notify): Promise<Checkpoint> {
    const session = await this.#sessions.shared();
    const name = slotName(readerId);
    const existing = (await readSlot(session, name))?.confirmedLsn;
    const failover = (await serverVersion(session)) >= FAILOVER_SLOTS_FROM ? ', FAILOVER true' : '';
    return this.#sessions.using({ replication: true }, async (replication) => {
      const server = await identifySystem(replication);
      if (existing) return checkpointBefore(parseLsn(existing), server);
      const clause = `${name} LOGICAL pgoutput (SNAPSHOT 'nothing'${failover})`;
      return checkpointBefore((await createSlot(this.#sessions, replication, clause, notify)).lsn, server);
    });
  }

  async verifyReader(readerId: string, origin: Checkpoint): Promise<void> {
    await this.#sessions.using({ replication: true }, async (replication) =>
      requireSameHistory(replication, await identifySystem(replication), parseRestart(origin.restart)),
    );
    const name = slotName(readerId);
    requireSlot(name, await readSlot(await this.#sessions.shared(), name));
  }

  async readerHealth(readerId: string): Promise<SourceHealth> {
    return slotHealth(await this.#sessions.shared(), slotName(readerId));
  }

  async dropReader(readerId: string): Promise<void> {
    await dropSlot(await this.#sessions.shared(), slotName(readerId));
  }

  async dropCapture(): Promise<void> {
    if (this.#spec.publication !== undefined) return;
    await (
      await this.#sessions.shared()
    ).execute(`DROP PUBLICATION IF EXISTS ${quoteName(publicationName(this.#spec))}`);
  }

  async currentPosition(): Promise<Position> {
    return positionBefore(await writeMarker(await this.#sessions.shared()));
  }

  stream(options: StreamOptions): ChangeStream {
    return new PostgresStream(this.#sessions, this.#spec, options);
  }

  snapshot(tables: TableSelection[], lanes: number, notify: Notify): Promise<Snapshot> {
    return openSnapshot(this.#sessions, this.#spec, tables, lanes, notify);
  }

  close(): Promise<void> {
    return this.#sessions.close();
  }
}
