import { qualifiedName } from '@/server/changes/table';
import { type Actor, authorize } from '@/server/control/actor';
import { audit } from '@/server/control/audit';
import { requireGroup } from '@/server/control/groups';
import { requireRegistration } from '@/server/control/setup/registration';
import { compileMapping } from '@/server/mapping/extraction-map';
import type { ExtractionMapConfig } from '@/server/schemas/extraction-map';
import { findColumn } from '@/server/schemas/table-pattern';
import { type ChangeView, mappedViews } from './change-view';
import { findChanges } from './search';

const TESTED_CHANGES = 10;

/** A table's newest logged changes as a map would deliver them. The map need not be saved. */
export async function testRows(
  actor: Actor,
  registrationId: string,
  draft: ExtractionMapConfig,
  signal?: AbortSignal,
): Promise<{ columns: string[]; changes: ChangeView[] }> {
  authorize(actor, 'dba');
  const { groupName, shape, columns } = await requireRegistration(registrationId);
  const dropped = draft.drop.map((typed) => findColumn(shape.columns, typed));
  const drop = draft.drop.map((typed, at) => dropped[at]?.name ?? typed);
  const mapping = { shape, columns, map: { ...draft, drop, dropIds: dropped.flatMap((column) => column?.id || []) } };
  const mapped = compileMapping(shape, mapping).shape;

  const changes = await newestChanges(actor, groupName, qualifiedName(shape), TESTED_CHANGES, signal);
  return {
    columns: mapped.columns.map(({ name }) => name),
    changes: changes.flatMap((change) => mappedViews(change, compileMapping(change.cursor.shape, mapping))),
  };
}

export async function newestChanges(actor: Actor, group: string, table: string, limit: number, signal?: AbortSignal) {
  await audit(actor, 'view rows', `group ${group}`, { after: { table } });
  const scan = { filter: { tables: new Set([table]) }, order: 'newest', limit, signal } as const;
  return (await findChanges(await requireGroup(group), scan)).changes;
}
