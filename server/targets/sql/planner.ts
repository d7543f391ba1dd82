import { OPERATION_NAMES, RecordKind } from '@/server/changes/block';
import { NO_ROW } from '@/server/changes/block-cursor';
import { describeKey } from '@/server/changes/row';
import { qualifiedName } from '@/server/changes/table';
import { TailraceError } from '@/server/errors';
import { Collapser } from './collapse';
import type { RowEdit, SqlConnection, Statement, TableWriter } from './dialect';

export interface TableChange extends RowEdit {
  table: TableWriter;
}

/** Changes in source order, and the set-based statements that have their effect. */
export interface Plan {
  changes: TableChange[];
  /** `rows` is how many each must touch. A truncate has no such number. */
  statements: { run: Statement; rows: number | undefined }[];
}

export function planChanges(changes: TableChange[]): Plan {
  const statements: Plan['statements'] = [];
  const collapsers = new Map<TableWriter, Collapser>();
  const tablesSeen = new Map<string, TableWriter>();
  const finishRun = () => {
    for (const [table, collapser] of collapsers) {
      for (const step of collapser.steps()) {
        const rows = step.operation === RecordKind.Truncate ? undefined : step.edits.length;
        statements.push({ run: table.encode(step), rows });
      }
    }
    collapsers.clear();
    tablesSeen.clear();
  };

  let previous: TableChange | undefined;
  for (const change of changes) {
    const { table } = change;
    if (previous && (table.ordered || previous.table.ordered) && !bothInsertInto(table, previous, change)) finishRun();
    let collapser = collapsers.get(table);
    if (!collapser) {
      // Rows of a table's new shape follow those of its old one.
      const name = qualifiedName(table.shape);
      if (tablesSeen.has(name)) finishRun();
      tablesSeen.set(name, table);
      collapsers.set(table, (collapser = new Collapser(table.shape)));
    }
    collapser.add(change);
    previous = change;
  }
  finishRun();
  return { changes, statements };
}

function bothInsertInto(table: TableWriter, previous: TableChange, change: TableChange): boolean {
  return previous.table === table && previous.operation === RecordKind.Insert && change.operation === RecordKind.Insert;
}

/**
 * Runs a plan inside the open transaction. If it fails, its two halves run in turn, and so on down: that gets past a
 * conflict that only collapsing caused, or else ends at the first change that the target refuses in source order.
 */
export async function runPlan(connection: SqlConnection, { changes, statements }: Plan): Promise<void> {
  await connection.execute('SAVEPOINT batch');
  const cause = await attempt(connection, statements);
  if (cause === undefined) return void (await connection.execute('RELEASE SAVEPOINT batch'));
  if (changes.length === 1) throw refusal(changes[0]!, cause);
  await connection.execute('ROLLBACK TO SAVEPOINT batch');
  await connection.execute('RELEASE SAVEPOINT batch');
  const middle = changes.length >> 1;
  await runPlan(connection, planChanges(changes.slice(0, middle)));
  await runPlan(connection, planChanges(changes.slice(middle)));
}

/** Returns why it failed, if it did. */
async function attempt(connection: SqlConnection, statements: Plan['statements']): Promise<Refusal | undefined> {
  try {
    for (const { run, rows } of statements) {
      const touched = await run(connection);
      if (rows !== undefined && touched !== rows)
        return { message: `it matches ${touched === 0 ? 'no row' : `${touched} rows`}.` };
    }
    return undefined;
  } catch (error) {
    if (error instanceof TailraceError && error.code === 'change-refused') return error;
    throw error;
  }
}

interface Refusal {
  message: string;
  fix?: string;
}

function refusal({ table: { shape }, operation, oldBytes, oldRow, newBytes, newRow }: TableChange, cause: Refusal) {
  const name = qualifiedName(shape);
  const [bytes, row] = oldRow === NO_ROW ? [newBytes, newRow] : [oldBytes, oldRow];
  const key = row === NO_ROW ? '' : ` with key ${describeKey(shape, bytes, row)}`;
  return new TailraceError(
    'change-refused',
    `The target cannot take the ${OPERATION_NAMES[operation]} of ${name}${key}: ${cause.message}`,
    cause.fix ??
      `Correct the target and start the extraction again, or load the table afresh: \`tailrace extract reload NAME ${name}\`.`,
  );
}
