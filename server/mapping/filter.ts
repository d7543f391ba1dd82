import { type Operation, RecordKind } from '@/server/changes/block';
import { condition } from './expressions/operators';
import { compileFormula, countAbsent, explained, RowFault } from './formula';
import type { InputRow, Inputs } from './inputs';

/** What a change becomes, or undefined if it is left out. `before` is given where the change has that row. */
export type Filter = (kind: Operation, before: InputRow | undefined, after: InputRow) => Operation | undefined;

export function compileFilter(source: string, inputs: Inputs): Filter {
  const { term, reads } = compileFormula(source, inputs, 'filter');
  const { evaluate } = explained(inputs, 'filter', () => condition(term, 'a filter'));
  // The target has a row only if its old values passed.
  const unlogged = !inputs.shape.fullImages && reads.find((read) => !inputs.isKey(read.holder ?? read));
  if (unlogged) throw inputs.needsWholeRows(`filters on ${unlogged.name}`);
  const readsFields = reads.some(({ holder }) => holder);
  const holders = reads.map((read) => read.holder ?? read);

  const passes = (row: InputRow) => {
    if (readsFields) row.split();
    try {
      return evaluate(row) === true;
    } catch (error) {
      throw new RowFault('filter', error);
    }
  };
  return (kind, before, after) => {
    if (kind === RecordKind.Truncate) return kind;
    if (kind === RecordKind.Delete) return passes(before!) ? kind : undefined;
    if (!before) return passes(after) ? kind : undefined;
    const was = passes(before);
    const is = countAbsent(after, holders) === holders.length ? was : passes(after);
    if (was) return is ? kind : RecordKind.Delete;
    return is ? RecordKind.Insert : undefined;
  };
}
