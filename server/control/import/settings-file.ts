import { TailraceError } from '@/server/errors';
import type { Outcome } from '@/server/schemas/import';

export type FileKind = 'logger' | 'dbmover' | 'publisher' | 'producer' | 'key-rules';

export interface InputFile {
  /** With `/` between folders. */
  name: string;
  text: string;
}

/** One `key=value`, and what became of it. */
export class Setting {
  outcome: Outcome = 'not-supported';
  note = 'Tailrace does not know this setting. Check whether you depend on it.';
  /** The key as it is looked up. */
  readonly id: string;

  constructor(
    readonly file: string,
    readonly line: number,
    readonly key: string,
    readonly value: string,
  ) {
    this.id = idOf(key);
  }

  carried(note: string): void {
    [this.outcome, this.note] = ['carried-over', note];
  }

  notNeeded(note: string): void {
    [this.outcome, this.note] = ['not-needed', note];
  }

  notSupported(note: string): void {
    [this.outcome, this.note] = ['not-supported', note];
  }

  /** It never repeats the value, since any value may hold a password. */
  refusal(expected: string): TailraceError {
    return new TailraceError('bad-config', `${this.file}, line ${this.line}: ${this.key} must be ${expected}.`, FIX);
  }

  /** What `meanings` has under its value, in any letter case. */
  oneOf<Meaning>(meanings: Record<string, Meaning>): Meaning {
    const word = Object.keys(meanings).find((known) => known.toLowerCase() === this.value.toLowerCase());
    if (word === undefined) throw this.refusal(Object.keys(meanings).join(' or '));
    return meanings[word]!;
  }

  flag(): boolean {
    return this.oneOf({ true: true, false: false, Y: true, N: false, yes: true, no: false });
  }

  whole(least: number): number {
    if (/^[+-]?\d{1,15}$/.test(this.value) && Number(this.value) >= least) return Number(this.value);
    throw this.refusal(`a whole number from ${least}, in digits only`);
  }
}

/** The settings of one file, or of the files that make up one Publisher. */
export class Settings {
  readonly #last = new Map<string, Setting>();

  constructor(readonly list: Setting[]) {
    for (const setting of list) this.#last.set(setting.id, setting);
  }

  /** Of a repeated key, the last counts. One with an empty value counts as absent. */
  get(key: string): Setting | undefined {
    const last = this.#last.get(idOf(key));
    for (const earlier of this.all(key).slice(0, -1)) {
      if (earlier.file !== last!.file && earlier.value !== last!.value) {
        const message = `${earlier.file} and ${last!.file} give different values for ${earlier.key}.`;
        throw new TailraceError('bad-config', message, 'Leave out the file that is not in use.');
      }
      earlier.notNeeded(`Line ${last!.line} of ${last!.file} sets it again.`);
    }
    if (last?.value !== '') return last;
    last.notNeeded('It is empty.');
    return undefined;
  }

  all(key: string): Setting[] {
    const id = idOf(key);
    return this.list.filter((setting) => setting.id === id);
  }

  /** Settles every key of each row, whatever its value. A `*` at a key's end stands for any rest. */
  settle(outcome: Outcome, rows: [keys: string, note: string][]): void {
    for (const [keys, note] of rows) {
      const ids = keys.split(' ').map(idOf);
      const matches = ({ id }: Setting) =>
        ids.some((known) => (known.endsWith('*') ? id.startsWith(known.slice(0, -1)) : id === known));
      for (const setting of this.list.filter(matches)) Object.assign(setting, { outcome, note });
    }
  }
}

export interface SettingsFile {
  name: string;
  kind: FileKind;
  settings: Setting[];
}

const MAX_STATEMENT_LENGTH = 10_000;
const FIX = 'Correct the line, or make it a comment.';
const idOf = (key: string) => key.replace(/\s/g, '').toUpperCase();

