import * as z from 'zod';
import { parseTablePattern } from './table-pattern';

export const name = z
  .string()
  .regex(
    /^[\p{L}\p{N}][\p{L}\p{N}_.-]{0,62}$/u,
    'A name has up to 63 letters, digits and _ . - and starts with a letter or digit',
  );

const folded = (value: unknown) => (typeof value === 'string' ? value.trim().toLowerCase() : value);

/** One of `values`, typed in any letter case. */
export function choice<const Values extends readonly [string, ...string[]]>(...values: Values) {
  return z.preprocess(folded, z.enum(values));
}

const FLAG_WORDS = new Map<unknown, boolean>([
  ...['true', 'yes', 'on'].map((word) => [word, true] as const),
  ...['false', 'no', 'off'].map((word) => [word, false] as const),
]);

/** True or false, also as yes, no, on or off. */
export const flag = z.preprocess((value) => FLAG_WORDS.get(folded(value)) ?? value, z.boolean());

/** `${NAME}` always gives text. */
const numeric = (value: unknown) =>
  typeof value === 'string' && /^\s*\d+(\.\d+)?\s*$/.test(value) ? Number(value) : value;
export const positive = z.preprocess(numeric, z.number().positive());
export const notNegative = z.preprocess(numeric, z.number().nonnegative());

const isoSpelling = (text: string) =>
  text
    .trim()
    .toUpperCase()
    .replace(/^(\S{10}) +/, '$1T')
    .replace(/ *(UTC|GMT|Z)$/, 'Z')
    .replace(
      /(:\S+?) *([+-]\d\d):?(\d\d)?$/,
      (_, time: string, hours: string, minutes = '00') => `${time}${hours}:${minutes}`,
    )
    .replace(/(T\d\d:\d\d)(?=[Z+-])/, '$1:00');

/** A time with its zone. Without one it could mean the server's, the user's or the source's. */
export const moment = z.preprocess(
  (value) => (typeof value === 'string' && value.length < 64 ? isoSpelling(value) : value),
  z.iso.datetime({
    offset: true,
    error: 'A time is written year first and with its zone, as 2027-01-31 14:30:00Z or 2027-01-31 15:30+01:00',
  }),
);

export const tablePattern = z
  .string()
  .refine(
    parseTablePattern,
    'A table is written schema.table, with * as a wildcard and "double quotes" around a part that holds . " or *',
  );

/** A list, which may be written as its only item. Empty items are left out. */
export function list<Item extends z.ZodType>(item: Item) {
  const items = (value: unknown) =>
    (Array.isArray(value) ? (value as unknown[]) : [value]).filter((entry) => entry != null);
  return z.preprocess((value) => (value === undefined ? value : items(value)), z.array(item));
}

/** Things by name. A section with nothing under it is empty. */
export function named<Value extends z.ZodType>(value: Value) {
  return z.preprocess((section) => section ?? {}, z.record(name, value));
}
