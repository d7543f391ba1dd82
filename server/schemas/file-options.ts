import * as z from 'zod';
import { choice, flag, positive } from './common';

/** The keys of an extraction whose target is a folder. */
export const fileOptions = z.strictObject({
  format: choice('avro', 'jsonl', 'csv').default('avro'),
  /** How long a change may wait for its file to appear. The default depends on the mode. */
  fileSeconds: positive.optional(),
  fileMegabytes: positive.default(256),
  /** Avro only. */
  types: choice('native', 'iso-text', 'text').default('native'),
  /** CSV only. */
  escapeFormulas: flag.default(false),
});
export type FileOptions = z.output<typeof fileOptions>;
