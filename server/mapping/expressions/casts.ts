import { isDeepStrictEqual } from 'node:util';
import type { ColumnType } from '@/server/changes/column-type';
import { columnTerm, spellerOf } from './cells';
import { type Decimal, decimalText, hasDigitsWithin, parseDecimal, rescale, whole } from './decimal';
import { digitsOf, exactType, rangeOf, widerDigits } from './exact-types';
import { asDate, asTimestamp, parseMoment } from './moments';
import {
  BadExpression,
  BadValue,
  constant,
  describeType,
  type Family,
  familyOf,
  FLOAT,
  lift,
  type Row,
  type Term,
  TEXT,
  type Value,
  type Values,
} from './term';
import { typeName } from './type-names';

/** Undefined where the value has no counterpart. */
type Conversion<From = Value> = (value: From) => Value | undefined;

const TRUTHS = new Map([
  ...['t', 'true', 'y', 'yes', 'on', '1'].map((word) => [word, true] as const),
  ...['f', 'false', 'n', 'no', 'off', '0'].map((word) => [word, false] as const),
]);
const UUID = /^([\da-f]{8})-?([\da-f]{4})-?([\da-f]{4})-?([\da-f]{4})-?([\da-f]{12})$/;
const NO_ROW: Row = { bytes: Buffer.alloc(0), cells: new Int32Array() };

const finite = (value: number) => (Number.isFinite(value) ? value : undefined);

/** By the family that is wanted, then by the one that is given. */
const CONVERSIONS: { [To in Family]?: { [From in Family]?: Conversion<Values[From]> } } = {
  boolean: { text: (text) => TRUTHS.get(text.trim().toLowerCase()), number: ({ units }) => units !== 0n },
  number: {
    text: (text) => parseDecimal(text.trim()),
    float: (value) => parseDecimal(String(value)),
    boolean: (value) => whole(Number(value)),
  },
  float: {
    text: (text) => parseDecimal(text.trim()) && finite(Number(text)),
    number: (value) => finite(Number(decimalText(value))),
  },
  date: {
    text: (text) => parseMoment(text.trim())?.slice(0, 10),
    timestamp: asDate,
  },
  timestamp: { text: (text) => parseMoment(text.trim()), date: (text) => text },
  uuid: { text: (text) => UUID.exec(text.trim().toLowerCase())?.slice(1).join('-') },
};

function validJson(text: string): string | undefined {
  try {
    JSON.parse(text);
    return text;
  } catch {
    return undefined;
  }
}

function conversionOf(from: ColumnType, to: ColumnType): Conversion | undefined {
  const [given, wanted] = [familyOf(from), familyOf(to)];
  if (wanted === 'text') return given === 'boolean' ? String : spellerOf(from);
  if (to.kind === 'json' && given === 'text') return validJson as Conversion;
  if (given === wanted && (wanted !== 'opaque' || from.kind === to.kind)) return (value) => value;
  return CONVERSIONS[wanted]?.[given] as Conversion | undefined;
}

/** Rounds a value of the type's family to the type. Undefined if it is too large for it. */
function fitOf(to: ColumnType): Conversion {
  if (to.kind === 'integer') {
    const [least, most] = rangeOf(to);
    return (value) => {
      const rounded = rescale(value as Decimal, 0);
      return rounded.units >= least && rounded.units <= most ? rounded : undefined;
    };
  }
  if (to.kind === 'decimal' && to.precision !== undefined) {
    return (value) => {
      const rounded = rescale(value as Decimal, to.scale ?? 0);
      return hasDigitsWithin(rounded, to.precision!) ? rounded : undefined;
    };
  }
  if (to.kind === 'text' && to.length !== undefined) {
    const fits = (text: string, most: number) =>
      text.length <= most || (text.length <= 2 * most && [...text].length <= most);
    return (value) => (fits(value as string, to.length!) ? value : undefined);
  }
  if (to.kind === 'timestamp') return (value) => asTimestamp(value as string, to.precision, to.zone);
  return (value) => value;
}

