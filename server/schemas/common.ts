import { z } from 'zod';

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

/** A number above 0, also as the text that `${NAME}` gives. */
export const positive = z.preprocess(
  (value) => (typeof value === 'string' && /^\s*\d+(\.\d+)?\s*$/.test(value) ? Number(value) : value),
  z.number().positive(),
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
