import { RecordKind } from '@/server/changes/block';
import { NO_ROW } from '@/server/changes/block-cursor';
import { ByteWriter } from '@/server/changes/byte-writer';
import { cellOffsets, locateCells, Tag } from '@/server/changes/row';
import type { TableShape } from '@/server/changes/table';
import { isGenerated } from '@/server/mapping/generated-columns';
import type { RowEdit, Step } from './dialect';

const scratch = new ByteWriter();

/** The columns that find a row: the key, or else all but those that a map adds, which no old row has. */
export function matchedColumns({ key, columns }: TableShape): number[] {
  return key.length > 0 ? key : [...columns.keys()].filter((at) => !isGenerated(columns[at]!));
}

/** Whether the change is an update that gives its row another key. */
export function movesKey(
  { key, columns }: TableShape,
  { operation, oldBytes, oldRow, newBytes, newRow }: RowEdit,
): boolean {
  if (operation !== RecordKind.Update || (oldBytes === newBytes && oldRow === newRow)) return false;
  const [before, after] = [cellOffsets(columns.length), cellOffsets(columns.length)];
  locateCells(oldBytes, oldRow, before);
  locateCells(newBytes, newRow, after);
  const differs = (at: number) =>
    oldBytes.compare(newBytes, after[at], after[at + 1], before[at], before[at + 1]) !== 0;
  return key.some((at) => newBytes[after[at]!] !== Tag.Absent && differs(at));
}

/**
 * Reduces one table's changes to the net edit of each row: deletes, then updates, then inserts. Applied in that order
 * they give what applying each change would, or fail on a unique key that the source kept only change by change.
 * In a table with no key, the whole row is the key, and identical rows stand in for each other.
 */
export class Collapser {
  readonly #shape: TableShape;
  readonly #matched: number[];
  readonly #cells: Int32Array;
  readonly #otherCells: Int32Array;
  #truncated = false;
  /** Undefined where an insert and a delete cancelled out. */
  #edits: (RowEdit | undefined)[] = [];
  /** By the key that a row has after its edit. Inserts enter it late, as many tables get nothing else. */
  readonly #slotByKey = new Map<string, number>();
  /** For a slot, the earlier slot with the same key. */
  readonly #shadowed = new Map<number, number>();
  readonly #unindexed: number[] = [];

  constructor(shape: TableShape) {
    this.#shape = shape;
    this.#matched = matchedColumns(shape);
    this.#cells = cellOffsets(shape.columns.length);
    this.#otherCells = cellOffsets(shape.columns.length);
  }

  add(change: RowEdit): void {
    if (change.operation === RecordKind.Insert) {
      this.#unindexed.push(this.#edits.push(change) - 1);
    } else if (change.operation === RecordKind.Truncate) {
      this.#truncated = true;
      this.#edits = [];
      this.#slotByKey.clear();
      this.#shadowed.clear();
      this.#unindexed.length = 0;
    } else {
      this.#edit(change);
    }
  }

