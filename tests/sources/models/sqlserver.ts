import { TailraceError } from '@/server/errors';
import type { Cell } from '@/server/sources/driver/session';
import {
  type Handler,
  hex,
  type ModelColumn,
  ModelServer,
  type ModelTable,
  type Row,
  type RowChange,
  splitList,
  type Statement,
  type Transaction,
  withScale,
} from './server';

export interface LoggedCommit {
  lsn: string;
  timeMs: number;
  changes: RowChange[];
}

export const lsnText = (value: unknown) => (value as Buffer).toString('hex').toUpperCase();

/** Picks an expression's value as the driver gives it. Unless the server prints it, a decimal or a time loses digits. */
export function cellOf(expression: string, columns: ModelColumn[]): (row: Row) => Cell {
  const { name, type, scale = 0 } = columns.find((column) => expression.includes(`[${column.name}]`))!;
  const convert = (value: string): Cell => {
    if (expression.startsWith('CONVERT')) {
      const places = type.endsWith('money') && !expression.endsWith(', 2)') ? 2 : scale;
      return /decimal|numeric|money/.test(type) && scale > 0
        ? withScale(value, scale).slice(0, places - scale || undefined)
        : value;
    }
    if (type === 'bit') return value === '1';
    if (/binary|image|^timestamp/.test(type)) return Buffer.from(value, 'hex');
    if (/^(int|smallint|tinyint|decimal|numeric|.*money|float)$/.test(type)) return Number(value);
    return type === 'real' ? Math.fround(Number(value)) : /date|time/.test(type) ? Date.parse(value) : value;
  };
  return (row) => (row[name] == null ? null : convert(row[name]));
}

/** A database's catalogue, its log, and its loads. A subclass adds the process that reads the log. */
export abstract class SqlServerModel extends ModelServer {
  facts = {
    name: 'shop',
    user: 'cdc',
    family: '7E6B1C52-0000-4000-8000-000000000001',
    version: 16,
    cdcEnabled: true,
    published: true,
    writable: 1,
    snapshotIsolation: 0,
    maxLobBytes: -1,
  };
  tableFacts: Record<string, object> = {};
  columnFacts: Record<string, object> = {};
  /** Whether the process that reads the log runs. */
  running = true;
  /** What that process has still to read. */
  protected unread: LoggedCommit[] = [];
  #lsn = 0x3b_0000_01f0_0000n;
  #clockMs = Date.now();
  readonly #columnIds = new WeakMap<ModelColumn, number>();

  nowMs(): number {
    return ++this.#clockMs;
  }

  nextLsn(): string {
    return hex((this.#lsn += 3n), 20);
  }

  columnId(column: ModelColumn): number {
    if (!this.#columnIds.has(column)) this.#columnIds.set(column, this.newId());
    return this.#columnIds.get(column)!;
  }

  alter(name: string, columns: (columns: ModelColumn[]) => ModelColumn[]): void {
    const table = this.table(name);
    [table.columns, table.version] = [columns(table.columns), table.version + 1];
  }

  protected onCommit({ changes }: Transaction): void {
    // A change of key is logged as a delete and an insert.
    const split = changes.flatMap((change) => {
      const { table, before, after } = change;
      const moved = before && after && table.key.some((name) => before[name] !== after[name]);
      return moved
        ? [
            { ...change, after: undefined },
            { ...change, before: undefined },
          ]
        : [change];
    });
    this.unread.push({ lsn: this.nextLsn(), timeMs: this.nowMs(), changes: split });
  }

  protected describeColumns({ columns, key }: Pick<ModelTable, 'columns' | 'key'>): object[] {
    return columns.map((column) => {
      const { name, type, length = 4, precision = 0, scale = 0, notNull } = column;
      const bytes = length > 0 && /^n.*char$/.test(type) ? length * 2 : length;
      const flags = { nullable: !notNull, computed: false, hidden: 0, foreignCodePage: 0, ...this.columnFacts[name] };
      return {
        id: this.columnId(column),
        name,
        typeName: type,
        bytes,
        precision,
        scale,
        keyOrdinal: key.indexOf(name) + 1 || null,
        ...flags,
      };
    });
  }

  protected handlers(): Handler[] {
    return [
      [/FROM sys\.databases/, () => [this.facts]],
      [/FROM sys\.security_predicates/, () => (this.hasRowPolicies ? [{ found: 1 }] : [])],
      [/is_ms_shipped/, () => [...this.tables.keys()].map((name) => ({ schema: 'dbo', name }))],
      [
        /JOIN sys\.partitions/,
        ({ values }) => {
          const table = this.tables.get(/\.\[(.*)\]$/.exec(values.table as string)![1]!);
          return table
            ? [
                {
                  objectId: table.id,
                  rows: table.rows.size,
                  partitions: 1,
                  readable: 1,
                  ...this.tableFacts[table.name],
                },
              ]
            : [];
        },
      ],
      [/FROM sys\.columns/, ({ values }) => this.describeColumns(this.tableWithId(values.id)!)],
      [
        /ISOLATION LEVEL SNAPSHOT; BEGIN TRANSACTION; SELECT/,
        ({ state }) => {
          if (this.facts.snapshotIsolation !== 1) throw new TailraceError('prerequisite', 'Snapshot isolation is off.');
          state.view = new Map([...this.tables].map(([name, { rows }]) => [name, [...rows.values()]]));
        },
      ],
      [/^SELECT (.*) FROM \[dbo\]\.\[(\w+)\]$/, (statement) => this.#load(statement)],
    ];
  }

  *#load({ parts: [list, name], state }: Statement): Generator<Cell[]> {
    const table = this.table(name!);
    const cells = splitList(list!).map((expression) => cellOf(expression, table.columns));
    const view = (state.view as Map<string, Row[]> | undefined)?.get(name!);
    for (const row of view ?? this.scan(table)) yield cells.map((cell) => cell(row));
  }
}
