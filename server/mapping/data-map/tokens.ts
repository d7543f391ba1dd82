import { BadCopybook } from './faults';

export interface Token {
  /** A word, a quoted literal, or `.` for the period that ends an entry. */
  text: string;
  line: number;
}

/** Where a line's code is. In fixed format, columns 1 to 6 hold a sequence number and column 7 an indicator. */
export type Margins = 'free' | { lostIndent: number; lastColumn: number };

/** A wrong reading meets a sequence number or loses a period, and so fails rather than give another layout. */
export const READINGS: Margins[] = [
  'free',
  { lostIndent: 0, lastColumn: Infinity },
  { lostIndent: 0, lastColumn: 72 },
  // A YAML block strips the indent that its lines share.
  { lostIndent: 6, lastColumn: 72 },
  { lostIndent: 7, lastColumn: 72 },
];

const INDICATOR_COLUMN = 7;
const TAB_WIDTH = 8;
const NOT_CODE = /^\s*(\*|\/|>>|\$SET\b|(EJECT|SKIP[123])\s*\.?\s*$|$)/i;
const TOKEN = /\*>.*|[a-z]{0,2}(?:(?:"[^"]*")+|(?:'[^']*')+)|["']|[^\s"']+/gi;

export function linesOf(copybook: string): string[] {
  return copybook
    .replace(/[\ufeff\u200b]|\cZ/g, '')
    .replace(/[‘’]/g, "'")
    .replace(/[“”]/g, '"')
    .split(/\r\n|[\n\r\u0085]/)
    .map((line) => line.replace(/[^\S\t]/g, ' '))
    .map((line) => line.replace(/([^\t]*)\t?/g, (all, text: string) => (all === text ? text : toTabStop(text))));
}

const toTabStop = (text: string) => text + ' '.repeat(TAB_WIDTH - (text.length % TAB_WIDTH));

/** Lazy, so that an error is that of the first line that is wrong. */
export function* tokensOf(lines: string[], margins: Margins): Generator<Token, undefined> {
  for (const { text: code, line } of codeLines(lines, margins)) {
    for (const [text] of code.matchAll(TOKEN)) {
      if (text.startsWith('*>')) break;
      if (text === '"' || text === "'") throw new BadCopybook(line, 'a quoted value has no closing quote');
      const word = text.replace(/[.,;]$/, '');
      if (word) yield { text: word, line };
      if (text.endsWith('.')) yield { text: '.', line };
    }
  }
}

/** Whether the margins of a line hold an entry's start, or more than a card's last eight columns. */
function losesCode(line: string, lastColumn: number): boolean {
  if (/^ {0,4}\d\d? +\p{L}/u.test(line)) return true;
  return line[INDICATOR_COLUMN - 1] !== '*' && line.trimEnd().length > lastColumn + 8;
}

/** The lines that hold code, each joined with its continuations. */
function* codeLines(lines: string[], margins: Margins): Generator<Token> {
  let [parts, line] = [[] as string[], 0];
  for (const [at, written] of lines.entries()) {
    const padded =
      margins === 'free' ? ' '.repeat(INDICATOR_COLUMN) + written : ' '.repeat(margins.lostIndent) + written;
    const indicator = padded[INDICATOR_COLUMN - 1] ?? ' ';
    const code = padded.slice(INDICATOR_COLUMN, margins === 'free' ? undefined : margins.lastColumn).trim();
    if (margins !== 'free' && losesCode(padded, margins.lastColumn)) {
      yield { text: parts.join(''), line };
      throw new BadCopybook(at + 1, 'it has code outside columns 8 to 72');
    }
    if (indicator === '-') {
      parts.push(code.replace(/^["']/, ''));
      continue;
    }
    if ('*/$Dd'.includes(indicator) || (indicator === ' ' && NOT_CODE.test(code))) continue;
    yield { text: parts.join(''), line };
    [parts, line] = [[code], at + 1];
    if (indicator !== ' ') throw new BadCopybook(line, `column 7 holds ${indicator}, which is no indicator`);
  }
  yield { text: parts.join(''), line };
}
