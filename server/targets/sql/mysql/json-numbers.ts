import { TailraceError } from '@/server/errors';

/*
 * Some MySQL servers, 8.4 among them, read a JSON number by turning its digits into a double and then scaling that by
 * a power of ten. It rounds twice, so one double in five comes out as its neighbour. Doing the same sums here finds
 * digits that come out right.
 */

/** True on a server that reads JSON numbers this way. */
export const MISREADS_JSON_SQL = "CAST(CAST('9.493071793477311' AS JSON) AS CHAR) = '9.493071793477313'";

const LARGEST_POWER = 308;
const MOST_ZEROS = 60;

const powerOfTen = (exponent: number) => Number(`1e${exponent}`);

/** What the server makes of `digits`, then `zeros` zeros, then the exponent. */
function misread(digits: number, zeros: number, exponent: number): number {
  let value = digits;
  while (zeros-- > 0) value *= 10;
  if (exponent < -LARGEST_POWER) return value / powerOfTen(LARGEST_POWER) / powerOfTen(-exponent - LARGEST_POWER);
  return exponent < 0 ? value / powerOfTen(-exponent) : value * powerOfTen(exponent);
}

function respell(wanted: number): string {
  const [mantissa, magnitude] = wanted.toExponential(20).split('e') as [string, string];
  // Zeros are multiplied in one by one only once the digits have filled 64 bits.
  for (let length = 15; length < 19 + MOST_ZEROS; length++) {
    const [count, zeros] = length > 19 ? [19, length - 19] : [length, 0];
    const exponent = Number(magnitude) - length + 1;
    const nearest = Math.round(Number(`${mantissa}e${count - 1}`));
    const step = Math.max(1, 2 ** (Math.floor(Math.log2(nearest)) - 52));
    for (const steps of [0, 1, -1, 2, -2, 3, -3, 4, -4]) {
      const digits = nearest + steps * step;
      // One zero more may still fit in 64 bits.
      const filled = zeros > 0 && digits * 10 < 2 ** 64;
      const value = filled
        ? misread(Number(BigInt(digits) * 10n), zeros - 1, exponent)
        : misread(digits, zeros, exponent);
      if (value === wanted) return `${BigInt(digits)}${'0'.repeat(zeros)}e${exponent}`;
    }
  }
  throw new TailraceError(
    'change-refused',
    `this server cannot read the JSON number ${wanted} exactly.`,
    'Make the target column LONGTEXT, and start the extraction again.',
  );
}

/** The same document, with each double spelt so that such a server reads it exactly. */
export function respellNumbers(json: string): string {
  let [inString, escaped] = [false, -1];
  return json.replace(/["\\]|\d[\d.e+-]*/gi, (token, at: number) => {
    if (at === escaped) return token;
    if (token === '\\') escaped = at + 1;
    else if (token === '"') inString = !inString;
    else if (
      !inString &&
      !(/^\d+$/.test(token) && BigInt(token) <= (json[at - 1] === '-' ? 2n ** 63n : 2n ** 64n - 1n))
    ) {
      return Number(token) === 0 ? token : respell(Number(token));
    }
    return token;
  });
}
