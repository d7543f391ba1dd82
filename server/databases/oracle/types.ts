import type { ColumnType } from '@/server/changes/column-type';
import {
  bytesText,
  decimalText,
  floatText,
  timestampText,
  trimFraction,
  Unreadable,
  utcTimestampText,
} from '@/server/sources/driver/canonical';
import { type Fetch, fetchAs } from '@/server/sources/driver/tables';
import { storedFloat, storedInterval, storedNumber, storedText, storedTimestamp } from './stored-values';

const DATE_FORMAT = 'SYYYY-MM-DD HH24:MI:SS';
/** The defaults drop the century and the time, and without the S a year before Christ reads as one after. */
export const SESSION_SETTINGS = `ALTER SESSION SET NLS_DATE_FORMAT = '${DATE_FORMAT}'
  NLS_TIMESTAMP_FORMAT = '${DATE_FORMAT}.FF9' NLS_TIMESTAMP_TZ_FORMAT = '${DATE_FORMAT}.FF9 TZH:TZM'
  NLS_NUMERIC_CHARACTERS = '.,' NLS_CALENDAR = GREGORIAN NLS_COMP = BINARY NLS_SORT = BINARY`;
export const SESSION_ZONE = `ALTER SESSION SET TIME_ZONE = '+00:00'`;

/** Room for the smallest NUMBER in plain digits. */
const NUMBER_TEXT_LENGTH = 172;

export interface NativeType {
  dataType: string;
  precision: number | null;
  scale: number | null;
  bytes: number;
  characters: number;
}

export interface TypeContext {
  numberAsText: boolean;
  characterSet: string;
  nationalCharacterSet: string;
  /** The zone in which TIMESTAMP WITH LOCAL TIME ZONE is stored. */
  timeZone: string;
}

/** A load and the redo give a value through the same function, so that they agree. */
export interface Codec {
  type: ColumnType;
  fetch: Fetch;
  /** From the quoted text in SQL_REDO. */
  fromText(text: string): string;
  /** From HEXTORAW in SQL_REDO. */
  fromBytes(bytes: Buffer): string;
  lob?: 'text' | 'binary';
}

export function nativeTypeOf({ dataType, precision, scale, bytes, characters }: NativeType): string {
  if (dataType === 'NUMBER' && scale !== null) return `NUMBER(${precision ?? '*'},${scale})`;
  if (dataType === 'FLOAT') return `FLOAT(${precision})`;
  if (dataType === 'RAW') return `RAW(${bytes})`;
  return /^N?(CHAR|VARCHAR2)$/.test(dataType) ? `${dataType}(${characters})` : dataType;
}

/** Undefined for a type that LogMiner does not give exactly. */
export function codecOf(native: NativeType, context: TypeContext): Codec | undefined {
  const precision = native.scale ?? 0;
  const name = native.dataType.replace(/\(\d+\)/g, '');
  switch (name) {
    case 'NUMBER':
    case 'FLOAT':
      return numberCodec(native, context);
    case 'BINARY_FLOAT':
    case 'BINARY_DOUBLE':
      return floatCodec(name === 'BINARY_FLOAT' ? 32 : 64);
    case 'CHAR':
    case 'NCHAR':
    case 'VARCHAR2':
    case 'NVARCHAR2': {
      const characterSet = name.startsWith('N') ? context.nationalCharacterSet : context.characterSet;
      return {
        type: { kind: 'text', length: native.characters, ...(name.endsWith('CHAR') && { padded: true }) },
        fetch: fetchAs(same),
        fromText: same,
        fromBytes: (bytes) => storedText(bytes, characterSet),
      };
    }
    case 'RAW':
      return { ...BYTES, type: { kind: 'binary', length: native.bytes }, fetch: fetchAs(bytesText) };
    case 'DATE':
    case 'TIMESTAMP':
      return printed({ kind: 'timestamp', precision, zone: false }, localTimestamp, storedTimestamp);
    case 'TIMESTAMP WITH TIME ZONE':
    case 'TIMESTAMP WITH LOCAL TIME ZONE': {
      const storedZone = name.includes('LOCAL') && context.timeZone !== 'UTC' ? context.timeZone : '+00:00';
      const stored = (bytes: Buffer) => `${storedTimestamp(bytes)} ${storedZone}`;
      return printed({ kind: 'timestamp', precision, zone: true }, zonedTimestamp, stored);
    }
    case 'INTERVAL YEAR TO MONTH':
    case 'INTERVAL DAY TO SECOND':
      return printed({ kind: 'interval' }, intervalText, storedInterval);
    case 'CLOB':
    case 'NCLOB':
      return { type: { kind: 'text' }, fetch: fetchLob(same, ''), fromText: same, fromBytes: refuse, lob: 'text' };
    case 'BLOB':
      return { ...BYTES, type: { kind: 'binary' }, fetch: fetchLob(bytesText, Buffer.alloc(0)), lob: 'binary' };
  }
}

