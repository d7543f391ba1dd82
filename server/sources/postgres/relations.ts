import { setTimeout as sleep } from 'node:timers/promises';
import type { Column, TableShape } from '@/server/changes/table';
import { type CatalogColumn, type CatalogTable, findTablesByOid } from '@/server/databases/postgres/catalog';
import type { PostgresSession, SessionSet } from '@/server/databases/postgres/session';
import { resolveTypes, type TypeReference } from '@/server/databases/postgres/types';
import type { CapturedTable, SourceSpec } from '@/server/sources/source';
import { buildShape, oidOf } from './shapes';

export interface Relation {
  oid: number;
  /** The columns that old rows carry. */
  identity: string[] | 'full';
  columns: (TypeReference & { name: string })[];
}

/** A captured table as the stream describes it at present. */
export interface StreamedTable {
  handle: number;
  /** The LSN at or before which its commits are left out. */
  since: bigint;
  relation: Relation;
  shape: TableShape;
  /** Which of the relation's columns the shape keeps. */
  kept: number[];
  /** Whether the shape is in the blocks yet. */
  announced?: boolean;
  /** Whether a partition logs less of its old rows than the table claims. */
  narrowed?: boolean;
}

const IDENTITY_FULL = 0x66;
/** The standby that a commit waits for could be this very stream. */
const VISIBLE_WITHIN_MS = 10_000;
const VISIBLE_POLL_MS = 20;
/** About this many more tables double the cost of reading one. Once single reads have cost as much, all are read at once. */
const TABLES_PER_READ = 20;

/** Parses the body of a Relation message. */
export function parseRelation(bytes: Buffer, start: number): Relation {
  let at = start + 4;
  const text = () => bytes.toString('utf8', at, (at = bytes.indexOf(0, at) + 1) - 1);
  text(); // The schema and the name: tables are followed by oid.
  text();
  const full = bytes[at] === IDENTITY_FULL;
  const count = bytes.readUInt16BE(at + 1);
  at += 3;
  const identity: string[] = [];
  const columns = Array.from({ length: count }, () => {
    const inIdentity = (bytes[at++]! & 1) === 1;
    const name = text();
    if (inIdentity) identity.push(name);
    at += 8;
    return { name, typeOid: bytes.readUInt32BE(at - 8), modifier: bytes.readInt32BE(at - 4) };
  });
  return { oid: bytes.readUInt32BE(start), identity: full ? 'full' : identity, columns };
}

/** Turns Relation messages into shapes. Names and types come from the stream; the catalogue adds only what it omits. */
export class RelationResolver {
  readonly #captured: Map<number, { table: CapturedTable; handle: number }>;
  /** Every table's entry, which is new enough for the transactions before `xmin`. A later one may follow DDL. */
  #preloaded?: { xmin: number; byOid: Map<number, CatalogTable> };
  #singleReads = 0;

  constructor(
    readonly sessions: SessionSet,
    readonly spec: SourceSpec,
    tables: CapturedTable[],
  ) {
    this.#captured = new Map(tables.map((table, handle) => [oidOf(table.tableId), { table, handle }]));
  }

  /** `xid` is that of the transaction in which the Relation comes. */
  async resolve(relation: Relation, xid: number): Promise<StreamedTable | undefined> {
    const captured = this.#captured.get(relation.oid);
    if (!captured) return undefined;
    const { table, handle } = captured;
    const { catalog, columns } = await this.#match(relation, xid);
    const layout = {
      tableId: table.tableId,
      columns,
      identity: relation.identity,
      catalog: catalog && asOf(catalog, columns),
    };
    return { handle, since: BigInt(`0x${table.since}`), relation, ...buildShape(table, layout, this.spec.images) };
  }

