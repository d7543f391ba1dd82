import type { ColumnType } from './column-type';
import type { Column } from './table';

export type Typed = Pick<Column, 'type' | 'nativeType'>;

/** Whether a column that goes from one type to the other keeps every value as it is. */
export function widens(from: Typed, to: Typed): boolean {
  // MySQL pads BINARY, trims CHAR, and respells text that becomes a label.
  if (/^(enum|set)\(/.test(to.nativeType)) return to.nativeType.startsWith(from.nativeType.slice(0, -1));
  if (to.nativeType.startsWith('binary(')) return false;
  if (to.nativeType.startsWith('char(') && !from.nativeType.startsWith('char(')) return false;
  return covers(from.type, to.type);
}

const atLeast = (size: number | undefined, least: number | undefined) => (size ?? Infinity) >= (least ?? Infinity);

function covers(from: ColumnType, to: ColumnType): boolean {
  switch (from.kind) {
    case 'integer':
      if (to.kind === 'decimal') return covers({ kind: 'decimal', precision: `${2n ** BigInt(from.bits)}`.length }, to);
      if (to.kind !== 'integer' || (to.unsigned && !from.unsigned)) return false;
      return from.unsigned && !to.unsigned ? to.bits > from.bits : to.bits >= from.bits;
    case 'decimal': {
      if (to.kind !== 'decimal') return false;
      if (to.precision === undefined || from.precision === undefined) return to.precision === undefined;
      const moreScale = (to.scale ?? 0) - (from.scale ?? 0);
      return moreScale >= 0 && to.precision - from.precision >= moreScale;
    }
    case 'text':
      return to.kind === 'text' && !from.padded && !to.padded && atLeast(to.length, from.length);
    case 'binary':
      return to.kind === 'binary' && atLeast(to.length, from.length);
    case 'time':
    case 'timestamp':
      return to.kind === from.kind && !to.zone === !from.zone && to.precision >= from.precision;
    case 'array':
      return to.kind === 'array' && covers(from.element, to.element);
    default:
      return false;
  }
}
