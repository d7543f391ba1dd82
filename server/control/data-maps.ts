import type { RowImage } from '@/server/changes/row';
import { type Problem, TailraceError, toProblem } from '@/server/errors';
import type { Field } from '@/server/mapping/data-map/fields';
import { RecordFile } from '@/server/mapping/data-map/record-file';
import type { DataMapTrial, RecordFormat, RecordLayoutConfig } from '@/server/schemas/data-map';
import { type Actor, authorize } from './actor';

const MAX_TRIAL_RECORDS = 100;
const MAX_TRIAL_VALUES = 50_000;

export interface TrialResult {
  fields: Field[];
  /** Of a record whose tables are all full. */
  recordBytes: number;
  records: RowImage[];
  /** Whether the data has records after these. */
  more: boolean;
  /** The first bad data in these, or else why the next cannot be found. */
  problem?: Problem;
}

/** It stores nothing, and reads only what it is given. */
export function openRecordFile(actor: Actor, layout: RecordLayoutConfig, format: RecordFormat): RecordFile {
  authorize(actor, 'dba');
  return new RecordFile(layout, format);
}

/** A copybook's fields, and the first records of some data. */
export function tryDataMap(actor: Actor, { data, partial, records: format, ...layout }: DataMapTrial): TrialResult {
  const file = openRecordFile(actor, layout, format);
  const { fields, maxBytes } = file.decoder;
  const result: TrialResult = { fields, recordBytes: maxBytes, records: [], more: partial };
  const limit = Math.min(MAX_TRIAL_RECORDS, Math.floor(MAX_TRIAL_VALUES / fields.length));
  try {
    for (const { values, faults } of file.read(Buffer.from(data, 'base64'), !partial)) {
      if (result.records.length === limit) return { ...result, more: true };
      result.records.push(values);
      if (faults[0]) result.problem ??= toProblem(faults[0]);
    }
  } catch (error) {
    if (!(error instanceof TailraceError)) throw error;
    result.problem ??= toProblem(error);
  }
  return result;
}
