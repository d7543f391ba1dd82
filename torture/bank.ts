import { createHash } from 'node:crypto';
import { Random } from './random';

/** `entries` has no key, so that a doubled insert stays doubled. `receipts` has the latest few UOWs, and sees deletes. */
export const COLUMNS = {
  accounts: ['id', 'balance', 'version'],
  entries: ['uow', 'line', 'account', 'amount', 'memo'],
  receipts: ['uow'],
} as const;

export type Table = keyof typeof COLUMNS;
export const TABLES = Object.keys(COLUMNS) as Table[];

/** The index lets a reader ask for the new entries only. */
export const CREATE_ENTRIES = `
  CREATE TABLE entries (uow integer NOT NULL, line integer NOT NULL, account integer NOT NULL, amount bigint NOT NULL, memo text NOT NULL);
  CREATE INDEX entries_uow ON entries (uow)`;

export const CREATE_TABLES = `
  CREATE TABLE accounts (id integer PRIMARY KEY, balance bigint NOT NULL, version integer NOT NULL);
  CREATE TABLE receipts (uow integer PRIMARY KEY);
  ${CREATE_ENTRIES}`;

const ACCOUNTS = 12;
const OPENING_BALANCE = 1_000_000;
const RECEIPTS_KEPT = 8;
/** Such a UOW is larger than a block, so it reaches the log and the targets in parts. */
const LARGE = { oneIn: 200, transfers: 20, repeats: 4000 };

/** One committed change. No two have the same text. */
export interface Change {
  text: string;
  table: Table;
  uow: number;
  /** Its place in its table's history. */
  index: number;
}

export interface Uow {
  large: boolean;
  /** Inserts that wait for no other transaction. */
  opening: string[];
  /** The statements that must follow the commit of the UOW before. */
  closing: string[];
  changes: Change[];
  /** After it: the last change of each account and receipt, and the length of each table's history. */
  state: Change[];
  lengths: Record<Table, number>;
}

/** A row, or its deletion, in the form in which it is compared. */
export function describe(table: Table, fields: Record<string, unknown>, deleted = false): string {
  const values = COLUMNS[table].map((name) => {
    const value = String(fields[name]);
    return `${name}=${value.length > 32 ? createHash('sha1').update(value).digest('hex') : value}`;
  });
  return `${deleted ? 'deleted ' : ''}${table}(${values.join(' ')})`;
}

/** A bank's whole history, which follows from the seed. It says what the source runs and what every target must show. */
export class Bank {
  readonly history: Record<Table, Change[]> = { accounts: [], entries: [], receipts: [] };
  readonly #labels: (string | number)[];
  readonly #uows: Uow[] = [];
  readonly #byText = new Map<string, Change>();
  readonly #accounts = Array.from({ length: ACCOUNTS }, (_, id) => ({ id, balance: OPENING_BALANCE, version: 0 }));
  readonly #state = new Map<string, Change>();

  constructor(...labels: (string | number)[]) {
    this.#labels = labels;
  }

  /** UOW 0 opens the accounts. */
  uow(number: number): Uow {
    while (this.#uows.length <= number) this.#uows.push(this.#plan(this.#uows.length));
    return this.#uows[number]!;
  }

  find(text: string): Change | undefined {
    return this.#byText.get(text);
  }

  #plan(uow: number): Uow {
    const random = new Random(...this.#labels, uow);
    const [opening, closing, changes]: [string[], string[], Change[]] = [[], [], []];
    const note = (table: Table, fields: Record<string, unknown>, deleted = false) => {
      const change = { text: describe(table, fields, deleted), table, uow, index: this.history[table].length };
      this.history[table].push(change);
      this.#byText.set(change.text, change);
      changes.push(change);
      const key = `${table} ${String(fields[COLUMNS[table][0]])}`;
      if (deleted) this.#state.delete(key);
      else if (table !== 'entries') this.#state.set(key, change);
    };

    for (const account of uow === 0 ? this.#accounts : []) {
      closing.push(`INSERT INTO accounts VALUES (${account.id}, ${account.balance}, 0)`);
      note('accounts', account);
    }
    const large = random.oneIn(LARGE.oneIn);
    const transfers = large ? LARGE.transfers : random.between(1, 2);
    for (let line = 0; line < 2 * transfers;) {
      const sum = random.between(1, 9999);
      for (const amount of [-sum, sum]) {
        const account = random.pick(this.#accounts);
        const [word, repeats] = [String(random.between(1e7, 1e8 - 1)), large ? LARGE.repeats : 1];
        opening.push(
          `INSERT INTO entries VALUES (${uow}, ${line}, ${account.id}, ${amount}, repeat('${word}', ${repeats}))`,
        );
        note('entries', { uow, line: line++, account: account.id, amount, memo: word.repeat(repeats) });
        closing.push(
          `UPDATE accounts SET balance = balance + ${amount}, version = version + 1 WHERE id = ${account.id}`,
        );
        account.balance += amount;
        account.version++;
        note('accounts', account);
      }
    }
    closing.push(`INSERT INTO receipts VALUES (${uow})`);
    note('receipts', { uow });
    if (uow >= RECEIPTS_KEPT) {
      closing.push(`DELETE FROM receipts WHERE uow = ${uow - RECEIPTS_KEPT}`);
      note('receipts', { uow: uow - RECEIPTS_KEPT }, true);
    }
    const { accounts, entries, receipts } = this.history;
    const lengths = { accounts: accounts.length, entries: entries.length, receipts: receipts.length };
    return { large, opening, closing, changes, state: [...this.#state.values()], lengths };
  }
}
