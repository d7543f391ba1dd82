import type { MappingDetail } from '@/server/control/mappings/views';
import type { ColumnSettings, MappingConfig } from '@/server/schemas/mapping';
import { findColumn } from '@/server/schemas/table-pattern';

export type InputColumn = MappingDetail['maps'][string][number];

/** A mapping while it is edited. A computed column's name may be empty or repeated for a while, so those are a list. */
export interface Draft extends Omit<MappingConfig, 'columns'> {
  /** By the name of the source's column. */
  own: Map<string, ColumnSettings>;
  /** Each has its `name`. */
  computed: ColumnSettings[];
}

export function draftOf({ columns = {}, ...others }: MappingConfig, inputs: InputColumn[]): Draft {
  const draft: Draft = { ...others, own: new Map(), computed: [] };
  for (const [typed, settings] of Object.entries(columns)) {
    const name = findColumn(inputs, typed)?.name;
    if (name === undefined && settings.value !== undefined) draft.computed.push({ name: typed, ...settings });
    else draft.own.set(name ?? typed, settings);
  }
  return draft;
}

function filled<Settings extends object>(settings: Settings): Settings {
  const isSet = (value: unknown) => value !== undefined && value !== false && !/^\s*$/.test(value as string);
  return Object.fromEntries(Object.entries(settings).filter(([, value]) => isSet(value))) as Settings;
}

/** Without what is empty, or has no effect. */
export function mappingOf({ own, computed, style, ...others }: Draft): MappingConfig {
  const settled = ({ keepFirst, keepLast, ...settings }: ColumnSettings) =>
    settings.drop
      ? { drop: true }
      : filled({ ...settings, ...(settings.mask === 'partial' && { keepFirst, keepLast }) });
  const columns = [...own, ...computed.map(({ name = '', ...settings }) => [name.trim(), settings] as const)]
    .map(([name, settings]) => [name, settled(settings)] as const)
    .filter(([name, settings]) => name !== '' && Object.keys(settings).length > 0);
  return filled({
    ...others,
    style: style === 'mirror' ? undefined : style,
    columns: columns.length > 0 ? Object.fromEntries(columns) : undefined,
  });
}

/** A name that two columns have. In a mapping, one would silently take the other's place. */
export function repeatedName({ own, computed }: Draft, inputs: InputColumn[]): string | undefined {
  const names = computed.map(({ name = '' }) => name.trim());
  return names.find((name, at) => name && (names.indexOf(name) < at || own.has(name) || findColumn(inputs, name)));
}
