'use client';

import { useMemo } from 'react';
import { CheckboxField, Select } from '@/components/fields';
import { TablePicker } from '@/components/table-picker';
import { qualifiedName, type TableName } from '@/server/changes/table';
import { DEFAULT_MAP } from '@/server/schemas/extraction-map';
import { TableIndex } from '@/server/schemas/table-pattern';
import { itemsOf } from '@/server/schemas/written-list';
import { type Settings, withSetting } from './settings';

export type GroupTable = TableName & { maps: string[] };
type Entry = { name: string; map?: string };

/** Which of a group's tables an application's settings choose, each with its map. */
export function useDeliveredTables(tables: GroupTable[], { tables: listed, exclude }: Settings) {
  return useMemo(() => {
    const entries = itemsOf<string | Entry>(listed ?? '*').map((entry): Entry =>
      typeof entry === 'string' ? { name: entry } : entry,
    );
    const { chosen } = new TableIndex(tables).select(entries, itemsOf(exclude));
    return {
      maps: new Map([...chosen].map(([table, { map = DEFAULT_MAP }]) => [qualifiedName(table), map])),
      follows: entries.some(({ name }) => name === '*'),
    };
  }, [tables, listed, exclude]);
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
  const { maps, follows } = useDeliveredTables(tables, values);
  const byName = useMemo(() => new Map(tables.map((table) => [qualifiedName(table), table])), [tables]);
  const write = (next: Map<string, string>, following: boolean) => {
    const entries = [...next].flatMap(([name, map]): (string | Entry)[] =>
      map !== DEFAULT_MAP ? [{ name, map }] : following ? [] : [name],
    );
    const exclude = following ? [...byName.keys()].filter((name) => !next.has(name)) : [];
    const listed = !following ? entries : entries.length > 0 ? ['*', ...entries] : undefined;
    onChange(withSetting(withSetting(values, 'tables', listed), 'exclude', exclude.length > 0 ? exclude : undefined));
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