const same = (text: string) => text;

function refuse(): never {
  throw new Unreadable('in a form that its type does not have');
}

const BYTES = { fromText: refuse, fromBytes: bytesText };

/** The driver gives null for an empty LOB, so its length tells the two apart. */
function fetchLob<Value>(read: (value: Value) => string, empty: Value): Fetch {
  return {
    select: (column) => [`DBMS_LOB.GETLENGTH(${column})`, column],
    read: (_length, value: Value | null) => read(value ?? empty),
  };
}

/** A type that the server prints, since the driver would make a JS number or a Date of it. */
function printed(type: ColumnType, fromText: Codec['fromText'], stored: (bytes: Buffer) => string, format = ''): Codec {
  const fetch = fetchAs(fromText, (column) => `TO_CHAR(${column}${format})`);
  return { type, fetch, fromText, fromBytes: (bytes) => fromText(stored(bytes)) };
}

function numberCodec({ dataType, precision, scale }: NativeType, { numberAsText }: TypeContext): Codec {
  const number = (type: ColumnType, places?: number) =>
    printed(type, (text) => decimalText(text, places), storedNumber, ", 'TM9'");
  if (dataType === 'FLOAT' || scale === null) {
    const type: ColumnType = numberAsText ? { kind: 'text', length: NUMBER_TEXT_LENGTH } : { kind: 'decimal' };
    return printed(type, shortestDecimal, storedNumber, ", 'TM9'");
  }
  // A scale may be negative, or larger than the precision.
  const places = Math.max(scale, 0);
  const digits = Math.max((precision ?? 38) + places - scale, places);
  if (places > 0 || digits > 18) return number({ kind: 'decimal', precision: digits, scale: places }, places);
  return number({ kind: 'integer', bits: digits <= 4 ? 16 : digits <= 9 ? 32 : 64 }, 0);
}

/** A NUMBER has no scale of its own, but scientific notation pads its digits. */
function shortestDecimal(text: string): string {
  const plain = decimalText(text);
  const point = plain.indexOf('.');
  return point < 0 ? plain : trimFraction(plain, point);
}

const SPECIAL_FLOATS = new Map([
  ['nan', NaN],
  ['inf', Infinity],
  ['-inf', -Infinity],
]);

function floatCodec(bits: 32 | 64): Codec {
  return {
    type: { kind: 'float', bits },
    fetch: fetchAs((value: number) => floatText(value, bits)),
    fromText(text) {
      const value = /^-?[\d.]/.test(text) ? Number(text) : NaN;
      return floatText(Number.isNaN(value) ? (SPECIAL_FLOATS.get(text.toLowerCase()) ?? refuse()) : value, bits);
    },
    fromBytes: (bytes) => floatText(storedFloat(bytes, bits), bits),
  };
}

const unsigned = (text: string) => (text[0] === ' ' || text[0] === '-' ? text.slice(1) : text);

function localTimestamp(text: string): string {
  const stamp = timestampText(unsigned(text));
  return text[0] === '-' ? `${stamp} BC` : stamp;
}

/** A value with no offset is in the session's zone. */
function zonedTimestamp(text: string): string {
  const stamp = unsigned(text).trimEnd();
  return utcTimestampText(stamp.indexOf(' ') === stamp.lastIndexOf(' ') ? `${stamp} +00:00` : stamp, text[0] === '-');
}

function intervalText(text: string): string {
  const [, sign, first, months, time] = /^([+-])(\d+)(?:-(\d+)| (\d\d:\d\d:\d\d(?:\.\d*)?))$/.exec(text) ?? refuse();
  const minus = sign === '-' ? '-' : '';
  const part = (digits: string | undefined, unit: string) => {
    const count = Number(minus + (digits ?? 0));
    return count === 0 ? '' : `${count} ${unit}${count === 1 ? '' : 's'}`;
  };
  const parts = time
    ? [part(first, 'day'), /[1-9]/.test(time) ? minus + trimFraction(time, 8) : '']
    : [part(first, 'year'), part(months, 'mon')];
  return parts.filter(Boolean).join(' ') || '00:00:00';
}
