import { charsetNamed, charsetOf, decodeRoughly } from '@/server/sources/mysql/values/charsets';
import { EventType } from './codes';
import { inflateMariadb } from './compression';
import type { EventReader } from './events';
import type { FieldReader } from './field-reader';
import { SqlTokens } from './sql-tokens';
import { parseStatement, type Statement } from './statements';

const BEGIN: Statement = { kind: 'begin' };
const LOAD_FIELDS_BYTES = 13;

export function readStatement(events: EventReader): Statement {
  const fields = events.fields();
  fields.skip(8);
  const schemaLength = fields.uint(1);
  fields.skip(2);
  const settingsLength = fields.uint(2);
  if (events.type === EventType.LoadQuery) fields.skip(LOAD_FIELDS_BYTES);
  const settings = fields.section(settingsLength);
  const schemaStart = fields.skip(schemaLength + 1);
  const { bytes, at, end } = fields;
  if (end - at === 5 && bytes[at] === 0x42 && bytes.readUInt32BE(at + 1) === 0x4547_494e) return BEGIN;

  const { sqlMode, collation } = readSettings(settings);
  const text = events.type === EventType.CompressedQuery ? inflateMariadb(bytes, at, end) : bytes.subarray(at, end);
  const sql = decodeRoughly(collation ? charsetOf(collation) : charsetNamed('utf8mb4'), text);
  const quoting = { ansiQuotes: (sqlMode & ANSI_QUOTES) !== 0, backslashEscapes: !(sqlMode & NO_BACKSLASH_ESCAPES) };
  return parseStatement(new SqlTokens(sql, bytes.toString('utf8', schemaStart, at - 1), quoting));
}

const ANSI_QUOTES = 1 << 2;
const NO_BACKSLASH_ESCAPES = 1 << 20;
const Setting = { Flags: 0, SqlMode: 1, AutoIncrement: 3, Charsets: 4, Catalog: 6 };

/** The session's settings have no lengths, but the two that we need come before any that we do not know. */
function readSettings(fields: FieldReader): { sqlMode: number; collation?: number } {
  let sqlMode = 0;
  while (!fields.done) {
    const setting = fields.uint(1);
    if (setting === Setting.Charsets) return { sqlMode, collation: fields.uint(2) };
    if (setting === Setting.SqlMode) sqlMode = fields.section(8).uint(4);
    else if (setting === Setting.Catalog) fields.skip(fields.uint(1));
    else if (setting === Setting.Flags || setting === Setting.AutoIncrement) fields.skip(4);
    else break;
  }
  return { sqlMode };
}
