import type { ColumnType } from '@/server/changes/column-type';
import type { TableShape } from '@/server/changes/table';
import { BadExpression, FLOAT, INTEGER } from './term';

const MAX_PRECISION = 1000;
const MAX_LENGTH = 10_485_760;
const MICROSECONDS = 6;

/** Makes a type from the numbers in its parentheses, if it takes them. */
type Maker = (...sizes: number[]) => ColumnType | false;

const plain =
  (type: ColumnType): Maker =>
  (...sizes) =>
    sizes.length === 0 && type;
const decimal: Maker = (precision, scale = 0) =>
  precision === undefined
    ? { kind: 'decimal' }
    : precision > 0 && precision <= MAX_PRECISION && scale <= precision && { kind: 'decimal', precision, scale };
const varchar: Maker = (length, more) =>
  length === undefined
    ? { kind: 'text' }
    : more === undefined && length > 0 && length <= MAX_LENGTH && { kind: 'text', length };
const timestamp =
  (zone: boolean): Maker =>
  (precision = MICROSECONDS, more) =>
    more === undefined && precision <= MICROSECONDS && { kind: 'timestamp', precision, zone };

const MAKERS: [names: string[], Maker][] = [
  [['boolean', 'bool'], plain({ kind: 'boolean' })],
  [['smallint'], plain({ kind: 'integer', bits: 16 })],
  [['integer', 'int'], plain(INTEGER)],
  [['bigint'], plain({ kind: 'integer', bits: 64 })],
  [['numeric', 'decimal'], decimal],
  [['double precision', 'double', 'float'], plain(FLOAT)],
  [['text'], plain({ kind: 'text' })],
  [['varchar', 'character varying'], varchar],
  [['date'], plain({ kind: 'date' })],
  [['timestamp', 'timestamp without time zone', 'datetime'], timestamp(false)],
  [['timestamptz', 'timestamp with time zone'], timestamp(true)],
  [['uuid'], plain({ kind: 'uuid' })],
  [['json'], plain({ kind: 'json' })],
];

export function namedType(name: string, sizes: number[] = []): ColumnType {
  const type = sizes.length <= 2 && MAKERS.find(([names]) => names.includes(name))?.[1](...sizes);
  if (type) return type;
  throw new BadExpression(
    `there is no type ${name}${sizes.length > 0 ? `(${sizes.join()})` : ''}`,
    `Choose from ${MAKERS.map(([[first]]) => first).join(', ')}.`,
  );
}

/** As PostgreSQL spells it. */
export function typeName(type: ColumnType): string {
  switch (type.kind) {
    case 'integer': {
      const bits = type.bits + Number(type.unsigned ?? false);
      return bits <= 16 ? 'smallint' : bits <= 32 ? 'integer' : bits <= 64 ? 'bigint' : 'numeric(20,0)';
    }
    case 'decimal':
      return type.precision === undefined ? 'numeric' : `numeric(${type.precision},${type.scale ?? 0})`;
    case 'float':
      return type.bits === 32 ? 'real' : 'double precision';
    case 'text':
      return type.length === undefined ? 'text' : `character varying(${type.length})`;
    case 'timestamp':
      return `timestamp(${type.precision}) ${type.zone ? 'with' : 'without'} time zone`;
    case 'binary':
      return 'bytea';
    default:
      return type.kind;
  }
}

/** A target of the source's own kind creates a column with its native type, so a new column needs one too. */
export function nativeTypeOf(type: ColumnType, database: TableShape['database']): string {
  if (database !== 'mysql') return typeName(type);
  switch (type.kind) {
    case 'boolean':
      return 'tinyint(1)';
    case 'integer':
      return (type.bits <= 16 ? 'smallint' : type.bits <= 32 ? 'int' : 'bigint') + (type.unsigned ? ' unsigned' : '');
    case 'decimal':
      return `decimal(${Math.min(type.precision ?? 65, 65)},${Math.min(type.scale ?? 30, 30)})`;
    case 'float':
      return type.bits === 32 ? 'float' : 'double';
    case 'text':
      return type.length === undefined ? 'longtext' : `varchar(${type.length})`;
    case 'timestamp':
      return `datetime(${type.precision})`;
    case 'binary':
      return 'longblob';
    default:
      return type.kind;
  }
}
