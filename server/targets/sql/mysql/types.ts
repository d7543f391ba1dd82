import type { ColumnType } from '@/server/changes/column-type';
import type { Column, TableShape } from '@/server/changes/table';
import type { CatalogColumn } from '@/server/databases/mysql/catalog';
import { GEOMETRY_TYPES } from '@/server/databases/mysql/types';
import { keepsValues } from '@/server/targets/sql/fit';
import {
  datesBetween,
  decimalDigits,
  finiteFloats,
  noTrailingSpace,
  numbersAsDoubles,
  oneOf,
  sizeLimits,
  storedPrecision,
  type ValueLimit,
} from '@/server/targets/sql/value-limits';

const MAX_DECIMAL_DIGITS = 65;
const MAX_DECIMAL_SCALE = 30;
const UUID_LENGTH = 36;

/** `varchar` for `varchar(10)`. */
export const dataTypeOf = ({ nativeType }: Column) => /^\w*/.exec(nativeType)![0];

/** The type for a column of another database, or of a type that the server lacks. */
export function builtInType(type: ColumnType): string {
  switch (type.kind) {
    case 'boolean':
      return 'tinyint(1)';
    case 'integer':
      return type.bits <= 16 ? 'smallint' : type.bits <= 32 ? 'int' : 'bigint';
    case 'decimal': {
      const scale = Math.min(Math.max(type.scale ?? Infinity, 0), MAX_DECIMAL_SCALE);
      const wholeDigits = Math.max((type.precision ?? Infinity) - (type.scale ?? 0), 0);
      return `decimal(${Math.min(wholeDigits + scale, MAX_DECIMAL_DIGITS)},${scale})`;
    }
    case 'float':
      return type.bits === 32 ? 'float' : 'double';
    case 'text':
      return type.length === undefined ? 'longtext' : `varchar(${type.length})`;
    case 'binary':
      return 'longblob';
    case 'bits':
      return !type.varying && type.length !== undefined && type.length <= 64 ? `bit(${type.length})` : 'longtext';
    case 'date':
      return 'date';
    case 'time':
      return type.zone ? 'varchar(32)' : `time(${storedPrecision(type)})`;
    case 'timestamp':
      return `datetime(${storedPrecision(type)})`;
    case 'uuid':
      return `char(${UUID_LENGTH})`;
    default:
      return 'longtext';
  }
}

export function holds(source: Column, target: CatalogColumn, { database }: TableShape): boolean {
  const [from, to] = [source.type, target.type];
  const sameType = database === 'mysql' && dataTypeOf(source) === target.dataType;
  // The server would number a NULL.
  if (target.autoIncrement && source.nullable) return false;
  switch (target.dataType) {
    // These pad, reorder or reinterpret what they are given.
    case 'binary':
    case 'vector':
      return database === 'mysql' && source.nativeType === target.nativeType;
    case 'year':
    case 'set':
      return sameType;
    case 'json':
      return sameType || source.nativeType === 'jsonb';
    case 'inet4':
    case 'inet6':
      return sameType;
    case 'bit':
      if (from.kind === 'boolean') return true;
      return from.kind === 'bits' && !from.varying && from.length === target.length;
    case 'float':
    case 'double':
      return keepsValues(from, to) && (sameType || !target.columnType.includes(','));
    case 'decimal':
      return keepsValues(from, to) || (from.kind === 'decimal' && target.scale === MAX_DECIMAL_SCALE);
    case 'datetime':
    case 'timestamp':
      // Both are written in UTC.
      return from.kind === 'timestamp' && storedPrecision(from) <= (target.precision ?? 0);
    default:
      if (GEOMETRY_TYPES.includes(target.dataType))
        return database === 'mysql' && GEOMETRY_TYPES.includes(dataTypeOf(source));
      return keepsValues(from, to) || (from.kind === 'boolean' && to.kind === 'integer');
  }
}

export function limits(source: Column, target: CatalogColumn, { database }: TableShape): ValueLimit[] {
  const [from, to] = [source.type, target.type];
  const foreign = database !== 'mysql';
  const lastSecond = (second: string) => `${second}.999999`.slice(0, second.length + fractionLength(to));
  switch (target.dataType) {
    case 'decimal':
      return foreign ? [decimalDigits(target.precision!, target.scale!, false)] : sizeLimits(from, to);
    case 'float':
    case 'double':
      return foreign ? [finiteFloats(target.dataType === 'float' ? 32 : 64)] : [];
    case 'date':
      return foreign ? [datesBetween('0001-01-01', '9999-12-31')] : [];
    case 'datetime':
      return foreign
        ? [...sizeLimits(from, to), datesBetween('0001-01-01 00:00:00', lastSecond('9999-12-31 23:59:59'))]
        : [];
    case 'timestamp':
      if (!foreign && dataTypeOf(source) === 'timestamp') return [];
      return [...sizeLimits(from, to), datesBetween('1970-01-01 00:00:01', lastSecond('2038-01-19 03:14:07'))];
    case 'json':
      return [numbersAsDoubles];
    case 'enum':
      // The server would take another case, or a number, for a label.
      return target.nativeType.startsWith('enum') ? [oneOf(target.labels!)] : [];
    case 'char':
      return [...sizeLimits(from, to), ...(from.kind === 'text' && from.padded ? [] : [noTrailingSpace])];
    default:
      return sizeLimits(from, to);
  }
}

function fractionLength(type: ColumnType): number {
  return type.kind === 'timestamp' && type.precision > 0 ? type.precision + 1 : 0;
}
