import { type Actor, authorize } from '@/server/control/actor';
import { requireApplication } from '@/server/control/applications';
import { applyConfig } from '@/server/control/config/apply';
import type { Plan } from '@/server/control/config/changes';
import type { ConfigDocument } from '@/server/control/config/document';
import { exportConfig } from '@/server/control/config/export';
import { planConfig, type PlanOptions } from '@/server/control/config/plan';
import { requireGroup } from '@/server/control/groups';
import { listGroupTables } from '@/server/control/views/definitions';
import { type ApplicationKind, SECTIONS } from '@/server/schemas/config';
import { editTables, patched, type TableEdits, type WrittenTables } from './table-edits';

export interface Edit {
  /** Keys to set. One that is null is removed, and one that is left out stays as it is. */
  settings?: Record<string, unknown>;
  /** Plans the change, and makes none. */
  dryRun?: boolean;
}

/** Applying reads what is stored under the config lock, so that an edit never undoes another made meanwhile. */
async function propose(
  actor: Actor,
  read: () => Promise<ConfigDocument>,
  { dryRun }: Edit,
  options?: PlanOptions,
): Promise<Plan> {
  authorize(actor, 'dba');
  const plan = await (dryRun ? planConfig(actor, await read(), options) : applyConfig(actor, read, options));
  return { ...plan, changes: plan.changes.filter(({ action }) => action !== 'keep') };
}

export function editGroup(actor: Actor, name: string, edit: Edit & TableEdits): Promise<Plan> {
  const read = async () => {
    await requireGroup(name);
    const written = patched((await exportConfig(actor)).groups![name]!, edit.settings);
    const config =
      (edit.tables ?? edit.remove) ? editTables(written, await listGroupTables(actor, name), edit) : written;
    return { values: { groups: { [name]: config } } };
  };
  return propose(actor, read, edit, { prune: Boolean(edit.remove?.length) && 'tables' });
}

/** `derive` gives further keys to set, from those that are stored. */
export function editApplication(
  actor: Actor,
  name: string,
  edit: Edit,
  derive?: (written: WrittenTables, group: string) => Promise<object>,
): Promise<Plan> {
  const read = async () => {
    const { row } = await requireApplication(name);
    const written = patched(row.config as object, edit.settings);
    const config = patched(written, await derive?.(written, row.groupName));
    return { values: { [SECTIONS[row.kind as ApplicationKind]]: { [name]: config } } };
  };
  return propose(actor, read, edit);
}
