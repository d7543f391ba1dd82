import type { ColumnType } from '@/server/changes/column-type';
import type { Column, TableShape } from '@/server/changes/table';
import type { CatalogColumn, CatalogTable } from '@/server/databases/postgres/catalog';
import { quoteName, quoteTable } from '@/server/databases/postgres/quoting';
import { DROPPED_TYPE } from '@/server/databases/postgres/types';

/** The target's own schemas are on its search path, so it spells its types without them. */
const withoutSchema = (nativeType: string) => nativeType.replace(/^("([^"]|"")*"|[^".(]+)\./, '');

/** Whether every value of `from` is either stored unchanged or refused with an error. Rounding and cutting are silent. */
function keepsValues(from: ColumnType, to: ColumnType): boolean {
  if (to.kind === 'text' && to.length === undefined && !to.padded) return true;
  switch (from.kind) {
    case 'integer':
      return to.kind === 'integer' || (to.kind === 'decimal' && (to.scale ?? 0) >= 0);
    case 'decimal':
      return to.kind === 'decimal' && (to.scale ?? Infinity) >= (from.scale ?? Infinity);
    case 'float':
      return to.kind === 'float' && to.bits >= from.bits;
    case 'text':
      // Spaces past the length are cut without an error.
      return (
        to.kind === 'text' &&
        (from.padded || !to.padded) === true &&
        (to.length ?? Infinity) >= (from.length ?? Infinity)
      );
    case 'time':
    case 'timestamp':
      return to.kind === from.kind && !to.zone === !from.zone && to.precision >= from.precision;
    case 'array':
      return to.kind === 'array' && keepsValues(from.element, to.element);
    case 'interval':
    case 'json':
    case 'other':
      return false;
    default:
      return to.kind === from.kind;
  }
}

function holds(target: CatalogColumn, source: Column): boolean {
  const { kind } = source.type.kind === 'array' ? source.type.element : source.type;
  if (source.nativeType === DROPPED_TYPE || keepsValues(source.type, target.type)) return true;
  // json keeps any text, while jsonb reorders keys and drops repeated ones.
  if (source.type.kind === 'json' && target.nativeType === 'json') return true;
  if (source.type.kind === 'interval' && target.nativeType === 'interval') return true;
  return (
    ['interval', 'json', 'other'].includes(kind) &&
    withoutSchema(source.nativeType) === withoutSchema(target.nativeType)
  );
}

export function findMisfit(table: CatalogTable, shape: TableShape): { message: string; fix: string } | undefined {
  const alter = `ALTER TABLE ${quoteTable(table)}`;
  const otherwise = 'Or drop the target table, and it is created and loaded again at the next start.';
  for (const source of shape.columns) {
    const target = table.columns.find(({ name }) => name === source.name);
    const column = quoteName(source.name);
    if (!target) {
      return {
        message: `it has no column ${source.name}.`,
        fix: `Make the source's change on the target too, with the same default, such as ${alter} ADD COLUMN ${column} ${source.nativeType}; then start the extraction again. ${otherwise}`,
      };
    }
    if (!holds(target, source)) {
      return {
        message: `its column ${source.name} is ${target.nativeType}, which could change a value of type ${source.nativeType}.`,
        fix: `${alter} ALTER COLUMN ${column} TYPE ${source.nativeType}; then start the extraction again. ${otherwise}`,
      };
    }
  }
  return undefined;
}
