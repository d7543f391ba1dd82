import { cast, expecting, unify } from './casts';
import { add, compareDecimals, type Decimal, divide, multiply, negate, remainder } from './decimal';
import { type Digits, digitsOf, exactType, widerDigits } from './exact-types';
import { sortKey } from './moments';
import {
  BadExpression,
  BadValue,
  BOOLEAN,
  constant,
  describeType,
  familyOf,
  FLOAT,
  lift,
  lift2,
  type Term,
  TEXT,
  type Value,
} from './term';

/** A quotient has this many digits after its point, or as many as its dividend. */
const QUOTIENT_SCALE = 16;
export const NUMERIC = { kind: 'decimal' } as const;

const order = <Item>(a: Item, b: Item) => (a < b ? -1 : a > b ? 1 : 0);

/** By code point, which UTF-16 units do not follow beyond U+FFFF. */
function compareText(a: string, b: string): number {
  let at = 0;
  while (at < a.length && a.charCodeAt(at) === b.charCodeAt(at)) at++;
  return (a.codePointAt(at) ?? -1) - (b.codePointAt(at) ?? -1);
}

const compareMoments = (a: string, b: string) => order(sortKey(a), sortKey(b));

const ORDERS = {
  boolean: order<boolean>,
  number: compareDecimals,
  // As in PostgreSQL, NaN equals itself and is above every number.
  float: (a: number, b: number) => order(a, b) || Number(Number.isNaN(a)) - Number(Number.isNaN(b)),
  text: compareText,
  uuid: order<string>,
  date: compareMoments,
  timestamp: compareMoments,
};

/** What compares values of the term's type. */
export function orderOf({ type }: Term, user: string): (a: Value, b: Value) => number {
  const family = familyOf(type);
  if (family === 'opaque') throw new BadExpression(`${user} cannot compare ${describeType(type)}`, 'Cast it to text.');
  return ORDERS[family] as (a: Value, b: Value) => number;
}

const COMPARISONS = {
  '=': (sign: number) => sign === 0,
  '!=': (sign: number) => sign !== 0,
  '<': (sign: number) => sign < 0,
  '<=': (sign: number) => sign <= 0,
  '>': (sign: number) => sign > 0,
  '>=': (sign: number) => sign >= 0,
};
export const isComparison = (sign: string): sign is keyof typeof COMPARISONS => Object.hasOwn(COMPARISONS, sign);

export function comparison(sign: keyof typeof COMPARISONS, left: Term, right: Term): Term<boolean> {
  if (left.literal === null || right.literal === null)
    throw new BadExpression(`a comparison with NULL is never true`, 'Write IS NULL or IS NOT NULL.');
  const [a, b] = unify([left, right], sign) as [Term, Term];
  const [compare, holds] = [orderOf(a, sign), COMPARISONS[sign]];
  return lift2(BOOLEAN, a, b, (x, y) => holds(compare(x, y)));
}

export const condition = (term: Term, user: string) => expecting('boolean', BOOLEAN, term, user);
export const not = (term: Term) => lift(BOOLEAN, condition(term, 'NOT'), (value) => !value);

/** It stops at the first operand that settles it, so that one can guard those after it. */
export function junction(word: 'AND' | 'OR', terms: Term[]): Term<boolean> {
  const settles = word === 'OR';
  const operands = terms.map((term) => condition(term, word).evaluate);
  return {
    type: BOOLEAN,
    evaluate(row) {
      let result: boolean | null = !settles;
      for (const operand of operands) {
        const value = operand(row);
        if (value === settles) return settles;
        if (value === null) result = null;
      }
      return result;
    },
  };
}

export function membership(needle: Term, list: Term[]): Term<boolean> {
  const [sought, ...items] = unify([needle, ...list], 'IN') as [Term, ...Term[]];
  const compare = orderOf(sought, 'IN');
  if (familyOf(sought.type) === 'text' && items.every((item) => item.constant !== undefined)) {
    const texts = new Set(items.map((item) => item.constant));
    return lift(BOOLEAN, sought, (text) => texts.has(text));
  }
  return {
    type: BOOLEAN,
    evaluate(row) {
      const value = sought.evaluate(row);
      if (value === null) return null;
      let result: false | null = false;
      for (const item of items) {
        const other = item.evaluate(row);
        if (other === null) result = null;
        else if (compare(value, other) === 0) return true;
      }
      return result;
    },
  };
}

