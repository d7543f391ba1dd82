import { GEOMETRY_TYPES, type TypeDefinition } from '@/server/databases/mysql/types';
import { Malformed } from '@/server/sources/mysql/faults';
import { charsetOf, toUtf8 } from '@/server/sources/mysql/values/charsets';
import { writeJson } from '@/server/sources/mysql/values/json';
import * as numbers from '@/server/sources/mysql/values/numbers';
import * as strings from '@/server/sources/mysql/values/strings';
import * as times from '@/server/sources/mysql/values/times';
import type { ValueWriter } from '@/server/sources/mysql/values/writer';
import { FieldType } from './codes';
import { type MappedColumn, unknownType } from './table-map';

/** How a column's values lie in a row image: `size` bytes, or a length of `prefix` bytes and up to `size` more. */
export interface ColumnFormat {
  definition: TypeDefinition;
  prefix: number;
  size: number;
  write: ValueWriter;
}

const fixed = (definition: TypeDefinition, size: number, write: ValueWriter): ColumnFormat => ({
  definition,
  prefix: 0,
  size,
  write,
});

function prefixed(definition: TypeDefinition, prefix: number, write: ValueWriter, size = 2 ** 32): ColumnFormat {
  if (prefix < 1 || prefix > 4) throw new Malformed('a column has no valid size');
  return { definition, prefix, size, write };
}

const BLOB_SIZES = ['', 'tiny', '', 'medium', 'long'];

/** `catalogType` tells MariaDB's UUID and INET columns from BINARY ones. */
export function formatOf(column: MappedColumn, catalogType?: string): ColumnFormat {
  const { type, size, scale, unsigned = false, detail } = column;
  const integer = (dataType: string, bytes: number) =>
    fixed({ dataType, unsigned }, bytes, numbers.integerWriter(bytes, unsigned));
  const time = (dataType: string, bytes: number, write: ValueWriter) =>
    fixed({ dataType, precision: size }, bytes + times.fractionBytes(size), write);
  switch (type) {
    case FieldType.Tiny:
      return integer('tinyint', 1);
    case FieldType.Short:
      return integer('smallint', 2);
    case FieldType.Int24:
      return integer('mediumint', 3);
    case FieldType.Long:
      return integer('int', 4);
    case FieldType.LongLong:
      return integer('bigint', 8);
    case FieldType.Year:
      return fixed({ dataType: 'year' }, 1, numbers.writeYear);
    case FieldType.Float:
      return fixed({ dataType: 'float' }, 4, numbers.writeFloat);
    case FieldType.Double:
      return fixed({ dataType: 'double' }, 8, numbers.writeDouble);
    case FieldType.Decimal: {
      const format = numbers.decimalFormat(size, scale);
      return fixed({ dataType: 'decimal', unsigned, precision: size, scale }, format.size, format.write);
    }
    case FieldType.Bit:
      return fixed({ dataType: 'bit', length: size }, (size + 7) >> 3, numbers.bitsWriter(size));
    case FieldType.Date:
      return time('date', 3, times.writeBinlogDate);
    case FieldType.Time:
      return time('time', 3, times.writeBinlogTime);
    case FieldType.Datetime:
      return time('datetime', 5, times.writeBinlogDatetime);
    case FieldType.Timestamp:
      return time('timestamp', 4, times.writeBinlogTimestamp);
    case FieldType.OldTime:
      return time('time', 3, times.writeOldTime);
    case FieldType.OldDatetime:
      return time('datetime', 8, times.writeOldDatetime);
    case FieldType.OldTimestamp:
      return time('timestamp', 4, times.writeOldTimestamp);
    case FieldType.Enum:
    case FieldType.Set:
      return labelledFormat(column);
    case FieldType.Json:
      return prefixed({ dataType: 'json' }, size, writeJson);
    case FieldType.Geometry:
      return prefixed({ dataType: GEOMETRY_TYPES[detail ?? 0] ?? 'geometry' }, size, strings.writeBinary);
    case FieldType.Vector:
      return prefixed({ dataType: 'vector', length: detail }, size, strings.writeBinary);
    case FieldType.String:
    case FieldType.Varchar:
    case FieldType.VarString:
    case FieldType.Blob:
    case FieldType.CompressedVarchar:
    case FieldType.CompressedBlob:
      return stringFormat(column, catalogType);
    default:
      throw unknownType(type);
  }
}

function labelledFormat({ type, size, labels, collation }: MappedColumn): ColumnFormat {
  const isEnum = type === FieldType.Enum;
  if (!(isEnum ? [1, 2] : [1, 2, 3, 4, 8]).includes(size)) throw new Malformed('a column has no valid size');
  if (!labels || collation === undefined) {
    return fixed({ dataType: 'bigint', unsigned: true }, size, numbers.integerWriter(size, true));
  }
  const utf8 = labels.map((label) => toUtf8(charsetOf(collation), label));
  const definition = { dataType: isEnum ? 'enum' : 'set', labels: utf8.map(String) };
  return fixed(definition, size, isEnum ? strings.enumWriter(utf8) : strings.setWriter(utf8));
}

function stringFormat({ type, size, collation }: MappedColumn, catalogType = ''): ColumnFormat {
  const charset = collation === undefined ? undefined : charsetOf(collation);
  const binary = charset?.name === 'binary';
  const compressed = type === FieldType.CompressedBlob || type === FieldType.CompressedVarchar;
  const plain = binary ? strings.writeBinary : (charset?.write ?? strings.writeTextOrBinary);
  const write = compressed ? strings.inflatingWriter(plain) : plain;
  if (type === FieldType.Blob || type === FieldType.CompressedBlob) {
    return prefixed({ dataType: BLOB_SIZES[size] + (binary ? 'blob' : 'text') }, size, write);
  }
  const prefix = size > 255 ? 2 : 1;
  const length = Math.floor((size - Number(compressed)) / (charset?.maxBytes ?? 1));
  if (type !== FieldType.String)
    return prefixed({ dataType: binary ? 'varbinary' : 'varchar', length }, prefix, write, size);
  if (!binary) return prefixed({ dataType: 'char', length }, prefix, write, size);
  const disguised = strings.DISGUISED_TYPES.get(catalogType);
  if (disguised?.length === size) return prefixed({ dataType: catalogType }, prefix, disguised.write, size);
  return prefixed({ dataType: 'binary', length }, prefix, strings.paddedBinaryWriter(size), size);
}
