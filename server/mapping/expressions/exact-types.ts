import type { ColumnType } from '@/server/changes/column-type';

/** The most digits that an exact type has before and after its point. Infinity where it has no limit. */
export interface Digits {
  before: number;
  after: number;
}

/** The widest decimal that every target has. A wider result is unbounded. */
const MAX_PRECISION = 65;
const MAX_SCALE = 30;
const INTEGER_DIGITS = 9;
const BIGINT_DIGITS = 18;

export function rangeOf({ bits, unsigned }: { bits: number; unsigned?: boolean }): [least: bigint, most: bigint] {
  const count = 2n ** BigInt(bits);
  return unsigned ? [0n, count - 1n] : [-count / 2n, count / 2n - 1n];
}

export function digitsOf(type: ColumnType): Digits {
  if (type.kind === 'integer') return { before: String(rangeOf(type)[1]).length, after: 0 };
  if (type.kind !== 'decimal' || type.precision === undefined) return { before: Infinity, after: Infinity };
  const { precision, scale = 0 } = type;
  return { before: Math.max(precision - scale, 0), after: Math.max(scale, 0) };
}

/** A type that holds every such number, so that arithmetic never overflows. */
export function exactType({ before, after }: Digits): ColumnType {
  if (after === 0 && before <= BIGINT_DIGITS) return { kind: 'integer', bits: before <= INTEGER_DIGITS ? 32 : 64 };
  if (before + after > MAX_PRECISION || after > MAX_SCALE) return { kind: 'decimal' };
  return { kind: 'decimal', precision: before + after, scale: after };
}

export function widerDigits(a: Digits, b: Digits): Digits {
  return { before: Math.max(a.before, b.before), after: Math.max(a.after, b.after) };
}
