import { BadCopybook, shown } from './faults';

export const MAX_RECORD_BYTES = 1 << 20;
const MAX_DIGITS = 38;

export interface NumberPicture {
  kind: 'number';
  /** Those that are stored. */
  digits: number;
  /** The value is the digits times ten to the minus this. P makes it negative, or larger than `digits`. */
  scale: number;
  signed: boolean;
  /** Of an edited number: a symbol for each byte, with Z for each digit that may be suppressed. */
  edited?: string;
  /** The symbol that prints its decimal point, if it has one. */
  point?: string;
}

export type Picture = NumberPicture | { kind: 'text' | 'national' | 'dbcs'; length: number };

const SYMBOL = /(CR|DB|[AXNG9SVPZBE0*+$,./-])(?:\((\d{1,9})\))?/gy;

export function parsePicture(written: string, line: number): Picture {
  const refuse = (cause: string) => new BadCopybook(line, `the picture ${shown(written)} ${cause}`);
  const runs = [...written.matchAll(SYMBOL)].map(([all, symbol, count = 1]) => ({ all, symbol, count: Number(count) }));
  if (runs.map(({ all }) => all).join('') !== written || runs.some(({ count }) => count === 0))
    throw refuse('is not valid');
  const length = runs.reduce((sum, { count }) => sum + count, 0);
  if (length > MAX_RECORD_BYTES) throw refuse('is longer than a record may be, which is 1 MB');

  const used = runs.map(({ symbol }) => symbol).join('');
  if (/[AXNG]/.test(used)) {
    if (!/^([AX9B0/]+|[NB0/]+|[GB]+)$/.test(used)) throw refuse('mixes text and number symbols');
    return { kind: used.includes('N') ? 'national' : used.includes('G') ? 'dbcs' : 'text', length };
  }
  // Long runs of digits are keys and fillers, not amounts.
  if (/^9+$/.test(used) && length > MAX_DIGITS) return { kind: 'text', length };
  if (length > 2 * MAX_DIGITS) throw refuse(`has over ${MAX_DIGITS} digits`);
  const symbols = runs.map(({ symbol, count }) => symbol!.repeat(count)).join('');
  // Dates such as 99/99/99 or 99.99.99, and external floats.
  if (/[/E]|^9+(\.9+){2,}$/.test(symbols)) return { kind: 'text', length: symbols.replace(/[SVP]/g, '').length };

  const picture = /^[9SVP]+$/.test(symbols) ? plainNumber(symbols) : editedNumber(symbols);
  if (!picture || picture.digits === 0) throw refuse('is not valid');
  if (picture.digits > MAX_DIGITS) throw refuse(`has over ${MAX_DIGITS} digits`);
  return picture;
}

const countOf = (symbols: string, wanted: RegExp) => symbols.match(wanted)?.length ?? 0;

function plainNumber(symbols: string): NumberPicture | undefined {
  if (!/^S?(9*V?9*|V?P+9+|9+P+V?)$/.test(symbols)) return undefined;
  const digits = countOf(symbols, /9/g);
  const places = countOf(symbols, /P/g);
  const fraction = symbols.split('V')[1]?.length ?? 0;
  const scale = places === 0 ? fraction : symbols.includes('P9') ? places + digits : -places;
  return { kind: 'number', digits, scale, signed: symbols.startsWith('S') };
}

function editedNumber(symbols: string): NumberPicture | undefined {
  // A floating string's first symbol is the sign or the currency, and the others are digits.
  const edited = symbols.replace(/^S/, '').replace(/[*+$-]/g, (symbol, at: number, all: string) => {
    return symbol === '*' || all.indexOf(symbol) < at ? 'Z' : symbol;
  });
  // The program's DECIMAL-POINT IS COMMA is not in its copybook, but shows in 9.999,99 and 9,99.
  const point = /\..*,|^[^,.V]*,([9Z]{1,2}|[9Z]{4,})([^9Z,.V][^,.V]*)?$/.test(edited) ? /[,V]/ : /[.V]/;
  const [, fraction = '', ...more] = edited.split(point);
  if (more.length > 0 || /[SP]|9.*Z|(CR|DB)./.test(edited) || countOf(symbols[0] + edited.slice(1), /[S+-]|CR|DB/g) > 1)
    return undefined;
  return {
    kind: 'number',
    digits: countOf(edited, /[9Z]/g),
    scale: countOf(fraction, /[9Z]/g),
    signed: symbols.startsWith('S'),
    edited: edited.replace('V', ''),
    point: point.exec(edited.replace('V', ''))?.[0],
  };
}
