import type { OracleColumn, OracleTable } from '@/server/databases/oracle/catalog';
import { codecOf } from '@/server/databases/oracle/types';
import { RedoParser } from '@/server/sources/oracle/redo-parser';

const CONTEXT = {
  numberAsText: false,
  characterSet: 'AL32UTF8',
  nationalCharacterSet: 'AL16UTF16',
  timeZone: '+00:00',
};

/** `NUMBER(10,2)` has a precision and a scale. */
export function codecFor(type: string) {
  const [, precision = null, scale = null] = /^NUMBER\((\d+),(-?\d+)\)$/.exec(type)?.map(Number) ?? [];
  return codecOf({ dataType: scale === null ? type : 'NUMBER', precision, scale, bytes: 9, characters: 9 }, CONTEXT)!;
}

/** Parses any row change of a table with these types, by column name. */
export function parserFor(types: Record<string, string>) {
  const columns = Object.entries(types).map(
    ([name, type], at) => ({ name, segment: at + 1, codec: codecFor(type) }) as OracleColumn,
  );
  const chosen = columns.filter(({ codec }) => codec);
  const parser = new RedoParser({ columns, uncaptured: [] } as unknown as OracleTable, chosen);
  parser.proven = true;
  const parse = (sql: string) =>
    parser[sql.startsWith('update') ? 'update' : sql.startsWith('delete') ? 'delete' : 'insert'](sql);
  return Object.assign(parse, { parser });
}
