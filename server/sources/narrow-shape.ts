import { projectShape, type TableShape } from '@/server/changes/table';
import type { SourceSpec, TableSelection } from './source';

/** Cuts a table's whole shape down to the columns and images that its group asks for. `kept` says which columns stay. */
export function narrowShape(
  whole: TableShape,
  selection: TableSelection,
  images: SourceSpec['images'],
): { shape: TableShape; kept: number[] } {
  const kept = whole.columns.flatMap(({ name }, at) => ((selection.columns?.includes(name) ?? true) ? at : []));
  const shape = projectShape(whole, kept);
  return { shape: images === 'after' && shape.key.length > 0 ? { ...shape, fullImages: false } : shape, kept };
}
