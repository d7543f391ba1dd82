import type { Column, TableName, TableShape } from '@/server/changes/table';
import { MysqlError } from '@/server/databases/mysql/errors';
import { quoteName, quoteNames, quoteTable } from '@/server/databases/mysql/quoting';
import type { MysqlSession, ServerInfo } from '@/server/databases/mysql/session';
import { TailraceError } from '@/server/errors';
import { builtInType, dataTypeOf } from './types';

const MAX_KEY_BYTES = 3072;
const BYTES_PER_CHARACTER = 4;
/** Enough for a value of any other type, or for a string that has moved out of its row. */
const FIXED_PART_BYTES = 32;
/** A row may declare 64 KB, and must fit in half a page once its long strings have moved out. Less some for overhead. */
const MAX_ROW_BYTES = 60_000;
const MAX_IN_PAGE_BYTES = 7_500;
/** A string of up to this many bytes never moves out. */
const SHORT_STRING_BYTES = 255;
/** Text from a one-byte character set needs more room as UTF-8. */
const ROOMIER_TEXT: Record<string, string> = { tinytext: 'text', text: 'mediumtext', mediumtext: 'longtext' };

/** Compares by code point, and counts trailing spaces. */
export function exactText({ flavor }: ServerInfo): string {
  return `CHARACTER SET utf8mb4 COLLATE ${flavor === 'mysql' ? 'utf8mb4_0900_bin' : 'utf8mb4_nopad_bin'}`;
}

export function columnTypeFor(column: Column, { database }: TableShape, server: ServerInfo): string {
  const dataType = dataTypeOf(column);
  const lacking =
    (dataType === 'vector' && server.version < (server.flavor === 'mysql' ? 90000 : 110700)) ||
    (/^(uuid|inet)/.test(dataType) && server.flavor === 'mysql');
  if (database === 'mysql' && !lacking) return ROOMIER_TEXT[dataType] ?? column.nativeType;
  return builtInType(column.type);
}

/** Only keys are copied: the source has checked the rest. */
export async function createTables(session: MysqlSession, tables: [TableName, TableShape][]): Promise<void> {
  for (const schema of new Set(tables.map(([name]) => name.schema))) await createSchema(session, schema);
  for (const [name, shape] of tables) {
    try {
      await session.execute(createSql(name, shape, session.server));
    } catch (error) {
      if (!(error instanceof MysqlError) || !['change-refused', 'internal'].includes(error.code)) throw error;
      throw new TailraceError(
        'shape-mismatch',
        `The target cannot create the table ${name.name}: ${error.message}`,
        'Create it yourself, or leave the table or the column out of the extraction.',
      );
    }
  }
}

export async function createSchema(session: MysqlSession, schema: string): Promise<void> {
  const found = await session.query('SELECT 1 FROM information_schema.SCHEMATA WHERE SCHEMA_NAME = ?', [schema]);
  if (found.length > 0) return;
  await session.execute(`CREATE DATABASE IF NOT EXISTS ${quoteName(schema)} ${exactText(session.server)}`);
}

interface StringType {
  binary: boolean;
  length: number;
}

function stringTypeOf(sql: string): StringType | undefined {
  const [, binary, length] = /^(?:var)?(?:char|(binary))\((\d+)\)$/.exec(sql) ?? [];
  if (length) return { binary: binary !== undefined, length: Number(length) };
  return /^[a-z]*(text|blob)$/.test(sql) ? { binary: sql.endsWith('blob'), length: Infinity } : undefined;
}

/** Each column's type, within what a row and an index can hold. */
export function columnTypes(shape: TableShape, server: ServerInfo): string[] {
  const { columns, key, primaryKey } = shape;
  const types = columns.map((column) => columnTypeFor(column, shape, server));
  for (const index of [primaryKey, key]) shortenForIndex(types, index);
  makeRowFit(types, [...primaryKey, ...key]);
  return types;
}

export function createSql(name: TableName, shape: TableShape, server: ServerInfo): string {
  const { columns, key, primaryKey } = shape;
  const types = columnTypes(shape, server);
  const keyed = [...primaryKey, ...key];
  const definitions = types.map(
    (type, at) => `${quoteName(columns[at]!.name)} ${type} ${keyed.includes(at) ? 'NOT NULL' : 'NULL'}`,
  );
  const list = (indexes: number[]) => quoteNames(indexes.map((at) => columns[at]!));
  if (primaryKey.length > 0) definitions.push(`PRIMARY KEY (${list(primaryKey)})`);
  if (key.length > 0 && key.join() !== primaryKey.join()) definitions.push(`UNIQUE (${list(key)})`);
  return `CREATE TABLE ${quoteTable(name)} (\n  ${definitions.join(',\n  ')}\n) ENGINE = InnoDB ROW_FORMAT = DYNAMIC ${exactText(server)}`;
}

/** Turns the longest strings into LONGTEXT or LONGBLOB, which count for little, until the fullest row would fit. */
function makeRowFit(types: string[], keyed: number[]): void {
  const strings = types
    .flatMap((type, at) => {
      const { binary = false, length = Infinity } = stringTypeOf(type) ?? {};
      return length < Infinity ? { at, binary, bytes: length * (binary ? 1 : BYTES_PER_CHARACTER) } : [];
    })
    .sort((a, b) => b.bytes - a.bytes);
  const shrink = (counted: typeof strings, most: number) => {
    let total = counted.reduce((sum, { bytes }) => sum + bytes, FIXED_PART_BYTES * (types.length - counted.length));
    for (const { at, binary, bytes } of counted) {
      if (total <= most || bytes <= FIXED_PART_BYTES || keyed.includes(at)) continue;
      types[at] = binary ? 'longblob' : 'longtext';
      total -= bytes - FIXED_PART_BYTES;
    }
  };
  shrink(strings, MAX_ROW_BYTES);
  shrink(
    strings.filter(({ at, bytes }) => bytes <= SHORT_STRING_BYTES || keyed.includes(at)),
    MAX_IN_PAGE_BYTES,
  );
}

/** The strings in a key share the bytes that an index allows. The shortest are served first. */
function shortenForIndex(types: string[], index: number[]): void {
  const parts = index
    .flatMap((at) => {
      const string = stringTypeOf(types[at]!);
      return string ? { at, ...string } : [];
    })
    .sort((a, b) => Math.min(a.length, MAX_KEY_BYTES) - Math.min(b.length, MAX_KEY_BYTES));
  let room = MAX_KEY_BYTES - FIXED_PART_BYTES * (index.length - parts.length);
  parts.forEach(({ at, binary, length }, served) => {
    const width = binary ? 1 : BYTES_PER_CHARACTER;
    const share = Math.floor(room / (parts.length - served) / width);
    if (length > share) types[at] = `${binary ? 'varbinary' : 'varchar'}(${share})`;
    room -= Math.min(length, share) * width;
  });
}
