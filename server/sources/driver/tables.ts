import type { CellValue } from '@/server/changes/row';
import { type Column, qualifiedName, type TableName, type TableShape } from '@/server/changes/table';
import { type Check, check } from '@/server/checks';
import { TailraceError } from '@/server/errors';
import type { SourceSpec, TableSelection } from '@/server/sources/source';
import { Unreadable } from './canonical';
import type { Cell } from './session';

/** How to fetch a column so that the driver loses nothing. */
export interface Fetch {
  /** One expression or two. The first is NULL exactly when the value is. */
  select(column: string): string[];
  read: (first: never, second: never) => string;
}

export function fetchAs<First>(read: (cell: First) => string, select = (column: string) => column): Fetch {
  return { select: (column) => [select(column)], read };
}

export interface DriverColumn extends Column {
  /** Missing if the column cannot be captured exactly. */
  fetch?: Fetch;
  /** The source does not log its old value. */
  lacksOldValue?: boolean;
}

export interface DriverTable<Kind extends DriverColumn = DriverColumn> extends TableName {
  columns: Kind[];
  primaryKey: string[];
  estimatedRows: number;
}

export function chosenColumns<Kind extends Column>({ columns: names }: TableSelection, columns: Kind[]): Kind[] {
  return names ? columns.filter(({ name }) => names.includes(name)) : columns;
}

export function buildShape(
  { schema, name, primaryKey }: DriverTable,
  columns: DriverColumn[],
  { database, tableId, images }: Pick<TableShape, 'database' | 'tableId'> & Pick<SourceSpec, 'images'>,
): TableShape {
  const indexes = primaryKey.map((part) => columns.findIndex((column) => column.name === part));
  const key = indexes.includes(-1) ? [] : indexes;
  return {
    schema,
    name,
    database,
    tableId,
    columns: columns.map(({ id, name, type, nativeType, nullable }) => ({ id, name, type, nativeType, nullable })),
    key,
    primaryKey: key,
    fullImages: (images === 'both' || key.length === 0) && !columns.some(({ lacksOldValue }) => lacksOldValue),
  };
}

export function fault(name: string, message: string, fix: string, warning = false): Check {
  return check(name, '', { message, fix, warning });
}

export const POLICY_CHECK = { 'row-policies': 'No policy hides rows or values from a load.' };

/** A load reads through such a policy, with no error, while the log has every row as it is. */
export function policyFault(table: TableName, fix: string, warning = false): Check {
  const message = `A security policy on ${qualifiedName(table)} can hide rows or values from a load.`;
  return fault('row-policies', message, fix, warning);
}

export const COLUMN_CHECKS = {
  'column-types': 'Every chosen column can be captured exactly.',
  'primary-key': 'Every table has a primary key.',
};

/** The faults among `COLUMN_CHECKS`. */
export function checkColumns(selection: TableSelection, table: DriverTable, keylessCost: string): Check[] {
  const name = qualifiedName(table);
  const chosen = chosenColumns(selection, table.columns);
  const unknown = (selection.columns ?? []).filter((wanted) => !chosen.some((column) => column.name === wanted));
  const faults = [
    ...unknown.map((column) => fault('column-types', `${name} has no captured column ${column}.`, 'Check its name.')),
    ...chosen.filter(({ fetch }) => !fetch).map((column) => fault('column-types', ...refusal(table, column))),
  ];
  const { primaryKey } = table;
  if (primaryKey.length > 0 && primaryKey.every((part) => chosen.some((column) => column.name === part))) return faults;
  const unlogged = chosen.find(({ lacksOldValue }) => lacksOldValue);
  const cost = unlogged ? `its rows cannot be found without the old value of ${unlogged.name}` : keylessCost;
  const message = `${name} has no primary key among its captured columns, so ${cost}.`;
  return [...faults, fault('primary-key', message, 'Add a primary key, and capture all of its columns.', !unlogged)];
}

function refusal(table: TableName, { name, nativeType }: Column): [message: string, fix: string] {
  return [
    `The column ${name} of ${qualifiedName(table)} is of type ${nativeType}, which this source cannot capture exactly.`,
    "Leave it out, by naming the others in the table's `columns`.",
  ];
}

export function requireFetchable(table: TableName, columns: DriverColumn[]): void {
  const refused = columns.find(({ fetch }) => !fetch);
  if (refused) throw new TailraceError('unsupported', ...refusal(table, refused));
}

/** A select list, and the way back from its cells to canonical values. */
export class RowReader {
  readonly list: string;
  /** How many cells the list gives. */
  readonly width: number;
  readonly #names: string[];
  readonly #readers: ((first: Cell, second: Cell | undefined) => string)[];
  readonly #offsets: number[] = [];

  constructor(table: TableName, columns: DriverColumn[], refer: (name: string) => string) {
    const expressions: string[] = [];
    this.#names = columns.map(({ name }) => name);
    requireFetchable(table, columns);
    this.#readers = columns.map(({ name, fetch }) => {
      this.#offsets.push(expressions.length);
      expressions.push(...fetch!.select(refer(name)));
      return fetch!.read as (first: Cell, second: Cell | undefined) => string;
    });
    this.list = expressions.join(', ');
    this.width = expressions.length;
  }

  /** The list's cells begin at `start`. */
  read(row: Cell[], start = 0): CellValue[] {
    const readers = this.#readers;
    const offsets = this.#offsets;
    const values = new Array<CellValue>(readers.length);
    let column = 0;
    try {
      for (; column < readers.length; column++) {
        const at = start + offsets[column]!;
        const cell = row[at] as Cell;
        values[column] = cell === null ? null : readers[column]!(cell, row[at + 1]);
      }
    } catch (error) {
      throw error instanceof Unreadable ? new Unreadable(`${this.#names[column]} is ${error.message}`) : error;
    }
    return values;
  }
}

/** Roughly what the values take in memory. */
export function sizeOf(values: readonly (Cell | undefined)[]): number {
  let bytes = 32 * values.length;
  for (const value of values) if (typeof value === 'string' || value instanceof Uint8Array) bytes += value.length;
  return bytes;
}
