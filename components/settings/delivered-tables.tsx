'use client';

import { useMemo } from 'react';
import { CheckboxField, Select } from '@/components/fields';
import { TablePicker } from '@/components/table-picker';
import { qualifiedName, type TableName } from '@/server/changes/table';
import { DEFAULT_MAP } from '@/server/schemas/extraction-map';
import { isPattern, TableIndex } from '@/server/schemas/table-pattern';
import { itemsOf } from '@/server/schemas/written-list';
import { type Settings, withSetting } from './settings';

export type GroupTable = TableName & { maps: string[] };
/** With the keys of its mapping, which choosing tables must never lose. */
type Entry = { name: string; map?: string };

const mappingIn = ({ name: _name, ...mapping }: Entry = { name: '' }) => mapping;
const written = (entry: Entry) => (Object.keys(entry).length > 1 ? entry : entry.name);

/** Which of a group's tables an application's settings choose, each with its map. */
export function useDeliveredTables(tables: GroupTable[], { tables: listed, exclude }: Settings) {
  return useMemo(() => {
    const entries = itemsOf<string | Entry>(listed ?? '*').map((entry): Entry =>
      typeof entry === 'string' ? { name: entry } : entry,
    );
    const { chosen } = new TableIndex(tables).select(entries, itemsOf(exclude));
    return {
      entries,
      maps: new Map([...chosen].map(([table, { map = DEFAULT_MAP }]) => [qualifiedName(table), map])),
      follows: entries.some(({ name }) => name === '*'),
    };
  }, [tables, listed, exclude]);
}

/** The `tables` and `exclude` that deliver just the tables in `maps`. One that is left out keeps its mapping. */
export function chooseTables(tables: GroupTable[], entries: Entry[], maps: Map<string, string>, following: boolean) {
  const index = new TableIndex(tables);
  const patterns = following ? entries.filter(({ name }) => isPattern(name)) : [];
  if (following && patterns.every(({ name }) => name !== '*')) patterns.push({ name: '*' });
  const [before, inherited] = [index.select(entries).chosen, index.select(patterns).chosen];
  const [listed, exclude] = [patterns.map(written), [] as string[]];
  for (const table of tables) {
    const name = qualifiedName(table);
    const { map: old = DEFAULT_MAP, ...others } = mappingIn(before.get(table) ?? inherited.get(table));
    const map = maps.get(name) ?? old;
    const mapping = { ...others, ...(map !== DEFAULT_MAP && { map }) };
    const special = JSON.stringify(mapping) !== JSON.stringify(mappingIn(inherited.get(table)));
    if (special || (!following && maps.has(name))) listed.push(written({ name, ...mapping }));
    if (!maps.has(name) && (special || following)) exclude.push(name);
  }
  return { listed, exclude };
}

export function DeliveredTables({
  tables,
  values,
  onChange,
}: {
  tables: GroupTable[];
  values: Settings;
  onChange: (values: Settings) => void;
}) {
  const { entries, maps, follows } = useDeliveredTables(tables, values);
  const byName = useMemo(() => new Map(tables.map((table) => [qualifiedName(table), table])), [tables]);
  const write = (next: Map<string, string>, following: boolean) => {
    const { listed, exclude } = chooseTables(tables, entries, next, following);
    const chosen = withSetting(values, 'tables', listed.length === 1 && listed[0] === '*' ? undefined : listed);
    onChange(withSetting(chosen, 'exclude', exclude.length > 0 ? exclude : undefined));
  };
  return (
    <div className="space-y-3">
      <TablePicker
        tables={[...byName.keys()]}
        chosen={new Set(maps.keys())}
        onChange={(chosen) => write(new Map([...chosen].map((name) => [name, maps.get(name) ?? DEFAULT_MAP])), follows)}
        extra={(name) =>
          byName.get(name)!.maps.length > 1 && (
            <Select
              aria-label={`Map of ${name}`}
              className="w-40 text-xs *:[select]:h-7"
              value={maps.get(name)}
              options={byName.get(name)!.maps.map((map) => ({ value: map, label: `Map: ${map}` }))}
              onChange={({ target }) => write(new Map(maps).set(name, target.value), follows)}
            />
          )
        }
      />
      <CheckboxField
        label="Also deliver tables that join the group later"
        checked={follows}
        onChange={({ target }) => write(maps, target.checked)}
      />
    </div>
  );
}
