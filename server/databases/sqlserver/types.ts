import type { ColumnType } from '@/server/changes/column-type';
import {
  bytesText,
  dateText,
  decimalText,
  floatText,
  timestampText,
  timeText,
  utcTimestampText,
} from '@/server/sources/driver/canonical';
import { type Fetch, fetchAs } from '@/server/sources/driver/tables';

export interface NativeType {
  typeName: string;
  /** -1 for `max`. */
  bytes: number;
  precision: number;
  scale: number;
}

const INTEGER_BITS = { smallint: 16, int: 32, bigint: 64 } as const;
const MAX_NVARCHAR = 4000;

const lengthOf = ({ typeName, bytes }: NativeType) =>
  bytes < 0 || !/char|binary/.test(typeName) ? undefined : typeName.startsWith('n') ? bytes / 2 : bytes;

export function nativeTypeOf(native: NativeType): string {
  const { typeName, precision, scale } = native;
  if (/char|binary/.test(typeName)) return `${typeName}(${lengthOf(native) ?? 'max'})`;
  if (/^(decimal|numeric)$/.test(typeName)) return `${typeName}(${precision},${scale})`;
  return /^(time|datetime2|datetimeoffset)$/.test(typeName) ? `${typeName}(${scale})` : typeName;
}

/** The driver would make a JS number or a Date of these, so the server prints them. */
const printed = (read: (text: string) => string, style?: number) =>
  fetchAs(read, (column) => `CONVERT(varchar(50), ${column}${style === undefined ? '' : `, ${style}`})`);

/** Undefined for a type that has no exact text: `sql_variant` and CLR types. */
export function typeOf(native: NativeType): { type: ColumnType; fetch: Fetch } | undefined {
  const { typeName, precision, scale } = native;
  const length = lengthOf(native);
  const sized = length === undefined ? {} : { length };
  switch (typeName) {
    case 'bit':
      return { type: { kind: 'boolean' }, fetch: fetchAs((value: boolean) => (value ? 't' : 'f')) };
    case 'tinyint':
      return { type: { kind: 'integer', bits: 8, unsigned: true }, fetch: fetchAs((value: number) => `${value}`) };
    case 'smallint':
    case 'int':
    case 'bigint':
      return {
        type: { kind: 'integer', bits: INTEGER_BITS[typeName] },
        fetch: fetchAs((value: number | string) => `${value}`),
      };
    case 'decimal':
    case 'numeric':
    case 'money':
    case 'smallmoney': {
      // Money's default style rounds to two places.
      const fetch = printed((text) => decimalText(text, scale), typeName.endsWith('money') ? 2 : undefined);
      return { type: { kind: 'decimal', precision, scale }, fetch };
    }
    case 'real':
    case 'float': {
      const bits = typeName === 'real' ? 32 : 64;
      return { type: { kind: 'float', bits }, fetch: fetchAs((value: number) => floatText(value, bits)) };
    }
    case 'date':
      return { type: { kind: 'date' }, fetch: printed(dateText, 23) };
    case 'time':
      return { type: { kind: 'time', precision: scale, zone: false }, fetch: printed(timeText, 121) };
    case 'smalldatetime':
    case 'datetime':
    case 'datetime2':
      return { type: { kind: 'timestamp', precision: scale, zone: false }, fetch: printed(timestampText, 121) };
    case 'datetimeoffset':
      return {
        type: { kind: 'timestamp', precision: scale, zone: true },
        fetch: printed((text) => utcTimestampText(text), 121),
      };
    case 'uniqueidentifier':
      return { type: { kind: 'uuid' }, fetch: fetchAs((text: string) => text.toLowerCase()) };
    case 'char':
    case 'varchar':
    case 'text':
    case 'nchar':
    case 'nvarchar':
    case 'ntext':
    case 'xml': {
      // The server decodes its code pages better than the driver, which also drops a leading U+FEFF.
      const size = length !== undefined && length <= MAX_NVARCHAR ? length : 'max';
      const select = (column: string) =>
        /^n.*char$/.test(typeName) ? column : `CONVERT(nvarchar(${size}), ${column})`;
      const type: ColumnType = { kind: 'text', ...sized, ...(/^n?char$/.test(typeName) && { padded: true }) };
      return { type, fetch: fetchAs((text: string) => text, select) };
    }
    case 'binary':
    case 'varbinary':
    case 'image':
    case 'timestamp':
      return { type: { kind: 'binary', ...sized }, fetch: fetchAs(bytesText) };
  }
}
