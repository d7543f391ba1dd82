import { z } from 'zod';
import { choice, positive } from './common';

/** How a group's log files are written and kept. */
export const logSettings = z.object({
  fileSwitch: z
    .strictObject({ megabytes: positive.default(64), minutes: positive.default(30), records: positive.optional() })
    .prefault({})
    .describe('A log file is closed when it reaches any of these.'),
  compression: choice('none', 'lz4').default('none'),
  encryption: z
    .strictObject({
      password: z.string().min(1).optional().describe('Encrypts the log files. Without it they cannot be restored.'),
      bits: z
        .preprocess((value) => Number(String(value).replace(/^aes-?/i, '')), z.literal([128, 192, 256]))
        .default(256),
    })
    .optional(),
  retention: z
    .strictObject({
      days: positive.default(14).describe('Log files are deleted this long after they were closed.'),
      gigabytes: positive.optional().describe('The oldest are also deleted while the log is larger than this.'),
      unread: choice('keep', 'delete')
        .default('keep')
        .describe('What happens to a file that an application still needs.'),
    })
    .prefault({}),
  sourceLog: z
    .strictObject({
      gigabytes: positive.default(20).describe('How much log the source may keep for one reader before an alert.'),
      whenReached: choice('alert', 'give-up')
        .default('alert')
        .describe('Giving up frees the source, and loses changes: targets then need a reload.'),
    })
    .prefault({}),
});
