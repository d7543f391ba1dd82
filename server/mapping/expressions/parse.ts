import { createRequire } from 'node:module';
import type { Expr } from 'pgsql-ast-parser';
import { MAX_EXPRESSION_LENGTH } from '@/server/schemas/mapping';
import { BadExpression } from './term';

export const MAX_NESTING = 32;

/** Loaded on first use: it takes 0.1 s and 14 MB, and most workers have no expression. */
const parser = () => createRequire(import.meta.url)('pgsql-ast-parser') as typeof import('pgsql-ast-parser');

/** A token that the parser is not shown: it would round numbers, and knows only ASCII names. */
export interface Atom {
  kind: 'text' | 'number' | 'name';
  text: string;
}

export interface Syntax {
  /** The parameter `$n` in it stands for `atoms[n]`. */
  tree: Expr;
  atoms: Atom[];
}

const TOKEN = new RegExp(
  [
    /\s+|--.*/,
    /(?<text>'(?:[^']|'')*')/,
    /(?<quoted>"(?:[^"]|"")+")/,
    /(?<number>(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,3})?(?![\p{L}\p{N}_]))/u,
    /(?<word>[\p{L}_][\p{L}\p{M}\p{N}_$#]*)/u,
    /(?<sign>::|\|\||<>|[!<>]=|[-+*/%=<>(),])/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'uy',
);
const QUERY_WORDS = /^(select|with|values)$/i;
const TYPED_TEXT = /^(date|timestamp|timestamptz)$/i;

interface Token {
  kind: string;
  text: string;
  at: number;
}

function tokensOf(source: string): Token[] {
  if (source.length > MAX_EXPRESSION_LENGTH)
    throw new BadExpression(`it is longer than ${MAX_EXPRESSION_LENGTH} characters`);
  const tokens: Token[] = [];
  for (let at = 0; at < source.length; at = TOKEN.lastIndex) {
    TOKEN.lastIndex = at;
    const match = TOKEN.exec(source);
    if (!match) throw unreadable(source, at);
    const [kind] = Object.entries(match.groups!).find(([, text]) => text !== undefined) ?? [];
    if (kind) tokens.push({ kind, text: match[0], at });
  }
  return tokens;
}

function unreadable(source: string, at: number): BadExpression {
  const [first] = source.slice(at);
  if (/['"]/.test(first!)) return new BadExpression(`the quote at character ${at + 1} is not closed`);
  const fix = /[‘’“”`]/.test(first!) ? `Write text in straight 'quotes', and a name in "double quotes".` : undefined;
  return new BadExpression(
    `${/^\d\w*/.exec(source.slice(at))?.[0] ?? first} at character ${at + 1} is not expected`,
    fix,
  );
}

/** The same for expressions that differ only in spacing, comments and the case of words. */
export function spellingOf(source: string): string {
  return tokensOf(source)
    .map(({ kind, text }) => (kind === 'word' ? text.toLowerCase() : text))
    .join(' ');
}

export function parseExpression(source: string): Syntax {
  const tokens = tokensOf(source);
  const atoms: Atom[] = [];
  const atom = (kind: Atom['kind'], text: string) => `$${atoms.push({ kind, text }) - 1}`;
  const unquoted = (text: string) => text.slice(1, -1).replaceAll(text[0]!.repeat(2), text[0]!);
  let depth = 0;
  const shown = tokens.map(({ kind, text, at }, index) => {
    const [previous, next] = [tokens[index - 1]?.text ?? '', tokens[index + 1]?.text ?? ''];
    if (text === '(' && ++depth > MAX_NESTING) throw tooDeep();
    if (text === ')') depth--;
    if (kind === 'text') return atom('text', unquoted(text)) + (TYPED_TEXT.test(previous) ? `::${previous}` : '');
    if (kind === 'quoted') return atom('name', unquoted(text));
    // Types take small whole numbers, which the parser reads exactly.
    if (kind === 'number') return /^\d{1,9}$/.test(text) ? text : atom('number', text);
    if (kind !== 'word') return text;
    if (QUERY_WORDS.test(text) && !/^time$/i.test(next)) throw unexpected({ kind, text, at });
    if (TYPED_TEXT.test(text) && next.startsWith("'")) return '';
    // The parser has two readings of this call, and would try every combination of them.
    if (/^substring$/i.test(text) && next === '(') return 'substr';
    return /^\w+$/.test(text) ? text : atom('name', text);
  });
  const { parse } = parser();
  try {
    return { tree: parse(shown.join(' '), 'expr'), atoms };
  } catch (error) {
    const offset = (error as { token?: { offset: number } }).token?.offset ?? Infinity;
    let end = 0;
    const token = tokens.find((_, index) => (end += shown[index]!.length + 1) > offset);
    throw token ? unexpected(token) : new BadExpression('it is not complete');
  }
}

function unexpected({ kind, text, at }: Token): BadExpression {
  const fix = kind === 'word' ? `If it is the name of a column, write it as "${text}".` : undefined;
  return new BadExpression(`${text.slice(0, 40)} at character ${at + 1} is not expected`, fix);
}

export const tooDeep = () => new BadExpression(`it is nested more than ${MAX_NESTING} deep`, 'Write it more simply.');
