import type { ByteWriter } from '@/server/changes/byte-writer';
import type { ColumnType } from '@/server/changes/column-type';
import type { TableShape } from '@/server/changes/table';
import { parseLabels } from '@/server/databases/mysql/types';
import { type ArrayItem, hstoreAsJson, parseArrayLiteral } from './array-literal';
import { decimalBytes } from './avro-values';
import { converting, decodeBinary, encodeBase64 } from './binary-values';
import {
  timestampWriter,
  timeWriter,
  writeEpochDay,
  writeMicroDuration,
  writeZonedTime,
  zonedTimestampWriter,
} from './debezium-times';
import { writeAscii, writeDigits, writeJsonFloat, writeJsonString } from './json-text';
import { significantScale } from './numbers';
import type { ValueWriter } from './template';

/** A Kafka Connect schema, as its JSON converter prints it. */
export interface ConnectSchema {
  type: string;
  [attribute: string]: unknown;
}

export interface DebeziumType {
  schema: ConnectSchema;
  write: ValueWriter;
}

export type DecimalMode = 'precise' | 'string' | 'double';

const QUOTE = 0x22;
const UNBOUNDED_BITS = 2 ** 31 - 1;

export const connectField = (field: string, type: string, optional = false) => ({ type, optional, field });

const plain = (type: string, write: ValueWriter): DebeziumType => ({ schema: { type }, write });

function named(type: string, name: string, write: ValueWriter, more?: object): DebeziumType {
  return { schema: { type, name: `io.debezium.${name}`, version: 1, ...more }, write };
}

const writeAsIs: ValueWriter = (out, bytes, start, end) => (out.copy(bytes, start, end), true);

const writeBase64: ValueWriter = (out, bytes, start, end) => {
  out.uint8(QUOTE);
  encodeBase64(out, bytes, start, end);
  out.uint8(QUOTE);
  return true;
};

function booleanWriter(trueLetter: string): ValueWriter {
  return (out, bytes, start) => (writeAscii(out, bytes[start] === trueLetter.charCodeAt(0) ? 'true' : 'false'), true);
}

function writeText(out: ByteWriter, write: ValueWriter, text: string): boolean {
  const bytes = Buffer.from(text);
  return write(out, bytes, 0, bytes.length);
}

/** For rare types, whose values pass through a string. */
function fromText(convert: (text: string) => string, write: ValueWriter): ValueWriter {
  return (out, bytes, start, end) => writeText(out, write, convert(bytes.toString('utf8', start, end)));
}

const writeUpperCase = fromText((text) => text.toUpperCase(), writeJsonString);

/** How Debezium, with its default settings, sends a column of this type. */
export function debeziumTypeOf(
  type: ColumnType,
  nativeType: string,
  database: TableShape['database'],
  decimals: DecimalMode,
): DebeziumType {
  const mysql = database === 'mysql';
  switch (type.kind) {
    case 'boolean':
      return plain('boolean', booleanWriter('t'));
    case 'integer': {
      if (nativeType === 'year') return named('int32', 'time.Year', writeAsIs);
      if (database === 'oracle' && decimals !== 'precise') return decimalType(0, undefined, decimals);
      const bits = /^NUMBER\([12],0\)$/.test(nativeType) ? 8 : type.bits + (type.unsigned ? 1 : 0);
      return plain(`int${[8, 16, 32].find((width) => bits <= width) ?? 64}`, writeAsIs);
    }
    case 'float':
      return plain(type.bits === 32 ? 'float' : 'double', writeJsonFloat);
    case 'decimal':
      return decimalType(type.scale, type.precision, decimals);
    case 'binary':
      return plain('bytes', converting(decodeBinary, writeBase64));
    case 'bits': {
      if (type.length === 1) return plain('boolean', booleanWriter('1'));
      const parameters = { length: String(type.length ?? UNBOUNDED_BITS) };
      return named('bytes', 'data.Bits', converting(bitsWriter(mysql), writeBase64), { parameters });
    }
    case 'date':
      return named('int32', 'time.Date', writeEpochDay);
    case 'time':
      if (type.zone) return named('string', 'time.ZonedTime', writeZonedTime);
      if (type.precision <= 3 && !mysql) return named('int32', 'time.Time', timeWriter(1e3));
      if (type.precision > 6) return named('int64', 'time.NanoTime', timeWriter(1e9));
      return named('int64', 'time.MicroTime', timeWriter(1e6));
    case 'timestamp':
      if (type.zone) return named('string', 'time.ZonedTimestamp', zonedTimestampWriter(type.precision));
      if (type.precision <= 3) return named('int64', 'time.Timestamp', timestampWriter(1e3));
      if (type.precision > 6) return named('int64', 'time.NanoTimestamp', timestampWriter(1e9));
      return named('int64', 'time.MicroTimestamp', timestampWriter(1e6));
    case 'interval':
      return named('int64', 'time.MicroDuration', writeMicroDuration);
    case 'json':
      return named('string', 'data.Json', writeJsonString);
    case 'uuid':
      if (database === 'sqlserver') return plain('string', writeUpperCase);
      return named('string', 'data.Uuid', writeJsonString);
    case 'array':
      return arrayType(debeziumTypeOf(type.element, nativeType.replace(/\[\]$/, ''), database, decimals));
    default:
      return mysql ? mysqlTextType(nativeType) : postgresTextType(nativeType, decimals);
  }
}

