import type { ColumnType } from '@/server/changes/column-type';
import type { TableShape } from '@/server/changes/table';
import { builtInType as mysqlType } from '@/server/targets/sql/mysql/types';
import { builtInType as postgresType } from '@/server/targets/sql/postgres/types';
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
export const typeName = (type: ColumnType) => postgresType(type, 'postgres');

/** A target of the source's own kind creates a column with its native type, so a new column needs one too. */
export function nativeTypeOf(type: ColumnType, database: TableShape['database']): string {
  if (database !== 'mysql') return typeName(type);
  if (type.kind === 'json') return 'json';
  return mysqlType(type) + (type.kind === 'integer' && type.unsigned ? ' unsigned' : '');
}
