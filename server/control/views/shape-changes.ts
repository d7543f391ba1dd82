import { type Column, qualifiedName, type TableShape } from '@/server/changes/table';

/** What differs between two versions of a table, in words. */
export function describeShapeChanges(before: TableShape, after: TableShape): string[] {
  const old = new Map(before.columns.map((column) => [column.id, column]));
  const kept = new Set(after.columns.map(({ id }) => id));
  const keyOf = (shape: TableShape) => shape.key.map((at) => shape.columns[at]!);
  const ids = (columns: Column[]) => columns.map(({ id }) => id).join();

  const changes = [
    ...after.columns.flatMap((column) => describeColumnChanges(old.get(column.id), column)),
    ...before.columns.filter(({ id }) => !kept.has(id)).map(({ name }) => `Dropped ${name}`),
  ];
  if (qualifiedName(before) !== qualifiedName(after)) changes.push(`Renamed the table to ${qualifiedName(after)}`);
  if (before.tableId !== after.tableId) changes.push('Recreated the table');
  if (ids(keyOf(before)) !== ids(keyOf(after))) {
    const names = keyOf(after).map(({ name }) => name);
    changes.push(names.length > 0 ? `Changed the key to ${names.join(', ')}` : 'Removed the key');
  }
  if (before.fullImages !== after.fullImages) {
    changes.push(`${after.fullImages ? 'Started' : 'Stopped'} logging whole old rows`);
  }
  return changes;
}

function describeColumnChanges(before: Column | undefined, after: Column): string[] {
  if (!before) return [`Added ${after.name}`];
  return [
    before.name !== after.name && `Renamed ${before.name} to ${after.name}`,
    before.nativeType !== after.nativeType && `Changed ${after.name} from ${before.nativeType} to ${after.nativeType}`,
    before.nullable !== after.nullable && `Made ${after.name} ${after.nullable ? 'nullable' : 'NOT NULL'}`,
  ].filter((change) => change !== false);
}
