import * as z from 'zod';
import { choice, list } from './common';

export const MAX_COPYBOOK_LENGTH = 1 << 20;
/** Of the data that the console and the API try a copybook on. */
export const MAX_TRIAL_BYTES = 256 << 10;

export const RECORD_FORMATS = ['fixed', 'rdw', 'lines', 'variable'] as const;
export type RecordFormat = (typeof RECORD_FORMATS)[number];

/** How the bytes of a record are read. */
export const recordLayout = z.strictObject({
  copybook: z
    .string()
    .min(1, 'A copybook is needed')
    .max(MAX_COPYBOOK_LENGTH, 'A copybook has at most 1 MB')
    .describe('The text of the COBOL copybook.'),
  encoding: z
    .string()
    .trim()
    .min(1)
    .max(40)
    .default('cp037')
    .describe('The code page, such as cp037, cp1047 or ascii.'),
  float: choice('ibm', 'ieee').default('ibm').describe('The format of COMP-1 and COMP-2 fields.'),
  byteOrder: choice('big', 'little').default('big').describe('The byte order of COMP-5 fields and of IEEE floats.'),
  asciiSigns: choice('ibm', 'fujitsu').default('ibm').describe('In ASCII, whether -7 ends in P (ibm) or W (fujitsu).'),
  dependingOn: choice('slide', 'pad')
    .default('slide')
    .describe('Whether what follows a table comes after its last occurrence in use (slide) or its maximum (pad).'),
  // YAML reads an unquoted null as no text at all.
  invalid: z
    .preprocess((value) => (value === null ? 'null' : value), choice('stop', 'null'))
    .default('stop')
    .describe('What a field with bad data does: stop, or become NULL.'),
  omit: list(z.string().min(1)).default([]).describe('Fields and groups that are neither read nor delivered.'),
});
export type RecordLayoutConfig = z.output<typeof recordLayout>;

/** Splits one text or binary column into the leaf fields of a copybook. */
export const dataMap = recordLayout.extend({
  column: z.string().min(1).describe('The column that holds the record.'),
  prefix: z.string().max(30).default('').describe('Put before the name of each field.'),
});
export type DataMapConfig = z.output<typeof dataMap>;

export const dataMapTrial = recordLayout.extend({
  records: choice(...RECORD_FORMATS)
    .default('fixed')
    .describe('How the data is divided into records.'),
  data: z
    .base64()
    .max(4 * Math.ceil(MAX_TRIAL_BYTES / 3), 'The data has at most 256 KB')
    .default('')
    .describe('The records, in Base64.'),
  partial: z.boolean().default(false).describe('The data is the start of a file, and may end within a record.'),
});
export type DataMapTrial = z.output<typeof dataMapTrial>;
