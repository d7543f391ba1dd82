import { type Actor, authorize, hasRole } from '@/server/control/actor';
import { type Alert, type AlertNotice, metadata } from '@/server/control/metadata';
import { type Cursor, type Slice, sliceOf } from '@/server/control/views/paging';
import type { AlertLimits, ChannelConfig, Condition } from '@/server/schemas/alerts';
import { addressOf } from './channels';
import { readAlertsConfig, readChannels } from './settings';

export interface AlertView {
  id: number;
  condition: Condition;
  /** Such as `logger shop`, `workflow nightly` or `host NAME`. */
  subject: string;
  message: string;
  fix: string | null;
  firedAt: string;
  resolvedAt: string | null;
  /** For each channel, how its latest message fared. */
  channels: { name: string; state: 'sent' | 'waiting' | 'failed'; error: string | null }[];
}

export interface ChannelView {
  name: string;
  kind: 'webhook' | 'e-mail';
  address: string;
  /** For an Admin: its keys, with `${NAME}` in place of each secret. */
  config?: ChannelConfig;
}

const include = { notices: { orderBy: { id: 'asc' } } } as const;

/** Newest first. */
export async function firingAlerts(actor: Actor): Promise<AlertView[]> {
  authorize(actor, 'viewer');
  const { alert } = await metadata();
  return (await alert.findMany({ where: { firingKey: { not: null } }, include, orderBy: { id: 'desc' } })).map(viewOf);
}

/** Those of the last 90 days, newest first. */
export async function resolvedAlerts(actor: Actor, cursor: Cursor = {}): Promise<Slice<AlertView>> {
  authorize(actor, 'viewer');
  const { alert } = await metadata();
  const slice = await sliceOf(
    cursor,
    (id, order, take) =>
      alert.findMany({ where: { id, resolvedAt: { not: null } }, include, orderBy: { id: order }, take }),
    ({ id }) => id,
  );
  return { ...slice, items: slice.items.map(viewOf) };
}

export async function alertSettings(actor: Actor): Promise<{ limits: AlertLimits; channels: ChannelView[] }> {
  authorize(actor, 'viewer');
  const { channels: templates, ...limits } = await readAlertsConfig();
  const channels = [...(await readChannels())].map(([name, channel]): ChannelView => ({
    name,
    kind: channel.webhook ? 'webhook' : 'e-mail',
    address: addressOf(channel),
    config: hasRole(actor, 'admin') ? templates[name] : undefined,
  }));
  return { limits, channels };
}

function viewOf(alert: Alert & { notices: AlertNotice[] }): AlertView {
  const { id, subject, message, fix, notices } = alert;
  const channels = [...new Set(notices.map(({ channel }) => channel))].map((name) => {
    const own = notices.filter(({ channel }) => channel === name);
    const { sentAt, dueAt, error } = own.find(({ dueAt }) => dueAt) ?? own.at(-1)!;
    return { name, state: sentAt ? ('sent' as const) : dueAt ? ('waiting' as const) : ('failed' as const), error };
  });
  return {
    id,
    condition: alert.condition as Condition,
    subject,
    message,
    fix,
    firedAt: alert.firedAt.toISOString(),
    resolvedAt: alert.resolvedAt?.toISOString() ?? null,
    channels,
  };
}
