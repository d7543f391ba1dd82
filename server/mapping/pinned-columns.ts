import type { Column, TableShape } from '@/server/changes/table';

/** The source columns that an application keeps to while it holds or ignores a table's changes of shape. */
export type PinnedColumns = [id: number, name: string][];

function pinnedName(pinned: PinnedColumns, column: Column): string | undefined {
  return pinned.find(([id, name]) => (id !== 0 && column.id !== 0 ? id === column.id : name === column.name))?.[1];
}

/** The shape with each renamed column under its pinned name. A newer column gives way if it has taken that name. */
export function withPinnedNames(shape: TableShape, pinned: PinnedColumns | undefined): TableShape {
  if (!pinned) return shape;
  const nameOf = (column: Column) =>
    pinnedName(pinned, column) ?? (pinned.some(([, name]) => name === column.name) ? `${column.name}\0` : column.name);
  return { ...shape, columns: shape.columns.map((column) => ({ ...column, name: nameOf(column) })) };
}

/** Those of the chosen columns that are pinned. */
export function pinnedChoice(chosen: string[] | undefined, pinned: PinnedColumns | undefined): string[] | undefined {
  return pinned?.map(([, name]) => name).filter((name) => chosen?.includes(name) ?? true) ?? chosen;
}
