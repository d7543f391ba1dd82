import type { ColumnType } from '@/server/changes/column-type';
import type { Column, TableShape } from '@/server/changes/table';
import type { TableState } from '@/server/targets/target';
import type { TargetTable } from './dialect';
import { storedPrecision } from './value-limits';

export interface Misfit {
  message: string;
  fix: string;
}

/**
 * Whether values of `from` keep their meaning in `to`. Servers round and pad without a word, so a type that would do
 * either is ruled out here. Sizes and ranges are checked value by value.
 */
export function keepsValues(from: ColumnType, to: ColumnType): boolean {
  if (to.kind === 'text') {
    if (!to.padded) return true;
    return from.kind === 'text' && from.padded === true && (to.length === undefined || to.length === from.length);
  }
  switch (from.kind) {
    case 'integer':
      return to.kind === 'integer' || to.kind === 'decimal';
    case 'decimal':
      return to.kind === 'decimal' && (to.scale ?? Infinity) >= (from.scale ?? -Infinity);
    case 'float':
      return to.kind === 'float' && to.bits >= from.bits;
    case 'time':
    case 'timestamp':
      return to.kind === from.kind && !to.zone === !from.zone && to.precision >= storedPrecision(from);
    case 'array':
    case 'interval':
    case 'json':
    case 'other':
      return false;
    default:
      return to.kind === from.kind;
  }
}

const AGAIN =
  'then start the extraction again. Or drop the target table, and it is created and loaded again at the next start.';

/**
 * Why the table cannot hold rows of this shape exactly, if it cannot. `delivered` are the columns it has had, and
 * `retyped` those that are about to get the source's types.
 */
export function findMisfit(
  table: TargetTable,
  shape: TableShape,
  delivered: TableState['columns'],
  retyped: Column[] = [],
): Misfit | undefined {
  const { alterSql } = table;
  const spare = table.columns.filter(({ name }) => !shape.columns.some((column) => column.name === name));
  for (const source of shape.columns) {
    const target = table.columns.find(({ name }) => name === source.name);
    const wasNamed = (name: string) => delivered.some(([id, former]) => id === source.id && former === name);
    const former = source.id === 0 ? undefined : spare.find(({ name }) => wasNamed(name));
    if (former) {
      const steps = [target && alterSql.drop(source.name), alterSql.rename(former.name, source.name)];
      return {
        message: `the source has renamed its column ${former.name} to ${source.name}.`,
        fix: `${steps.filter(Boolean).join('; ')}; ${AGAIN}`,
      };
    }
    if (!target) {
      const renamed = spare[0];
      const rename = renamed ? `, or if the column was renamed, ${alterSql.rename(renamed.name, source.name)}` : '';
      return {
        message: `it has no column ${source.name}.`,
        fix: `Make the source's change on the target too, with the same default: ${alterSql.add(source, shape)}${rename}; ${AGAIN}`,
      };
    }
    if (!retyped.includes(source) && !table.holds(source, target, shape)) {
      return {
        message: `its column ${source.name} is ${target.nativeType}, which could change a value of type ${source.nativeType}.`,
        fix: `${alterSql.retype(source, shape)}; ${AGAIN}`,
      };
    }
  }
  const unfilled = spare.find(({ required }) => required);
  return (
    unfilled && {
      message: `its column ${unfilled.name} is NOT NULL and has no default, and the source gives it no value.`,
      fix: `Give the column a default, or run ${alterSql.drop(unfilled.name)}; ${AGAIN}`,
    }
  );
}
