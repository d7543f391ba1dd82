import type { TableName, TableShape } from '@/server/changes/table';
import { quoteName, quoteTable } from '@/server/databases/postgres/quoting';
import type { Alteration } from '@/server/targets/sql/dialect';
import type { PostgresConnection } from './connection';
import { columnTypeFor, refuseLongNames, usableTypes } from './create-table';

/** One statement for each rename, then one for the rest, so that the table is rewritten once at most. */
export async function alterationSql(
  { sessions }: PostgresConnection,
  table: TableName,
  steps: Alteration[],
  shape: TableShape,
): Promise<string[]> {
  refuseLongNames(table, shape);
  const columns = steps.flatMap((step) => ('source' in step ? step.source : []));
  // Asking after a type can fail, which must not spoil the open transaction.
  const known =
    columns.length > 0
      ? await sessions.using({}, (session) => usableTypes(session, [{ ...shape, columns }]))
      : new Set<string>();
  const clauseOf = (step: Alteration) => {
    if (step.kind === 'rename') return `RENAME COLUMN ${quoteName(step.name)} TO ${quoteName(step.to)}`;
    if (step.kind === 'allow-null') return `ALTER COLUMN ${quoteName(step.name)} DROP NOT NULL`;
    if (step.kind === 'drop') return `DROP COLUMN ${quoteName(step.name)}`;
    const [name, type] = [quoteName(step.source.name), columnTypeFor(step.source, shape, known)];
    if (step.kind === 'add') return `ADD COLUMN ${name} ${type}`;
    if (step.kind === 'widen') return `ALTER COLUMN ${name} TYPE ${type}`;
    return `ALTER COLUMN ${name} DROP DEFAULT, ALTER COLUMN ${name} TYPE ${type} USING NULL`;
  };
  const renames = steps.filter(({ kind }) => kind === 'rename').map(clauseOf);
  const rest = steps.filter(({ kind }) => kind !== 'rename').map(clauseOf);
  return [...renames, rest.join(', ')].filter(Boolean).map((clauses) => `ALTER TABLE ${quoteTable(table)} ${clauses}`);
}
