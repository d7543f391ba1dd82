import type { CatalogColumn, CatalogTable } from '@/server/databases/mysql/catalog';
import { quoteName, quoteTable } from '@/server/databases/mysql/quoting';
import type { MysqlSession } from '@/server/databases/mysql/session';

/** A table is split into ranges of about this size, so that lanes finish together. */
const PART_BYTES = 32 << 20;

export interface KeyRanges {
  conditions: string[];
  plan?: string;
}

/** Divides a large table whose primary key starts with an integer or a string. An `earlier` plan is kept if it fits. */
export async function keyRanges(lane: MysqlSession, table: CatalogTable, earlier = ''): Promise<KeyRanges> {
  const column = table.columns.find(({ name }) => name === table.primaryKey[0]);
  const integer = column?.type.kind === 'integer' && column.dataType !== 'year';
  if (!column || !(integer || /^(var)?(char|binary)$/.test(column.dataType))) return { conditions: ['TRUE'] };
  const basis = `${JSON.stringify([column.name, column.columnType, column.collation])} `;
  let bounds = earlier.startsWith(basis) ? earlier.slice(basis.length).split(',') : [];
  if (bounds.length === 0 || !bounds.every((bound) => (integer ? /^-?\d+$/ : /^([0-9A-F]{2})*$/).test(bound))) {
    const count = Math.round(table.dataBytes / PART_BYTES);
    bounds = count < 2 ? [] : await (integer ? integerBounds : stringBounds)(lane, table, column, count);
  }
  if (bounds.length === 0) return { conditions: ['TRUE'] };
  const key = quoteName(column.name);
  const literals = integer ? bounds : bounds.map((hex) => stringLiteral(column, hex));
  const conditions = [...literals, undefined].map((upper, part) =>
    [part > 0 && `${key} >= ${literals[part - 1]}`, upper && `${key} < ${upper}`].filter(Boolean).join(' AND '),
  );
  return { conditions, plan: basis + bounds.join() };
}

async function integerBounds(lane: MysqlSession, table: CatalogTable, column: CatalogColumn, count: number) {
  const key = quoteName(column.name);
  const { low, high } = await lane.queryOne<Record<'low' | 'high', number | string | null>>(
    `SELECT MIN(${key}) AS low, MAX(${key}) AS high FROM ${quoteTable(table)}`,
  );
  const [first, last] = [BigInt(low ?? 0), BigInt(high ?? 0)];
  return Array.from({ length: count - 1 }, (_, at) =>
    String(first + ((last - first) * BigInt(at + 1)) / BigInt(count)),
  );
}

/** Strings have no arithmetic, so the server walks the key once. */
async function stringBounds(lane: MysqlSession, table: CatalogTable, column: CatalogColumn, count: number) {
  const [key, step] = [quoteName(column.name), Math.max(1000, Math.ceil(table.estimatedRows / count))];
  const bounds: string[] = [];
  for (;;) {
    const after = bounds.length > 0 ? `${key} > ${stringLiteral(column, bounds.at(-1)!)}` : 'TRUE';
    const [row] = await lane.query<{ bound: string | Buffer }>(
      `SELECT HEX(k) AS bound FROM
         (SELECT ${key} AS k FROM ${quoteTable(table)} WHERE ${after} ORDER BY ${key} LIMIT 1 OFFSET ${step}) next_key`,
    );
    if (!row) return bounds;
    bounds.push(row.bound.toString());
  }
}

function stringLiteral({ charset, collation }: CatalogColumn, hex: string): string {
  return charset && collation ? `_${charset} X'${hex}' COLLATE ${quoteName(collation)}` : `X'${hex}'`;
}
