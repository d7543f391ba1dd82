import { z } from 'zod';

/** The keys of an extraction whose target is a folder. */
export const fileOptions = z.strictObject({});
export type FileOptions = z.output<typeof fileOptions>;
