import { type Actor, authorize } from '@/server/control/actor';
import { audit } from '@/server/control/audit';
import { type AuditRecord, metadata } from '@/server/control/metadata';
import { compareNames } from '@/server/control/views/names';
import { type Cursor, type Slice, sliceOf } from '@/server/control/views/paging';

const EXPORT_BATCH = 500;

export type AuditEntry = Omit<AuditRecord, 'at' | 'before' | 'after'> & { at: string; before: unknown; after: unknown };

/** Each must match whole. */
export interface AuditFilter {
  actor?: string;
  action?: string;
  subject?: string;
}

export async function listAudit(
  actor: Actor,
  filter: AuditFilter = {},
  cursor: Cursor = {},
): Promise<Slice<AuditEntry>> {
  authorize(actor, 'admin');
  const { auditRecord } = await metadata();
  const slice = await sliceOf(
    cursor,
    (id, order, take) => auditRecord.findMany({ where: { ...filter, id }, orderBy: { id: order }, take }),
    ({ id }) => id,
  );
  return { ...slice, items: slice.items.map(entryOf) };
}

/** The values that there are to filter by. */
export async function auditChoices(actor: Actor): Promise<{ actors: string[]; actions: string[] }> {
  authorize(actor, 'admin');
  const { auditRecord } = await metadata();
  const distinct = async (key: 'actor' | 'action') => {
    const values: string[] = [];
    // Each step is one look-up in an index, where DISTINCT would read the whole log.
    for (;;) {
      const next = await auditRecord.findFirst({
        where: { [key]: { gt: values.at(-1) ?? '' } },
        orderBy: { [key]: 'asc' },
        select: { actor: true, action: true },
      });
      if (!next) return values.sort(compareNames);
      values.push(next[key]);
    }
  };
  return { actors: await distinct('actor'), actions: await distinct('action') };
}

/** Every matching record, oldest first, a batch at a time. */
export async function exportAudit(actor: Actor, filter: AuditFilter): Promise<AsyncGenerator<AuditEntry[]>> {
  authorize(actor, 'admin');
  await audit(actor, 'export', 'audit log', { after: filter });
  const { auditRecord } = await metadata();
  return (async function* () {
    for (let gt = 0; ;) {
      const where = { ...filter, id: { gt } };
      const rows = await auditRecord.findMany({ where, orderBy: { id: 'asc' }, take: EXPORT_BATCH });
      if (rows.length === 0) return;
      yield rows.map(entryOf);
      gt = rows.at(-1)!.id;
    }
  })();
}

function entryOf({ id, at, actor, via, action, subject, before, after }: AuditRecord): AuditEntry {
  return { id, at: at.toISOString(), actor, via, action, subject, before, after };
}
