import * as z from 'zod';
import { choice, flag, moment, notNegative, positive, tablePattern } from './common';

/** When an application's run ends, how it groups changes into commits, and how it loads. */
export const runSettings = z.object({
  idleSeconds: notNegative.optional().describe('End after this long without a change, once caught up.'),
  timeLimitSeconds: positive.optional().describe('End at the first UOW end after this long.'),
  eventTable: tablePattern.optional().describe('End after a UOW that changes this table.'),
  until: moment.optional().describe('End before the first UOW that committed after this time.'),
  imageType: choice('ai', 'ba').default('ai').describe('With ba, an update becomes a delete and an insert.'),
  commit: z
    .strictObject({
      uows: positive.optional().describe('Commit after this many UOWs.'),
      latencyMs: notNegative.optional().describe('Commit once the oldest change has waited this long.'),
      minRows: positive.optional().describe('Count UOWs as one until they hold this many rows.'),
      maxRows: positive.optional().describe('Commit at the first UOW end after this many rows.'),
      splitUows: flag
        .default(false)
        .describe('Keep to maxRows even inside a UOW, so that readers may see part of one.'),
    })
    .optional(),
  load: z
    .strictObject({
      rowsPerSecond: positive.optional().describe('Read at most this many rows a second from the source.'),
      copyIndexes: flag.default(false).describe("Create the source's secondary indexes once the rows are copied."),
    })
    .optional(),
});
export type RunSettings = z.output<typeof runSettings>;
