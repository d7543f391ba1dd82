import type { ColumnType } from '@/server/changes/column-type';
import { decimalText } from '@/server/mapping/expressions/decimal';
import { rangeOf } from '@/server/mapping/expressions/exact-types';
import type { ValuePolicies } from '@/server/schemas/sql-options';

/** A value that a target column cannot hold exactly. */
export interface Breach {
  policy: keyof ValuePolicies;
  /** Follows "it". */
  problem: string;
  /** What each policy that changes the value makes of it, where there is such a value. */
  nearest?: string;
  remove?: string;
  replace?: string;
}

export interface ValueLimit {
  /** A quick look at a value's bytes, which clears nearly all of them. */
  suspects(bytes: Buffer, start: number, end: number): boolean;
  breach(value: string): Breach | undefined;
}

const [DASH, ZERO, ONE, TWO, NINE, CAPITAL_C, SMALL_E, POINT, PLUS, SPACE] = Buffer.from('-0129Ce.+ ');

/** `NaN` and both infinities are the only values of their types that end in N or y. */
const endsInLetter = (bytes: Buffer, end: number) => bytes[end - 1]! > NINE!;

function notFinite(value: string, lowest: string, highest: string): Breach | undefined {
  if (!/^(NaN|-?Infinity)$/i.test(value)) return undefined;
  const nearest = value === 'NaN' ? undefined : value.startsWith('-') ? lowest : highest;
  return { policy: 'infinity', problem: `is ${value}`, nearest };
}

const overflow = (problem: string, nearest?: string): Breach => ({ policy: 'overflow', problem, nearest });

export const noNul: ValueLimit = {
  suspects(bytes, start, end) {
    while (start < end) if (bytes[start++] === 0) return true;
    return false;
  },
  breach: (value) => ({
    policy: 'nulInText',
    problem: 'holds a NUL character',
    remove: value.replaceAll('\0', ''),
    replace: value.replaceAll('\0', '\uFFFD'),
  }),
};

export const noEscapedNul: ValueLimit = {
  suspects: (bytes, start, end) => bytes.subarray(start, end).includes('\\u0000'),
  breach(value) {
    const put = (text: string) => value.replace(/\\u0000|\\./g, (escape) => (escape.length > 2 ? text : escape));
    const remove = put('');
    if (remove === value) return undefined;
    return { policy: 'nulInText', problem: 'holds a NUL character', remove, replace: put('\uFFFD') };
  },
};

export const realDates: ValueLimit = {
  suspects(bytes, start) {
    const isZero = (at: number) => bytes[start + at] === ZERO && bytes[start + at + 1] === ZERO;
    const lateInMonth = bytes[start + 8]! > TWO! || (bytes[start + 8] === TWO && bytes[start + 9] === NINE);
    return isZero(0) || isZero(5) || isZero(8) || lateInMonth;
  },
  breach(value) {
    const parts = value.slice(0, 10).split('-').map(Number);
    const [year, month, day] = parts.map((part) => Math.max(part, 1)) as [number, number, number];
    const leap = year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0);
    const lastDay = [31, leap ? 29 : 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31][month - 1]!;
    if (!parts.includes(0) && day <= lastDay) return undefined;
    const date = [year, month, Math.min(day, lastDay)].map((part, at) => String(part).padStart(at ? 2 : 4, '0'));
    return {
      policy: 'zeroDate',
      problem: `is ${value}, which is not a date`,
      nearest: date.join('-') + value.slice(10),
    };
  },
};

/** The bounds are canonical values in the years 1 to 9999. */
export function datesBetween(lowest: string, highest: string): ValueLimit {
  const everyYear = lowest.startsWith('0001') && highest.startsWith('9999');
  const withoutZone = (value: string) => value.replace('+00', '');
  return {
    suspects: (bytes, start, end) => !everyYear || bytes[start + 4] !== DASH || bytes[end - 1] === CAPITAL_C,
    breach(value) {
      const infinite = notFinite(value, lowest, highest);
      if (infinite || value.startsWith('0000-00-00')) return infinite;
      const low = value.endsWith('BC') || (value[4] === '-' && withoutZone(value) < withoutZone(lowest));
      const high = value[4] !== '-' || withoutZone(value) > withoutZone(highest);
      return low || high ? overflow(`is ${value}, outside ${lowest} to ${highest}`, low ? lowest : highest) : undefined;
    },
  };
}

export const timeOfDay: ValueLimit = {
  suspects: (bytes, start) => bytes[start] === DASH || bytes[start]! > ONE! || bytes[start + 2]! <= NINE!,
  breach(value) {
    if (value[2] === ':' && value[0] !== '-' && value <= '24:00:00') return undefined;
    return overflow(`is ${value}, which is not a time of day`, value[0] === '-' ? '00:00:00' : '24:00:00');
  },
};

const MICROSECOND_DIGITS = 6;

/** No SQL target keeps more than microseconds. */
export const storedPrecision = ({ precision }: { precision: number }) => Math.min(precision, MICROSECOND_DIGITS);

export const microseconds: ValueLimit = {
  suspects(bytes, start, end) {
    while (start < end && bytes[start] !== POINT) start++;
    return end - start > MICROSECOND_DIGITS + 1;
  },
  breach(value) {
    const nearest = value.replace(/(\.\d{6})\d+/, '$1');
    return nearest === value ? undefined : overflow(`is ${value}, which is finer than a microsecond`, nearest);
  },
};

export function finiteFloats(bits: 32 | 64): ValueLimit {
  const highest = bits === 32 ? '3.4028235e+38' : '1.7976931348623157e+308';
  return {
    suspects: (bytes, _, end) => endsInLetter(bytes, end),
    breach: (value) => notFinite(value, `-${highest}`, highest),
  };
}

