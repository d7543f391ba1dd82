import type { CellValue } from '@/server/changes/row';
import type { OracleColumn, OracleTable } from '@/server/databases/oracle/catalog';
import { hexText, Unreadable } from '@/server/sources/driver/canonical';
import { Form, RedoScanner } from './redo-scanner';

/** The statement has other columns than the table as we know it, so one of the two is from before a DDL statement. */
export class OtherLayout extends Unreadable {}

export interface RedoColumn {
  column: OracleColumn;
  /** Its place in our rows, or -1. */
  slot: number;
  /** Named `COL n`, with its stored bytes for a value. */
  stored: boolean;
}

export interface ParsedChange {
  before?: CellValue[];
  after?: CellValue[];
  /** An update that sets nothing but LOBs. */
  onlyLobs?: boolean;
}

/** Turns one table's SQL_REDO into rows of the `chosen` columns, in one pass. */
export class RedoParser {
  readonly hasLobs: boolean;
  /** Whether this is known to be the layout that the statements were written with. Only then is `COL n` trusted. */
  proven = false;
  readonly #columns = new Map<string, RedoColumn>();
  readonly #chosen: OracleColumn[];
  readonly #blank: CellValue[];
  #sawStored = false;
  /** Inserts repeat their text up to the values. */
  #insertHead = '';
  #insertColumns: RedoColumn[] = [];

  constructor(table: OracleTable, chosen: OracleColumn[]) {
    const all = [...table.columns, ...table.uncaptured];
    for (const stored of [true, false]) {
      for (const column of all) {
        const name = stored ? `COL ${column.segment}` : column.name;
        this.#columns.set(name, { column, slot: chosen.indexOf(column), stored });
      }
    }
    this.#chosen = chosen;
    this.#blank = chosen.map(() => undefined);
    this.hasLobs = all.some(({ codec }) => codec?.lob);
  }

  insert(sql: string): ParsedChange {
    const scanner = new RedoScanner(sql);
    if (this.#insertHead && sql.slice(0, this.#insertHead.length) === this.#insertHead) {
      scanner.at = this.#insertHead.length;
    } else this.#readInsertHead(scanner);
    const after = this.#blank.slice();
    const columns = this.#insertColumns;
    this.#sawStored = false;
    for (let at = 0; at < columns.length; at++) {
      if (at > 0) scanner.expect(',');
      this.#assign(after, columns[at]!, scanner);
    }
    scanner.expect(')');
    this.#finish(scanner, after, 'whole');
    return { after };
  }

  update(sql: string): ParsedChange {
    const scanner = this.#start(sql, 'update ');
    scanner.expect(' set ');
    const after = this.#blank.slice();
    let onlyLobs = true;
    do {
      const column = this.column(scanner.columnName());
      scanner.expect(' = ');
      this.#assign(after, column, scanner);
      onlyLobs &&= column.column.codec?.lob !== undefined;
    } while (scanner.take(', '));
    const before = this.where(scanner);
    this.#finish(scanner, before, 'logged');
    for (let slot = 0; slot < after.length; slot++) if (after[slot] === undefined) after[slot] = before[slot];
    return { before, after, onlyLobs };
  }

  delete(sql: string): ParsedChange {
    const scanner = this.#start(sql, 'delete from ');
    const before = this.where(scanner);
    this.#finish(scanner, before, this.hasLobs ? 'logged' : 'whole');
    return { before };
  }

  /** The row that a WHERE clause gives, if there is one. `terms` receives each column's part of its text. */
  where(scanner: RedoScanner, terms?: string[]): CellValue[] {
    const row = this.#blank.slice();
    if (!scanner.take(' where ')) return row;
    do {
      const start = scanner.at;
      const column = this.column(scanner.columnName());
      if (scanner.take(' = ')) this.#assign(row, column, scanner);
      else {
        scanner.expect(' IS NULL');
        if (column.slot >= 0 && !column.column.codec?.lob) row[column.slot] = null;
      }
      if (terms && column.slot >= 0) terms[column.slot] = scanner.sql.slice(start, scanner.at);
    } while (scanner.take(' and '));
    return row;
  }

  column(name: string): RedoColumn {
    const column = this.#columns.get(name);
    if (!column || (column.stored && !this.proven)) throw new OtherLayout(`the table has no column ${name}`);
    return column;
  }

  #start(sql: string, verb: string): RedoScanner {
    const scanner = new RedoScanner(sql);
    scanner.expect(verb);
    scanner.table();
    this.#sawStored = false;
    return scanner;
  }

  #readInsertHead(scanner: RedoScanner): void {
    scanner.expect('insert into ');
    scanner.table();
    scanner.expectWord('(');
    const columns = [];
    do columns.push(this.column(scanner.columnName()));
    while (scanner.take(','));
    scanner.expect(') values (');
    [this.#insertHead, this.#insertColumns] = [scanner.sql.slice(0, scanner.at), columns];
  }

  #assign(row: CellValue[], { column, slot, stored }: RedoColumn, scanner: RedoScanner): void {
    const text = scanner.value();
    if (stored) this.#sawStored = true;
    if (slot < 0) return;
    const codec = column.codec!;
    try {
      if (scanner.form === Form.Text) row[slot] = codec.fromText(text);
      else if (scanner.form === Form.Null) row[slot] = null;
      else if (stored && codec.lob) throw new Unreadable('a LOB that was written before a DDL statement');
      else if (scanner.form === Form.Hex) row[slot] = codec.fromBytes(Buffer.from(hexText(text).slice(2), 'hex'));
      else if (scanner.form === Form.EmptyLob && codec.lob) row[slot] = codec.lob === 'binary' ? '\\x' : '';
      else throw new Unreadable('a value that LogMiner does not support');
    } catch (error) {
      throw error instanceof Unreadable ? new Unreadable(`${column.name} is ${error.message}`) : error;
    }
  }

  /** Redo holds the `whole` row for an insert or a delete, and for an update what supplemental logging adds. */
  #finish(scanner: RedoScanner, row: CellValue[], image: 'whole' | 'logged'): void {
    if (!scanner.atEnd) throw scanner.unexpected();
    for (let slot = 0; slot < row.length; slot++) {
      if (row[slot] !== undefined) continue;
      const { name, codec } = this.#chosen[slot]!;
      // A stored row ends at its last value that is not NULL.
      if (image === 'whole' && this.#sawStored) row[slot] = null;
      else if (image === 'whole' || !codec!.lob) {
        throw new OtherLayout(`the redo lacks ${name}, as it does when supplemental logging of all columns is off`);
      }
    }
  }
}
