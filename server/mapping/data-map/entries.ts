import { TailraceError } from '@/server/errors';
import { BadCopybook, shown } from './faults';
import { linesOf, READINGS, type Token, tokensOf } from './tokens';

export type Usage =
  | 'display'
  | 'binary'
  | 'native'
  | 'compact'
  | 'packed'
  | 'signless'
  | 'single'
  | 'double'
  | 'national'
  | 'dbcs'
  | 'pointer';

/** One data description, as written. */
export interface Entry {
  line: number;
  level: number;
  /** Undefined for FILLER. */
  name?: string;
  picture?: string;
  usage?: Usage;
  sign?: { leading: boolean; separate: boolean };
  redefines?: string;
  /** `dependingOn` is a name, then the groups that qualify it. */
  occurs?: { max: number; dependingOn?: string[] };
  synchronized?: boolean;
  blankWhenZero?: boolean;
}

/** The first spelling of each is the one that is shown. */
export const USAGE_WORDS: Record<Usage, string[]> = {
  display: ['DISPLAY'],
  binary: ['COMP', 'BINARY', 'COMP-0', 'COMP-4'],
  native: ['COMP-5'],
  compact: ['COMP-X'],
  packed: ['COMP-3', 'PACKED-DECIMAL'],
  signless: ['COMP-6'],
  single: ['COMP-1'],
  double: ['COMP-2'],
  national: ['NATIONAL'],
  dbcs: ['DISPLAY-1'],
  pointer: ['POINTER', 'INDEX'],
};
const USAGES = new Map(
  Object.entries(USAGE_WORDS).flatMap(([usage, all]) => all.map((word) => [word, usage as Usage])),
);
const usageOf = (word: string) => USAGES.get(word.replace('COMPUTATIONAL', 'COMP'));

const MAX_ENTRIES = 20_000;
const MAX_NAME_LENGTH = 63;
/** Renames, constants and conditions take no room in a record. */
const ROOMLESS_LEVELS = [66, 78, 88];
const CLAUSE =
  /^(PIC|PICTURE|USAGE|REDEFINES|OCCURS|SIGN|LEADING|TRAILING|VALUES?|SYNC|SYNCHRONI[ZS]ED|JUST|JUSTIFIED|BLANK|IS|GLOBAL|EXTERNAL|ASCENDING|DESCENDING|INDEXED|DEPENDING)$/;
