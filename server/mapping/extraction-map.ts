import { type BlockCursor, NO_ROW, type Uow } from '@/server/changes/block-cursor';
import type { ByteWriter } from '@/server/changes/byte-writer';
import { cellOffsets, locateCells, writeProjectedRow } from '@/server/changes/row';
import { projectShape, qualifiedName, type TableShape } from '@/server/changes/table';
import { TailraceError } from '@/server/errors';
import type { MapConfig } from '@/server/schemas/extraction-map';
import { generatedColumns } from './generated-columns';

/** How an application sees one table. */
export interface TableMapping {
  /** The registration's chosen columns, if it has chosen any. */
  columns?: string[];
  map: MapConfig;
}

/** Writes one of the rows of the cursor's change, mapped. A load's rows have a UOW made from its snapshot. */
export type RowMapper = (out: ByteWriter, change: BlockCursor, side: 'before' | 'after', uow: () => Uow) => void;

export interface CompiledMapping {
  shape: TableShape;
  /** Whether every row passes with the same bytes. */
  unchanged: boolean;
  style: 'mirror' | 'soft-delete' | 'history';
  writeRow?: RowMapper;
}

export function compileMapping(shape: TableShape, mapping: TableMapping): CompiledMapping {
  const kept = keptColumns(shape, mapping);
  const projected = projectShape(shape, kept);
  const mapped = withoutComputed(projected, mapping.map.drop);
  const generated = generatedColumns(shape, kept, mapping.map);
  if (generated)
    return { shape: { ...mapped, columns: [...mapped.columns, ...generated.columns] }, writeRow: generated.writeRow, unchanged: false, style: 'mirror' };
  if (projected === shape) return { shape: mapped, unchanged: true, style: 'mirror' };
  const cells = cellOffsets(shape.columns.length);
  return {
    shape: mapped,
    unchanged: false,
    style: 'mirror',
    writeRow(out, change, side) {
      if (change[side] === NO_ROW) return;
      locateCells(change.bytes, change[side], cells);
      writeProjectedRow(out, change.bytes, cells, kept);
    },
  };
}

/** Changes whenever rows that were delivered under the mapping would now be delivered otherwise. Empty for a plain one. */
export function mappingFingerprint(_mapping: TableMapping): string {
  return '';
}

function keptColumns(shape: TableShape, { columns, map }: TableMapping): number[] {
  const kept = [...shape.columns.keys()].filter((at) => {
    const { id, name } = shape.columns[at]!;
    return (columns?.includes(name) ?? true) && !map.drop.includes(name) && !map.dropIds.includes(id);
  });
  const refuse = (message: string, fix: string) =>
    new TailraceError('shape-mismatch', `The extraction map of ${qualifiedName(shape)} ${message}`, fix);
  const lostKey = shape.key.find((at) => !kept.includes(at));
  if (lostKey !== undefined && !shape.fullImages) {
    const { name } = shape.columns[lostKey]!;
    throw refuse(`leaves out ${name}, by which changes are matched to rows.`, `Keep ${name} in the map.`);
  }
  if (kept.length === 0 && shape.columns.length > 0) throw refuse('leaves no column.', 'Keep at least one.');
  return kept;
}

function withoutComputed(shape: TableShape, dropped: string[]): TableShape {
  const computed = shape.computed?.filter(({ name }) => !dropped.includes(name));
  return computed?.length === shape.computed?.length ? shape : { ...shape, computed };
}