type IntegerType = Extract<ColumnType, { kind: 'integer' }>;

function integerRange(type: IntegerType): ValueLimit {
  const [lowest, highest] = rangeOf(type);
  const digits = String(highest).length;
  return {
    suspects: (bytes, start, end) => end - start >= digits || bytes[start] === DASH,
    breach(value) {
      const number = BigInt(value);
      if (number >= lowest && number <= highest) return undefined;
      return overflow(`is ${value}, outside ${lowest} to ${highest}`, String(number < lowest ? lowest : highest));
    },
  };
}

export function decimalDigits(precision: number, scale: number, holdsNaN: boolean): ValueLimit {
  const most = 10n ** BigInt(precision) - 1n;
  const spell = (units: bigint) => (scale < 0 ? String(units * 10n ** BigInt(-scale)) : decimalText({ units, scale }));
  return {
    suspects(bytes, start, end) {
      let point = start;
      while (point < end && bytes[point] !== POINT) point++;
      return endsInLetter(bytes, end) || point - start > precision - scale || Math.max(end - point - 1, 0) > scale;
    },
    breach(value) {
      if (value === 'NaN' && holdsNaN) return undefined;
      const infinite = notFinite(value, spell(-most), spell(most));
      if (infinite) return infinite;
      const [whole, fraction = ''] = value.replace('-', '').split('.') as [string, string?];
      const scaled = BigInt(whole + fraction.padEnd(scale, '0'));
      const divisor = 10n ** BigInt(Math.max(fraction.length - scale, 0));
      const units = (scaled + divisor / 2n) / divisor;
      if (units <= most && scaled % divisor === 0n) return undefined;
      const nearest = (value.startsWith('-') ? -1n : 1n) * (units < most ? units : most);
      return overflow(`has more digits than decimal(${precision},${scale}) keeps`, spell(nearest));
    },
  };
}

export const noTrailingSpace: ValueLimit = {
  suspects: (bytes, start, end) => end > start && bytes[end - 1] === SPACE,
  breach: (value) => overflow('ends in a space, which CHAR drops', value.replace(/(?<! ) +$/, '')),
};

export function oneOf(labels: string[]): ValueLimit {
  const known = new Set(labels);
  return {
    suspects: (bytes, start, end) => !known.has(bytes.toString('utf8', start, end)),
    breach: () => overflow("is not one of the ENUM's labels"),
  };
}

/** For JSON that keeps a number as a 64-bit integer or a double. */
export const numbersAsDoubles: ValueLimit = {
  // Up to 15 digits always survive, unless an exponent of three digits takes them out of range.
  suspects(bytes, start, end) {
    for (let digits = 0; start < end; start++) {
      const byte = bytes[start]!;
      if (byte >= ZERO! && byte <= NINE!) digits++;
      else if (byte === SMALL_E && digits > 0) digits += 13;
      else if (byte !== POINT && byte !== DASH && byte !== PLUS) digits = 0;
      if (digits > 15) return true;
    }
    return false;
  },
  breach(value) {
    for (const [number] of value
      .replace(/\\./g, '')
      .replace(/"[^"]*"/g, '')
      .matchAll(/-?\d[\d.e+-]*/gi)) {
      if (/^-?\d{1,20}$/.test(number) && BigInt(number) >= -(2n ** 63n) && BigInt(number) < 2n ** 64n) continue;
      if (significantDigits(number) === significantDigits(String(Number(number)))) continue;
      const nearest = Number.isFinite(Number(number)) ? value : undefined;
      return overflow(`holds the number ${number.slice(0, 80)}, which MySQL's JSON would round`, nearest);
    }
    return undefined;
  },
};

const significantDigits = (number: string) => number.replace(/e.*|\D/gi, '').replace(/^0+|(?<!0)0+$/g, '');

function textLength(characters: number): ValueLimit {
  return {
    suspects: (_, start, end) => end - start > characters,
    breach(value) {
      let end = 0;
      for (let left = characters; left > 0 && end < value.length; left--)
        end += value.codePointAt(end)! > 0xffff ? 2 : 1;
      return end < value.length ? overflow(`is longer than ${characters} characters`, value.slice(0, end)) : undefined;
    },
  };
}

function binaryLength(count: number): ValueLimit {
  const textLength = '\\x'.length + 2 * count;
  return {
    suspects: (_, start, end) => end - start > textLength,
    breach: (value) => overflow(`is longer than ${count} bytes`, value.slice(0, textLength)),
  };
}

/** The limits of `to` that a value of `from` can pass, in any database. */
export function sizeLimits(from: ColumnType, to: ColumnType): ValueLimit[] {
  if ((from.kind === 'time' || from.kind === 'timestamp') && to.kind !== 'text') {
    return from.precision > MICROSECOND_DIGITS ? [microseconds] : [];
  }
  if (to.kind === 'integer' && from.kind === 'integer') {
    const [[fromLowest, fromHighest], [lowest, highest]] = [rangeOf(from), rangeOf(to)];
    return fromLowest < lowest || fromHighest > highest ? [integerRange(to)] : [];
  }
  if (to.kind === 'decimal' && to.precision !== undefined) {
    const scale = to.scale ?? 0;
    const wholeDigits = from.kind === 'decimal' && (from.precision ?? Infinity) - (from.scale ?? 0);
    const fits = wholeDigits !== false && wholeDigits <= to.precision - scale;
    return fits ? [] : [decimalDigits(to.precision, scale, true)];
  }
  if ((to.kind === 'text' || to.kind === 'binary') && to.length !== undefined) {
    if (from.kind === to.kind && (from.length ?? Infinity) <= to.length) return [];
    return [(to.kind === 'text' ? textLength : binaryLength)(to.length)];
  }
  return [];
}
