import type { TableShape } from '@/server/changes/table';
import { fromJson, metadata } from '@/server/control/metadata';
import { TailraceError } from '@/server/errors';

/** One registration with its latest shape, without reading the rest of its group. */
export async function requireRegistration(id: string) {
  const row = await (
    await metadata()
  ).registration.findUnique({
    where: { id },
    include: { versions: { orderBy: { version: 'desc' }, take: 1 } },
  });
  if (!row?.versions[0])
    throw new TailraceError('not-found', 'There is no such registration.', 'Its group may have been removed.');
  return {
    groupName: row.groupName,
    shape: fromJson<TableShape>(row.versions[0].shape),
    columns: fromJson<string[] | null>(row.columns) ?? undefined,
  };
}
