import * as z from 'zod';
import { choice, flag, positive } from './common';

const word = z.string().trim().min(1).max(1000);

const archiveConfig = z
  .strictObject({
    url: word
      .regex(/^s3:\/\/[a-z\d][a-z\d.-]{1,62}(\/[^\s?#]*)?$/i, 'An archive is written s3://bucket or s3://bucket/folder')
      .describe('As s3://bucket/folder. Closed log files are copied there.'),
    endpoint: word
      .regex(/^https?:\/\/[^\s@?#/]+(\/[^\s@?#]*)?$/i, 'An endpoint is written https://host:port, with no login')
      .refine((url) => URL.canParse(url), 'This is not a URL')
      .optional()
      .describe('For any store but Amazon S3.'),
    region: word.regex(/^[a-z\d-]+$/i, 'A region is written as us-east-1').default('us-east-1'),
    accessKeyId: word.optional(),
    secretAccessKey: word.optional(),
    hostCredentials: flag.optional().describe("Uses the host's AWS role or profile, in place of keys."),
    days: positive
      .optional()
      .describe('Files are deleted from it this long after they were closed. Without it, never.'),
  })
  .refine(
    ({ accessKeyId, secretAccessKey, hostCredentials }) =>
      hostCredentials ? !accessKeyId && !secretAccessKey : accessKeyId && secretAccessKey,
    'An archive has either `accessKeyId` and `secretAccessKey`, or `hostCredentials: true`',
  )
  .refine(
    ({ hostCredentials, endpoint }) => !hostCredentials || !endpoint,
    "The host's credentials are sent only to Amazon S3, so an `endpoint` needs keys",
  );
export type ArchiveConfig = z.output<typeof archiveConfig>;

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
      days: positive.default(14).describe('Log files leave the disk this long after they were closed.'),
      gigabytes: positive.optional().describe('The oldest also leave it while the log is larger than this.'),
      unread: choice('keep', 'delete')
        .default('keep')
        .describe('What happens to a file that an application still needs.'),
    })
    .prefault({}),
  archive: archiveConfig.optional(),
  sourceLog: z
    .strictObject({
      gigabytes: positive.default(20).describe('How much log the source may keep for one reader before an alert.'),
      whenReached: choice('alert', 'give-up')
        .default('alert')
        .describe('Giving up frees the source, and loses changes: targets then need a reload.'),
    })
    .prefault({}),
});
