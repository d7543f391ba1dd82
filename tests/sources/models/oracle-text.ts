import { createRequire } from 'node:module';
import type { Cell } from '@/server/sources/driver/session';
import { type ModelColumn, type Row, withoutLeadingZero } from './server';

type Encoder = { buf: Buffer; pos: number } & Record<string, (...given: unknown[]) => void>;
const { GrowableBuffer } = createRequire(import.meta.url)('oracledb/lib/impl/datahandlers/buffer.js') as {
  GrowableBuffer: new () => Encoder;
};

/** A value's stored bytes, by the encoders in Oracle's own driver. */
export function storedBy(method: string, ...given: unknown[]): Buffer {
  const encoder = new GrowableBuffer();
  encoder[method]!(...given);
  return encoder.buf.subarray(0, encoder.pos);
}

const numberText = (value: string) => withoutLeadingZero(value.includes('.') ? value.replace(/\.?0*$/, '') : value);
const quoted = (text: string) => `'${text.replaceAll("'", "''")}'`;

function literal({ type }: ModelColumn, value: string | null | undefined, stored: boolean): string {
  if (value == null) return 'NULL';
  if (stored) {
    const bytes = type === 'NUMBER' ? storedBy('writeOracleNumber', value, false) : Buffer.from(value);
    return `HEXTORAW('${bytes.toString('hex')}')`;
  }
  if (type.startsWith('TIMESTAMP')) return `TO_TIMESTAMP(' ${value}')`;
  return quoted(type === 'NUMBER' ? numberText(value) : value);
}

/** SQL_REDO. With `stored`, as LogMiner shows a row that was written before the table was altered. */
export function redoText(
  table: string,
  columns: ModelColumn[],
  before: Row | undefined,
  after: Row | undefined,
  stored: boolean,
): string {
  const name = (column: ModelColumn) => `"${stored ? `COL ${columns.indexOf(column) + 1}` : column.name}"`;
  const term = (row: Row) => (column: ModelColumn) => `${name(column)} = ${literal(column, row[column.name], stored)}`;
  if (!before) {
    const given = stored
      ? columns.slice(0, columns.findLastIndex((column) => after![column.name] != null) + 1)
      : columns;
    const values = given.map((column) => literal(column, after![column.name], stored));
    return `insert into "APP"."${table}"(${given.map(name).join(',')}) values (${values.join(',')})`;
  }
  const where = columns.map((column) =>
    before[column.name] == null ? `${name(column)} IS NULL` : term(before)(column),
  );
  if (!after) return `delete from "APP"."${table}" where ${where.join(' and ')}`;
  const changed = columns.filter((column) => after[column.name] !== before[column.name]);
  return `update "APP"."${table}" set ${(changed.length > 0 ? changed : columns).map(term(after)).join(', ')} where ${where.join(' and ')}`;
}

/** What the driver gives for an expression. Unless the server prints it, a number loses digits and a time its zone. */
export function oracleCell(expression: string, columns: ModelColumn[], row: Row): Cell {
  const { name, type } = columns.find((column) => expression.includes(`"${column.name}"`))!;
  const value = row[name] ?? null;
  if (value === null) return null;
  if (expression.startsWith('DBMS_LOB.GETLENGTH')) return value.length;
  if (expression.startsWith('TO_CHAR')) return type === 'NUMBER' ? numberText(value) : ` ${value}`;
  if (value === '') return null;
  if (/RAW|BLOB/.test(type)) return Buffer.from(value, 'hex');
  return /NUMBER|BINARY_/.test(type) ? Number(value) : /TIMESTAMP|DATE/.test(type) ? Date.parse(value) : value;
}