/** Placeholders for COPY REPLACING, such as `:TAG:-ID`, are allowed. */
const NAME = /^(?=.*\p{L})[\p{L}\p{N}_:#@$()-]+$/u;
const LITERAL = /^([+-]?[\d.,]+(E[+-]?\d+)?|.*["']|ZERO(E?S)?|SPACES?|(HIGH|LOW)-VALUES?|QUOTES?|NULLS?)$/;

/** Reads a copybook in fixed or free format. */
export function parseEntries(copybook: string): Entry[] {
  if (copybook.includes('\0') || /^[^\n]*\ufffd.?\ufffd.?\ufffd/.test(copybook.slice(0, 400))) {
    throw new TailraceError('bad-config', 'The copybook is not UTF-8 text.', 'Convert it from EBCDIC or UTF-16.');
  }
  const lines = linesOf(copybook);
  let furthest: { error: BadCopybook; entries: number } | undefined;
  for (const margins of READINGS) {
    const parser = new EntryParser(tokensOf(lines, margins));
    try {
      parser.parse();
      if (parser.entries.length > 0) return parser.entries;
    } catch (error) {
      if (!(error instanceof BadCopybook)) throw error;
      if (!furthest || parser.understood > furthest.entries) furthest = { error, entries: parser.understood };
    }
    if (!furthest) break;
  }
  throw furthest?.error ?? new TailraceError('bad-config', 'The copybook has no fields.', 'Give a record’s layout.');
}

class EntryParser {
  readonly entries: Entry[] = [];
  /** How many level numbers it has met. The reading that gets furthest has the error to show. */
  understood = 0;
  #token: Token | undefined;
  /** The token in upper case; empty at the end. */
  #word = '';
  #line = 1;

  constructor(private readonly tokens: Iterator<Token, undefined>) {}

  parse(): void {
    for (this.#take(); this.#token;) {
      if (this.#skip('.')) continue;
      // DCLGEN puts the table's declaration before its record.
      if (this.#word === 'EXEC') this.#skipPast('END-EXEC');
      else this.#entry();
    }
  }

  #entry(): void {
    if (this.#word === 'COPY' || this.#word === 'REPLACE')
      throw new BadCopybook(
        this.#line,
        `${this.#word} is not followed`,
        'Put the text that it stands for in its place.',
      );
    const level = /^\d\d?$/.test(this.#word) ? Number(this.#word) : 0;
    if (!(level >= 1 && level <= 49) && level !== 77 && !ROOMLESS_LEVELS.includes(level))
      throw this.#unexpected('a level number');
    if (this.entries.length === MAX_ENTRIES) throw new BadCopybook(this.#line, `it has over ${MAX_ENTRIES} entries`);
    const entry: Entry = { line: this.#line, level: level === 77 ? 1 : level };
    this.understood++;
    this.#take();
    if (!this.#skip('FILLER') && this.#atName()) entry.name = this.#name();
    if (ROOMLESS_LEVELS.includes(level)) return this.#skipRoomless();
    while (!this.#skip('.')) this.#clause(entry);
    this.entries.push(entry);
  }

  #clause(entry: Entry): void {
    const once = <Key extends keyof Entry>(key: Key, value: Entry[Key]) => {
      if (entry[key] !== undefined) throw new BadCopybook(entry.line, `the entry has its ${key} clause twice`);
      entry[key] = value;
    };
    if (this.#skip('PIC', 'PICTURE')) once('picture', this.#picture());
    else if (this.#skip('USAGE') || usageOf(this.#word)) once('usage', this.#usage());
    else if (this.#skip('REDEFINES')) once('redefines', this.#name());
    else if (this.#skip('OCCURS')) once('occurs', this.#occurs());
    else if (entry.occurs && this.#skip('DEPENDING')) entry.occurs.dependingOn = this.#counter();
    else if (this.#skip('SIGN') || this.#word === 'LEADING' || this.#word === 'TRAILING') once('sign', this.#sign());
    else if (this.#skip('VALUE', 'VALUES')) this.#value();
    else if (this.#skip('SYNC', 'SYNCHRONIZED', 'SYNCHRONISED')) {
      entry.synchronized = true;
      this.#skip('LEFT', 'RIGHT');
    } else if (this.#skip('BLANK')) {
      this.#skip('WHEN');
      entry.blankWhenZero = this.#skip('ZERO', 'ZEROS', 'ZEROES');
    } else if (this.#skip('ASCENDING', 'DESCENDING', 'INDEXED'))
      while (this.#atName() || this.#word === 'IS') this.#take();
    else if (this.#skip('JUST', 'JUSTIFIED')) this.#skip('RIGHT');
    else if (!this.#skip('IS', 'GLOBAL', 'EXTERNAL'))
      throw this.#unexpected('a clause, or the period that ends the entry');
  }

  #picture(): string {
    this.#skip('IS');
    if (this.#word === '.' || !this.#token) throw this.#unexpected('a picture');
    let picture = this.#take().toUpperCase();
    while (this.#word.startsWith('(')) picture += this.#take().toUpperCase();
    return picture;
  }

  #usage(): Usage {
    this.#skip('IS');
    const usage = usageOf(this.#word);
    if (!usage) throw this.#unexpected('a usage such as COMP-3');
    this.#take();
    return usage;
  }

  #occurs(): Entry['occurs'] {
    let max = this.#count();
    if (this.#skip('TO')) max = this.#count();
    if (max === 0) throw new BadCopybook(this.#line, 'a table must occur at least once');
    this.#skip('TIMES');
    return { max };
  }

  #count(): number {
    if (!/^\d{1,9}$/.test(this.#word)) throw this.#unexpected('a number of occurrences');
    return Number(this.#take());
  }

  #counter(): string[] {
    this.#skip('ON');
    const names = [this.#name()];
    while (this.#skip('OF', 'IN')) names.push(this.#name());
    return names;
  }

  #sign(): Entry['sign'] {
    this.#skip('IS');
    const leading = this.#word === 'LEADING';
    if (!this.#skip('LEADING', 'TRAILING')) throw this.#unexpected('LEADING or TRAILING');
    const separate = this.#skip('SEPARATE');
    this.#skip('CHARACTER');
    return { leading, separate };
  }

  #value(): void {
    this.#skip('IS', 'ARE');
    this.#skip('ALL');
    do {
      if (!LITERAL.test(this.#word)) throw this.#unexpected('a value');
      this.#take();
    } while (this.#skip('&'));
  }

  /** Without its period, it would swallow the field that follows. */
  #skipRoomless(): void {
    while (!this.#skip('.')) {
      if (!this.#token || /^(PIC|PICTURE|OCCURS|REDEFINES)$/.test(this.#word) || usageOf(this.#word))
        throw this.#unexpected('the period that ends the entry before');
      this.#take();
    }
  }

  #skipPast(word: string): void {
    while (!this.#skip(word)) if (!this.#take()) throw this.#unexpected(word);
  }

  #atName(): boolean {
    const word = this.#word;
    return word.length <= MAX_NAME_LENGTH && NAME.test(word) && !CLAUSE.test(word) && !usageOf(word);
  }

  #name(): string {
    if (!this.#atName()) throw this.#unexpected('a name');
    return this.#take();
  }

  #skip(...words: string[]): boolean {
    return words.includes(this.#word) && this.#take() !== '';
  }

  #take(): string {
    const taken = this.#token?.text ?? '';
    this.#token = this.tokens.next().value;
    this.#word = this.#token?.text.toUpperCase() ?? '';
    this.#line = this.#token?.line ?? this.#line;
    return taken;
  }

  #unexpected(wanted: string): BadCopybook {
    const found = this.#token ? `"${shown(this.#token.text)}"` : 'the end';
    return new BadCopybook(this.#line, `expected ${wanted}, but found ${found}`);
  }
}
