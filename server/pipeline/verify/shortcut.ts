import { readUint32 } from '@/server/changes/byte-writer';
import { quoteNames, quoteText } from '@/server/databases/postgres/quoting';
import type { Balances } from './balances';
import type { ComparedTable } from './compared-table';

/*
 * Between PostgreSQL tables with the same types, binary COPY costs both servers and this process far less than text. It
 * can only show that a table is equal: the hashes of all rows, less those that pending changes touch, must balance.
 */

const COPY_HEADER_BYTES = 19;
const TRAILER = 0xffff;
const NULL_LENGTH = 0xffff_ffff;

export type BinaryRows = AsyncIterable<{ bytes: Buffer; rows: number }>;

export function hasShortcut(table: ComparedTable): boolean {
  const { shape, stored, mapping, target, pending, isKeyed } = table;
  const isTouched = pending.keys?.size !== 0;
  return (
    stored.database === 'postgres' &&
    mapping.unchanged &&
    !table.isGuarded &&
    pending.truncates === 0 &&
    (!isTouched || (isKeyed && pending.keys !== undefined)) &&
    target.writer(shape).loadBinary !== undefined
  );
}

/** The condition for the rows that pending changes touch, on a side whose columns have these names. */
export function touchedRows({ shape, pending }: ComparedTable, columns: { name: string }[]): string {
  const types = shape.key.map((at) => shape.columns[at]!.nativeType);
  const keys = [...pending.keys!].map((key) => {
    const values = (JSON.parse(key) as string[]).map((value, at) => `${quoteText(value)}::${types[at]}`);
    return `(${values.join(', ')})`;
  });
  return `(${quoteNames(shape.key.map((at) => columns[at]!))}) IN (VALUES ${keys.join(', ')})`;
}

/** Adds the hash of each row of one COPY to the table's balance. Yields the number of rows as it goes. */
export async function* sumRows(
  data: BinaryRows,
  { hasher, number }: ComparedTable,
  balances: Balances,
  sign: number,
): AsyncGenerator<number> {
  let start = COPY_HEADER_BYTES;
  const sum = (bytes: Buffer) => {
    for (let count; start < bytes.length && (count = (bytes[start]! << 8) | bytes[start + 1]!) !== TRAILER;) {
      let end = start + 2;
      for (; count > 0; count--) {
        const length = readUint32(bytes, end);
        end += length === NULL_LENGTH ? 4 : 4 + length;
      }
      hasher.hashBytes(bytes, start, end);
      balances.add(number, sign, hasher.low, hasher.high);
      start = end;
    }
    start = 0;
  };
  for await (const { bytes, rows } of data) {
    sum(bytes);
    yield rows;
  }
}
