import { Tag } from '@/server/changes/row';
import { qualifiedName } from '@/server/changes/table';
import { TailraceError } from '@/server/errors';
import { columnTerm } from './expressions/cells';
import { compileExpression } from './expressions';
import { BadExpression, type Row, type Term } from './expressions/term';
import type { Input, Inputs } from './inputs';

/** A term, and the columns that it reads. */
export interface Formula {
  term: Term;
  reads: Input[];
}

export const columnFormula = (input: Input): Formula => ({ term: columnTerm(input, input.cell), reads: [input] });

/** `subject` is what the expression is for, such as "filter". */
export function compileFormula(source: string, inputs: Inputs, subject: string): Formula {
  const reads = new Set<Input>();
  const term = explained(inputs, subject, () =>
    compileExpression(source, (name) => {
      const input = inputs.find(name);
      if (!input) throw inputs.lacks(name, subject);
      reads.add(input);
      return columnTerm(input, input.cell);
    }),
  );
  return { term, reads: [...reads] };
}

/** Says where a fault in an expression or a type is. */
export function explained<Result>({ shape }: Inputs, subject: string, build: () => Result): Result {
  try {
    return build();
  } catch (error) {
    if (!(error instanceof BadExpression)) throw error;
    throw new TailraceError('bad-config', `In the ${subject} of ${qualifiedName(shape)}, ${error.message}.`, error.fix);
  }
}

export const isAbsent = ({ bytes, cells }: Row, { cell }: Input) => bytes[cells[cell]!] === Tag.Absent;

export function countAbsent(row: Row, inputs: Input[]): number {
  let count = 0;
  for (const input of inputs) if (isAbsent(row, input)) count++;
  return count;
}

/** A row that a part of the mapping cannot take. Whoever knows the change turns it into an error. */
export class RowFault extends Error {
  constructor(
    readonly subject: string,
    override readonly cause: unknown,
  ) {
    super(subject);
  }
}
