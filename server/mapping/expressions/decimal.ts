/** An exact number: `units` divided by ten to the power of `scale`, which is never negative. */
export interface Decimal {
  units: bigint;
  scale: number;
}

const POWERS = Array.from({ length: 64 }, (_, exponent) => 10n ** BigInt(exponent));
const power = (exponent: number) => POWERS[exponent] ?? 10n ** BigInt(exponent);
const NUMBER = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([+-]?\d{1,3}))?$/i;
const MAX_TEXT_LENGTH = 150_000;
/** A double counts this many digits exactly. */
const SHORT_DIGITS = 15;
const [MINUS, POINT, ZERO] = [0x2d, 0x2e, 0x30];

export const whole = (value: number): Decimal => ({ units: BigInt(value), scale: 0 });

export function parseDecimal(text: string): Decimal | undefined {
  const match = text.length <= MAX_TEXT_LENGTH && NUMBER.exec(text);
  if (!match) return undefined;
  const [, sign, digits, fraction = '', exponent = '0'] = match;
  const [units, scale] = [BigInt(`${sign}${digits}${fraction}`), fraction.length - Number(exponent)];
  return scale < 0 ? { units: units * power(-scale), scale: 0 } : { units, scale };
}

/** The same from a cell's bytes. Most values are short, and need no string. */
export function readDecimal(bytes: Buffer, start: number, end: number): Decimal | undefined {
  if (end - start > SHORT_DIGITS) return parseDecimal(bytes.toString('latin1', start, end));
  const negative = bytes[start] === MINUS;
  let units = 0;
  let scale = 0;
  for (let at = negative ? start + 1 : start; at < end; at++) {
    const digit = bytes[at]! - ZERO;
    if (digit >= 0 && digit <= 9) units = units * 10 + digit;
    else if (bytes[at] === POINT) scale = end - at - 1;
    else return undefined;
  }
  return { units: BigInt(negative ? -units : units), scale };
}

export function decimalText({ units, scale }: Decimal): string {
  if (scale === 0) return units.toString();
  const digits = (units < 0n ? -units : units).toString().padStart(scale + 1, '0');
  return `${units < 0n ? '-' : ''}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}

export type Rounding = 'nearest' | 'trunc' | 'floor' | 'ceil';

/** `nearest` takes a half away from zero. */
function quotient(dividend: bigint, divisor: bigint, rounding: Rounding): bigint {
  const [cut, rest] = [dividend / divisor, dividend % divisor];
  if (rest === 0n || rounding === 'trunc') return cut;
  const negative = dividend < 0n !== divisor < 0n;
  const away = rounding === 'nearest' ? 2n * size(rest) >= size(divisor) : negative === (rounding === 'floor');
  return away ? cut + (negative ? -1n : 1n) : cut;
}

const size = (units: bigint) => (units < 0n ? -units : units);
const unitsAt = (value: Decimal, scale: number) =>
  scale === value.scale ? value.units : value.units * power(scale - value.scale);

/** A negative `scale` rounds to tens, hundreds and so on. */
export function rescale(value: Decimal, scale: number, rounding: Rounding = 'nearest'): Decimal {
  if (scale === value.scale) return value;
  if (scale > value.scale) return { units: unitsAt(value, scale), scale };
  const units = quotient(value.units, power(value.scale - scale), rounding);
  return scale < 0 ? { units: units * power(-scale), scale: 0 } : { units, scale };
}

export const hasDigitsWithin = ({ units }: Decimal, digits: number) => size(units) < power(digits);
export const negate = ({ units, scale }: Decimal): Decimal => ({ units: -units, scale });
export const absolute = ({ units, scale }: Decimal): Decimal => ({ units: size(units), scale });
export const multiply = (a: Decimal, b: Decimal): Decimal => ({ units: a.units * b.units, scale: a.scale + b.scale });

export function add(a: Decimal, b: Decimal): Decimal {
  const scale = Math.max(a.scale, b.scale);
  return { units: unitsAt(a, scale) + unitsAt(b, scale), scale };
}

export function remainder(a: Decimal, b: Decimal): Decimal {
  const scale = Math.max(a.scale, b.scale);
  return { units: unitsAt(a, scale) % unitsAt(b, scale), scale };
}

export function divide(a: Decimal, b: Decimal, scale: number): Decimal {
  return { units: quotient(a.units * power(scale + b.scale), b.units * power(a.scale), 'nearest'), scale };
}

export function compareDecimals(a: Decimal, b: Decimal): number {
  const scale = Math.max(a.scale, b.scale);
  const [left, right] = [unitsAt(a, scale), unitsAt(b, scale)];
  return left < right ? -1 : left > right ? 1 : 0;
}
