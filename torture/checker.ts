import { type Bank, type Change, type Table, TABLES } from './bank';

export type Anomaly = 'lost' | 'doubled' | 'reordered' | 'torn' | 'wrong';

/** A target has shown something that the guarantees rule out. */
export class Violation extends Error {
  constructor(
    readonly anomaly: Anomaly,
    message: string,
  ) {
    super(message);
  }
}

const named = ({ text, uow }: Change) => `${text} of UOW ${uow}`;

/** Compares what one target shows, read after read, with the bank's history. It throws at the first difference. */
export class Checker {
  /** The last read showed everything through this UOW, and nothing else. */
  through = -1;
  reads = 0;
  readonly #bank: Bank;
  /** For each table, the index of the change that must come next. */
  readonly #next: Record<Table, number> = { accounts: 0, entries: 0, receipts: 0 };
  /** Lost if the read ends without it, and reordered if it comes later. */
  #skipped?: Change;
  #newest = -1;
  #loaded: string[] = [];

  constructor(bank: Bank) {
    this.#bank = bank;
  }

  /** A row of a stream's initial load. */
  loaded(text: string): void {
    if (this.#newest >= 0) throw new Violation('doubled', `${text} was loaded after the load had ended.`);
    this.#loaded.push(text);
  }

  /** The next change of a stream. With `acrossTables`, the stream has one order for all tables. */
  changed(text: string, acrossTables = false): void {
    this.#endLoad();
    const change = this.#find(text);
    this.#take(change);
    if (acrossTables && change.uow < this.#newest)
      throw new Violation('reordered', `${named(change)} came after a change of UOW ${this.#newest}.`);
    this.#newest = Math.max(this.#newest, change.uow);
  }

  /** The reader has all that the stream shows for now, which must be whole UOWs. */
  endRead(): void {
    this.#endLoad();
    if (this.#newest < 0) return;
    if (this.#skipped) throw new Violation('lost', `${named(this.#skipped)} is missing.`);
    for (const table of TABLES) {
      if (this.#next[table] === this.#bank.uow(this.#newest).lengths[table]) continue;
      throw this.#torn(this.#bank.history[table][this.#next[table]]!);
    }
    this.through = this.#newest;
    this.reads++;
  }

  /** One consistent read, in any order: all accounts and receipts, and the entries after the UOW `through`. */
  snapshot(texts: string[]): void {
    const rows = texts.map((text) => this.#find(text)).sort((a, b) => a.index - b.index);
    const newest = (this.#newest = rows.reduce((most, { uow }) => Math.max(most, uow), -1));
    if (newest < 0) throw new Violation('lost', 'The tables are empty.');
    if (newest < this.through) throw new Violation('reordered', `It went back from UOW ${this.through} to ${newest}.`);

    const { state, lengths } = this.#bank.uow(newest);
    const shown = new Set<Change>();
    for (const row of rows) {
      if (row.table === 'entries') this.#take(row);
      else if (shown.has(row)) throw new Violation('doubled', `${named(row)} is there twice.`);
      else shown.add(row);
    }
    const missing = state.find((row) => !shown.delete(row));
    if (missing && missing.uow <= this.through)
      throw new Violation('reordered', `${named(missing)} was there, and has been undone.`);
    if (missing?.uow === newest) throw this.#torn(missing);
    if (missing) throw new Violation('lost', `${named(missing)} is missing.`);
    for (const row of shown) throw new Violation('lost', `The deletion of ${named(row)} is missing.`);
    Object.assign(this.#next, { accounts: lengths.accounts, receipts: lengths.receipts });
    this.endRead();
  }

  /** The target has had time to catch up with the source, whose last UOW is `last`. */
  finish(last: number): void {
    if (this.through < last) throw new Violation('lost', `It ends at UOW ${this.through}, and the source at ${last}.`);
  }

  #endLoad(): void {
    if (this.#loaded.length > 0) this.snapshot(this.#loaded.splice(0));
  }

  #find(text: string): Change {
    const change = this.#bank.find(text);
    if (!change) throw new Violation('wrong', `${text} was never committed.`);
    return change;
  }

  #take(change: Change): void {
    const next = this.#next[change.table];
    if (change === this.#skipped) throw new Violation('reordered', `${named(change)} came after later changes.`);
    if (change.index < next) throw new Violation('doubled', `${named(change)} came again.`);
    if (change.index > next) this.#skipped ??= this.#bank.history[change.table][next];
    this.#next[change.table] = change.index + 1;
  }

  #torn(missing: Change): Violation {
    return new Violation('torn', `A read showed changes of UOW ${this.#newest} without ${named(missing)}.`);
  }
}
