import type { Actor } from '@/server/control/actor';
import type { Plan } from '@/server/control/config/changes';
import { currentRegistrations } from '@/server/control/registrations';
import { editApplication } from '@/server/control/setup/edit';
import { DEFAULT_MAP } from '@/server/schemas/extraction-map';
import type { MappingConfig } from '@/server/schemas/mapping';
import { TableIndex } from '@/server/schemas/table-pattern';
import { itemsOf } from '@/server/schemas/written-list';

export interface MappingEdit {
  table: string;
  mapping: MappingConfig;
  /** Replaces the application's. Without it, the stored one stays. */
  maskKey?: string;
  dryRun?: boolean;
}

/** Gives one table an entry of its own with this mapping, and keeps the other entries. */
export function setMapping(
  actor: Actor,
  name: string,
  { table, mapping, maskKey, dryRun }: MappingEdit,
): Promise<Plan> {
  return editApplication(
    actor,
    name,
    { settings: maskKey === undefined ? {} : { maskKey }, dryRun },
    async (written, group) => {
      const index = new TableIndex(await currentRegistrations(group));
      const key = index.spell(table);
      const { map, ...others } = mapping;
      const entry = { name: key, ...(map !== DEFAULT_MAP && { map }), ...others };
      const entries = itemsOf<string | { name: string }>(written.tables ?? '*');
      const isOwn = (other: (typeof entries)[number]) =>
        index.spell(typeof other === 'string' ? other : other.name) === key;
      const at = entries.findIndex(isOwn);
      const tables = entries.filter((other) => !isOwn(other));
      tables.splice(at < 0 ? tables.length : at, 0, Object.keys(entry).length === 1 ? key : entry);
      const exclude = itemsOf<string>(written.exclude).filter((text) => !isOwn(text));
      return { tables, exclude: exclude.length > 0 ? exclude : null };
    },
  );
}
