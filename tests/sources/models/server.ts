import { setImmediate as tick } from 'node:timers/promises';
import { TailraceError } from '@/server/errors';
import type { Cell, Session, Values } from '@/server/sources/driver/session';
import { Random } from './random';

/** Values as the server itself would print them. */
export type Row = Record<string, string | null>;

export interface ModelColumn {
  name: string;
  /** The catalogue's name for it. */
  type: string;
  length?: number;
  precision?: number;
  scale?: number;
  notNull?: boolean;
}

export interface ModelTable {
  id: number;
  name: string;
  columns: ModelColumn[];
  key: string[];
  /** Committed, by row number. */
  rows: Map<number, Row>;
  /** Rises with each ALTER. */
  version: number;
}

export interface RowChange {
  table: ModelTable;
  rowNumber: number;
  before?: Row;
  after?: Row;
}

export interface Transaction {
  changes: RowChange[];
  savepoint: number;
}

type Given = Record<string, string | number | null>;

/** A step of the contract suite, less its DDL. */
export type Step =
  | { op: 'begin' | 'commit' | 'rollback' | 'savepoint' | 'rollback-to-savepoint' }
  | { op: 'insert'; table: string; rows: Given[] }
  | { op: 'update'; table: string; id: number; set: Given }
  | { op: 'delete'; table: string; id: number };

export interface Statement {
  sql: string;
  values: Values;
  /** What the handler's pattern captured. */
  parts: string[];
  /** What the session remembers. */
  state: Record<string, unknown>;
}
export type Handler = [pattern: RegExp, answer: (statement: Statement) => Iterable<unknown> | void];

/**
 * A stand-in for a server, written from its documentation: tables, transactions, and sessions that answer the
 * statements they recognise. It does not parse SQL, so it proves nothing about whether a real server accepts ours.
 */
export abstract class ModelServer {
  readonly tables = new Map<string, ModelTable>();
  readonly random: Random;
  /** Runs before each statement. A test can act there, or throw. */
  beforeStatement?: (sql: string) => unknown;
  /** Runs between the batches of a scan. */
  duringScan?: () => unknown;
  batchRows = 50;
  /** Every table has a policy that can hide rows from Tailrace's user. */
  hasRowPolicies = false;
  openSessions = 0;
  #generation = 0;
  #lastId = 100;

  constructor(seed: number) {
    this.random = new Random(seed);
  }

  protected abstract handlers(): Handler[];
  protected abstract onCommit(transaction: Transaction): void;
  protected onChange(_transaction: Transaction, _change: RowChange): void {}
  protected onUndo(_transaction: Transaction, _change: RowChange): void {}
  protected onRollback(_transaction: Transaction): void {}

  newId(): number {
    return ++this.#lastId;
  }

  createTable(name: string, columns: ModelColumn[], key = [columns[0]!.name]): ModelTable {
    const own = columns.map((column) => ({ notNull: key.includes(column.name), ...column }));
    const table = { id: this.newId(), name, columns: own, key, rows: new Map<number, Row>(), version: 1 };
    this.tables.set(name, table);
    return table;
  }

  table(name: string): ModelTable {
    return this.tables.get(name)!;
  }

  tableWithId(id: unknown): ModelTable | undefined {
    return [...this.tables.values()].find((table) => table.id === id);
  }

  /** A session of the application's. */
  application(): (step: Step) => void {
    let open: Transaction | undefined;
    return (step) => {
      const transaction = open ?? { changes: [], savepoint: 0 };
      if (step.op === 'begin') open = transaction;
      else if (step.op === 'savepoint') transaction.savepoint = transaction.changes.length;
      else if (step.op === 'rollback-to-savepoint') this.#undo(transaction, transaction.savepoint);
      else if (step.op === 'rollback') {
        this.#undo(transaction, 0);
        this.onRollback(transaction);
        open = undefined;
      } else if ('table' in step) this.#write(transaction, step);
      if (step.op === 'commit' || (!open && 'table' in step)) {
        open = undefined;
        this.commit(transaction);
      }
    };
  }

  run(...steps: Step[]): void {
    steps.forEach(this.application());
  }

  commit(transaction: Transaction): void {
    for (const change of transaction.changes) applyTo(change.table.rows, change);
    this.onCommit(transaction);
  }

  dropConnections(): void {
    this.#generation++;
  }

