import type { ColumnType } from '@/server/changes/column-type';
import type { AvroEncoding } from './avro-encoding';
import { converting, decodeBinary, encodeBase64, encodeHex } from './binary-values';
import { readUnscaled, writeTwosComplement } from './numbers';
import type { Form, ValueWriter } from './template';
import { DAY_SECONDS, PACKED_DIGITS, packMoment, TemporalReader } from './temporal';

export interface ValueOptions {
  /** `text` spells dates and timestamps as PowerExchange does, and `iso-text` as the source does. */
  types: 'text' | 'iso-text' | 'native';
  binary: 'bytes' | 'base64' | 'hex';
}

/** A branch of a field's union. */
export interface AvroType {
  type: 'string' | 'bytes' | 'boolean' | 'int' | 'long' | 'float' | 'double';
  logicalType?: 'decimal' | 'date' | 'time-micros' | 'timestamp-micros' | 'local-timestamp-micros' | 'uuid';
  precision?: number;
  scale?: number;
}

const STRING: AvroType = { type: 'string' };
const LETTER_T = 0x74;
const MICROS_DIGITS = 6;
const temporal = new TemporalReader();

/** The branches after `null`. A logical type is followed by `string`, for values such as NaN and infinity. */
export function avroTypesOf(type: ColumnType, { types, binary }: ValueOptions): AvroType[] {
  if (type.kind === 'binary' && binary === 'bytes') return [{ type: 'bytes' }];
  if (types !== 'native') return [STRING];
  switch (type.kind) {
    case 'boolean':
      return [{ type: 'boolean' }];
    case 'integer': {
      const bits = type.bits + (type.unsigned ? 1 : 0);
      if (bits > 64) return [{ type: 'bytes', logicalType: 'decimal', precision: 20, scale: 0 }];
      return [{ type: bits > 32 ? 'long' : 'int' }];
    }
    case 'float':
      return [{ type: type.bits === 32 ? 'float' : 'double' }];
    case 'decimal': {
      const { precision, scale = 0 } = type;
      if (precision === undefined || scale < 0 || scale > precision) return [STRING];
      return [{ type: 'bytes', logicalType: 'decimal', precision, scale }, STRING];
    }
    case 'date':
      return [{ type: 'int', logicalType: 'date' }, STRING];
    case 'time':
      if (type.zone || type.precision > MICROS_DIGITS) return [STRING];
      return [{ type: 'long', logicalType: 'time-micros' }, STRING];
    case 'timestamp':
      if (type.precision > MICROS_DIGITS) return [STRING];
      return [{ type: 'long', logicalType: type.zone ? 'timestamp-micros' : 'local-timestamp-micros' }, STRING];
    case 'uuid':
      return [{ type: 'string', logicalType: 'uuid' }];
    default:
      return [STRING];
  }
}

export function unionSchemaOf(branches: AvroType[]): unknown[] {
  return ['null', ...branches.map((branch) => (branch.logicalType ? branch : branch.type))];
}

/** How a column of type `source` is written to a union with these branches, which may date from an older type. */
export function formsOf(
  branches: AvroType[],
  source: ColumnType,
  encoding: AvroEncoding,
  options: ValueOptions,
): Form[] {
  return branches.flatMap((branch, at) => {
    const write = writerOf(branch, source, encoding, options);
    return write ? [{ ...encoding.branch(at + 1, branch.type), write }] : [];
  });
}

/** Raw bytes as a string, for where `bytes` is not wanted. */
export function bytesAsText(encoding: AvroEncoding, { binary }: ValueOptions): ValueWriter {
  return converting(binary === 'hex' ? encodeHex : encodeBase64, encoding.string);
}

function writerOf(
  { type, logicalType, precision = 0, scale = 0 }: AvroType,
  source: ColumnType,
  encoding: AvroEncoding,
  options: ValueOptions,
): ValueWriter | false {
  const { kind } = source;
  const exactNumber = kind === 'integer' || kind === 'decimal';
  const integer =
    (read: (bytes: Buffer, start: number, end: number) => number | bigint | false | undefined): ValueWriter =>
    (out, bytes, start, end) => {
      const value = read(bytes, start, end);
      if (value === undefined || value === false) return false;
      encoding.integer(out, value);
      return true;
    };
  switch (logicalType ?? type) {
    case 'string':
      return textWriter(source, encoding, options);
    case 'uuid':
      return kind === 'uuid' && encoding.string;
    case 'bytes':
      return kind === 'binary' ? converting(decodeBinary, encoding.bytes) : encoding.bytes;
    case 'boolean':
      return kind === 'boolean' && ((out, bytes, start) => (encoding.boolean(out, bytes[start] === LETTER_T), true));
    case 'int':
    case 'long': {
      const limit = 2 ** (type === 'int' ? 31 : 63);
      return (
        exactNumber &&
        integer((bytes, start, end) => {
          const value = readUnscaled(bytes, start, end, 0);
          return value !== undefined && value >= -limit && value < limit && value;
        })
      );
    }
    case 'float':
      return kind === 'float' && source.bits === 32 && encoding.float;
    case 'double':
      return kind === 'float' && encoding.double;
    case 'decimal':
      return exactNumber && converting(decimalBytes(scale, precision), encoding.bytes);
    case 'date':
      return (
        kind === 'date' &&
        integer((bytes, start, end) => temporal.readMoment(bytes, start, end) && temporal.seconds / DAY_SECONDS)
      );
    case 'time-micros':
      return (
        kind === 'time' &&
        !source.zone &&
        integer((bytes, start, end) => {
          const inDay = temporal.readTime(bytes, start, end) && temporal.seconds >= 0 && temporal.seconds < DAY_SECONDS;
          return inDay && temporal.count(1e6);
        })
      );
    case 'timestamp-micros':
    case 'local-timestamp-micros':
      return (
        kind === 'timestamp' &&
        Boolean(source.zone) === (logicalType === 'timestamp-micros') &&
        integer((bytes, start, end) => temporal.readMoment(bytes, start, end) && temporal.count(1e6))
      );
  }
}

/** A decimal's unscaled bytes, if it has no more than `precision` digits at this scale. */
export function decimalBytes(scale: number, precision?: number): ValueWriter {
  const limit = precision === undefined ? Infinity : precision <= 15 ? 10 ** precision : 10n ** BigInt(precision);
  const lowest = -limit;
  return (out, bytes, start, end) => {
    const value = readUnscaled(bytes, start, end, scale);
    if (value === undefined || value >= limit || value <= lowest) return false;
    writeTwosComplement(out, value);
    return true;
  };
}

const packed = Buffer.alloc(PACKED_DIGITS);

function textWriter({ kind }: ColumnType, encoding: AvroEncoding, options: ValueOptions): ValueWriter {
  const { string } = encoding;
  if (kind === 'binary') return converting(decodeBinary, bytesAsText(encoding, options));
  if (options.types !== 'text' || (kind !== 'date' && kind !== 'timestamp')) return string;
  return (out, bytes, start, end) =>
    packMoment(packed, bytes, start, end) ? string(out, packed, 0, PACKED_DIGITS) : string(out, bytes, start, end);
}
