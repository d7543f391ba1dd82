import { z } from 'zod';

/** What may happen to a value that the target cannot hold exactly. docs/type-mapping.md describes each. */
export const VALUE_POLICIES = {
  zeroDate: ['stop', 'set-null', 'nearest'],
  nulInText: ['stop', 'set-null', 'remove', 'replace'],
  infinity: ['stop', 'set-null', 'nearest'],
  overflow: ['stop', 'set-null', 'nearest'],
} as const;

const valuePolicies = z.strictObject({
  zeroDate: z.enum(VALUE_POLICIES.zeroDate).optional(),
  nulInText: z.enum(VALUE_POLICIES.nulInText).optional(),
  infinity: z.enum(VALUE_POLICIES.infinity).optional(),
  overflow: z.enum(VALUE_POLICIES.overflow).optional(),
});
export type ValuePolicies = z.output<typeof valuePolicies>;

/** The keys of an extraction whose target is a SQL database. */
export const sqlOptions = z.strictObject({
  targetSchema: z.string().min(1).optional(),
  /** Each is `stop` unless it is set. */
  valuePolicies: valuePolicies.optional(),
  /** MySQL cannot silence a table's triggers, so they are refused unless this says that they should fire. */
  targetTriggers: z.enum(['refuse', 'fire']).optional(),
});
export type SqlOptions = z.output<typeof sqlOptions>;
