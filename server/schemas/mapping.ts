import * as z from 'zod';
import { OWN_TABLE_PREFIX } from '@/server/changes/table';
import { choice, flag, name, notNegative } from './common';
import { DEFAULT_MAP } from './extraction-map';
import { isPattern, parseTablePattern } from './table-pattern';

export const MAX_EXPRESSION_LENGTH = 4000;
export const MIN_MASK_KEY_LENGTH = 16;
const MAX_COLUMNS = 1600;
export const STYLES = ['mirror', 'soft-delete', 'history'] as const;
export type Style = (typeof STYLES)[number];
export const MASKS = ['redact', 'partial', 'hash', 'none'] as const;

/** YAML reads `true` and `7` as other things than text. It may have rounded any other number already. */
const expression = z.preprocess(
  (value) => (typeof value === 'boolean' || Number.isSafeInteger(value) ? String(value) : value),
  z
    .string('An expression is text: put quotes around it')
    .trim()
    .min(1, 'An expression cannot be empty')
    .max(MAX_EXPRESSION_LENGTH, `An expression has at most ${MAX_EXPRESSION_LENGTH} characters`),
);

const columnName = z.string().regex(/^(?!\s*$)\P{Cc}{1,128}$/u, 'A column name has 1 to 128 printable characters');
const kept = notNegative.pipe(z.int().max(64));

const columnSettings = z
  .strictObject({
    name: columnName.optional().describe('Its name in the target.'),
    value: expression.optional().describe("An expression that gives a new column its value, or replaces a column's."),
    type: z.string().trim().min(1).max(60).optional().describe('The type to cast it to, such as numeric(12,2).'),
    mask: choice(...MASKS).optional(),
    keepFirst: kept.optional().describe('For a partial mask: how many characters stay at the start.'),
    keepLast: kept.optional().describe('For a partial mask: how many stay at the end. The default is 4.'),
    drop: flag.optional().describe('Expressions can read the column, and it is not delivered.'),
  })
  .refine(
    ({ mask, keepFirst, keepLast }) => mask === 'partial' || (keepFirst ?? keepLast) === undefined,
    'keepFirst and keepLast go with `mask: partial`',
  )
  .refine(({ drop, ...others }) => !drop || Object.keys(others).length === 0, 'A dropped column has no other key');
export type ColumnSettings = z.output<typeof columnSettings>;

const targetName = z
  .string()
  .refine(
    (text) => parseTablePattern(text) && !isPattern(text) && !/\p{Cc}/u.test(text),
    'A target name is written table or schema.table, and may hold {schema} and {table}',
  )
  .refine(
    (text) => !parseTablePattern(text)?.at(-1)![0]!.toLowerCase().startsWith(OWN_TABLE_PREFIX),
    `Names that start with ${OWN_TABLE_PREFIX} are Tailrace's own`,
  );

/** What an application does to a table's rows, after its extraction map. */
export const transformConfig = z.strictObject({
  targetName: targetName.optional().describe('The name that the table has in the target.'),
  filter: expression.optional().describe('Only rows for which this is true are delivered.'),
  style: choice(...STYLES).optional(),
  columns: z
    .record(columnName, columnSettings)
    .refine((columns) => Object.keys(columns).length <= MAX_COLUMNS, `A mapping has at most ${MAX_COLUMNS} columns`)
    .optional(),
});
export type TransformConfig = z.output<typeof transformConfig>;

/** The keys of an entry in an application's `tables`, besides its name. */
export const mappingConfig = z.strictObject({
  map: name.default(DEFAULT_MAP).describe('The extraction map that it reads.'),
  register: flag.optional().describe('Import the table from the database, if the group does not list it.'),
  replicaIdentity: choice('full').optional().describe('With `register`, as in a group.'),
  ...transformConfig.shape,
});
export type MappingConfig = z.output<typeof mappingConfig>;

export const maskKey = z
  .string()
  .min(MIN_MASK_KEY_LENGTH, `A mask key has at least ${MIN_MASK_KEY_LENGTH} characters. Try: openssl rand -base64 32`)
  .max(1000);
