import { OWN_TABLE_PREFIX, qualifiedName, type TableName } from '@/server/changes/table';
import {
  type Counter,
  furthest,
  type Inventory,
  type Item,
  openInventory,
} from '@/server/databases/inventory/inventory';
import { compileMapping, type CompiledMapping } from '@/server/mapping/extraction-map';
import type { ExtractedTable, ExtractSpec } from '@/server/pipeline/specs';
import type { AdvancedCounter, Cutover, Leftover } from '@/server/schemas/verification';
import { usingSource } from '@/server/sources';
import { usingDatabase } from '@/server/targets/reading';

/** A source table, and where it goes. */
export interface Placement {
  table: ExtractedTable;
  mapping: CompiledMapping;
  target: TableName;
}

export function readPlacements({ tables, target }: ExtractSpec): Promise<Placement[]> {
  return usingDatabase(target, async (database) =>
    tables.map((table) => {
      const mapping = compileMapping(table.shape, table);
      return { table, mapping, target: database.tables.nameOf(mapping.shape) };
    }),
  );
}

/** Advances the target's counters past every value that the source has given out, and lists what the target lacks. */
export async function handOver(spec: ExtractSpec): Promise<Omit<Cutover, 'reverse'>> {
  const places = new Places(await readPlacements(spec));
  const [source, target] = [await openInventory(spec.source.url), (await openInventory(spec.target.url))!];
  try {
    const originals = (await source?.counters(places.sourceSchemas)) ?? [];
    const { counters, unmatched } = await advanceCounters(places, originals, target);
    const items = source ? await source.items(places.sourceSchemas) : await tablesOf(spec, places);
    const notCarried = [
      ...missingItems(places, items, await target.items(places.targetSchemas)),
      ...unmatched.map(({ kind, next, ...name }) => ({
        kind,
        name: qualifiedName(name) + (next === undefined ? '' : `, next value ${next}`),
      })),
      ...(source
        ? []
        : [{ kind: 'not examined', name: "the source's sequences, indexes, constraints, views and code" }]),
    ];
    return {
      counters,
      notCarried: notCarried.sort((a, b) => a.kind.localeCompare(b.kind) || a.name.localeCompare(b.name)),
    };
  } finally {
    await Promise.all([source?.close(), target.close()]);
  }
}

/** Translates the source's names into the target's. */
class Places {
  readonly sourceSchemas: string[];
  readonly targetSchemas: string[];
  readonly #tables: Map<string, Placement>;
  readonly #schemas: Map<string, string>;
  readonly #targets: Set<string>;

  constructor(placements: Placement[]) {
    this.#tables = new Map(placements.map((placement) => [qualifiedName(placement.table.shape), placement]));
    this.#schemas = new Map(placements.map(({ table, target }) => [table.shape.schema, target.schema]));
    this.#targets = new Set(placements.map(({ target }) => qualifiedName(target)));
    this.sourceSchemas = [...this.#schemas.keys()];
    this.targetSchemas = [...new Set(placements.map(({ target }) => target.schema))];
  }

  table(name: TableName): Placement | undefined {
    return this.#tables.get(qualifiedName(name));
  }

  isDelivered(target: TableName): boolean {
    return this.#targets.has(qualifiedName(target));
  }

  /** For what is not a table, and so keeps its name. */
  beside({ schema, name }: TableName): TableName {
    return { schema: this.#schemas.get(schema)!, name };
  }

  column({ table, mapping }: Placement, name: string): string {
    const at = table.shape.columns.findIndex((column) => column.name === name);
    const id = table.shape.columns[at]?.id;
    const renamed = mapping.unchanged
      ? mapping.shape.columns[at]
      : id && mapping.shape.columns.find((column) => column.id === id);
    return renamed ? renamed.name : name;
  }
}

async function advanceCounters(places: Places, originals: Counter[], target: Inventory) {
  const columnKey = (table: TableName, column: string) => JSON.stringify([table.schema, table.name, column]);
  const keysInTarget = (counter: Counter) => [
    ...(counter.kind === 'sequence' ? [qualifiedName(places.beside(counter))] : []),
    ...counter.columns.flatMap(({ table, column }) => {
      const placement = places.table(table);
      return placement ? [columnKey(placement.target, places.column(placement, column))] : [];
    }),
  ];
  const byKey = new Map(originals.flatMap((counter) => keysInTarget(counter).map((key) => [key, counter])));
  const unmatched = new Set(
    originals.filter(({ columns }) => columns.length === 0 || columns.some(({ table }) => places.table(table))),
  );
  const counters: AdvancedCounter[] = [];
  for (const own of await target.counters(places.targetSchemas)) {
    const counter = { ...own, columns: own.columns.filter(({ table }) => places.isDelivered(table)) };
    // One that fills only other tables is the target's own business.
    if (counter.columns.length === 0 && own.columns.length > 0) continue;
    const keys = [qualifiedName(counter), ...counter.columns.map(({ table, column }) => columnKey(table, column))];
    const twins = keys.flatMap((key) => byKey.get(key) ?? []);
    if (twins.length === 0 && counter.columns.length === 0) continue;
    const used = await target.furthestUsed(counter);
    const candidates = [
      counter.next,
      used === undefined ? undefined : used + counter.step,
      ...twins.map(({ next }) => next),
    ];
    const next = furthest(counter, candidates);
    if (next === undefined) continue;
    if (next !== counter.next) await target.setNext(counter, next);
    counters.push({ name: qualifiedName(counter), next: String(next) });
    // If neither its position nor any row says how far it has come, it is as good as left behind.
    for (const twin of twins) if (twin.next !== undefined || counter.columns.length > 0) unmatched.delete(twin);
  }
  return { counters, unmatched: [...unmatched] };
}

function missingItems(places: Places, wanted: Item[], present: Item[]): Leftover[] {
  const keyOf = ({ kind, schema, table, name }: Item) => JSON.stringify([kind, schema, table, name]);
  const presentKeys = new Set(present.map(keyOf));
  const isMissing = (item: Item) => {
    const { kind, schema, table, name } = item;
    if (kind === 'table') return !places.table(item) && !name.startsWith(OWN_TABLE_PREFIX);
    if (table === null) return !presentKeys.has(keyOf({ ...item, ...places.beside(item) }));
    const placement = places.table({ schema, name: table });
    if (!placement) return false;
    const { target } = placement;
    const ownName = ['column', 'default', 'NOT NULL'].includes(kind) ? places.column(placement, name) : name;
    return !presentKeys.has(keyOf({ kind, schema: target.schema, table: target.name, name: ownName }));
  };
  return wanted.filter(isMissing).map(({ kind, schema, table, name }) => ({
    kind,
    name: table === null ? qualifiedName({ schema, name }) : `${qualifiedName({ schema, name: table })}.${name}`,
  }));
}

async function tablesOf(spec: ExtractSpec, { sourceSchemas }: Places): Promise<Item[]> {
  return (await usingSource(spec.source, (source) => source.listTables()))
    .filter(({ schema, byPattern }) => byPattern && sourceSchemas.includes(schema))
    .map(({ schema, name }) => ({ kind: 'table', schema, table: null, name }));
}
