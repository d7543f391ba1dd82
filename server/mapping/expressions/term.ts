import type { ColumnType } from '@/server/changes/column-type';
import type { Decimal } from './decimal';

/** A row whose cells have been located. */
export interface Row {
  bytes: Buffer;
  cells: Int32Array;
}

/** What each family of types is while an expression runs. Strings are in their canonical form. */
export interface Values {
  boolean: boolean;
  number: Decimal;
  float: number;
  text: string;
  date: string;
  timestamp: string;
  uuid: string;
  /** Can only be tested for NULL, chosen, or cast to text. */
  opaque: string;
}
export type Family = keyof Values;
export type Value = Values[Family];

export type Evaluator<Result = Value> = (row: Row) => Result | null;

/** A part of an expression, checked and ready to run. */
export interface Term<Result = Value> {
  type: ColumnType;
  evaluate: Evaluator<Result>;
  /** Set for a quoted text and for NULL, which take the type of what they meet. */
  literal?: string | null;
  /** Set for a term that has the same value in every row. */
  constant?: Result;
  /** Set for a bare column: its place in the row. */
  cell?: number;
}

/** What is wrong with an expression as it was written. */
export class BadExpression extends Error {
  constructor(
    message: string,
    readonly fix = 'Correct it. docs/mappings.md describes the language.',
  ) {
    super(message);
  }
}

/** Why one row has no result. It never holds a value, which may be one to mask. */
export class BadValue extends Error {}

/** An expression needs a value that the source did not send. */
export class AbsentValue extends Error {
  constructor(readonly column: string) {
    super();
  }
}

export const BOOLEAN: ColumnType = { kind: 'boolean' };
export const TEXT: ColumnType = { kind: 'text' };
export const FLOAT: ColumnType = { kind: 'float', bits: 64 };
export const INTEGER: ColumnType = { kind: 'integer', bits: 32 };

export function familyOf({ kind }: ColumnType): Family {
  switch (kind) {
    case 'integer':
    case 'decimal':
      return 'number';
    // Such as PostgreSQL's enums.
    case 'other':
      return 'text';
    case 'boolean':
    case 'float':
    case 'text':
    case 'date':
    case 'timestamp':
    case 'uuid':
      return kind;
    default:
      return 'opaque';
  }
}

/** For messages. */
export function describeType(type: ColumnType): string {
  const family = familyOf(type);
  return family === 'opaque' ? type.kind : family === 'text' ? family : `a ${family}`;
}

export const constant = <Result>(type: ColumnType, value: Result): Term<Result> => ({
  type,
  evaluate: () => value,
  constant: value,
});

/** NULL if its operand is. */
export function lift<A, Result>(type: ColumnType, { evaluate }: Term<A>, apply: (a: A) => Result): Term<Result> {
  return {
    type,
    evaluate(row) {
      const a = evaluate(row);
      return a === null ? null : apply(a);
    },
  };
}

/** NULL if either operand is. */
export function lift2<A, B, Result>(
  type: ColumnType,
  { evaluate: left }: Term<A>,
  { evaluate: right }: Term<B>,
  apply: (a: A, b: B) => Result,
): Term<Result> {
  return {
    type,
    evaluate(row) {
      const a = left(row);
      const b = a === null ? null : right(row);
      return b === null ? null : apply(a!, b);
    },
  };
}