function mysqlTextType(nativeType: string): DebeziumType {
  const kind = /^(enum|set)\(/.exec(nativeType)?.[1];
  if (!kind) return plain('string', writeJsonString);
  const allowed = parseLabels(nativeType).map((label) => label.replaceAll(',', '\\,'));
  const parameters = { allowed: allowed.join(',') };
  return named('string', kind === 'enum' ? 'data.Enum' : 'data.EnumSet', writeJsonString, { parameters });
}

function postgresTextType(nativeType: string, decimals: DecimalMode): DebeziumType {
  // An extension's type is named with its schema.
  switch (nativeType.endsWith('.hstore') ? 'hstore' : nativeType) {
    case 'oid':
      return plain('int64', writeAsIs);
    case 'xml':
      return named('string', 'data.Xml', writeJsonString);
    case 'hstore':
      return named('string', 'data.Json', fromText(hstoreAsJson, writeJsonString));
    case 'money': {
      const { schema, write } = decimalType(2, undefined, decimals);
      return { schema, write: fromText((text) => text.replace(/[$,]/g, ''), write) };
    }
    case 'point': {
      const fields = [
        ...['x', 'y'].map((axis) => connectField(axis, 'double')),
        connectField('wkb', 'bytes', true),
        connectField('srid', 'int32', true),
      ];
      return named('struct', 'data.geometry.Point', fromText(pointAsJson, writeAsIs), {
        fields,
        doc: 'Geometry (POINT)',
      });
    }
    default:
      return plain('string', writeJsonString);
  }
}

function decimalType(scale: number | undefined, precision: number | undefined, mode: DecimalMode): DebeziumType {
  if (mode === 'double') return plain('double', writeJsonFloat);
  if (mode === 'string') return plain('string', writeDecimalString);
  if (scale === undefined) {
    const fields = [connectField('scale', 'int32'), connectField('value', 'bytes')];
    return named('struct', 'data.VariableScaleDecimal', writeVariableScale, { fields, doc: 'Variable scaled decimal' });
  }
  const parameters = { scale: String(scale), ...(precision && { 'connect.decimal.precision': String(precision) }) };
  return {
    schema: { type: 'bytes', name: 'org.apache.kafka.connect.data.Decimal', version: 1, parameters },
    write: converting(decimalBytes(scale), writeBase64),
  };
}

const SPECIAL_DECIMALS: Record<string, string> = {
  NaN: 'NAN',
  Infinity: 'POSITIVE_INFINITY',
  '-Infinity': 'NEGATIVE_INFINITY',
};
const writeSpecialDecimal = fromText((text) => SPECIAL_DECIMALS[text] ?? text, writeJsonString);

const writeDecimalString: ValueWriter = (out, bytes, start, end) =>
  (bytes[end - 1]! > 0x39 ? writeSpecialDecimal : writeJsonString)(out, bytes, start, end);

const writeScaled = converting(
  (out, bytes, start, end) => decimalBytes(significantScale(bytes, start, end))(out, bytes, start, end),
  writeBase64,
);

const writeVariableScale: ValueWriter = (out, bytes, start, end) => {
  writeAscii(out, '{"scale":');
  writeDigits(out, significantScale(bytes, start, end));
  writeAscii(out, ',"value":');
  return writeScaled(out, bytes, start, end) && (writeAscii(out, '}'), true);
};

/** Bits as a little-endian number. From PostgreSQL, Debezium leaves out its high zero bytes. */
function bitsWriter(fullWidth: boolean): ValueWriter {
  return (out, bytes, start, end) => {
    while (!fullWidth && start < end && bytes[start] === 0x30) start++;
    for (; end > start; end -= 8) out.uint8(parseInt(bytes.toString('latin1', Math.max(start, end - 8), end), 2));
    return true;
  };
}

function arrayType({ schema, write }: DebeziumType): DebeziumType {
  const writeItem = (out: ByteWriter, item: ArrayItem): boolean => {
    if (item === null) return (writeAscii(out, 'null'), true);
    if (typeof item === 'string') return writeText(out, write, item);
    writeAscii(out, '[');
    const fits = item.every((inner, at) => (writeAscii(out, at > 0 ? ',' : ''), writeItem(out, inner)));
    writeAscii(out, ']');
    return fits;
  };
  return {
    schema: { type: 'array', items: { ...schema, optional: true } },
    write(out, bytes, start, end) {
      const items = parseArrayLiteral(bytes.toString('utf8', start, end));
      // The schema has one dimension.
      return !items.some(Array.isArray) && writeItem(out, items);
    },
  };
}

function pointAsJson(text: string): string {
  const [x, y] = text.slice(1, -1).split(',').map(Number) as [number, number];
  const wkb = Buffer.from([1, 1, 0, 0, 0, ...new Uint8Array(Float64Array.of(x, y).buffer)]).toString('base64');
  const number = (value: number) => (Number.isFinite(value) ? value : String(value));
  return JSON.stringify({ x: number(x), y: number(y), wkb, srid: null });
}
