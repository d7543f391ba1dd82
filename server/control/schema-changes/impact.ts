import type { TableShape } from '@/server/changes/table';
import { widens } from '@/server/changes/widening';
import { TailraceError } from '@/server/errors';
import { compileMapping, type TableMapping } from '@/server/mapping/extraction-map';
import { type Comparison, compareColumns, knownColumns } from '@/server/targets/column-history';

/** What a change of shape comes to under one application's mapping. */
export interface Impact extends Comparison {
  before: TableShape;
  after: TableShape;
  /** Old rows' values do not follow from those that were delivered. */
  outdates: boolean;
}

/**
 * MySQL's catalogue does not tell a rename, so with `guess` a new name in an old column's place counts as one. That
 * only words the change: delivery goes by the binlog.
 */
export function compareShapes(before: TableShape, after: TableShape, guess = true): Comparison {
  const known = knownColumns(before.columns);
  if (!guess || after.database !== 'mysql') return compareColumns(known, after.columns);
  const isIn = ({ columns }: TableShape, name: string) => columns.some((column) => column.name === name);
  known.forEach(([, name, facts], at) => {
    const next = after.columns[at];
    if (!isIn(after, name))
      facts!.now = next && !isIn(before, next.name) && next.nativeType === facts!.nativeType ? next.name : null;
  });
  return compareColumns(known, after.columns);
}

/** The error, if the mapping does not fit one of the shapes. */
export function impactOf(
  from: TableShape,
  to: TableShape,
  mapping: TableMapping,
  guess?: boolean,
): Impact | TailraceError {
  try {
    const [before, after] = [from, to].map((shape) => compileMapping(shape, { ...mapping, shape: from }).shape) as [
      TableShape,
      TableShape,
    ];
    const comparison = compareShapes(before, after, guess);
    const columnOf = (wanted: string) => after.columns.find(({ name }) => name === wanted)!;
    const rewritten = comparison.retyped.some(([name, type]) => !widens(type, columnOf(name)));
    return {
      ...comparison,
      before,
      after,
      outdates: rewritten || comparison.ambiguous || comparison.reused.length > 0,
    };
  } catch (error) {
    if (error instanceof TailraceError) return error;
    throw error;
  }
}

/** The target's columns that nothing feeds any more. A rename onto a name that is taken leaves one too. */
export function spareColumns({ dropped, renamed, reused, after }: Impact): string[] {
  const names = [...dropped, ...renamed.filter(([, to]) => reused.includes(to)).map(([from]) => from)];
  return names.filter((name) => !after.columns.some((column) => column.name === name));
}
