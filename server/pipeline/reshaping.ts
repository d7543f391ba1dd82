import { qualifiedName, type TableShape } from '@/server/changes/table';
import { type Position, tokenThrough } from '@/server/changes/token';
import { widens } from '@/server/changes/widening';
import { TailraceError } from '@/server/errors';
import {
  type ChangedShape,
  changesNothing,
  columnsAfter,
  compareColumns,
  type KnownColumn,
} from '@/server/targets/column-history';
import type { TableState } from '@/server/targets/target';
import type { ExtractedTable } from './specs';

/** Whom a table is delivered for. `mirrored` says that the target keeps rows, and has a table to alter. */
export interface Recipient {
  application: string;
  mirrored: boolean;
}

export type Reshaping =
  /** The target's rows no longer follow from the stream, and the table is to be loaded again. */
  | 'stale'
  /** Undefined if the table was last delivered with just these columns. */
  | { state: TableState; shape: ChangedShape }
  | undefined;

/** What it takes to deliver rows of a mapped shape that holds from `position` on. */
export function reshape(
  state: TableState,
  shape: TableShape,
  position: Position,
  { reloads, pinned }: Pick<ExtractedTable, 'reloads' | 'pinned'>,
  { application, mirrored }: Recipient,
): Reshaping {
  const { reused, ambiguous, ...changes } = compareColumns(state.columns, shape.columns);
  if (pinned) changes.retyped = [];
  if (changesNothing(changes)) return undefined;

  const widened = changes.retyped.filter(([name, from]) => widens(from, shape.columns.find(named(name))!));
  const first = state.columns.length === 0;
  const rewritten = widened.length < changes.retyped.length;
  // Rows that were delivered under a pin lack the values that the column has had since.
  const lacking = state.pinned && changes.added.length > 0;
  const older = position < (state.shapeAt ?? '');
  if (reloads && !pinned && !first && (reused.length > 0 || ambiguous || rewritten || lacking || older)) return 'stale';
  if (mirrored && reused.length > 0) {
    throw new TailraceError(
      'shape-mismatch',
      `The column ${reused[0]} of ${qualifiedName(shape)} went and came back, and the target still has its old values.`,
      reloadFix(application, qualifiedName(shape)),
    );
  }
  const after = withShape(state, shape, position, pinned !== undefined);
  const columns = after.columns.map(pinned ? withTypeIn(state.columns) : (column) => column);
  return {
    state: { ...after, columns: mirrored ? columns : columns.slice(0, shape.columns.length) },
    shape: mirrored && !first ? { ...shape, changed: { ...changes, retyped: widened } } : shape,
  };
}

/** A table's state once the target has this shape, as of `position`. */
export function withShape(state: TableState, shape: TableShape, position: Position, pinned: boolean): TableState {
  return {
    ...state,
    columns: columnsAfter(state.columns, shape.columns),
    shapeAt: position,
    pinned: pinned || undefined,
  };
}

/** Whether the catalogue has shown a shape that the table has yet to take, once delivered up to `sequence`. */
export function owesShape({ seen }: ExtractedTable, state: TableState, sequence: string): boolean {
  return seen !== undefined && seen.position > (state.shapeAt ?? '') && sequence >= tokenThrough(seen.position);
}

export function reloadFix(application: string, table: string): string {
  return `Load the table afresh: \`tailrace extract reload ${application} ${table}\`.`;
}

const named = (wanted: string) => (column: { name: string }) => column.name === wanted;

/** A type that is held back stays on record as the one that the target was made for. */
function withTypeIn(known: KnownColumn[]): (column: KnownColumn) => KnownColumn {
  return ([id, name, facts]) => {
    const earlier = known.find((entry) => (id > 0 ? entry[0] === id : entry[1] === name))?.[2];
    return facts && earlier ? [id, name, { type: earlier.type, nativeType: earlier.nativeType }] : [id, name, facts];
  };
}
