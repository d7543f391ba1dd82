import { OPERATION_NAMES, RecordKind } from '@/server/changes/block';
import { NO_ROW } from '@/server/changes/block-cursor';
import { describeKey } from '@/server/changes/row';
import { qualifiedName, type TableShape } from '@/server/changes/table';
import { TailraceError } from '@/server/errors';
import { Collapser, movesKey } from './collapse';
import type { Ordering, RowEdit, SqlConnection, Statement, Step, TableWriter } from './dialect';

export interface TableChange extends RowEdit {
  table: TableWriter;
  /** Set for one that is known to be refused, and is to be parked. */
  refused?: TailraceError;
}

/** Changes in source order, and the set-based statements that have their effect. */
export interface Plan {
  changes: TableChange[];
  /** Those of the changes, perhaps with repeats. */
  writers: TableWriter[];
  /** Undefined if the changes must be split. */
  statements: PlannedStatement[] | undefined;
}

interface PlannedStatement {
  run: Statement;
  /** How many it must touch. A truncate has no such number. */
  rows: number | undefined;
  /** The server's work, in inserted rows. */
  cost: number;
}

/** Finding a row and changing it takes a server about as long as this many inserts. */
const EDIT_COST = 4;

/** A refusal that a fresh load of the table gets past. Its `fix` is to be followed by the command for that. */
export class ReloadNeeded extends TailraceError {
  constructor(
    readonly table: string,
    message: string,
    fix = 'Correct the target and start the extraction again, or load the table afresh',
  ) {
    super('change-refused', message, fix);
  }

  for(application: string): TailraceError {
    return new TailraceError(
      this.code,
      this.message,
      `${this.fix}: \`tailrace extract reload ${application} ${this.table}\`.`,
    );
  }
}

const WHOLE_ROW_SETTINGS: Partial<Record<TableShape['database'], string>> = {
  postgres: 'REPLICA IDENTITY FULL',
  mysql: 'binlog_row_image=FULL',
};

/** Thrown while a step is encoded, for a value that a statement needs and the source did not log. */
export function absentValue(shape: TableShape, column: number): TailraceError {
  const setting = WHOLE_ROW_SETTINGS[shape.database];
  return new ReloadNeeded(
    qualifiedName(shape),
    `the source did not log its value of ${shape.columns[column]!.name}.`,
    `Have the source log whole rows${setting ? ` (${setting})` : ''}, then load the table afresh`,
  );
}

/** For a table whose `referenced` columns have cascading foreign keys, which act where the source logs no cascades. */
export function cascadeOrdering({ database, key, columns }: TableShape, referenced: string[]): Ordering {
  if (database !== 'mysql' || referenced.length === 0) return 'none';
  return referenced.every((name) => key.some((at) => columns[at]!.name === name)) ? 'removals' : 'all';
}

/** Whether a step can set off the table's cascading foreign keys. */
export function mayCascade({ operation, edits }: Step, ordering: Ordering): boolean {
  return operation === RecordKind.Delete || ordering === 'all' || edits[0]!.movesKey;
}

export function isRefusal(error: unknown): error is TailraceError {
  return error instanceof TailraceError && error.code === 'change-refused';
}

/** Cuts the changes into runs within which order cannot matter, and collapses each table's share of a run. */
export function planChanges(changes: TableChange[]): Plan {
  const steps: [TableWriter, Step[] | undefined][] = [];
  const collapsers = new Map<TableWriter, Collapser>();
  const tablesSeen = new Set<string>();
  const finishRun = () => {
    for (const [table, collapser] of collapsers) steps.push([table, collapser.steps()]);
    collapsers.clear();
    tablesSeen.clear();
  };

  let previous: TableChange | undefined;
  let previousIsOrdered = false;
  for (const change of changes) {
    const { table } = change;
    const ordered = table.ordering !== 'none' && keepsItsPlace(change);
    if (previous && (ordered || previousIsOrdered) && !shareStatement(previous, change)) finishRun();
    let collapser = collapsers.get(table);
    if (!collapser) {
      // Rows of a table's new shape follow those of its old one.
      const name = qualifiedName(table.shape);
      if (tablesSeen.has(name)) finishRun();
      tablesSeen.add(name);
      collapsers.set(table, (collapser = new Collapser(table.shape)));
    }
    collapser.add(change);
    previous = change;
    previousIsOrdered = ordered;
  }
  finishRun();
  const writers = steps.map(([table]) => table);
  if (steps.some(([, ofTable]) => !ofTable)) return { changes, writers, statements: undefined };
  return {
    changes,
    writers,
    statements: steps.flatMap(([table, ofTable]) => ofTable!.map((step) => statementFor(table, step))),
  };
}

