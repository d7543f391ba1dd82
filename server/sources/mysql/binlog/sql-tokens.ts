import type { TableName } from '@/server/changes/table';

export interface Quoting {
  ansiQuotes: boolean;
  backslashEscapes: boolean;
}

interface Token {
  /** A bare word in capitals, or a symbol. Empty for anything in quotes. */
  word: string;
  /** What it names, if it can be a name. */
  name?: string;
}

// The server runs what is inside a comment that starts with an exclamation mark, so only its ends are skipped.
const SPACE = /(?:[ \t-\r\0]+|\/\*M?!\d*|\*\/|\/\*.*?\*\/|(?:#|--[ \t\r]|--(?=\n))[^\n]*)*/sy;
const WORD = /[\w$\u0080-\uffff]+/y;

/** Reads a statement as far as it is asked to, so that a long list of values costs nothing. */
export class SqlTokens {
  current: Token | undefined;
  #at = 0;

  constructor(
    readonly sql: string,
    readonly schema: string,
    readonly quoting: Quoting,
  ) {
    this.advance();
  }

  get word(): string | undefined {
    return this.current?.word;
  }

  /** Returns the token that it leaves. */
  advance(): Token | undefined {
    const left = this.current;
    SPACE.lastIndex = this.#at;
    SPACE.test(this.sql);
    this.#at = SPACE.lastIndex;
    this.current = this.#at < this.sql.length ? this.#read() : undefined;
    return left;
  }

  /** Moves past the current token if it is one of `words`. */
  take(...words: string[]): boolean {
    return this.current !== undefined && words.includes(this.current.word) && this.advance() !== undefined;
  }

  /** Moves past any run of `words`. */
  skip(...words: string[]): void {
    while (this.take(...words));
  }

  /** Moves past IF EXISTS or IF NOT EXISTS. */
  takeCondition(): boolean {
    const conditional = this.take('IF');
    if (conditional) this.skip('NOT', 'EXISTS');
    return conditional;
  }

  /** Stops at one of `words` outside brackets. False if the statement ends first. */
  seek(...words: string[]): boolean {
    for (let depth = 0; this.word !== undefined; this.advance()) {
      if (depth === 0 && words.includes(this.word)) return true;
      depth += Number(this.word === '(') - Number(this.word === ')');
    }
    return false;
  }

  table(): TableName {
    const first = this.advance()?.name ?? '';
    if (!this.take('.')) return { schema: this.schema, name: first };
    return { schema: first, name: this.advance()?.name ?? '' };
  }

  #read(): Token {
    const { sql, quoting } = this;
    WORD.lastIndex = this.#at;
    const text = WORD.exec(sql)?.[0] ?? sql[this.#at]!;
    const start = (this.#at += text.length);
    if (WORD.lastIndex > 0) return { word: text.toUpperCase(), name: text };
    if (!'`"\''.includes(text)) return { word: text };
    const isName = text === '`' || (text === '"' && quoting.ansiQuotes);
    let end = start;
    while (end < sql.length && (sql[end] !== text || sql[end + 1] === text)) {
      end += sql[end] === text || (sql[end] === '\\' && !isName && quoting.backslashEscapes) ? 2 : 1;
    }
    this.#at = Math.min(end + 1, sql.length);
    return { word: '', name: isName ? sql.slice(start, end).replaceAll(text + text, text) : undefined };
  }
}
