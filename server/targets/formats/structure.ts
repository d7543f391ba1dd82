import { isDeepStrictEqual } from 'node:util';
import type { ColumnType } from '@/server/changes/column-type';
import type { TableShape } from '@/server/changes/table';
import { GENERATED_NAMES } from '@/server/schemas/extraction-map';
import { type AvroType, avroTypesOf, type ValueOptions } from './avro-values';

export interface Field {
  /** Valid in Avro, and unique among the table's fields and their companions. */
  name: string;
  column: string;
  columnId: number;
  nativeType: string;
  /** Every type that the column has had since the field was made, oldest first. */
  types: ColumnType[];
}

/** The fields of a table's messages. It outlives the shape that it was made from, and no option changes it. */
export interface Structure {
  tableId: string;
  fields: Field[];
}

const COMPANIONS = ['', '_Present', '_BeforeImage', '_BeforeImage_Present'];
const RESERVED = ['INFA_SEQUENCE', 'INFA_OP_TYPE', 'INFA_TABLE_NAME', ...GENERATED_NAMES];

/** A valid Avro name. Each other character becomes `_u` and its code, so that different names stay different. */
export function avroName(name: string): string {
  const escaped = name.replace(/\W/g, (unit) => `_u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
  return /^[A-Za-z_]/.test(escaped) ? escaped : `_${escaped}`;
}

/** Spaces and ASCII punctuation are common in column names, and read better as `_`. */
const fieldName = (column: string) => avroName(column.replace(/[^\w\u0080-\uffff]/g, '_'));

export function structureOf(shape: TableShape): Structure {
  return evolve({ tableId: shape.tableId, fields: [] }, shape);
}

/** Adds what the shape has that is new, and removes nothing. Returns `structure` itself if nothing is. */
export function evolve(structure: Structure, shape: TableShape): Structure {
  const columns = new Map(shape.columns.map((column) => [column.name, column]));
  const fields = structure.fields.map((field) => {
    const type = columns.get(field.column)?.type;
    columns.delete(field.column);
    const known = !type || field.types.some((earlier) => isDeepStrictEqual(earlier, type));
    return known ? field : { ...field, types: [...field.types, type] };
  });
  if (columns.size === 0 && fields.every((field, at) => field === structure.fields[at])) return structure;

  const taken = new Set([...RESERVED, ...fields.flatMap(({ name }) => COMPANIONS.map((suffix) => name + suffix))]);
  const names = new Map<string, string>();
  // A name that is valid as it stands has the first claim to itself.
  const changed = (column: string) => Number(fieldName(column) !== column);
  for (const column of [...columns.keys()].sort((left, right) => changed(left) - changed(right))) {
    let name = fieldName(column);
    for (let count = 2; COMPANIONS.some((suffix) => taken.has(name + suffix)); count++) {
      name = `${fieldName(column)}_${count}`;
    }
    for (const suffix of COMPANIONS) taken.add(name + suffix);
    names.set(column, name);
  }
  for (const { id, name, type, nativeType } of columns.values()) {
    fields.push({ name: names.get(name)!, column: name, columnId: id, nativeType, types: [type] });
  }
  return { tableId: structure.tableId, fields };
}

/** For each field, its column's index in the shape, or -1. A column that was renamed is found by its id. */
export function bindColumns({ tableId, fields }: Structure, shape: TableShape): number[] {
  const byName = new Map(shape.columns.map(({ name }, at) => [name, at]));
  const byId = new Map(shape.tableId === tableId ? shape.columns.map(({ id }, at) => [id, at]) : []);
  byId.delete(0);
  return fields.map(({ column, columnId }) => byName.get(column) ?? byId.get(columnId) ?? -1);
}

/** The columns of the shape that no field carries. */
export function leftOut(structure: Structure, shape: TableShape): string[] {
  const bound = new Set(bindColumns(structure, shape));
  return shape.columns.filter((_, at) => !bound.has(at)).map(({ name }) => name);
}

const PROMOTIONS: Partial<Record<string, AvroType['type']>> = { int: 'long', float: 'double' };

/** A field's union, which each later type has widened in a way that still reads the messages before it. */
export function branchesOf({ types }: Field, options: ValueOptions): AvroType[] {
  return types
    .map((type) => avroTypesOf(type, options))
    .reduce((union, [later]) => {
      const [first, ...others] = union as [AvroType, ...AvroType[]];
      if (isDeepStrictEqual(first, later)) return union;
      const plain = !first.logicalType && !later!.logicalType;
      if (plain && PROMOTIONS[first.type] === later!.type) return [later!, ...others];
      if (plain && PROMOTIONS[later!.type] === first.type) return union;
      return [...union.filter(({ type }) => type !== 'string'), { type: 'string' }];
    });
}
