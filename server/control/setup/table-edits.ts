import { qualifiedName, type TableName } from '@/server/changes/table';
import { TailraceError } from '@/server/errors';
import { itemsOf } from '@/server/schemas/written-list';
import { isPattern, TableIndex } from '@/server/schemas/table-pattern';

type Entry = { name: string; maps?: object } & Record<string, unknown>;

/** A group's config as its user wrote it. */
export interface WrittenTables {
  tables?: unknown;
  exclude?: unknown;
}

export interface TableEdits {
  /** Entries to add, or keys to change in a table's entry. A key or a map that is null is removed. */
  tables?: Entry[];
  remove?: string[];
}

/** `base` with the keys of `patch`, less those that are null there. */
export function patched<Base extends object>(base: Base, patch: object = {}): Base {
  const removed = new Set(Object.entries(patch).flatMap(([key, value]) => (value === null ? key : [])));
  return Object.fromEntries(Object.entries({ ...base, ...patch }).filter(([key]) => !removed.has(key))) as Base;
}

/**
 * Changes single tables, and keeps the patterns. A table that a pattern chose gets an entry of its own, which starts
 * with the pattern's settings, or is excluded.
 */
export function editTables(written: WrittenTables, registered: TableName[], edits: TableEdits): WrittenTables {
  const index = new TableIndex(registered);
  const entries = itemsOf<string | Entry>(written.tables).map((entry) =>
    typeof entry === 'string' ? { name: entry } : entry,
  );
  const excluded = itemsOf<string>(written.exclude);
  const { chosen } = index.select(entries, excluded);
  const byKey = new Map(entries.toReversed().map((entry) => [index.spell(entry.name), entry]));
  const kept = new Map(entries.map(({ name }) => [index.spell(name), byKey.get(index.spell(name))!]));
  const exclude = new Map(excluded.map((text) => [index.spell(text), text]));

  for (const entry of edits.tables ?? []) {
    const key = index.spell(entry.name);
    const [table] = isPattern(key) ? [] : index.find(key);
    exclude.delete(key);
    const old = kept.get(key) ?? (table && chosen.get(table));
    const maps = patched(old?.maps ?? {}, entry.maps);
    kept.set(
      key,
      patched({ name: key, ...old }, { ...entry, name: key, maps: Object.keys(maps).length > 0 ? maps : null }),
    );
  }
  const patterns = entries.map(({ name }) => name).filter(isPattern);
  const byPattern = new Set(patterns.flatMap((pattern) => index.find(pattern)));
  for (const text of edits.remove ?? []) {
    const found = index.find(text);
    if (found.length === 0)
      throw new TailraceError('not-found', `${text} is not registered.`, 'It may have been removed already.');
    for (const table of found) {
      kept.delete(qualifiedName(table));
      if (byPattern.has(table)) exclude.set(qualifiedName(table), qualifiedName(table));
    }
  }
  return patched(written, {
    tables: [...kept.values()].map((entry) => (Object.keys(entry).length === 1 ? entry.name : entry)),
    exclude: exclude.size > 0 ? [...exclude.values()] : null,
  });
}