  /** Undefined if one step would move a row onto a key by which a later step finds another. */
  steps(): Step[] | undefined {
    const deletes: Step = { operation: RecordKind.Delete, edits: [], columns: [] };
    const inserts: Step = { operation: RecordKind.Insert, edits: [], columns: [] };
    const updates = new Map<string, Step>();
    for (const edit of this.#edits) {
      if (!edit) continue;
      if (edit.operation === RecordKind.Update) this.#updateStepFor(edit, updates).edits.push(edit);
      else (edit.operation === RecordKind.Insert ? inserts : deletes).edits.push(edit);
    }
    if (updates.size > 1 && this.#movesCollide([...updates.values()])) return undefined;
    const steps = [deletes, ...updates.values(), inserts].filter(({ edits }) => edits.length > 0);
    return this.#truncated ? [{ operation: RecordKind.Truncate, edits: [], columns: [] }, ...steps] : steps;
  }

  #movesCollide(steps: Step[]): boolean {
    const arrived = new Set<string>();
    for (const { edits } of steps) {
      const moves = edits.filter(({ movesKey }) => movesKey);
      if (moves.some(({ oldBytes, oldRow }) => arrived.has(this.#keyOf(oldBytes, oldRow)))) return true;
      for (const { newBytes, newRow } of moves) arrived.add(this.#keyOf(newBytes, newRow));
    }
    return false;
  }

  #edit(change: RowEdit): void {
    if (this.#unindexed.length > 0) this.#indexInserts();
    const deleted = change.operation === RecordKind.Delete;
    const oneRow = deleted || (change.newRow === change.oldRow && change.newBytes === change.oldBytes);
    // A minimal image leaves out a key that has not changed.
    const whole = !oneRow && this.#fillAbsent(change, change.oldBytes, change.oldRow);
    if (whole) change = { ...change, newBytes: whole, newRow: 0 };
    const oldKey = this.#keyOf(change.oldBytes, change.oldRow);
    const newKey = oneRow ? oldKey : this.#keyOf(change.newBytes, change.newRow);
    const movesKey = newKey !== oldKey;
    let slot = this.#slotByKey.get(oldKey);
    if (slot === undefined) {
      slot = this.#edits.push(movesKey ? { ...change, movesKey } : change) - 1;
      if (!deleted) this.#index(newKey, slot);
      return;
    }
    this.#edits[slot] = this.#combine(this.#edits[slot]!, change, movesKey);
    if (deleted || movesKey) this.#unindex(oldKey, slot);
    if (movesKey) this.#index(newKey, slot);
  }

  #combine(earlier: RowEdit, later: RowEdit, movesKey: boolean): RowEdit | undefined {
    const { operation, oldBytes, oldRow } = earlier;
    if (later.operation === RecordKind.Delete) {
      return operation === RecordKind.Insert ? undefined : { ...earlier, operation: later.operation, newRow: NO_ROW };
    }
    const filled = this.#fillAbsent(later, earlier.newBytes, earlier.newRow);
    const [newBytes, newRow] = filled ? [filled, 0] : [later.newBytes, later.newRow];
    return { operation, oldBytes, oldRow, newBytes, newRow, movesKey: movesKey || earlier.movesKey };
  }

  /** The later row with its absent values taken from the earlier one. Undefined if it has none. */
  #fillAbsent({ newBytes: bytes, newRow }: RowEdit, earlierBytes: Buffer, earlierRow: number): Buffer | undefined {
    const [cells, earlierCells] = [this.#cells, this.#otherCells];
    if (this.#absentColumns(bytes, newRow) === '') return undefined;
    const count = this.#shape.columns.length;
    locateCells(earlierBytes, earlierRow, earlierCells);
    const isAbsent = (column: number) => bytes[cells[column]!] === Tag.Absent;
    const out = scratch;
    out.uint16(count);
    for (let column = 0; column < count; column++) {
      if (isAbsent(column)) out.copy(earlierBytes, earlierCells[column], earlierCells[column + 1]);
      else out.copy(bytes, cells[column], cells[column + 1]);
    }
    return out.take();
  }

  /** Also locates the row's cells. */
  #absentColumns(bytes: Buffer, row: number): string {
    locateCells(bytes, row, this.#cells);
    let absent = '';
    for (let column = 0; column < this.#shape.columns.length; column++) {
      if (bytes[this.#cells[column]!] === Tag.Absent) absent += `${column} `;
    }
    return absent;
  }

  #updateStepFor({ newBytes, newRow, movesKey }: RowEdit, steps: Map<string, Step>): Step {
    const { key, columns } = this.#shape;
    // Without a key, one statement must serve them all: a second would find the rows that the first has changed.
    const setsKey = movesKey || key.length === 0;
    const signature = this.#absentColumns(newBytes, newRow) + (setsKey ? 'key' : '');
    let step = steps.get(signature);
    if (!step) {
      const isSet = (column: number) =>
        newBytes[this.#cells[column]!] !== Tag.Absent && (setsKey || !key.includes(column));
      steps.set(
        signature,
        (step = { operation: RecordKind.Update, edits: [], columns: [...columns.keys()].filter(isSet) }),
      );
    }
    return step;
  }

  #keyOf(bytes: Buffer, row: number): string {
    const cells = this.#cells;
    const end = locateCells(bytes, row, cells);
    const key = this.#matched;
    if (key.length === cells.length - 1) return bytes.toString('latin1', row, end);
    let text = '';
    for (const column of key) text += bytes.toString('latin1', cells[column], cells[column + 1]);
    return text;
  }

  #indexInserts(): void {
    for (const slot of this.#unindexed) {
      const { newBytes, newRow } = this.#edits[slot]!;
      this.#index(this.#keyOf(newBytes, newRow), slot);
    }
    this.#unindexed.length = 0;
  }

  #index(key: string, slot: number): void {
    const earlier = this.#slotByKey.get(key);
    if (earlier !== undefined) this.#shadowed.set(slot, earlier);
    this.#slotByKey.set(key, slot);
  }

  #unindex(key: string, slot: number): void {
    const earlier = this.#shadowed.get(slot);
    this.#shadowed.delete(slot);
    if (earlier === undefined) this.#slotByKey.delete(key);
    else this.#slotByKey.set(key, earlier);
  }
}
