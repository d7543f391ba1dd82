import type { Column, TableShape } from '@/server/changes/table';
import { type CatalogColumn, type CatalogTable, findTablesByOid } from '@/server/databases/postgres/catalog';
import type { SessionSet } from '@/server/databases/postgres/session';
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
  /** Read once for all tables. An entry serves only the table's first Relation, since a later one may follow DDL. */
  readonly #preloaded: Map<number, CatalogTable>;

  constructor(
    readonly sessions: SessionSet,
    readonly spec: SourceSpec,
    tables: CapturedTable[],
    catalog: CatalogTable[],
  ) {
    this.#captured = new Map(tables.map((table, handle) => [oidOf(table.tableId), { table, handle }]));
    this.#preloaded = new Map(catalog.map((table) => [table.oid, table]));
  }

  async resolve(relation: Relation): Promise<StreamedTable | undefined> {
    const captured = this.#captured.get(relation.oid);
    if (!captured) return undefined;
    const { table, handle } = captured;
    const catalog = await this.#catalogFor(relation);
    const columns = await this.#columnsOf(relation, catalog);
    const layout = {
      tableId: table.tableId,
      columns,
      identity: relation.identity,
      catalog: catalog && asOf(catalog, columns),
    };
    return { handle, since: BigInt(`0x${table.since}`), relation, ...buildShape(table, layout, this.spec.images) };
  }

  async #catalogFor(relation: Relation): Promise<CatalogTable | undefined> {
    const preloaded = this.#preloaded.get(relation.oid);
    this.#preloaded.delete(relation.oid);
    if (preloaded && relation.columns.every((column) => sameColumn(preloaded, column))) return preloaded;
    return (await findTablesByOid(await this.sessions.shared(), [relation.oid]))[0];
  }

  async #columnsOf({ columns }: Relation, catalog: CatalogTable | undefined): Promise<Column[]> {
    const today = findToday(columns, catalog?.columns ?? [], this.spec.publication === undefined);
    const known = columns.map((column) => catalog && sameColumn(catalog, column));
    if (known.every((column, at): column is CatalogColumn => column !== undefined && column === today[at]))
      return known;
    const resolve = await resolveTypes(await this.sessions.shared(), columns);
    return columns.map((column, at) => ({
      id: today[at]?.id ?? 0,
      name: column.name,
      nullable: today[at]?.nullable ?? true,
      ...resolve(column),
    }));
  }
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

function sameColumn(catalog: CatalogTable, { name, typeOid, modifier }: Relation['columns'][number]) {
  return catalog.columns.find(
    (known) => known.name === name && known.typeOid === typeOid && known.modifier === modifier,
  );
}
