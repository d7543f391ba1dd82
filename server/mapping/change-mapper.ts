import { CHANGE_HEADER_BYTES, type Operation, RECORD_HEADER_BYTES, RecordKind } from '@/server/changes/block';
import { type BlockCursor, NO_ROW, type Uow } from '@/server/changes/block-cursor';
import { type ByteWriter, writeUint32 } from '@/server/changes/byte-writer';
import { Tag } from '@/server/changes/row';
import type { Style } from '@/server/schemas/mapping';
import { ChangeOrigin } from './change-origin';
import { AbsentValue } from './expressions/term';
import type { Filter } from './filter';
import { isAbsent, RowFault } from './formula';
import type { Addition, Emission } from './generated-columns';
import type { InputRow, Inputs } from './inputs';
import { type CellWriter, copying, type Output } from './outputs';
import { explainFault, refusedTruncate } from './row-faults';
import { recordKindOf } from './styles';

/** A load's rows have a UOW that is made from its snapshot. */
export type UowReader = () => Uow & { load?: true };

export interface MapperPlan {
  inputs: Inputs;
  outputs: Output[];
  additions: Addition[];
  filter: Filter | undefined;
  style: Style;
  /** Each update is delivered as a delete and an insert. */
  splitsUpdates: boolean;
}

/** Neighbours that are only copied are copied together. */
function writersOf(outputs: Output[]): CellWriter[] {
  const follows = (at: number) =>
    outputs[at]?.copied && outputs[at - 1]?.copied && outputs[at].input!.cell === outputs[at - 1]!.input!.cell + 1;
  let first = 0;
  return outputs.flatMap(({ copied, input, write }, at) => {
    if (!copied) return write;
    if (!follows(at)) first = input!.cell;
    return follows(at + 1) ? [] : copying(first, input!.cell);
  });
}

/** Turns each change into the records that the target gets: none, one or two. */
export class ChangeMapper {
  readonly #plan: MapperPlan;
  readonly #writers: CellWriter[];
  /** The cells whose change makes a row another row. */
  readonly #identity: number[];
  readonly #before: InputRow;
  readonly #after: InputRow;
  readonly #rows: NonNullable<Emission['compared']>;
  readonly #emission: Emission;
  #uow?: Uow;
  #operation: Operation = RecordKind.Insert;

  constructor(plan: MapperPlan) {
    this.#plan = plan;
    this.#writers = writersOf(plan.outputs);
    const { key } = plan.inputs.shape;
    const delivered = plan.outputs.flatMap(({ input }) => input?.cell ?? []);
    const keyed = key.length > 0 && key.every((cell) => delivered.includes(cell));
    this.#identity = keyed ? key : plan.outputs.flatMap(({ reads }) => reads.map(({ cell }) => cell));
    this.#rows = {
      before: (this.#before = plan.inputs.row('before')),
      after: (this.#after = plan.inputs.row('after')),
    };
    this.#emission = {
      action: this.#operation,
      origin: new ChangeOrigin(),
      loaded: false,
      second: false,
      compared: undefined,
    };
  }

