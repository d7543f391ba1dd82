import { type CellValue, readRow } from '@/server/changes/row';
import type { Difference } from '@/server/schemas/verification';
import type { ComparedTable } from './compared-table';
import { Noted } from './pending';
import type { Note } from './spool';

type Row = CellValue[];

/** What makes a row right as of the target's own position, so that the pending changes then apply to it. */
export type Mend =
  /** Rows of the target's own, found by key or, for one of several with that key, by all their values. */
  | { action: 'delete' | 'delete-copy'; row: Row }
  | { action: 'insert'; row: Row }
  /** With holes for the columns to leave alone. */
  | { action: 'update'; row: Row }
  /** The row's values were never logged, and it is about to go. The changes must be let past its absence. */
  | { action: 'excuse' };

export interface Finding {
  table: ComparedTable;
  kind: Difference;
  row: Row;
  columns?: number[];
  /** Undefined where the source's log and its table disagree: the pending changes would undo any mend. */
  mend?: Mend;
}

/** A target row, followed through the pending changes. */
interface Life {
  values: Row;
  /** The row as the target has it now. None for one that a pending change inserts. */
  origin?: Row;
  /** The columns that a pending change has set. */
  overwritten?: Set<number>;
  /** The target lacks it. Its `origin` is then pieced together from what the changes and the source say of it. */
  isMissing?: boolean;
}

interface Slot {
  table: ComparedTable;
  source?: Row;
  life?: Life;
  touched: boolean;
  truncates: number;
}

/** The copies of one row of a table with no key. */
interface Tally {
  table: ComparedTable;
  source?: Row;
  stored?: Row;
  any: Row;
  wanted: number;
  present: number;
  /** The fewest that the target will hold as the changes go by, which is how many it can spare. */
  fewest?: number;
  truncates: number;
}

/** Plays the pending changes on the target's rows, and compares the outcome with the source's. */
export class Settlement {
  readonly #slots = new Map<string, Slot>();
  readonly #tallies = new Map<string, Tally>();
  readonly #missing: [ComparedTable, Row][] = [];

  constructor(readonly report: (finding: Finding) => void) {}

  /** A key's rows come before its changes. */
  add(table: ComparedTable, note: Note): void {
    const row = readRow(note.bytes, note.start);
    if (!table.isKeyed) return this.#count(table, note, row);
    const slot = this.#slotFor(table, row, note.truncates);
    switch (note.kind) {
      case Noted.Source:
        slot.source = row;
        return;
      case Noted.Target:
        if (slot.life) this.report({ table, kind: 'extra', row, mend: { action: 'delete-copy', row } });
        else slot.life = { values: row, origin: row };
        return;
      case Noted.Insert:
        return this.#arrive(slot, { values: row });
      case Noted.Delete:
        return void this.#leave(slot, row);
      case Noted.Update:
        slot.life = updated(this.#leave(slot, row), row);
        return;
      default: {
        table.hasher.hashKey(note.bytes, note.start);
        const moved = readRow(note.bytes, table.hasher.end);
        const life = updated(this.#leave(slot, row), moved);
        if (life) this.#arrive(this.#slotFor(table, moved, note.truncates), life);
      }
    }
  }

  finish(): void {
    for (const slot of this.#slots.values()) this.#compare(slot);
    for (const [table, row] of this.#missing) {
      const isWhole = table.hasher.rest.every(({ at }) => row[at] !== undefined);
      this.report({ table, kind: 'missing', row, mend: isWhole ? { action: 'insert', row } : { action: 'excuse' } });
    }
    for (const tally of this.#tallies.values()) this.#compareCounts(tally);
  }

  #slotFor(table: ComparedTable, row: Row, truncates: number): Slot {
    const key = table.keyOf(row);
    let slot = this.#slots.get(key);
    if (!slot) this.#slots.set(key, (slot = { table, touched: false, truncates: 0 }));
    return afterTruncates(slot, truncates);
  }

  #arrive(slot: Slot, life: Life): void {
    const { table, life: obstacle } = slot;
    if (obstacle && !slot.touched && !table.lenient)
      this.report({ table, kind: 'extra', row: obstacle.values, mend: { action: 'delete', row: obstacle.values } });
    slot.life = life;
    slot.touched = true;
  }

  /** Takes the row out of its slot, for a change that needs it to be there. */
  #leave(slot: Slot, row: Row): Life | undefined {
    let { life } = slot;
    if (!life && !slot.touched && !slot.table.lenient) {
      life = { values: row, origin: [...row], isMissing: true };
      this.#missing.push([slot.table, life.origin!]);
    }
    slot.life = undefined;
    slot.touched = true;
    return life;
  }

  #compare(slot: Slot): void {
    const { table, source, life, touched } = afterTruncates(slot, slot.table.pending.truncates);
    const unlessTouched = (mend: Mend) => (touched ? undefined : mend);
    if (!source || !life) {
      if (source)
        this.report({ table, kind: 'missing', row: source, mend: unlessTouched({ action: 'insert', row: source }) });
      if (life && !life.isMissing) {
        const row = life.values;
        this.report({ table, kind: 'extra', row, mend: unlessTouched({ action: 'delete', row }) });
      }
      return;
    }
    const { values, origin, overwritten } = life;
    if (life.isMissing) return fillHoles(origin!, source);
    const columns = table.differing(source, values);
    if (columns.length === 0) return;
    let mend = unlessTouched({ action: 'update', row: source });
    if (touched && origin && !columns.some((at) => overwritten?.has(at))) {
      const { key } = table.shape;
      const row = source.map((value, at) => (key.includes(at) ? origin[at] : columns.includes(at) ? value : undefined));
      mend = { action: 'update', row };
    }
    this.report({ table, kind: 'different', row: source, columns, mend });
  }

