import type { ColumnType } from './column-type';

export interface TableName {
  schema: string;
  name: string;
}

export interface Column {
  /** Stays the same when the column is renamed or retyped. 0 where the source cannot tell. */
  id: number;
  name: string;
  type: ColumnType;
  /** The type as the source database spells it. */
  nativeType: string;
  nullable: boolean;
}

/** A column that the source computes and does not log. */
export interface ComputedColumn {
  id: number;
  name: string;
  nativeType: string;
  expression: string;
}

/** A table's layout at one point of the stream. Shapes are immutable, so plans can be cached by identity. */
export interface TableShape extends TableName {
  database: 'postgres' | 'mysql' | 'oracle' | 'sqlserver' | 'db2';
  /** Changes when the source stops being able to vouch for the table's history, as when it is recreated. */
  tableId: string;
  /** In the order of a row's values. */
  columns: Column[];
  /** Indexes of the columns that identify a row in the stream. Empty if only the whole row does. */
  key: number[];
  /** Indexes of the primary key's columns. Usually the same as `key`. */
  primaryKey: number[];
  /** Whether updates and deletes carry the whole old row. */
  fullImages: boolean;
  computed?: ComputedColumn[];
  /** Set by a mapping that gives the table another name in its target. */
  target?: { schema?: string; name: string };
  /** Set by a mapping that keeps deleted rows: an insert may find its key taken, and then replaces that row. */
  upserts?: true;
}

/** The name under which a table is delivered. Restart tokens and messages go by its own. */
export function deliveredName({ schema, name, target }: Pick<TableShape, 'schema' | 'name' | 'target'>): TableName {
  return { schema: target?.schema ?? schema, name: target?.name ?? name };
}

/** `schema.table`, with a part in double quotes where it would otherwise be ambiguous. */
export function qualifiedName({ schema, name }: TableName): string {
  return `${quotePart(schema)}.${quotePart(name)}`;
}

function quotePart(part: string): string {
  return /[."*]|^\s|\s$/.test(part) ? `"${part.replaceAll('"', '""')}"` : part;
}

/** The shape with only the columns at `kept`. A key that loses a column is no key. */
export function projectShape(shape: TableShape, kept: number[]): TableShape {
  if (kept.length === shape.columns.length) return shape;
  const reindex = (key: number[]) => (key.every((at) => kept.includes(at)) ? key.map((at) => kept.indexOf(at)) : []);
  return {
    ...shape,
    columns: kept.map((at) => shape.columns[at]!),
    key: reindex(shape.key),
    primaryKey: reindex(shape.primaryKey),
    computed: undefined,
  };
}

export const OWN_TABLE_PREFIX = '_tailrace_';
