import { type Column, qualifiedName, type TableShape } from '@/server/changes/table';
import { TailraceError, toProblem } from '@/server/errors';
import { failpoint } from '@/server/failpoints';
import type { ColumnChanges, Comparison } from '@/server/targets/column-history';
import type { Alteration, SqlConnection, TargetTable } from './dialect';
import { sizeLimits } from './value-limits';

/** MySQL's, whose sizes no `ColumnType` tells. */
const SIZED_BY_NAME = /^((tiny|medium)?(text|blob)$|enum\(|set\()/;

/**
 * What the table still lacks of the source's changes. It is empty once they are made, so a crash after a MySQL
 * `ALTER TABLE`, which commits by itself, does no harm. No step loses a value.
 */
export function missingAlterations(table: TargetTable, shape: TableShape, changes: ColumnChanges): Alteration[] {
  const present = new Map(table.columns.map((column) => [column.name, column]));
  const steps: Alteration[] = [];
  for (const [from, to] of changes.renamed) {
    const column = present.get(from);
    if (!column || present.has(to)) continue;
    steps.push({ kind: 'rename', name: from, to });
    present.set(to, column).delete(from);
  }
  const retyped = new Map(changes.retyped);
  for (const source of shape.columns) {
    const [target, from] = [present.get(source.name), retyped.get(source.name)];
    present.delete(source.name);
    if (!target && changes.added.includes(source.name)) steps.push({ kind: 'add', source });
    if (!target || !from) continue;
    // A type that the user chose for the target stays, as long as it has room.
    const sameKind = target.type.kind === source.type.kind || target.type.kind === from.type.kind;
    const tight = sizeLimits(source.type, target.type).length > 0 || SIZED_BY_NAME.test(target.nativeType);
    const outgrown = !table.holds(source, target, shape) || tight || target.nativeType === from.nativeType;
    if (sameKind && outgrown && !table.mirrors(source, target, shape))
      steps.push({ kind: 'widen', name: target.name, source });
  }
  for (const { name, required } of present.values())
    if (required && changes.dropped.includes(name)) steps.push({ kind: 'allow-null', name });
  return steps;
}

/** The columns to give the source's types once the table is empty. */
export function outgrownColumns(table: TargetTable, shape: TableShape, { retyped, reused }: Comparison): Column[] {
  const widened = missingAlterations(table, shape, { added: [], renamed: [], dropped: [], retyped });
  return shape.columns.filter((source) => {
    const target = table.columns.find(({ name }) => name === source.name);
    if (target && reused.includes(source.name)) return !table.mirrors(source, target, shape);
    if (!target || !retyped.some(([name]) => name === source.name)) return false;
    return !table.holds(source, target, shape) || widened.some((step) => 'source' in step && step.source === source);
  });
}

/** Throws, with the SQL for someone else to run, unless the user may alter the table. */
export async function requireAlterable(
  connection: SqlConnection,
  table: TargetTable,
  shape: TableShape,
  steps: Alteration[],
): Promise<void> {
  if (steps.length === 0 || table.alterGrant === undefined) return;
  const sql = (await table.alterationSql(connection, steps, shape)).join('; ');
  throw new TailraceError(
    'prerequisite',
    `${qualifiedName(shape)} has changed, and the target's user may not alter ${qualifiedName(table)}.`,
    `Allow it with ${table.alterGrant} or run ${sql}; then start the extraction again.`,
  );
}

export async function alterTable(
  connection: SqlConnection,
  table: TargetTable,
  shape: TableShape,
  steps: Alteration[],
): Promise<void> {
  if (steps.length === 0) return;
  await requireAlterable(connection, table, shape, steps);
  for (const sql of await table.alterationSql(connection, steps, shape)) {
    await connection.control(sql).catch((error) => {
      const { code, message } = toProblem(error);
      if (code === 'connection-failed' || code === 'busy') throw error;
      throw new TailraceError(
        'shape-mismatch',
        `The target refuses to alter ${qualifiedName(table)}. ${message}`,
        `Remove what is in the way of ${sql}; or make a change like it yourself. Then try again.`,
      );
    });
    failpoint('target-altered');
  }
}
