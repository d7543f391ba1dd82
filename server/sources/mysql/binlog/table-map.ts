import type { Flavor } from '@/server/databases/mysql/session';
import { TailraceError } from '@/server/errors';
import { Malformed } from '@/server/sources/mysql/faults';
import { FieldType } from './codes';
import { FieldReader, hasBit } from './field-reader';

/** A column as a Table_map event describes it. What is optional needs `binlog_row_metadata=FULL`. */
export interface MappedColumn {
  type: number;
  nullable: boolean;
  /** The most bytes or bits of a value, the width of a BLOB's length or an ENUM's index, or a count of digits. */
  size: number;
  scale: number;
  name?: string;
  unsigned?: boolean;
  collation?: number;
  labels?: Buffer[];
  /** A geometry's type, or a vector's dimensions. */
  detail?: number;
}

export interface TableLayout {
  columns: MappedColumn[];
  primaryKey: number[];
}

const Metadata = {
  Signedness: 1,
  DefaultCharset: 2,
  ColumnCharset: 3,
  Names: 4,
  SetLabels: 5,
  EnumLabels: 6,
  GeometryTypes: 7,
  PrimaryKey: 8,
  PrimaryKeyWithPrefix: 9,
  LabelDefaultCharset: 10,
  LabelColumnCharset: 11,
  VectorDimensions: 13,
};

const { Tiny, Short, Int24, Long, LongLong, Year, Decimal, Float, Double } = FieldType;
const NUMERIC = [Tiny, Short, Int24, Long, LongLong, Year, Decimal, Float, Double];
const { String: Char, Varchar, VarString, Blob, CompressedBlob, CompressedVarchar, Geometry, Vector } = FieldType;
const CHARACTER = [Char, Varchar, VarString, Blob, CompressedBlob, CompressedVarchar, Vector];
const MAX_COLUMNS = 4096;

/** Parses what follows the names in a Table_map event. */
export function parseLayout(bytes: Buffer, flavor: Flavor): TableLayout {
  const fields = new FieldReader(bytes);
  const types = fields.slice(fields.packed());
  if (types.length === 0 || types.length > MAX_COLUMNS) throw new Malformed('a table map has no valid column count');
  const sizes = fields.section(fields.packed());
  const nullable = fields.skip((types.length + 7) >> 3);
  const columns = [...types].map((type, at) => ({ ...readSize(type, sizes), nullable: hasBit(bytes, nullable, at) }));
  if (!sizes.done) throw new Malformed("a table map's sizes do not match its types");
  const layout: TableLayout = { columns, primaryKey: [] };
  while (!fields.done) readMetadata(layout, fields.uint(1), fields.section(fields.packed()), flavor);
  return layout;
}

function readSize(type: number, sizes: FieldReader): Omit<MappedColumn, 'nullable'> {
  switch (type) {
    case Tiny:
    case Short:
    case Int24:
    case Long:
    case LongLong:
    case Year:
    case FieldType.Date:
    case FieldType.OldTime:
    case FieldType.OldDatetime:
    case FieldType.OldTimestamp:
      return { type, size: 0, scale: 0 };
    case Float:
    case Double:
    case FieldType.Time:
    case FieldType.Datetime:
    case FieldType.Timestamp:
    case FieldType.Json:
    case Blob:
    case CompressedBlob:
    case Geometry:
    case Vector:
      return { type, size: sizes.uint(1), scale: 0 };
    case Varchar:
    case VarString:
    case CompressedVarchar:
      return { type, size: sizes.uint(2), scale: 0 };
    case Decimal:
      return { type, size: sizes.uint(1), scale: sizes.uint(1) };
    case FieldType.Bit:
      return { type, size: sizes.uint(1) + 8 * sizes.uint(1), scale: 0 };
    case Char: {
      // ENUM and SET come as CHAR. Two bits of the real type hold, inverted, the top of a long CHAR's size.
      const realType = sizes.uint(1);
      return { type: realType | 0x30, size: sizes.uint(1) | ((~realType & 0x30) << 4), scale: 0 };
    }
    default:
      throw unknownType(type);
  }
}

export function unknownType(type: number): TailraceError {
  return new TailraceError(
    'unsupported',
    `The binlog has a column of type ${type}, which this release cannot read.`,
    'Upgrade Tailrace. If the table dates from before MySQL 5.0, rebuild it with ALTER TABLE ... FORCE.',
  );
}

function readMetadata({ columns, primaryKey }: TableLayout, kind: number, fields: FieldReader, flavor: Flavor): void {
  const ofType = (...types: number[]) => columns.filter(({ type }) => types.includes(type));
  const labelled = kind === Metadata.LabelDefaultCharset || kind === Metadata.LabelColumnCharset;
  const collated = () =>
    labelled
      ? ofType(FieldType.Enum, FieldType.Set)
      : ofType(...CHARACTER, ...(flavor === 'mariadb' ? [Geometry] : []));
  const index = (count: number) => {
    const at = fields.packed();
    if (at >= count) throw new Malformed('a table map names a column that it lacks');
    return at;
  };
  switch (kind) {
    case Metadata.Signedness: {
      const numeric = ofType(...NUMERIC);
      const bits = fields.slice((numeric.length + 7) >> 3);
      numeric.forEach((column, at) => (column.unsigned = (bits[at >> 3]! & (0x80 >> (at & 7))) !== 0));
      break;
    }
    case Metadata.DefaultCharset:
    case Metadata.LabelDefaultCharset: {
      const [list, usual] = [collated(), fields.packed()];
      for (const column of list) column.collation = usual;
      while (!fields.done) list[index(list.length)]!.collation = fields.packed();
      break;
    }
    case Metadata.ColumnCharset:
    case Metadata.LabelColumnCharset:
      for (const column of collated()) column.collation = fields.packed();
      break;
    case Metadata.Names:
      for (const column of columns) column.name = fields.text(fields.packed());
      break;
    case Metadata.SetLabels:
    case Metadata.EnumLabels:
      for (const column of ofType(kind === Metadata.SetLabels ? FieldType.Set : FieldType.Enum)) {
        column.labels = [];
        for (let left = fields.packed(); left > 0; left--) column.labels.push(fields.slice(fields.packed()));
      }
      break;
    case Metadata.GeometryTypes:
    case Metadata.VectorDimensions:
      for (const column of ofType(kind === Metadata.GeometryTypes ? Geometry : Vector)) column.detail = fields.packed();
      break;
    case Metadata.PrimaryKey:
    case Metadata.PrimaryKeyWithPrefix:
      while (!fields.done) {
        primaryKey.push(index(columns.length));
        if (kind === Metadata.PrimaryKeyWithPrefix) fields.packed();
      }
      break;
    default:
      return;
  }
  if (!fields.done) throw new Malformed("a table map's metadata does not match its columns");
}
