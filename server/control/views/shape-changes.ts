import { qualifiedName, type TableShape } from '@/server/changes/table';
import { compareShapes } from '@/server/control/schema-changes/impact';

/** What differs between two versions of a table, in words. */
export function describeShapeChanges(before: TableShape, after: TableShape): string[] {
  const { added, renamed, dropped } = compareShapes(before, after);
  const formerName = (name: string) => renamed.find(([, to]) => to === name)?.[0] ?? name;
  const keyOf = (shape: TableShape) => shape.key.map((at) => shape.columns[at]!.name);

  const changes = after.columns.flatMap(({ name, nativeType, nullable }) => {
    if (added.includes(name)) return `Added ${name}`;
    const old = before.columns.find((column) => column.name === formerName(name))!;
    return [
      old.name !== name && `Renamed ${old.name} to ${name}`,
      old.nativeType !== nativeType && `Changed ${name} from ${old.nativeType} to ${nativeType}`,
      old.nullable !== nullable && `Made ${name} ${nullable ? 'nullable' : 'NOT NULL'}`,
    ].filter((change) => change !== false);
  });
  changes.push(...dropped.map((name) => `Dropped ${name}`));
  if (qualifiedName(before) !== qualifiedName(after)) changes.push(`Renamed the table to ${qualifiedName(after)}`);
  if (before.tableId !== after.tableId) changes.push('Recreated the table');
  if (keyOf(before).join() !== keyOf(after).map(formerName).join())
    changes.push(after.key.length > 0 ? `Changed the key to ${keyOf(after).join(', ')}` : 'Removed the key');
  if (before.fullImages !== after.fullImages) {
    changes.push(`${after.fullImages ? 'Started' : 'Stopped'} logging whole old rows`);
  }
  return changes;
}
