import type { TableShape } from './table';
import type { Position } from './token';

/** How a table's rows changed with nothing in the source's log. */
export interface Unlogged {
  /** `filled`: rows or values appeared or changed. `removed`: rows may have gone. */
  kind: 'filled' | 'removed';
  /** For a person, such as "Rewrote the values of price". */
  what: string;
}

/** What DDL did to a table, where its next shape cannot tell. */
export interface Notice {
  position: Position;
  /** Columns by the names that they had before, with their new names, or null if they were dropped. */
  columns: [name: string, now: string | null][];
  unlogged: Unlogged[];
}

/** A notice travels as a Shape record with no columns. The table's real shape is repeated before its next change. */
export function noticeShape(
  { schema, name, database, tableId }: Pick<TableShape, 'schema' | 'name' | 'database' | 'tableId'>,
  notice: Notice,
): TableShape & { notice: Notice } {
  return { schema, name, database, tableId, columns: [], key: [], primaryKey: [], fullImages: false, notice };
}

export function noticeOf(shape: TableShape): Notice | undefined {
  return (shape as { notice?: Notice }).notice;
}