  async #match({ oid, columns }: Relation, xid: number): Promise<{ catalog?: CatalogTable; columns: Column[] }> {
    const session = await this.sessions.shared();
    const { catalog, current } = await this.#readCatalog(session, oid, xid);
    // Only a catalogue that is at least as new as the Relation can tell its columns by their order.
    const today = findToday(columns, catalog?.columns ?? [], current && this.spec.publication === undefined);
    if (today.every((column, at): column is CatalogColumn => isUnchanged(column, columns[at]!))) {
      return { catalog, columns: today };
    }
    const resolve = await resolveTypes(session, columns);
    return {
      catalog,
      columns: columns.map((column, at) => ({
        id: today[at]?.id ?? 0,
        name: column.name,
        nullable: today[at]?.nullable ?? true,
        ...resolve(column),
      })),
    };
  }

  /** `current` says that the entry shows all DDL up to and including that of the transaction. */
  async #readCatalog(session: PostgresSession, oid: number, xid: number) {
    // Transaction ids wrap at 32 bits.
    if (this.#preloaded && ((xid - this.#preloaded.xmin) | 0) < 0) {
      return { catalog: this.#preloaded.byOid.get(oid), current: true };
    }
    this.#preloaded = undefined;
    const current = await awaitDdlVisible(session, oid, xid);
    if (++this.#singleReads < Math.max(TABLES_PER_READ, this.#captured.size / TABLES_PER_READ)) {
      return { catalog: (await findTablesByOid(session, [oid]))[0], current };
    }
    const { xmin } = await session.queryOne<{ xmin: string }>(
      'SELECT pg_snapshot_xmin(pg_current_snapshot())::xid::text AS xmin',
    );
    const all = await findTablesByOid(session, [...this.#captured.keys()]);
    this.#preloaded = { xmin: Number(xmin), byOid: new Map(all.map((table) => [table.oid, table])) };
    this.#singleReads = 0;
    return { catalog: this.#preloaded.byOid.get(oid), current };
  }
}

/** A commit is streamed before other sessions see it, and long before if it waits for a standby. DDL keeps its lock till then. */
async function awaitDdlVisible(session: PostgresSession, oid: number, xid: number): Promise<boolean> {
  const altering = `
    SELECT FROM pg_locks WHERE granted GROUP BY virtualtransaction
    HAVING bool_or(transactionid = $1::text::xid) AND bool_or(relation = $2::oid AND mode = 'AccessExclusiveLock')`;
  for (const deadline = Date.now() + VISIBLE_WITHIN_MS; Date.now() < deadline; await sleep(VISIBLE_POLL_MS)) {
    if ((await session.execute(altering, [String(xid), oid])) === 0) return true;
  }
  return false;
}

/**
 * What each of a Relation's columns is today, though DDL may have followed it. They come in the order of their numbers,
 * so if the publication is `complete`, the column with the next number is the next one, whatever it is called now.
 */
function findToday(
  columns: { name: string }[],
  catalog: CatalogColumn[],
  complete: boolean,
): (CatalogColumn | undefined)[] {
  const byId = new Map(catalog.map((column) => [column.id, column]));
  const byName = new Map(catalog.map((column) => [column.name, column]));
  let [lastId, adjacent] = [0, complete];
  return columns.map(({ name }) => {
    const next = adjacent ? byId.get(lastId + 1) : undefined;
    const found = next && !next.generated ? next : byName.get(name);
    const inOrder = found && found.id > lastId ? found : undefined;
    [lastId, adjacent] = [inOrder?.id ?? lastId, complete && inOrder !== undefined];
    return inOrder;
  });
}

/** Today's keys, by the names that their columns had. */
function asOf(catalog: CatalogTable, columns: Column[]): CatalogTable {
  const formerName = (name: string) => {
    const { id } = catalog.columns.find((column) => column.name === name)!;
    return columns.find((column) => column.id === id)?.name ?? name;
  };
  return {
    ...catalog,
    primaryKey: catalog.primaryKey.map(formerName),
    identityIndex: catalog.identityIndex.map(formerName),
  };
}

function isUnchanged(today: CatalogColumn | undefined, { name, typeOid, modifier }: Relation['columns'][number]) {
  return today?.name === name && today.typeOid === typeOid && today.modifier === modifier;
}
