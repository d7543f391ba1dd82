import { z } from 'zod';

/** The keys of an extraction whose target is a SQL database. */
export const sqlOptions = z.strictObject({
  targetSchema: z.string().min(1).optional(),
});
export type SqlOptions = z.output<typeof sqlOptions>;
