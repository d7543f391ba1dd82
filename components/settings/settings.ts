/** Part of a config, as its user would write it. */
export type Settings = Record<string, unknown>;

/** With `key` set, or without it if the value is undefined or an empty section. */
export function withSetting(settings: Settings, key: string, value: unknown): Settings {
  const { [key]: _old, ...others } = settings;
  return value === undefined || JSON.stringify(value) === '{}' ? others : { ...settings, [key]: value };
}

/** The keys that differ, with null for one that was removed. */
export function patchBetween(before: Settings, after: Settings): Settings {
  const keys = Object.keys({ ...before, ...after }).filter(
    (key) => JSON.stringify(before[key]) !== JSON.stringify(after[key]),
  );
  return Object.fromEntries(keys.map((key) => [key, after[key] ?? null]));
}