  /** A session of Tailrace's. */
  readonly connect = async (): Promise<Session> => {
    const [generation, state, handlers] = [this.#generation, {}, this.handlers()];
    let closed = false;
    this.openSessions++;
    const roundTrip = async () => {
      await tick();
      if (closed || generation !== this.#generation) throw new TailraceError('connection-failed', 'Connection lost.');
    };
    const answer = async (text: string, values: Values = {}) => {
      await roundTrip();
      const sql = text.trim().replace(/\s+/g, ' ');
      await this.beforeStatement?.(sql);
      for (const [pattern, handle] of handlers) {
        const parts = pattern.exec(sql);
        if (parts) return handle({ sql, values, parts: parts.slice(1), state }) ?? [];
      }
      throw new Error(`The model does not know this statement: ${sql}`);
    };
    const batchRows = () => this.batchRows;
    return {
      query: async <Result>(sql: string, values?: Values) => [...(await answer(sql, values))] as Result[],
      async *batches(sql, values) {
        let batch: Cell[][] = [];
        for (const row of await answer(sql, values)) {
          if (batch.push(row as Cell[]) < batchRows()) continue;
          yield batch;
          batch = [];
          await roundTrip();
        }
        if (batch.length > 0) yield batch;
      },
      close: async () => {
        if (!closed) this.openSessions--;
        closed = true;
      },
    };
  };

  /** Read committed: each row is as it is when the scan gets to it, and one that moves can come twice or never. */
  protected *scan(table: ModelTable): Generator<Row> {
    const order = (row: Row) => Number(row[table.columns[0]!.name]);
    for (let passed = -Infinity; ;) {
      const ahead = [...table.rows.values()].filter((row) => order(row) > passed).sort((a, b) => order(a) - order(b));
      if (ahead.length === 0) return;
      passed = order(ahead[Math.min(ahead.length, this.batchRows) - 1]!);
      yield* ahead.filter((row) => order(row) <= passed);
      this.duringScan?.();
    }
  }

  #write(transaction: Transaction, step: Extract<Step, { table: string }>): void {
    const table = this.table(step.table);
    const text = (given: Given): Row =>
      Object.fromEntries(Object.entries(given).map(([name, value]) => [name, value === null ? null : `${value}`]));
    const record = (change: RowChange) => {
      transaction.changes.push(change);
      this.onChange(transaction, change);
    };
    if (step.op === 'insert') {
      for (const row of step.rows) record({ table, rowNumber: this.newId(), after: text(row) });
      return;
    }
    const [rowNumber, before] = this.#find(transaction, table, `${step.id}`);
    record({ table, rowNumber, before, after: step.op === 'update' ? { ...before, ...text(step.set) } : undefined });
  }

  #find({ changes }: Transaction, table: ModelTable, id: string): [number, Row] {
    const { name } = table.columns[0]!;
    const own = changes.findLast((change) => change.table === table && change.after?.[name] === id);
    if (own) return [own.rowNumber, own.after!];
    for (const entry of table.rows) if (entry[1][name] === id) return entry;
    throw new Error(`${table.name} has no row ${id}.`);
  }

  #undo(transaction: Transaction, count: number): void {
    while (transaction.changes.length > count) this.onUndo(transaction, transaction.changes.pop()!);
  }
}

export function applyTo(rows: Map<number, Row>, { rowNumber, after }: RowChange): void {
  if (after) rows.set(rowNumber, after);
  else rows.delete(rowNumber);
}

/** A select list's expressions. */
export function splitList(list: string): string[] {
  const expressions = [''];
  let depth = 0;
  for (const character of list) {
    depth += character === '(' ? 1 : character === ')' ? -1 : 0;
    if (character === ',' && depth === 0) expressions.push('');
    else expressions[expressions.length - 1] += character;
  }
  return expressions.map((expression) => expression.trim());
}

export const hex = (value: number | bigint, digits: number) => value.toString(16).toUpperCase().padStart(digits, '0');

export function withScale(number: string, scale: number): string {
  const [whole, fraction = ''] = number.split('.');
  return `${whole}.${fraction.padEnd(scale, '0')}`;
}

/** Oracle and Db2 print `.5`. */
export const withoutLeadingZero = (number: string) => number.replace(/^(-?)0\.(?=\d)/, '$1.');
