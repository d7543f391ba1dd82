import type { ColumnType } from '@/server/changes/column-type';
import { cast, expecting, unify } from './casts';
import { absolute, type Decimal, parseDecimal, rescale, type Rounding, whole } from './decimal';
import { digitsOf, exactType } from './exact-types';
import { splitMoment } from './moments';
import { asText, exact, isFloat, NUMERIC, orderOf } from './operators';
import { BadExpression, BadValue, familyOf, INTEGER, lift, type Term, TEXT, type Value } from './term';

/** The most characters that a function may grow a text to. */
export const MAX_MADE_TEXT = 1 << 24;
const MAX_PLACES = 30;

interface Definition {
  /** The fewest and the most arguments. */
  takes: [number, number];
  build(args: Term[], name: string): Term;
}

/** The text as characters. Nearly every text is that already. */
const characters = (text: string) => (/[\ud800-\udbff]/.test(text) ? [...text] : text);

function slice(text: string, start: number, end?: number): string {
  const part = characters(text).slice(start, end);
  return typeof part === 'string' ? part : part.join('');
}

function requireRoom(length: number): void {
  if (length > MAX_MADE_TEXT) throw new BadValue(`it makes a text of more than ${MAX_MADE_TEXT} characters`);
}

/** A function that is NULL if any argument is. In `signature`, t is a text, i a whole number, and ? makes the last optional. */
function simple(signature: string, type: ColumnType, apply: (...args: never[]) => Value): Definition {
  const most = signature.replace('?', '').length;
  return {
    takes: [signature.endsWith('?') ? most - 1 : most, most],
    build(args, name) {
      const operands = args.map((arg, at): Term => {
        if (signature[at] === 't') return expecting('text', TEXT, arg, name);
        return lift(INTEGER, cast(exact(arg, name), INTEGER) as Term<Decimal>, ({ units }) => Number(units));
      });
      return {
        type,
        evaluate(row) {
          const values = operands.map((operand) => operand.evaluate(row));
          return values.includes(null) ? null : apply(...(values as never[]));
        },
      };
    },
  };
}

function trimmer(start: boolean, end: boolean): Definition {
  return simple('tt?', TEXT, (text: string, unwanted: string = ' ') => {
    const all = characters(text);
    let [from, to] = [0, all.length];
    while (start && from < to && unwanted.includes(all[from]!)) from++;
    while (end && to > from && unwanted.includes(all[to - 1]!)) to--;
    return slice(text, from, to);
  });
}

function padder(join: (text: string, padding: string) => string): Definition {
  return simple('tit?', TEXT, (text: string, length: number, fill: string = ' ') => {
    requireRoom(length);
    const lacking = length - characters(text).length;
    if (lacking <= 0 || fill === '') return slice(text, 0, Math.max(length, 0));
    return join(text, slice(fill.repeat(Math.ceil(lacking / characters(fill).length)), 0, lacking));
  });
}

function rounder(rounding: Rounding, most: number): Definition {
  return {
    takes: [1, most],
    build([value, places], name) {
      const given = places ? (exact(places, name).constant ?? whole(MAX_PLACES + 1)) : whole(0);
      const scale = Number(given.units);
      if (given.scale > 0 || Math.abs(scale) > MAX_PLACES)
        throw new BadExpression(`the places of ${name} must be a whole number from -${MAX_PLACES} to ${MAX_PLACES}`);
      const operand = exact(isFloat(value!) ? cast(value!, NUMERIC) : value!, name);
      const before = Math.max(digitsOf(operand.type).before, -scale) + 1;
      return lift(exactType({ before, after: Math.max(scale, 0) }), operand, (x) => rescale(x, scale, rounding));
    },
  };
}

/** Chooses among its arguments that are not NULL. */
function extreme(sign: number): Definition {
  return {
    takes: [1, Infinity],
    build(args, name) {
      const operands = unify(args, name);
      const compare = orderOf(operands[0]!, name);
      return {
        type: operands[0]!.type,
        evaluate: (row) =>
          operands.reduce<Value | null>((best, operand) => {
            const value = operand.evaluate(row);
            return best === null || (value !== null && sign * compare(value, best) > 0) ? value : best;
          }, null),
      };
    },
  };
}

