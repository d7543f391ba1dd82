import { type Operation, RecordKind } from '@/server/changes/block';
import type { CellValue } from '@/server/changes/row';
import type { LobEdit, LobLocator } from './lob-calls';
import type { ParsedChange } from './redo-parser';

/** What the redo has shown of a LOB: its first `length` characters or bytes, and whether that is all of it. */
class LobValue {
  #known: string;
  #length: number;
  #whole: boolean;
  #lost = false;

  constructor(
    readonly binary: boolean,
    start: CellValue,
  ) {
    this.#known = start?.slice(binary ? 2 : 0) ?? '';
    this.#length = this.#units(this.#known).length;
    this.#whole = start !== undefined;
  }

  /** Undefined if the value depends on what it was before. */
  get value(): string | undefined {
    return this.#whole && !this.#lost ? (this.binary ? '\\x' : '') + this.#known : undefined;
  }

  apply(edit: LobEdit): void {
    if (edit.call === 'trim' && edit.length <= this.#length) {
      if (edit.length < this.#length) this.#known = this.#units(this.#known).slice(0, edit.length).join('');
      [this.#length, this.#whole] = [edit.length, true];
    } else if (edit.call === 'write' && edit.offset >= 1 && edit.offset <= this.#length + 1) {
      const end = edit.offset - 1 + edit.amount;
      this.#lost ||= this.#units(edit.data).length !== edit.amount;
      if (edit.offset > this.#length) this.#known += edit.data;
      else
        this.#known = this.#units(this.#known)
          .toSpliced(edit.offset - 1, edit.amount, edit.data)
          .join('');
      this.#length = Math.max(this.#length, end);
    } else this.#lost = true;
  }

  #units(text: string): string[] {
    return this.binary ? (text.match(/../g) ?? []) : [...text];
  }
}

/** One row's change while LogMiner is still adding its LOBs, which come as further updates and as LOB calls. */
export class LobChange {
  readonly before?: CellValue[];
  readonly after?: CellValue[];
  readonly #edited = new Map<number, { lob: LobValue; terms: string[] }>();

  constructor(
    readonly operation: Operation,
    { before, after }: ParsedChange,
    readonly isLob: (slot: number) => boolean,
  ) {
    this.before = before;
    this.after = after;
  }

  /** A LOB call with no statement of its own. */
  static around({ row }: LobLocator, isLob: (slot: number) => boolean): LobChange {
    return new LobChange(RecordKind.Update, { before: row, after: [...row] }, isLob);
  }

  isOf(row: CellValue[]): boolean {
    const { after } = this;
    return !!after && row.every((value, slot) => value === undefined || this.isLob(slot) || value === after[slot]);
  }

  setLobs(row: CellValue[]): void {
    row.forEach((value, slot) => {
      if (value === undefined || !this.isLob(slot)) return;
      this.after![slot] = value;
      this.#edited.delete(slot);
    });
  }

  edit({ column: { slot, column }, terms }: LobLocator, edits: LobEdit[]): void {
    if (slot < 0 || edits.length === 0) return;
    const lob = this.#edited.get(slot)?.lob ?? new LobValue(column.codec?.lob === 'binary', this.after![slot]);
    this.#edited.set(slot, { lob, terms });
    for (const edit of edits) lob.apply(edit);
  }

  /** Puts the edited LOBs into `after`, and returns those that the redo does not give whole. */
  finish(): { slot: number; terms: string[] }[] {
    return [...this.#edited].flatMap(([slot, { lob, terms }]) => {
      this.after![slot] = lob.value;
      return lob.value === undefined ? [{ slot, terms }] : [];
    });
  }
}
