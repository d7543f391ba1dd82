import type { ColumnType } from '@/server/changes/column-type';
import {
  dateText,
  decimalText,
  floatText,
  hexText,
  timeText,
  trimFraction,
  Unreadable,
} from '@/server/sources/driver/canonical';
import { type Fetch, fetchAs } from '@/server/sources/driver/tables';
import type { Dialect } from './platforms';

export interface NativeType {
  typeName: string;
  length: number;
  scale: number;
  /** 0 for bytes. */
  codePage: number;
}

/** The three catalogues' spellings. */
const SYNONYMS: Record<string, string> = {
  CHARACTER: 'CHAR',
  TIMESTMP: 'TIMESTAMP',
  VARBIN: 'VARBINARY',
  VARG: 'VARGRAPHIC',
  NUMERIC: 'DECIMAL',
};
const INTEGER_BITS = { SMALLINT: 16, INTEGER: 32, BIGINT: 64 } as const;
/** The longest argument that HEX takes on every platform. */
const MAX_HEX_BYTES = 16_336;
const MAX_VARCHAR_BYTES = 32_672;

function nameOf({ typeName, length }: NativeType): string {
  const name = typeName.trim();
  return name === 'FLOAT' ? (length === 4 ? 'REAL' : 'DOUBLE') : (SYNONYMS[name] ?? name);
}

export function nativeTypeOf(native: NativeType): string {
  const [name, { length, scale, codePage }] = [nameOf(native), native];
  if (name === 'DECIMAL') return `DECIMAL(${length},${scale})`;
  if (name === 'TIMESTAMP') return `TIMESTAMP(${scale})`;
  if (name === 'DECFLOAT') return `DECFLOAT(${length === 8 ? 16 : 34})`;
  if (!/^(VAR)?(CHAR|BINARY|GRAPHIC)$/.test(name)) return name;
  return `${name}(${length})${name.endsWith('CHAR') && codePage === 0 ? ' FOR BIT DATA' : ''}`;
}

/** The driver would make a JS number or a Date of these, so the server prints them. */
const printed = (read: (text: string) => string) => fetchAs(read, (column) => `CAST(${column} AS VARCHAR(42))`);
const iso = (read: (text: string) => string) => fetchAs(read, (column) => `CHAR(${column}, ISO)`);

/** Undefined for a type that Capture does not copy, such as a LOB or XML, or that cannot be fetched exactly. */
export function typeOf(native: NativeType, dialect: Dialect): { type: ColumnType; fetch: Fetch } | undefined {
  const [name, { length, scale, codePage }] = [nameOf(native), native];
  if (/^(VAR)?BINARY$/.test(name) || (/^(VAR)?CHAR$/.test(name) && codePage === 0)) {
    const fetch = fetchAs(hexText, (column) => `HEX(${column})`);
    return length <= MAX_HEX_BYTES ? { type: { kind: 'binary', length }, fetch } : undefined;
  }
  switch (name) {
    case 'SMALLINT':
    case 'INTEGER':
    case 'BIGINT': {
      // IBM i has binary fields with decimal places.
      if (scale !== 0) return undefined;
      const fetch =
        name === 'BIGINT' ? printed((text) => decimalText(text, 0)) : fetchAs((value: number) => `${value}`);
      return { type: { kind: 'integer', bits: INTEGER_BITS[name] }, fetch };
    }
    case 'DECIMAL':
      // IBM i has up to 63 digits.
      return {
        type: { kind: 'decimal', precision: length, scale },
        fetch: fetchAs(
          (text: string) => decimalText(text, scale),
          (column) => `CAST(${column} AS VARCHAR(66))`,
        ),
      };
    case 'DECFLOAT':
      return { type: { kind: 'decimal' }, fetch: printed(decimalFloatText) };
    case 'REAL':
    case 'DOUBLE': {
      const bits = name === 'REAL' ? 32 : 64;
      return { type: { kind: 'float', bits }, fetch: fetchAs((value: number) => floatText(value, bits)) };
    }
    case 'BOOLEAN': {
      const select = (column: string) => `CAST(${column} AS SMALLINT)`;
      return { type: { kind: 'boolean' }, fetch: fetchAs((value: number) => (value ? 't' : 'f'), select) };
    }
    case 'DATE':
      return { type: { kind: 'date' }, fetch: iso(dateText) };
    case 'TIME':
      return {
        type: { kind: 'time', precision: 0, zone: false },
        fetch: iso((text) => timeText(text.replaceAll('.', ':'))),
      };
    case 'TIMESTAMP':
      return { type: { kind: 'timestamp', precision: scale, zone: false }, fetch: printed(db2Timestamp) };
    case 'CHAR':
    case 'VARCHAR':
    case 'GRAPHIC':
    case 'VARGRAPHIC': {
      const fetch = fetchText(name.endsWith('GRAPHIC'), native, dialect);
      return fetch && { type: { kind: 'text', length, ...(!name.startsWith('VAR') && { padded: true }) }, fetch };
    }
  }
}

/** From `2030-01-02-03.04.05.123456`. */
function db2Timestamp(text: string): string {
  if (!/^\d\d\d\d-\d\d-\d\d-\d\d\.\d\d\.\d\d(?:\.\d*)?$/.test(text)) throw new Unreadable('not a timestamp');
  const seconds = trimFraction(text.slice(17), 2);
  return `${text.slice(0, 10)} ${text.slice(11, 13)}:${text.slice(14, 16)}:${seconds}`;
}

function decimalFloatText(text: string): string {
  const special = /^([+-]?)(INF(?:INITY)?|S?NAN)$/i.exec(text.trim());
  if (!special) return decimalText(text);
  return /NAN/i.test(special[2]!) ? 'NaN' : `${special[1] === '-' ? '-' : ''}Infinity`;
}

/** The driver cuts text at its first NUL, so text that has one also comes as hex. */
function fetchText(graphic: boolean, { length, codePage }: NativeType, dialect: Dialect): Fetch | undefined {
  const bytes = length * 3;
  // Only a Unicode database of Db2 for Linux, UNIX and Windows is known to convert graphic strings.
  if (graphic && (codePage !== 1200 || bytes > MAX_VARCHAR_BYTES)) return undefined;
  return {
    select(column) {
      const text = graphic ? `CAST(${column} AS VARCHAR(${bytes}))` : column;
      const utf8 = bytes > MAX_HEX_BYTES ? undefined : graphic ? text : dialect.asUtf8(text, codePage, bytes);
      return [text, `CASE WHEN POSSTR(${text}, X'00') > 0 THEN ${utf8 ? `HEX(${utf8})` : "'?'"} END`];
    },
    read(text: string, hex: string | null) {
      if (hex === '?') throw new Unreadable('text with a NUL character, which the driver would cut short');
      return hex === null ? text : Buffer.from(hex, 'hex').toString();
    },
  };
}