const FUNCTIONS: Record<string, Definition> = {
  abs: {
    takes: [1, 1],
    build([value], name) {
      if (isFloat(value!)) return lift(value!.type, value as Term<number>, Math.abs);
      const operand = exact(value!, name);
      return lift(exactType(digitsOf(operand.type)), operand, absolute);
    },
  },
  ceil: rounder('ceil', 1),
  coalesce: {
    takes: [1, Infinity],
    build(args, name) {
      const operands = unify(args, name);
      return {
        type: operands[0]!.type,
        evaluate(row) {
          let value = null;
          for (let at = 0; value === null && at < operands.length; at++) value = operands[at]!.evaluate(row);
          return value;
        },
      };
    },
  },
  concat: {
    takes: [1, Infinity],
    build(args) {
      const parts = args.map(asText);
      return { type: TEXT, evaluate: (row) => parts.reduce((text, part) => text + (part.evaluate(row) ?? ''), '') };
    },
  },
  floor: rounder('floor', 1),
  greatest: extreme(1),
  least: extreme(-1),
  left: simple('ti', TEXT, (text: string, count: number) => slice(text, 0, count)),
  length: simple('t', INTEGER, (text: string) => whole(characters(text).length)),
  lower: simple('t', TEXT, (text: string) => text.toLowerCase()),
  lpad: padder((text, padding) => padding + text),
  ltrim: trimmer(true, false),
  nullif: {
    takes: [2, 2],
    build(args, name) {
      const [first, second] = unify(args, name) as [Term, Term];
      const compare = orderOf(first, name);
      return {
        type: first.type,
        evaluate(row) {
          const [value, other] = [first.evaluate(row), second.evaluate(row)];
          return value !== null && other !== null && compare(value, other) === 0 ? null : value;
        },
      };
    },
  },
  replace: simple('ttt', TEXT, (text: string, old: string, next: string) => {
    const parts = old === '' ? [text] : text.split(old);
    if (next.length > old.length && parts.length > 1)
      requireRoom(text.length + (parts.length - 1) * (next.length - old.length));
    return parts.join(next);
  }),
  right: simple('ti', TEXT, (text: string, count: number) => (count === 0 ? '' : slice(text, -count))),
  round: rounder('nearest', 2),
  rpad: padder((text, padding) => text + padding),
  rtrim: trimmer(false, true),
  split_part: simple('tti', TEXT, (text: string, separator: string, place: number) => {
    if (place === 0) throw new BadValue('split_part counts from 1');
    return (separator === '' ? [text] : text.split(separator)).at(place > 0 ? place - 1 : place) ?? '';
  }),
  strpos: simple('tt', INTEGER, (text: string, sought: string) => {
    const at = text.indexOf(sought);
    return whole(at < 0 ? 0 : characters(text.slice(0, at)).length + 1);
  }),
  substr: simple('tii?', TEXT, (text: string, start: number, count: number = Infinity) => {
    if (count < 0) throw new BadValue('substr is given a negative length');
    return slice(text, Math.max(start - 1, 0), Math.max(start - 1 + count, 0));
  }),
  trim: trimmer(true, true),
  trunc: rounder('trunc', 2),
  upper: simple('t', TEXT, (text: string) => text.toUpperCase()),
};

export function call(name: string, args: Term[]): Term {
  if (!Object.hasOwn(FUNCTIONS, name))
    throw new BadExpression(`there is no function ${name}`, `Choose from ${Object.keys(FUNCTIONS).join(', ')}.`);
  const definition = FUNCTIONS[name]!;
  const [least, most] = definition.takes;
  if (args.length >= least && args.length <= most) return definition.build(args, name);
  const counts = most === least ? least : `${least} or ${most === Infinity ? 'more' : most}`;
  throw new BadExpression(`${name} takes ${counts} argument${most === 1 ? '' : 's'}, and is given ${args.length}`);
}

type Parts = NonNullable<ReturnType<typeof splitMoment>>;
const FIELDS = new Map<string, (parts: Parts) => string>([
  ['year', ({ year, era }) => (era ? `-${year}` : year)],
  ['month', ({ monthAndDay }) => monthAndDay.slice(1, 3)],
  ['day', ({ monthAndDay }) => monthAndDay.slice(4)],
  ['hour', ({ time }) => time.slice(0, 2)],
  ['minute', ({ time }) => time.slice(3, 5)],
]);

export function extract(field: string, from: Term): Term {
  const read = FIELDS.get(field);
  if (!read) throw new BadExpression(`EXTRACT has no field ${field}`, `Choose from ${[...FIELDS.keys()].join(', ')}.`);
  const timestamp = { kind: 'timestamp', precision: 6 } as const;
  const moment = familyOf(from.type) === 'date' ? from : expecting('timestamp', timestamp, from, 'EXTRACT');
  return lift(INTEGER, moment as Term<string>, (text) => {
    const parts = splitMoment(text);
    if (!parts) throw new BadValue(`an infinite time has no ${field}`);
    return parseDecimal(read(parts))!;
  });
}
