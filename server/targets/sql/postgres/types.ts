import type { ColumnType } from '@/server/changes/column-type';
import type { Column, TableShape } from '@/server/changes/table';
import { DROPPED_TYPE } from '@/server/databases/postgres/types';
import type { TargetColumn } from '@/server/targets/sql/dialect';
import { keepsValues } from '@/server/targets/sql/fit';
import {
  microseconds,
  noEscapedNul,
  noNul,
  realDates,
  sizeLimits,
  storedPrecision,
  timeOfDay,
  type ValueLimit,
} from '@/server/targets/sql/value-limits';

const MAX_VARCHAR_LENGTH = 10_485_760;

/** The built-in type for a column of another database, or of a type that only the source has. */
export function builtInType(type: ColumnType, database: TableShape['database']): string {
  switch (type.kind) {
    case 'integer': {
      const bits = type.bits + (type.unsigned ? 1 : 0);
      return bits <= 16 ? 'smallint' : bits <= 32 ? 'integer' : bits <= 64 ? 'bigint' : 'numeric(20,0)';
    }
    case 'decimal':
      return type.precision === undefined ? 'numeric' : `numeric(${type.precision},${type.scale ?? 0})`;
    case 'float':
      return type.bits === 32 ? 'real' : 'double precision';
    case 'text':
      return type.length && type.length <= MAX_VARCHAR_LENGTH ? `character varying(${type.length})` : 'text';
    case 'binary':
      return 'bytea';
    case 'bits':
      return type.length === undefined || type.varying ? 'bit varying' : `bit(${type.length})`;
    case 'time':
    case 'timestamp':
      // MySQL's TIME is a span of up to 838 hours, either way.
      if (type.kind === 'time' && database === 'mysql') return 'interval';
      return `${type.kind}(${storedPrecision(type)}) ${type.zone ? 'with' : 'without'} time zone`;
    case 'array':
      return type.element.kind === 'other' ? 'text' : `${builtInType(type.element, database)}[]`;
    case 'other':
      return 'text';
    default:
      return type.kind;
  }
}

/** The target's own schemas are on its search path, so it spells its types without them. */
const withoutSchema = (nativeType: string) => nativeType.replace(/^("([^"]|"")*"|[^".(]+)\./, '');

export function holds(source: Column, target: TargetColumn, { database }: TableShape): boolean {
  const [from, to] = [source.type, target.type];
  if (keepsValues(from, to) || source.nativeType === DROPPED_TYPE) return true;
  // json keeps any text. jsonb reorders keys and drops repeated ones, as MySQL has done already.
  if (from.kind === 'json' && (target.nativeType === 'json' || (to.kind === 'json' && database === 'mysql')))
    return true;
  if ((from.kind === 'interval' || (from.kind === 'time' && !from.zone)) && target.nativeType === 'interval')
    return true;
  // MySQL's BOOLEAN is TINYINT. PostgreSQL refuses any number but 0 and 1.
  if (from.kind === 'integer' && from.bits === 8 && to.kind === 'boolean') return true;
  // An enum, or a type such as inet, refuses text that it cannot read.
  if (database !== 'postgres') return to.kind === 'other' && /^(enum|inet)/.test(source.nativeType);
  if (withoutSchema(source.nativeType) === withoutSchema(target.nativeType)) return true;
  if (from.kind !== 'array' || to.kind !== 'array') return false;
  if (from.element.kind === 'json' && target.nativeType === 'json[]') return true;
  if (from.element.kind === 'interval' && target.nativeType === 'interval[]') return true;
  return keepsValues(from.element, to.element) && sizeLimits(from.element, to.element).length === 0;
}

export function limits({ type: from }: Column, target: TargetColumn, { database }: TableShape): ValueLimit[] {
  const to = target.type;
  const found: ValueLimit[] = [];
  if (database !== 'postgres') {
    if (from.kind === 'text' || from.kind === 'other') found.push(noNul);
    if (to.kind === 'json' && target.nativeType !== 'json') found.push(noEscapedNul);
    if (to.kind === 'date' || to.kind === 'timestamp') found.push(realDates);
    if (to.kind === 'time' && !to.zone) found.push(timeOfDay);
    if (from.kind === 'interval' && to.kind === 'interval') found.push(microseconds);
  }
  return [...found, ...sizeLimits(from, to)];
}