/** Resolves when the plan's longest statement begins to run. */
export function reachesLongest({ statements = [] }: Plan): Promise<void> {
  const longest = statements.reduce((most, next) => (next.cost > most!.cost ? next : most), statements[0]);
  return new Promise((resolve) => {
    if (!longest) return;
    const { run } = longest;
    longest.run = (connection) => (resolve(), run(connection));
  });
}

function keepsItsPlace(change: TableChange): boolean {
  const { table, operation } = change;
  return table.ordering === 'all' || operation === RecordKind.Delete || movesKey(table.shape, change);
}

/** Whether two neighbours, of which one must keep its place, do the same in one statement as in two. */
function shareStatement(first: TableChange, { table, operation }: TableChange): boolean {
  const shared = table.ordering === 'all' ? RecordKind.Insert : RecordKind.Delete;
  return first.table === table && first.operation === shared && operation === shared;
}

function statementFor(table: TableWriter, step: Step): PlannedStatement {
  const rows = step.operation === RecordKind.Truncate ? undefined : step.edits.length;
  const cost = step.edits.length * (step.operation === RecordKind.Insert ? 1 : EDIT_COST);
  try {
    return { run: table.encode(step), rows, cost };
  } catch (error) {
    if (!isRefusal(error)) throw error;
    return { run: () => Promise.reject(error), rows, cost };
  }
}

/**
 * Runs a plan inside the open transaction. If it fails, its two halves run in turn, and so on down: that gets past a
 * conflict that only collapsing caused, or else ends at the first change that the target refuses in source order.
 * The `first` plan of a transaction needs no savepoint, and savepoints never nest.
 */
export async function runPlan(connection: SqlConnection, plan: Plan, first: boolean): Promise<void> {
  const { changes } = plan;
  const cause = await tryPlan(connection, plan, first);
  if (cause === undefined) return;
  if (changes.length === 1) throw refusal(changes[0]!, cause);
  const middle = changes.length >> 1;
  await runPlan(connection, planChanges(changes.slice(0, middle)), first);
  await runPlan(connection, planChanges(changes.slice(middle)), false);
}

/** Runs all of a plan, or none of it and returns why. */
export async function tryPlan(
  connection: SqlConnection,
  { statements }: Plan,
  first: boolean,
): Promise<Refusal | undefined> {
  if (!statements) return { message: 'its changes of key collide.' };
  if (!first) await connection.control('SAVEPOINT batch');
  const cause = await attempt(connection, statements);
  if (cause)
    for (const sql of first ? ['ROLLBACK', 'BEGIN'] : ['ROLLBACK TO SAVEPOINT batch']) await connection.control(sql);
  if (!first) await connection.control('RELEASE SAVEPOINT batch');
  return cause;
}

interface Refusal {
  message: string;
  fix?: string;
}

/** Returns why it failed, if it did. */
async function attempt(connection: SqlConnection, statements: PlannedStatement[]): Promise<Refusal | undefined> {
  try {
    for (const { run, rows } of statements) {
      const touched = await run(connection);
      if (rows === undefined || touched === rows) continue;
      return { message: `it matches ${touched === 0 ? 'no row' : touched < 0 ? 'several rows' : `${touched} rows`}.` };
    }
    return undefined;
  } catch (error) {
    if (isRefusal(error)) return error;
    throw error;
  }
}

export function refusal(
  { table: { shape }, operation, oldBytes, oldRow, newBytes, newRow }: TableChange,
  cause: Refusal,
) {
  const name = qualifiedName(shape);
  const [bytes, row] = oldRow === NO_ROW ? [newBytes, newRow] : [oldBytes, oldRow];
  const key = row === NO_ROW ? '' : ` with key ${describeKey(shape, bytes, row)}`;
  const message = `The target cannot take the ${OPERATION_NAMES[operation]} of ${name}${key}: ${cause.message}`;
  if (cause.fix === undefined || cause instanceof ReloadNeeded) return new ReloadNeeded(name, message, cause.fix);
  return new TailraceError('change-refused', message, cause.fix);
}