  #count(table: ComparedTable, { kind, truncates }: Note, row: Row): void {
    const key = table.keyOf(row);
    let tally = this.#tallies.get(key);
    if (!tally) this.#tallies.set(key, (tally = { table, any: row, wanted: 0, present: 0, truncates: 0 }));
    if (kind === Noted.Source) {
      tally.source = row;
      tally.wanted++;
    } else if (kind === Noted.Target) {
      tally.stored = row;
      tally.present++;
    } else {
      emptiedBy(tally, truncates);
      tally.fewest ??= tally.present;
      if (kind === Noted.Insert) return void tally.present++;
      // An update that changes nothing still needs its row.
      if (tally.present === 0) {
        this.report({ table, kind: 'missing', row, mend: truncates > 0 ? undefined : { action: 'insert', row } });
        tally.present++;
      }
      tally.fewest = Math.min(tally.fewest, tally.present - 1);
      if (kind === Noted.Delete) tally.present--;
    }
  }

  #compareCounts(tally: Tally): void {
    const {
      table,
      source,
      stored,
      any,
      wanted,
      present,
      fewest = present,
    } = emptiedBy(tally, tally.table.pending.truncates);
    const lasts = table.pending.truncates === 0;
    for (let copy = present; copy < wanted; copy++)
      this.report({
        table,
        kind: 'missing',
        row: source!,
        mend: lasts ? { action: 'insert', row: source! } : undefined,
      });
    for (let copy = 0; copy < present - wanted; copy++) {
      const mend = lasts && copy < fewest ? ({ action: 'delete', row: stored! } as const) : undefined;
      this.report({ table, kind: 'extra', row: stored ?? any, mend });
    }
  }
}

function afterTruncates(slot: Slot, truncates: number): Slot {
  return truncates > slot.truncates ? Object.assign(slot, { truncates, life: undefined, touched: true }) : slot;
}

function emptiedBy(tally: Tally, truncates: number): Tally {
  return truncates > tally.truncates ? Object.assign(tally, { truncates, present: 0 }) : tally;
}

/** Without a row, only an update that names every value makes one, as it does in a lenient table. */
function updated(life: Life | undefined, row: Row): Life | undefined {
  if (!life) return row.includes(undefined) ? undefined : { values: row };
  const overwritten = (life.overwritten ??= new Set());
  life.values = row.map((value, at) => (value === undefined ? life.values[at] : (overwritten.add(at), value)));
  if (life.isMissing) fillHoles(life.origin!, row);
  return life;
}

function fillHoles(row: Row, from: Row): void {
  for (const [at, value] of from.entries()) if (row[at] === undefined) row[at] = value;
}
