import * as z from 'zod';
import { choice } from './common';

/** What may happen to a value that the target cannot hold exactly. docs/type-mapping.md describes each. */
export const VALUE_POLICIES = {
  zeroDate: ['stop', 'set-null', 'nearest'],
  nulInText: ['stop', 'set-null', 'remove', 'replace'],
  infinity: ['stop', 'set-null', 'nearest'],
  overflow: ['stop', 'set-null', 'nearest'],
} as const;

const valuePolicies = z.strictObject({
  zeroDate: choice(...VALUE_POLICIES.zeroDate).optional(),
  nulInText: choice(...VALUE_POLICIES.nulInText).optional(),
  infinity: choice(...VALUE_POLICIES.infinity).optional(),
  overflow: choice(...VALUE_POLICIES.overflow).optional(),
});
export type ValuePolicies = z.output<typeof valuePolicies>;

/** The keys of an extraction whose target is a SQL database. */
export const sqlOptions = z.strictObject({
  targetSchema: z.string().min(1).optional().describe('The schema, or in MySQL the database, that the tables go to.'),
  valuePolicies: valuePolicies
    .optional()
    .describe('What to do with a value that the target cannot hold exactly. The default is to stop.'),
  refusedRows: choice('stop', 'park')
    .optional()
    .describe('With park, a row that the target refuses is set aside while the rest flows. The default is to stop.'),
  targetTriggers: choice('refuse', 'fire')
    .optional()
    .describe('MySQL cannot silence triggers, so a table that has any is refused unless they should fire.'),
});
export type SqlOptions = z.output<typeof sqlOptions>;
