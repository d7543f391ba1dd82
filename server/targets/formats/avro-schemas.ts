import { generatedColumnOf } from '@/server/mapping/generated-columns';
import { GENERATED_NAMES } from '@/server/schemas/extraction-map';
import { unionSchemaOf, type ValueOptions } from './avro-values';
import { avroName, branchesOf, type Field, type Structure } from './structure';

export interface AvroOptions extends ValueOptions {
  format: 'flat' | 'nested' | 'generic';
  encoding: 'binary' | 'json';
  wrapper: boolean;
  beforeImages: boolean;
}

export interface AvroTable {
  /** The parts of the record's full name, in any spelling. */
  path: string[];
  /** What INFA_TABLE_NAME holds. */
  mapName: string;
  structure: Structure;
}

export interface RecordSchema {
  type: 'record';
  name: string;
  namespace?: string;
  fields: object[];
}

/** One of the four fields that the flat and nested formats give a column. */
export interface Companion {
  suffix: string;
  /** The nested format's record that holds it. */
  section: string;
  image: 'row' | 'before';
  flag: boolean;
}

const COMPANIONS: Companion[] = [
  { suffix: '', section: 'columns', image: 'row', flag: false },
  { suffix: '_Present', section: 'isPresent', image: 'row', flag: true },
  { suffix: '_BeforeImage', section: 'beforeImageValues', image: 'before', flag: false },
  { suffix: '_BeforeImage_Present', section: 'isPresentIndicatorsForBeforeImages', image: 'before', flag: true },
];

export function companionsOf({ beforeImages }: AvroOptions): Companion[] {
  return COMPANIONS.filter(({ image }) => beforeImages || image === 'row');
}

export const TABLE_METADATA = ['INFA_SEQUENCE', ...GENERATED_NAMES, 'INFA_OP_TYPE', 'INFA_TABLE_NAME'] as const;
export type MetadataName = (typeof TABLE_METADATA)[number];
export const WRAPPER_METADATA: MetadataName[] = ['INFA_SEQUENCE', 'INFA_TABLE_NAME', 'INFA_OP_TYPE'];
export const GENERIC_METADATA: MetadataName[] = [
  ...WRAPPER_METADATA,
  ...(['RESTART1', 'RESTART2', 'UOW', 'USER', 'TIMESTAMP', 'ACTION', 'ROWID'] as const).map(
    (name) => `DTL__CAPX${name}` as const,
  ),
];

export function holdsBytes(name: MetadataName): boolean {
  return GENERATED_NAMES.some((known) => known === name && generatedColumnOf(known).type.kind === 'binary');
}

const optional = (name: string, type: unknown = 'string') => ({ name, type: ['null', type], default: null });
const record = (name: string, fields: object[]): RecordSchema => ({ type: 'record', name, fields });

export const WRAPPER_SCHEMA = record(
  'InfaAvroWrapperSchema',
  [...WRAPPER_METADATA, 'ChildSchema'].map((name) => optional(name)),
);

const GENERIC_SCHEMA = record('InfaAvroGenericSchema', [
  {
    name: 'meta_data',
    type: { type: 'array', items: record('meta_data', [optional('name'), optional('value'), optional('type')]) },
  },
  optional('columns', {
    type: 'array',
    items: record('column', [
      optional('name'),
      optional('value'),
      optional('isPresent', 'boolean'),
      optional('beforeImage'),
      optional('isPresentBeforeImage', 'boolean'),
    ]),
  }),
]);

/** The schema of a table's messages, without any wrapper. */
export function avroSchemaOf({ path, structure }: AvroTable, options: AvroOptions): RecordSchema {
  if (options.format === 'generic') return GENERIC_SCHEMA;
  const fieldSchema = (field: Field, { suffix, flag }: Companion) => {
    const name = field.name + suffix;
    if (flag) return { name, type: 'boolean', default: false };
    const source = { doc: field.nativeType, ...(field.column !== field.name && { sourceName: field.column }) };
    return { name, type: unionSchemaOf(branchesOf(field, options)), default: null, ...source };
  };
  const names = path.map(avroName);
  const name = /^(null|boolean|int|long|float|double|bytes|string)$/.test(names.at(-1)!)
    ? `${names.pop()}_`
    : names.pop()!;
  const companions = companionsOf(options);
  const columns =
    options.format === 'flat'
      ? structure.fields.flatMap((field) => companions.map((companion) => fieldSchema(field, companion)))
      : companions.map((companion) => ({
          name: companion.section,
          type: record(
            `${name}_${companion.section}`,
            structure.fields.map((field) => fieldSchema(field, companion)),
          ),
        }));
  const metadata = TABLE_METADATA.map((field) =>
    optional(field, holdsBytes(field) && options.binary === 'bytes' ? 'bytes' : 'string'),
  );
  return { type: 'record', name, namespace: names.join('.'), fields: [...metadata, ...columns] };
}
