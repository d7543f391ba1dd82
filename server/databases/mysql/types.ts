import type { ColumnType } from '@/server/changes/column-type';

/** What both the catalogue and the binlog can tell of a column's type. */
export interface TypeDefinition {
  /** As `information_schema` names it: `int`, `varchar`, `mediumblob`, `point`. */
  dataType: string;
  unsigned?: boolean;
  /** Characters, bytes, bits or a vector's dimensions. */
  length?: number;
  /** A decimal's digits, or a time's fractional digits. */
  precision?: number;
  scale?: number;
  /** Of an ENUM or a SET. */
  labels?: string[];
}

const INTEGER_BITS = { tinyint: 8, smallint: 16, mediumint: 24, int: 32, bigint: 64 } as const;

/** In the order of their numbers in the binlog. */
export const GEOMETRY_TYPES = [
  'geometry',
  'point',
  'linestring',
  'polygon',
  'multipoint',
  'multilinestring',
  'multipolygon',
  'geometrycollection',
];

/** `nativeType` leaves out what the binlog does not carry, such as display widths, so that shapes agree. */
export function resolveType(definition: TypeDefinition): { type: ColumnType; nativeType: string } {
  const { dataType, unsigned, length, precision = 0, scale = 0, labels = [] } = definition;
  const as = (type: ColumnType, suffix = '') => ({ type, nativeType: dataType + suffix });
  const sign = unsigned ? ' unsigned' : '';
  const fraction = precision > 0 ? `(${precision})` : '';
  switch (dataType) {
    case 'tinyint':
    case 'smallint':
    case 'mediumint':
    case 'int':
    case 'bigint':
      return as({ kind: 'integer', bits: INTEGER_BITS[dataType], ...(unsigned && { unsigned }) }, sign);
    case 'year':
      return as({ kind: 'integer', bits: 16 });
    case 'decimal':
      return as({ kind: 'decimal', precision, scale }, `(${precision},${scale})${sign}`);
    case 'float':
    case 'double':
      return as({ kind: 'float', bits: dataType === 'float' ? 32 : 64 });
    case 'bit':
      return as({ kind: 'bits', length, varying: false }, `(${length})`);
    case 'char':
    case 'varchar':
      return as({ kind: 'text', length }, `(${length})`);
    case 'binary':
    case 'varbinary':
      return as({ kind: 'binary', length }, `(${length})`);
    case 'vector':
      return as({ kind: 'binary' }, `(${length})`);
    case 'enum':
    case 'set':
      // The catalogue shows a character beyond U+FFFF as a question mark, so such labels cannot be listed.
      if (labels.some((label) => /[?\u{10000}-\u{10ffff}]/u.test(label))) {
        return { type: { kind: 'text' }, nativeType: dataType === 'enum' ? 'varchar(255)' : 'text' };
      }
      return as({ kind: 'text' }, `(${labels.map(quoteLabel).join(',')})`);
    case 'time':
      return as({ kind: 'time', precision, zone: false }, fraction);
    case 'datetime':
    case 'timestamp':
      return as({ kind: 'timestamp', precision, zone: dataType === 'timestamp' }, fraction);
    case 'date':
    case 'json':
    case 'uuid':
      return as({ kind: dataType });
    default:
      if (dataType.endsWith('text')) return as({ kind: 'text' });
      return as({ kind: dataType.endsWith('blob') || GEOMETRY_TYPES.includes(dataType) ? 'binary' : 'other' });
  }
}

const LABEL_ESCAPES: Record<string, string> = { "'": "''", '\\': '\\\\', '\0': '\\0', '\n': '\\n', '\r': '\\r' };
const LABEL_CHARACTERS = new Map(Object.entries(LABEL_ESCAPES).map(([character, escape]) => [escape, character]));

function quoteLabel(label: string): string {
  return `'${label.replace(/['\\\0\n\r]/g, (character) => LABEL_ESCAPES[character]!)}'`;
}

/** The labels in `enum('a','it''s')`. */
export function parseLabels(columnType: string): string[] {
  return [...columnType.matchAll(/'((?:[^'\\]|''|\\.)*)'/gs)].map(([, label]) =>
    label!.replace(/''|\\./gs, (escape) => LABEL_CHARACTERS.get(escape) ?? escape),
  );
}
