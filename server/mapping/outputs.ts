import { ByteWriter } from '@/server/changes/byte-writer';
import type { ColumnType } from '@/server/changes/column-type';
import { CELL_HEADER_BYTES, Tag } from '@/server/changes/row';
import type { Column } from '@/server/changes/table';
import type { ColumnSettings } from '@/server/schemas/mapping';
import { parseType } from './expressions';
import { cast } from './expressions/casts';
import { isPadded, spellerOf, unpaddedEnd, writeCell } from './expressions/cells';
import { digitsOf } from './expressions/exact-types';
import { familyOf } from './expressions/term';
import { nativeTypeOf } from './expressions/type-names';
import { columnFormula, compileFormula, countAbsent, explained, type Formula, RowFault } from './formula';
import type { Input, InputRow, Inputs } from './inputs';
import { type Mask, maskOf } from './masks';

export type CellWriter = (out: ByteWriter, row: InputRow) => void;

/** A column that a mapping delivers. */
export interface Output {
  column: Column;
  /** Undefined for a column that the mapping adds. */
  input?: Input;
  reads: Input[];
  settings: ColumnSettings;
  /** Its cell is its input's, byte for byte. */
  copied: boolean;
  write: CellWriter;
}

const MOST_NAMED = 20;

export const isMasked = ({ settings }: Output) => (settings.mask ?? 'none') !== 'none';

export function compileOutputs(
  inputs: Inputs,
  columns: Record<string, ColumnSettings>,
  maskKey: string | undefined,
): Output[] {
  const own = new Map<Input, ColumnSettings>();
  const added: [string, ColumnSettings][] = [];
  for (const [typed, settings] of Object.entries(columns)) {
    const input = inputs.find(typed);
    if (input && own.has(input)) throw inputs.refusal(`lists ${input.name} twice.`, 'List it once.');
    if (input) own.set(input, settings);
    else if (settings.value !== undefined) added.push([typed, settings]);
    else if (!inputs.isGone(typed)) throw inputs.lacks(typed, 'mapping');
  }
  const isNeeded = (input: Input) => inputs.isKey(input) || inputs.shape.primaryKey.includes(input.cell);
  const delivered = inputs.all.filter((input) => !own.get(input)?.drop && (!inputs.isSplit(input) || isNeeded(input)));
  const outputs = [
    ...delivered.map((input) => outputOf(inputs, input.name, input, own.get(input) ?? {}, maskKey)),
    ...added.map(([name, settings]) => outputOf(inputs, name, undefined, settings, maskKey)),
  ];
  for (const output of outputs) if (output.input && isNeeded(output.input)) requireDistinctKeys(inputs, output);
  for (const [input, { mask = 'none' }] of own) if (mask !== 'none') requireNoLeak(inputs, outputs, input);
  return outputs;
}

function outputOf(
  inputs: Inputs,
  name: string,
  input: Input | undefined,
  settings: ColumnSettings,
  maskKey: string | undefined,
): Output {
  const subject = `column ${name}`;
  let formula = settings.value === undefined ? undefined : compileFormula(settings.value, inputs, subject);
  if (settings.type !== undefined) {
    const { term, reads } = formula ?? columnFormula(input!);
    formula = { term: explained(inputs, subject, () => cast(term, parseType(settings.type!))), reads };
  }
  const reads = formula?.reads ?? [input!];
  const doubtful = reads.find((read) => inputs.mayBeAbsent(read));
  // From one column alone, a value that was left out as unchanged gives an unchanged result.
  if (doubtful && new Set(reads.map((read) => read.holder ?? read)).size > 1)
    throw inputs.needsWholeRows(`computes ${name} from ${doubtful.name}, which an update may leave out`);

  const plainType = formula?.term.type ?? input!.type;
  const mask = maskOf(settings, plainType, maskKey);
  const type = mask?.type ?? plainType;
  const asIs = !formula && type === plainType;
  const column = {
    id: input?.id ?? 0,
    name: settings.name ?? name,
    type,
    nativeType: asIs ? input!.nativeType : nativeTypeOf(type, inputs.shape.database),
    nullable: settings.value !== undefined || settings.mask === 'redact' || input!.nullable,
  };
  const plain = formula ? computing(formula, subject) : copying(input!.cell, input!.cell);
  const write = !mask ? plain : formula ? maskingResult(mask, plain) : masking(mask, input!.cell, isPadded(plainType));
  return { column, input, reads, settings, copied: !formula && !mask, write };
}

