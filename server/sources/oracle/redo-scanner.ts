import { Unreadable } from '@/server/sources/driver/canonical';

const [QUOTE, DOUBLE_QUOTE, SPACE] = [0x27, 0x22, 0x20];

export const Form = { Text: 0, Hex: 1, Null: 2, EmptyLob: 3, Unsupported: 4 } as const;
type Form = (typeof Form)[keyof typeof Form];

const CONVERSIONS = ['TO_DATE', 'TO_TIMESTAMP', 'TO_TIMESTAMP_TZ', 'TO_YMINTERVAL', 'TO_DSINTERVAL'];

/** Reads SQL_REDO from left to right. It never guesses: anything unexpected is `Unreadable`. */
export class RedoScanner {
  at = 0;
  /** Of the last value. */
  form: Form = Form.Text;

  constructor(readonly sql: string) {}

  get atEnd(): boolean {
    return this.at === this.sql.length;
  }

  take(text: string): boolean {
    const { sql, at } = this;
    for (let offset = 0; offset < text.length; offset++) {
      if (sql.charCodeAt(at + offset) !== text.charCodeAt(offset)) return false;
    }
    this.at += text.length;
    return true;
  }

  expect(text: string): void {
    if (!this.take(text)) throw this.unexpected();
  }

  /** The same, with any white space before it. */
  takeWord(text: string): boolean {
    const start = this.at;
    this.skipSpace();
    if (this.take(text)) return true;
    this.at = start;
    return false;
  }

  expectWord(text: string): void {
    if (!this.takeWord(text)) throw this.unexpected();
  }

  skipSpace(): void {
    while (this.sql.charCodeAt(this.at) <= SPACE) this.at++;
  }

  unexpected(): Unreadable {
    return new Unreadable(`LogMiner's statement is not understood at character ${this.at + 1}`);
  }

  /** A quoted name. Oracle allows no quote inside one. */
  name(): string {
    const end = this.sql.indexOf('"', this.at + 1);
    if (this.sql.charCodeAt(this.at) !== DOUBLE_QUOTE || end < 0) throw this.unexpected();
    const name = this.sql.slice(this.at + 1, end);
    this.at = end + 1;
    return name;
  }

  /** Passes `"OWNER"."TABLE"` and its alias. */
  table(): void {
    this.name();
    this.expect('.');
    this.name();
    if (this.sql.startsWith(' a ', this.at)) this.at += 2;
  }

  columnName(): string {
    if (this.sql.charCodeAt(this.at) !== DOUBLE_QUOTE) this.expect('a.');
    return this.name();
  }

  integer(): number {
    this.skipSpace();
    const digits = /^\d{1,15}/.exec(this.sql.slice(this.at, this.at + 15))?.[0];
    if (!digits) throw this.unexpected();
    this.at += digits.length;
    return Number(digits);
  }

  /** A value's text, without the call that converts it. Sets `form`. */
  value(): string {
    this.form = Form.Text;
    if (this.sql.charCodeAt(this.at) === QUOTE) return this.#quoted();
    if (this.take('NULL')) return this.#valueless(Form.Null);
    if (this.take('/* JSON */ ')) return this.value();
    if (this.take('Unsupported Type') || this.take('Unsupported')) return this.#valueless(Form.Unsupported);
    const open = this.sql.indexOf('(', this.at);
    const call = this.sql.slice(this.at, Math.max(open, this.at));
    if (call === 'UNISTR') return this.#unicode();
    if (call === 'EMPTY_CLOB' || call === 'EMPTY_BLOB') {
      this.expect(`${call}()`);
      return this.#valueless(Form.EmptyLob);
    }
    if (call === 'HEXTORAW') this.form = Form.Hex;
    else if (!CONVERSIONS.includes(call)) throw this.unexpected();
    this.at = open + 1;
    const text = this.#quoted();
    if (this.take(', ')) this.#quoted();
    this.expect(')');
    return text;
  }

  #valueless(form: Form): string {
    this.form = form;
    return '';
  }

  #quoted(): string {
    const { sql } = this;
    if (sql.charCodeAt(this.at) !== QUOTE) throw this.unexpected();
    let end = sql.indexOf("'", this.at + 1);
    let doubled = false;
    for (; end >= 0 && sql.charCodeAt(end + 1) === QUOTE; end = sql.indexOf("'", end + 2)) doubled = true;
    if (end < 0) throw this.unexpected();
    const text = sql.slice(this.at + 1, end);
    this.at = end + 1;
    return doubled ? text.replaceAll("''", "'") : text;
  }

  /** A long value is several calls joined by `||`. */
  #unicode(): string {
    let escaped = '';
    do {
      this.expectWord('UNISTR(');
      escaped += this.#quoted();
      this.expect(')');
    } while (this.takeWord('||'));
    return escaped.replace(/\\([0-9A-Fa-f]{4}|\\|)/g, (_, unit: string) => {
      if (unit === '') throw this.unexpected();
      return unit === '\\' ? unit : String.fromCharCode(parseInt(unit, 16));
    });
  }
}
