import * as z from 'zod';
import { choice, list, named, notNegative, positive } from './common';

export const CONDITIONS = {
  'worker-stopped': 'Worker stopped',
  lag: 'Lag',
  'run-failed': 'Run failed',
  'run-missed': 'Run missed',
  'source-log-retained': 'Source log piling up',
  'source-log-expiring': 'Source log about to be dropped',
  'log-expiring': 'Unread log files about to be deleted',
  'low-disk': 'Low disk',
  'decision-needed': 'Decision needed',
  'archive-failing': 'Archive failing',
  'host-lost': 'Host lost',
} as const;
export type Condition = keyof typeof CONDITIONS;
export const conditions = Object.keys(CONDITIONS) as [Condition, ...Condition[]];

/** An address alone, or with a name before it: `Ops <ops@example.com>`. */
const address = z
  .string()
  .trim()
  .max(320)
  .regex(
    /^(?:[^\s<>@,;"]+@[^\s<>@,;"]+|[^\p{Cc}<>@,;"]*<[^\s<>@,;"]+@[^\s<>@,;"]+>)$/u,
    'An e-mail address is written name@example.com',
  );

const addresses = z.preprocess(
  (value) => (typeof value === 'string' ? value.split(/[,;]/).filter((part) => part.trim()) : value),
  list(address),
);

const secret = z.string().trim().min(1).max(4000);

export const channelConfig = z
  .strictObject({
    webhook: secret.optional().describe('A URL that gets each alert as a JSON POST'),
    authorization: secret.optional().describe("The webhook's Authorization header"),
    smtp: secret.optional().describe('The mail server, as smtp://user:password@host:587 or smtps://…'),
    from: address.optional(),
    to: addresses.optional(),
  })
  .refine(({ webhook, smtp }) => !webhook !== !smtp, 'A channel has either `webhook` or `smtp`')
  .refine(({ smtp, from, to }) => !smtp || (from && to?.length), 'An e-mail channel needs `from` and `to`')
  .refine(
    ({ smtp, authorization, from, to }) => (smtp ? !authorization : !from && !to),
    '`authorization` goes with `webhook`, and `from` and `to` with `smtp`',
  );
export type ChannelConfig = z.output<typeof channelConfig>;

/** Stored encrypted, and exported as `${NAME}`. */
export const CHANNEL_SECRETS = ['webhook', 'authorization', 'smtp'] as const;

export const alertLimits = z.strictObject({
  stoppedSeconds: notNegative.default(60).describe('How long a worker may be out of action'),
  lagSeconds: positive.default(300).describe('How far a worker may be behind its source'),
  expiryHours: positive.default(6).describe('How long before needed log is dropped, by the source or by retention'),
  diskFreePercent: positive
    .pipe(z.number().max(100))
    .default(10)
    .describe('The least free space on the disk of the log files'),
  mute: list(choice(...conditions))
    .default([])
    .describe('Conditions that are shown but not sent'),
});
export type AlertLimits = z.output<typeof alertLimits>;

export const alertsConfig = z.preprocess(
  (section) => section ?? {},
  alertLimits.extend({ channels: named(channelConfig).default({}) }),
);
export type AlertsConfig = z.output<typeof alertsConfig>;