/** Copies the cells from `first` to `last`. */
export function copying(first: number, last: number): CellWriter {
  return (out, { bytes, cells }) => out.copy(bytes, cells[first], cells[last + 1]);
}

function computing({ term, reads }: Formula, subject: string): CellWriter {
  const { evaluate } = term;
  const spell = spellerOf(term.type);
  return (out, row) => {
    const absent = countAbsent(row, reads);
    if (absent > 0 && (row.old || absent === reads.length)) return out.uint8(Tag.Absent);
    try {
      const value = evaluate(row);
      if (value === null) out.uint8(Tag.Null);
      else writeCell(out, spell(value));
    } catch (error) {
      throw new RowFault(subject, error);
    }
  };
}

function masking({ write }: Mask, cell: number, padded: boolean): CellWriter {
  return (out, { bytes, cells }) => {
    const at = cells[cell]!;
    if (bytes[at] !== Tag.Value) return out.uint8(bytes[at]!);
    const start = at + CELL_HEADER_BYTES;
    write(out, bytes, start, padded ? unpaddedEnd(bytes, start, cells[cell + 1]!) : cells[cell + 1]!);
  };
}

function maskingResult({ write }: Mask, compute: CellWriter): CellWriter {
  const result = new ByteWriter(256);
  return (out, row) => {
    result.discard(result.length);
    compute(result, row);
    if (result.bytes[0] === Tag.Value) write(out, result.bytes, CELL_HEADER_BYTES, result.length);
    else out.uint8(result.bytes[0]!);
  };
}

function keepsApart(from: ColumnType, to: ColumnType): boolean {
  if (to.kind === 'text' || to.kind === 'uuid') return true;
  if (familyOf(from) === 'number') return familyOf(to) === 'number' && digitsOf(to).after >= digitsOf(from).after;
  if (from.kind === 'date') return to.kind === 'date' || to.kind === 'timestamp';
  return from.kind === 'timestamp' && to.kind === 'timestamp' && to.precision >= from.precision;
}

/** Two rows that were given one key would overwrite each other. */
function requireDistinctKeys(inputs: Inputs, { input, settings: { value, type, mask } }: Output): void {
  const refuse = (doing: string, fix: string) =>
    inputs.refusal(`${doing} the key column ${input!.name}, which could give two rows one key.`, fix);
  if (value !== undefined) throw refuse('computes', 'Give the computed column another name.');
  if (mask === 'redact' || mask === 'partial') throw refuse('hides', 'Use `mask: hash`.');
  if (type !== undefined && !keepsApart(input!.type, parseType(type)))
    throw refuse('casts', 'Cast it to text or to a wider type, or add a computed column.');
}

function requireNoLeak(inputs: Inputs, outputs: Output[], secret: Input): void {
  const showing = outputs.filter(
    ({ reads, settings }) => settings.mask === undefined && reads.some((read) => inputs.mayOverlap(read, secret)),
  );
  if (showing.length === 0) return;
  const names = showing.map(({ column }) => column.name);
  const listed = names.slice(0, MOST_NAMED).join(', ') + (names.length > MOST_NAMED ? ' and others' : '');
  const cause = showing.every(({ reads }) => reads.includes(secret)) ? '' : ', being read from the same bytes';
  throw inputs.refusal(
    `masks ${secret.name}, and ${listed} could give it away${cause}.`,
    `Give ${names.length > 1 ? 'each' : listed} a mask too, or \`drop: true\`, or \`mask: none\` if it may be seen.`,
  );
}
