import { type BlockCursor, NO_ROW } from '@/server/changes/block-cursor';
import { describeKey } from '@/server/changes/row';
import { qualifiedName } from '@/server/changes/table';
import { TailraceError } from '@/server/errors';
import type { MapperPlan } from './change-mapper';
import { BadRecord } from './data-map';
import { AbsentValue, BadValue } from './expressions/term';
import { RowFault } from './formula';
import { WHOLE_ROWS_FIX } from './inputs';
import { isMasked } from './outputs';

const RELOAD = 'load the table afresh with `tailrace extract reload`';

/** By its key, unless that would show what the target is not to see. */
function describeRow({ inputs: { shape }, outputs }: MapperPlan, { bytes, before, after }: BlockCursor): string {
  const isShown = (cell: number) => outputs.some((output) => output.input?.cell === cell && !isMasked(output));
  const shown = shape.key.length > 0 && shape.key.every(isShown);
  const row = shown ? `The row ${describeKey(shape, bytes, before === NO_ROW ? after : before)}` : 'A row';
  return `${row} of ${qualifiedName(shape)}`;
}

export function explainFault(error: unknown, plan: MapperPlan, change: BlockCursor): unknown {
  if (error instanceof BadRecord) return error.in(describeRow(plan, change));
  if (!(error instanceof RowFault)) return error;
  const { subject, cause } = error;
  const start = `${describeRow(plan, change)} cannot be mapped`;
  if (cause instanceof AbsentValue) {
    const message = `${start}: its ${subject} needs ${cause.column}, which the source did not log.`;
    return new TailraceError('change-refused', message, `${WHOLE_ROWS_FIX} Then ${RELOAD}.`);
  }
  if (!(cause instanceof BadValue)) return cause;
  return new TailraceError(
    'change-refused',
    `${start}: in the ${subject}, ${cause.message}.`,
    'Change the mapping so that it takes such a row, for example with CASE or NULLIF.',
  );
}

export function refusedTruncate({ inputs: { shape } }: MapperPlan): TailraceError {
  return new TailraceError(
    'change-refused',
    `${qualifiedName(shape)} was truncated, and \`style: soft-delete\` can only mark rows that the log names.`,
    `To discard the deleted rows, ${RELOAD}. To keep them, mark them in the target and move on with \`tailrace tokens set\`.`,
  );
}