export function cast(term: Term, to: ColumnType): Term {
  if (term.literal === null) return { type: to, evaluate: term.evaluate };
  // A number's own text is exact, and may be NaN.
  if (term.cell !== undefined && familyOf(term.type) === 'number' && to.kind === 'text')
    return cast(columnTerm({ name: 'a column', type: TEXT }, term.cell), to);
  const [convert, fit] = [conversionOf(term.type, to), fitOf(to)];
  if (!convert) throw new BadExpression(`it casts ${describeType(term.type)} to ${typeName(to)}, which cannot be done`);
  const converted = lift(to, term, (value) => {
    const result = convert(value);
    if (result === undefined) throw new BadValue(`a value is not a valid ${typeName(to)}`);
    const fitted = fit(result);
    if (fitted === undefined) throw new BadValue(`a value is too large for ${typeName(to)}`);
    return fitted;
  });
  if (term.constant === undefined) return converted;
  try {
    return constant(to, converted.evaluate(NO_ROW)!);
  } catch (error) {
    if (!(error instanceof BadValue)) throw error;
    throw new BadExpression(`${spellerOf(term.type)(term.constant).slice(0, 40)} is not a valid ${typeName(to)}`);
  }
}

/** The term, which must be of this type's family. `user` is what needs it, for the message. */
export function expecting<Wanted extends Family>(
  family: Wanted,
  type: ColumnType,
  term: Term,
  user: string,
): Term<Values[Wanted]> {
  const typed = term.literal === undefined ? term : cast(term, type);
  if (familyOf(typed.type) === family) return typed as Term<Values[Wanted]>;
  throw new BadExpression(
    `${user} needs ${describeType(type)}, and is given ${describeType(typed.type)}`,
    `Cast it, as in CAST(name AS ${typeName(type)}).`,
  );
}

/** The type that holds values of both. */
function commonType(a: ColumnType, b: ColumnType): ColumnType | undefined {
  if (isDeepStrictEqual(a, b)) return a;
  const families = [...new Set([familyOf(a), familyOf(b)])].sort().join();
  if (families === 'number') return exactType(widerDigits(digitsOf(a), digitsOf(b)));
  if (families === 'float' || families === 'float,number') return FLOAT;
  if (families === 'text') return TEXT;
  if (families !== 'timestamp' && families !== 'date,timestamp') return undefined;
  const times = [a, b].filter((type) => type.kind === 'timestamp');
  const precision = Math.max(...times.map((type) => type.precision));
  return { kind: 'timestamp', precision, zone: times.some((type) => type.zone) };
}

/** The type of a quoted text that stands beside `other`. It loses none of what was written. */
function literalType(text: string, other: ColumnType): ColumnType {
  const family = familyOf(other);
  if (family === 'number') return typeOfNumber(parseDecimal(text.trim()) ?? whole(0));
  if (family === 'text') return TEXT;
  if (other.kind !== 'timestamp' && (other.kind !== 'date' || text.trim().length <= 10)) return other;
  const precision = /\.(\d{1,9})/.exec(text)?.[1]!.length ?? 0;
  if (other.kind === 'date') return { kind: 'timestamp', precision, zone: false };
  return { ...other, precision: Math.max(precision, other.precision) };
}

export function typeOfNumber(value: Decimal): ColumnType {
  const digits = String(value.units).replace('-', '').length;
  return exactType({ before: Math.max(digits - value.scale, 1), after: value.scale });
}

/** The terms, all given one type. */
export function unify(terms: Term[], user: string): Term[] {
  const known = terms.find(({ literal }) => literal === undefined)?.type ?? TEXT;
  const typed = terms.map((term) => {
    if (term.literal === undefined) return term;
    return cast(term, term.literal === null ? known : literalType(term.literal, known));
  });
  const type = typed
    .map((term) => term.type)
    .reduce((a, b) => {
      const common = commonType(a, b);
      if (common) return common;
      throw new BadExpression(`${user} mixes ${describeType(a)} and ${describeType(b)}`, 'Cast one of them.');
    });
  // Text and exact numbers are the same values in a wider type.
  const widens = ['text', 'number'].includes(familyOf(type));
  return typed.map((term) => (widens || isDeepStrictEqual(term.type, type) ? { ...term, type } : cast(term, type)));
}
