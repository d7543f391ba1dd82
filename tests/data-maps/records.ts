import { RecordFile } from '@/server/mapping/data-map/record-file';
import { type RecordFormat, recordLayout } from '@/server/schemas/data-map';

export type Options = Record<string, unknown> & { records?: RecordFormat };

export function open(copybook: string, { records = 'fixed', ...options }: Options = {}): RecordFile {
  return new RecordFile(recordLayout.parse({ copybook, ...options }), records);
}

/** Throws at the first bad data. */
export function read(copybook: string, data: Buffer, options?: Options) {
  return Array.from(open(copybook, options).read(data, true), ({ values, faults }) => {
    if (faults[0]) throw faults[0];
    return values;
  });
}

export const hex = (text: string) => Buffer.from(text.replaceAll(' ', ''), 'hex');

/** Each field as `NAME offset+size`. */
export const places = (copybook: string, options?: Options) =>
  open(copybook, options).decoder.fields.map(({ name, offset, size }) => `${name} ${offset}+${size}`);