function nonZero<Divisor extends Decimal | number>(divisor: Divisor): Divisor {
  if (typeof divisor === 'number' ? divisor === 0 : divisor.units === 0n) throw new BadValue('it divides by zero');
  return divisor;
}

function sumDigits(a: Digits, b: Digits): Digits {
  const { before, after } = widerDigits(a, b);
  return { before: before + 1, after };
}

interface Arithmetic {
  exact: (a: Decimal, b: Decimal) => Decimal;
  float: (a: number, b: number) => number;
  digits: (a: Digits, b: Digits) => Digits;
}

const ARITHMETIC = {
  '+': { exact: add, float: (a, b) => a + b, digits: sumDigits },
  '-': { exact: (a, b) => add(a, negate(b)), float: (a, b) => a - b, digits: sumDigits },
  '*': {
    exact: multiply,
    float: (a, b) => a * b,
    digits: (a, b) => ({ before: a.before + b.before, after: a.after + b.after }),
  },
  '/': {
    exact: (a, b) => divide(a, nonZero(b), Math.max(a.scale, QUOTIENT_SCALE)),
    float: (a, b) => a / nonZero(b),
    digits: (a, b) => ({ before: a.before + b.after + 1, after: Math.max(a.after, QUOTIENT_SCALE) }),
  },
  '%': { exact: (a, b) => remainder(a, nonZero(b)), float: (a, b) => a % nonZero(b), digits: widerDigits },
} satisfies Record<string, Arithmetic>;
export const isArithmetic = (sign: string): sign is keyof typeof ARITHMETIC => Object.hasOwn(ARITHMETIC, sign);

export const isFloat = ({ type }: Term) => type.kind === 'float';
export const exact = (term: Term, user: string) => expecting('number', NUMERIC, term, user);

/** A literal is known to the digit, which its type alone does not say. */
function digitsIn({ type, constant: value }: Term<Decimal>): Digits {
  if (value === undefined || type.kind !== 'integer') return digitsOf(type);
  return { before: String(value.units).replace('-', '').length, after: 0 };
}

export function arithmetic(sign: keyof typeof ARITHMETIC, left: Term, right: Term): Term {
  const operation: Arithmetic = ARITHMETIC[sign];
  if (isFloat(left) || isFloat(right)) {
    const [a, b] = unify([left, right], sign) as [Term<number>, Term<number>];
    return lift2(FLOAT, a, b, operation.float);
  }
  const [a, b] = [exact(left, sign), exact(right, sign)];
  return lift2(exactType(operation.digits(digitsIn(a), digitsIn(b))), a, b, operation.exact);
}

export function minus(term: Term): Term {
  if (isFloat(term)) return lift(term.type, term as Term<number>, (value) => -value);
  const operand = exact(term, '-');
  if (operand.constant !== undefined && term.cell === undefined)
    return constant(exactType(digitsIn(operand)), negate(operand.constant));
  return lift(exactType(digitsOf(operand.type)), operand, negate);
}

export function concatenation(left: Term, right: Term): Term {
  return lift2(TEXT, asText(left), asText(right), (a, b) => a + b);
}

export const asText = (term: Term) => (familyOf(term.type) === 'text' ? term : cast(term, TEXT)) as Term<string>;

/** The first result whose condition is true. Only that one is evaluated. */
export function choice(conditions: Term[], results: Term[]): Term {
  const tests = conditions.map((term) => condition(term, 'WHEN').evaluate);
  const outcomes = unify(results, 'CASE');
  return {
    type: outcomes[0]!.type,
    evaluate(row) {
      let at = 0;
      while (at < tests.length && tests[at]!(row) !== true) at++;
      return outcomes[at]?.evaluate(row) ?? null;
    },
  };
}
