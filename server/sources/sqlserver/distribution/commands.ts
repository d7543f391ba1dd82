import { type Operation, RecordKind } from '@/server/changes/block';
import type { CellValue } from '@/server/changes/row';
import type { Change } from '@/server/sources/change-tables/method';
import { Unreadable } from '@/server/sources/driver/canonical';
import type { Route } from '@/server/sources/driver/change-writer';
import { bareName, type PublishedTable } from './articles';
import { type Argument, type Call, literalReader } from './literals';

type Kind = keyof PublishedTable['procedures'];
export type RowChange = Pick<Change, 'operation' | 'before' | 'after'>;

const OPERATIONS: Record<Kind, Operation> = {
  insert: RecordKind.Insert,
  update: RecordKind.Update,
  delete: RecordKind.Delete,
};

/** Turns the calls of one article into changes of the columns in its route's shape. */
export class CommandReader {
  readonly #table: PublishedTable;
  readonly #columns: { name: string; read: (argument: string) => string; slot: number }[];
  readonly #all: number[];
  readonly #key: number[];
  readonly #blank: CellValue[];
  readonly #kinds = new Map<string, Kind | undefined>();
  #last?: { call: Call; kind: Kind | undefined };

  constructor(
    table: PublishedTable,
    readonly route: Route,
  ) {
    const chosen = route.shape.columns.map(({ name }) => name);
    this.#table = table;
    this.#columns = table.columns.map((column) => ({
      name: column.name,
      read: literalReader(column)!,
      slot: chosen.indexOf(column.name),
    }));
    this.#all = [...table.columns.keys()];
    this.#key = this.#all.filter((at) => table.primaryKey.includes(table.columns[at]!.name));
    this.#blank = chosen.map(() => undefined);
  }

  /** Whether it calls one of the article's procedures, with as many arguments as that takes. */
  fits(call: Call): boolean {
    const kind = this.#kindOf(call);
    if (!kind) return false;
    const { style } = this.#table.procedures[kind];
    const row = this.#all.length;
    const old = style === 'XCALL' ? row : this.#key.length;
    const count =
      kind === 'insert' ? row : kind === 'delete' ? old : row + old + (style === 'SCALL' || style === 'MCALL' ? 1 : 0);
    return call.arguments.length === count;
  }

  /** For a call that `fits`. */
  read(call: Call): RowChange {
    const kind = this.#kindOf(call)!;
    const operation = OPERATIONS[kind];
    const { style } = this.#table.procedures[kind];
    const given = call.arguments;
    const all = this.#all;
    const key = this.#key;
    if (kind === 'insert') return { operation, before: undefined, after: this.#row(all, given, 0) };
    if (kind === 'delete')
      return { operation, before: this.#row(style === 'XCALL' ? all : key, given, 0), after: undefined };
    if (style === 'XCALL')
      return { operation, before: this.#row(all, given, 0), after: this.#row(all, given, all.length) };
    const before = this.#row(key, given, all.length);
    if (style !== 'SCALL') return { operation, before, after: this.#row(all, given, 0) };

    // Only the columns in the bitmap have values. Unlike CDC's mask, it counts from its first byte.
    const bitmap = /^0x((?:[\da-f]{2})+)$/i.exec(given.at(-1) ?? '')?.[1];
    if (!bitmap) throw new Unreadable('its update has no bitmap');
    const bits = Buffer.from(bitmap, 'hex');
    const after = before.slice();
    for (const at of all) {
      if ((bits[at >> 3] ?? 0) & (1 << (at & 7))) this.#assign(after, at, given[at]);
      else if (given[at] !== undefined && given[at] !== 'NULL')
        throw new Unreadable('its bitmap and its values differ');
    }
    return { operation, before, after };
  }

  #kindOf(call: Call): Kind | undefined {
    const { procedure } = call;
    if (call !== this.#last?.call) this.#last = { call, kind: this.#kinds.get(procedure) ?? this.#findKind(procedure) };
    return this.#last.kind;
  }

  #findKind(procedure: string): Kind | undefined {
    const kinds = Object.keys(OPERATIONS) as Kind[];
    const found = kinds.find((kind) => this.#table.procedures[kind].name === bareName(procedure));
    this.#kinds.set(procedure, found);
    return found;
  }

  #row(columns: number[], given: Argument[], start: number): CellValue[] {
    const row = this.#blank.slice();
    for (let at = 0; at < columns.length; at++) this.#assign(row, columns[at]!, given[start + at]);
    return row;
  }

  #assign(row: CellValue[], column: number, argument: Argument): void {
    const { name, read, slot } = this.#columns[column]!;
    if (slot < 0) return;
    if (argument === undefined) throw new Unreadable(`${name} has no value`);
    try {
      row[slot] = argument === 'NULL' ? null : read(argument);
    } catch (error) {
      throw error instanceof Unreadable ? new Unreadable(`${name} is ${error.message}`) : error;
    }
  }
}
