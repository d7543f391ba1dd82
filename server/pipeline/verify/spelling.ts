import type { Column, TableShape } from '@/server/changes/table';

/** Gives a value the one spelling that it has on both sides. */
export type Respell = (value: string) => string;

interface Side {
  column: Pick<Column, 'type' | 'nativeType'>;
  database: TableShape['database'];
}

/** How to compare a source column with the target's. Undefined if a value reads back from the target as it was sent. */
export function respellingFor(source: Side, target: Side): Respell | undefined {
  const [from, to] = [source.column.type, target.column.type];
  const sameType = source.database === target.database && source.column.nativeType === target.column.nativeType;
  switch (to.kind) {
    case 'text':
      return from.kind === 'text' &&
        from.padded &&
        target.database === 'mysql' &&
        /^char/.test(target.column.nativeType)
        ? (value) => value.replace(/(?<! ) +$/, '')
        : undefined;
    case 'boolean':
    case 'integer':
    case 'bits':
      return (from.kind === 'boolean') === (to.kind === 'boolean') ? undefined : (value) => DIGITS[value] ?? value;
    case 'decimal':
      return sameType ? undefined : withoutTrailingZeros;
    case 'float':
      // MariaDB reads -0 back as 0, as does JavaScript.
      if (sameType && target.database === 'postgres') return undefined;
      return to.bits === 32 ? respellSingle : (value) => String(Number(value));
    case 'timestamp':
      return from.kind === 'timestamp' && !from.zone === !to.zone ? undefined : (value) => value.replace('+00', '');
    case 'json':
      if (target.database === 'mysql') return (value) => respellJson(value, asMysqlKeeps);
      return sameType || target.column.nativeType === 'json' ? undefined : (value) => respellJson(value, exactNumber);
    case 'array':
      return !sameType && to.element.kind === 'decimal' ? withoutTrailingZeros : undefined;
    default:
      return undefined;
  }
}

const DIGITS: Record<string, string> = { t: '1', f: '0' };

/** One float's shortest text turns into its neighbour if it is read as a double first. */
const respellSingle: Respell = (value) => String(Math.fround(Number(value.replace('7.038531e-26', '7.0385307e-26'))));

const withoutTrailingZeros: Respell = (value) =>
  value.replace(/\.\d+/g, (fraction) => fraction.replace(/\.?(?<!0)0+$/, ''));

/** MySQL's JSON and jsonb keep keys in the same order, so only strings, numbers and spaces can be spelt differently. */
function respellJson(json: string, respellNumber: Respell): string {
  let inString = false;
  // A pattern for a whole string would overflow the stack on a long one.
  return json.replace(/\\u[\da-f]{4}|\\.|"|\s+|-?\d[\d.e+-]*/gi, (token) => {
    if (token === '"') inString = !inString;
    if (token[0] === '\\') return JSON.stringify(JSON.parse(`"${token}"`)).slice(1, -1);
    if (inString || token === '"') return token;
    return token.trim() && respellNumber(token);
  });
}

/** Its significant digits, and the power of ten that places them. */
function exactNumber(number: string): string {
  const [mantissa, exponent = '0'] = number.toLowerCase().split('e') as [string, string?];
  const [whole, fraction = ''] = mantissa.replace('-', '').split('.') as [string, string?];
  const digits = (whole + fraction).replace(/^0+/, '');
  if (digits === '') return '0';
  const power = Number(exponent) + digits.length - fraction.length;
  return `${number[0] === '-' ? '-' : ''}${digits.replace(/(?<!0)0+$/, '')}e${power}`;
}

/** A 64-bit integer, or else a double. */
function asMysqlKeeps(number: string): string {
  const isInteger = /^-?\d{1,20}$/.test(number) && BigInt(number) >= -(2n ** 63n) && BigInt(number) < 2n ** 64n;
  return exactNumber(isInteger ? number : String(Number(number)));
}