  /** Takes up the cursor's change, and says whether the filter leaves anything of it. */
  accept(change: BlockCursor): boolean {
    const { bytes, before, after } = change;
    const { filter } = this.#plan;
    const kind = change.kind as Operation;
    if (before !== NO_ROW) this.#before.open(bytes, before);
    if (after !== NO_ROW) this.#after.open(bytes, after);
    try {
      const operation = filter ? filter(kind, before === NO_ROW ? undefined : this.#before, this.#after) : kind;
      this.#operation = operation ?? kind;
      if (operation === undefined) this.#close();
      return operation !== undefined;
    } catch (error) {
      throw explainFault(error, this.#plan, change);
    }
  }

  /** Appends the records of the change that was last accepted. */
  write(out: ByteWriter, change: BlockCursor, uow: UowReader): void {
    const { additions, style, splitsUpdates } = this.#plan;
    const emission = this.#emission;
    const operation = this.#operation;
    const paired = operation === RecordKind.Update && change.before !== NO_ROW;
    if (operation === RecordKind.Truncate && style === 'soft-delete') throw refusedTruncate(this.#plan);
    if (additions.length > 0) this.#noteOrigin(change, uow());
    emission.compared = paired ? this.#rows : undefined;
    try {
      if (paired || operation === RecordKind.Delete) this.#before.split();
      if (operation === RecordKind.Insert || operation === RecordKind.Update) this.#after.split();
      const splits = paired && (splitsUpdates || (style !== 'mirror' && this.#movesRow()));
      emission.second = false;
      this.#record(out, change, splits ? RecordKind.Delete : operation, paired);
      emission.second = splits;
      if (splits) this.#record(out, change, RecordKind.Insert, paired);
    } catch (error) {
      throw explainFault(error, this.#plan, change);
    }
    this.#close();
  }

  #close(): void {
    this.#before.close();
    this.#after.close();
  }

  #noteOrigin({ index }: BlockCursor, uow: ReturnType<UowReader>): void {
    const emission = this.#emission;
    if (this.#uow !== uow) emission.origin.beginDecoded((this.#uow = uow));
    emission.origin.moveTo(index);
    emission.loaded = uow.load === true;
  }

  #movesRow(): boolean {
    const [{ bytes, cells }, old] = [this.#after, this.#before];
    for (const cell of this.#identity) {
      if (bytes[cells[cell]!] === Tag.Absent) continue;
      // The cells start with their tags and lengths, so they differ before either ends.
      for (let at = cells[cell]!, other = old.cells[cell]!; at < cells[cell + 1]!;) {
        if (bytes[at++] !== old.bytes[other++]) return true;
      }
    }
    return false;
  }

  #record(out: ByteWriter, change: BlockCursor, action: Operation, paired: boolean): void {
    const { style, outputs, additions } = this.#plan;
    const kind = recordKindOf(style, action);
    const row = action === RecordKind.Delete ? this.#before : this.#after;
    if (action === RecordKind.Insert && change.kind === RecordKind.Update) this.#requireWholeRow();
    this.#emission.action = action;

    const record = out.length;
    out.copy(change.bytes, change.start, change.start + CHANGE_HEADER_BYTES);
    out.bytes[record] = kind;
    if (kind === RecordKind.Delete) this.#row(out, row);
    else if (kind === RecordKind.Update && (paired || row.old)) this.#row(out, this.#before, Tag.Absent);
    writeUint32(out.bytes, record + CHANGE_HEADER_BYTES - 4, out.length - record - CHANGE_HEADER_BYTES);
    if (action !== RecordKind.Truncate) {
      if (kind !== RecordKind.Delete) this.#row(out, row);
    } else if (kind === RecordKind.Insert) {
      out.uint16(outputs.length + additions.length);
      outputs.forEach(() => out.uint8(Tag.Null));
      for (const { write } of additions) write(out, this.#emission);
    }
    writeUint32(out.bytes, record + 1, out.length - record - RECORD_HEADER_BYTES);
  }

  /** `filler` stands for each generated cell. */
  #row(out: ByteWriter, row: InputRow, filler?: number): void {
    const { outputs, additions } = this.#plan;
    out.uint16(outputs.length + additions.length);
    for (const write of this.#writers) write(out, row);
    for (const { write } of additions) {
      if (filler) out.uint8(filler);
      else write(out, this.#emission);
    }
  }

  /** An update may leave out what has not changed, but the insert that it becomes may not. */
  #requireWholeRow(): void {
    for (const { reads } of this.#plan.outputs) {
      for (const read of reads) {
        if (isAbsent(this.#after, read)) throw new RowFault('insert', new AbsentValue(read.name));
      }
    }
  }
}