/** Files are known by their keys, because installations name them freely. */
const MARKS: [FileKind, RegExp][] = [
  ['publisher', /^[^\S\n]*(Extract|Formatter|Connector|Common)\.\w+[^\S\n]*[=:]/im],
  ['logger', /^[^\S\n]*(DBID|DB_TYPE|EXT_CAPT_MASK)[^\S\n]*=/im],
  ['dbmover', /^[^\S\n]*((LISTENER|NODE|CAPI_CONNECTION|ORACLEID|SVCNODE)[^\S\n]*=[^\S\n]*\(|CAPT_PATH[^\S\n]*=)/im],
  ['key-rules', /^[^\S\n]*rule[^\S\n]*=[^\S\n]*\(/im],
  ['producer', /^[^\S\n]*(bootstrap\.servers|metadata\.broker\.list)[\s=:]/im],
];

/** Undefined for a file of any other kind. */
export function readSettingsFile({ name, text }: InputFile): SettingsFile | undefined {
  const lines = text.replace(/^\uFEFF/, '').split(/\r\n?|\n/);
  const whole = lines.join('\n');
  const kindOf = (content: string) => MARKS.find(([, mark]) => mark.test(content))?.[0];
  const kind = kindOf(whole);
  if (!kind && kindOf(whole.replace(/[\0\uFFFD]/g, ''))) throw notUtf8(name);
  if (!kind) return undefined;
  const settings = statementsOf(lines, kind).map(({ line, text }) => settingOf(name, line, text, kind));
  return { name, kind, settings };
}

function notUtf8(place: string): TailraceError {
  return new TailraceError('bad-config', `${place} is not UTF-8 text.`, 'Save the file as UTF-8.');
}

/** Without comments, and with continued lines joined. */
function statementsOf(lines: string[], kind: FileKind): { line: number; text: string }[] {
  const isPowerExchange = kind === 'logger' || kind === 'dbmover';
  const statements: { line: number; text: string }[] = [];
  let continued = false;
  for (const [at, raw] of lines.entries()) {
    // A DOS editor ends a file with Ctrl-Z.
    const text = (isPowerExchange ? raw.split('/*')[0]! : raw).replace('\x1a', '').trim();
    if (text === '' && !isPowerExchange) continued = false;
    if (text === '' || (/^(#|!|\/\*)/.test(text) && !(continued && !isPowerExchange))) continue;
    if (!continued) statements.push({ line: at + 1, text: '' });
    const statement = statements.at(-1)!;
    if (isPowerExchange) {
      // A list goes on until its brackets close.
      const opens = /^[^=]*=\s*\(/.test((statement.text += text));
      continued = opens && depthOf(statement.text) > 0 && statement.text.length < MAX_STATEMENT_LENGTH;
    } else {
      // The Publisher's files hold Windows paths as they are, so only a backslash after a list's comma continues there.
      continued = kind === 'producer' ? text.replaceAll('\\\\', '').endsWith('\\') : /[,=]\s*\\$/.test(text);
      statement.text += continued ? text.slice(0, -1) : text;
    }
  }
  return statements;
}

function depthOf(text: string): number {
  const bare = text.replace(/"[^"]*"/g, '');
  return bare.split('(').length - bare.split(')').length;
}

function settingOf(file: string, line: number, text: string, kind: FileKind): Setting {
  const place = `${file}, line ${line}`;
  const isPowerExchange = kind === 'logger' || kind === 'dbmover';
  const separator = kind === 'producer' ? /[=:]|\s(?!\s*[=:])/ : isPowerExchange ? /=/ : /[=:]/;
  const at = text.search(separator);
  const key = text.slice(0, Math.max(at, 0)).trim();
  let value = text.slice(at + 1).trim();
  // A password is never used, so its bytes do not matter.
  if (/[\0\uFFFD]/.test(/PWD|PASS|JAAS/i.test(key) ? key : text)) throw notUtf8(place);
  if (!/^[A-Za-z][\w.-]{0,99}( DML)?$/i.test(key)) {
    throw new TailraceError('bad-config', `${place} is not of the form KEY=value.`, FIX);
  }
  if (isPowerExchange && value.startsWith('(') && depthOf(value) !== 0) {
    throw new TailraceError('bad-config', `${place}: the brackets of ${key} do not match.`, FIX);
  }
  if (kind === 'producer') value = value.replace(/\\(u[\da-f]{4}|.)/gi, (_, code: string) => unescaped(code));
  return new Setting(file, line, key, unquoted(value));
}

function unescaped(code: string): string {
  return code.length > 1 ? String.fromCharCode(parseInt(code.slice(1), 16)) : code;
}

export function unquoted(text: string): string {
  return /^("[^"]*"|'[^']*'|“[^”]*”)$/.test(text) ? text.slice(1, -1).trim() : text;
}

/** The items of a bracketed list, with those of the lists inside it: `(NAME=A,TYPE=(PG,X=1))` has NAME=A, TYPE=PG, X=1. */
export function itemsOf({ value }: Setting): string[] {
  const items = value.match(/(?:"[^"]*"|[^,"])+/g) ?? [];
  return items.map((item) => item.replace(/("[^"]*")|[()]/g, '$1').trim());
}
